"""Who drives: the expert, the `straight` baseline, or an agent that has only its sensors."""

import math
from dataclasses import dataclass, replace
from itertools import count
from numbers import Real
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from agents.loop import Driver, Moment
from scenarios.camera import Camera, Image
from scenarios.commands import Command
from simulator.world import Control
from steerlab_common.errors import UserError
from steerlab_common.user_code import UserCode, declared_files, describe_error


@dataclass(frozen=True)
class Observation:
    """All that an agent with pedals is given. As in Gymnasium, `observation["image"]` works too."""

    image: Image
    command: Command
    speed_mps: float

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


class Agent(Protocol):
    """Drives from pixels, by `act` if it uses the pedals and otherwise by `steer`.

    It may also have `reset()`, which is called before each drive.
    """

    camera: Camera
    uses_command: bool
    uses_pedals: bool

    def act(self, observation: Observation) -> Control: ...

    def steer(self, image: Image, command: Command) -> float:
        """From −1 to 1, right positive, where 1 is the Model 3's 70°."""


class AgentFailure(Exception):
    """The agent raised, hung, died or gave no steering. This fails a drive, not the harness."""


def expert(moment: Moment) -> float:
    return moment.expert_steer


def straight(moment: Moment) -> float:
    return 0.0


def seeing(agent: Agent) -> Driver:
    """A driver that gives the agent its sensors and its command, and nothing else."""

    def driver(moment: Moment) -> float | Control:
        command = moment.guidance.command if agent.uses_command else Command.FOLLOW
        image = moment.world.images()[0]
        if agent.uses_pedals:
            return acting(agent, Observation(image, command, moment.state.speed_mps))
        return steering(agent, image, command)

    return driver


def now_and_then(driver: Driver, every_ticks: int) -> Driver:
    """Asks a driver only so often. In between, its pedals are held and its steering carries on.

    Merely holding the steering would make it late, which moves a skill's score by up to 2 points.
    """
    ticks, before, last = count(), math.nan, math.nan
    answer: float | Control = 0.0

    def sparing(moment: Moment) -> float | Control:
        nonlocal before, last, answer
        if (since := next(ticks) % every_ticks) == 0:
            answer = driver(moment)
            before, last = last, moment.control(answer).steer
        change = 0.0 if math.isnan(before) else (last - before) * since / every_ticks
        steer = max(-1.0, min(last + change, 1.0))
        return answer._replace(steer=steer) if isinstance(answer, Control) else steer

    return driver if every_ticks == 1 else sparing


def steering(agent: Agent, image: Image, command: Command) -> float:
    """The agent's answer as a number in range, or an `AgentFailure`."""
    return _number(_call(agent.steer, image, command), "steering", -1)


def acting(agent: Agent, observation: Observation) -> Control:
    """The same for an agent that works the pedals."""
    answer = _call(agent.act, observation)
    if not isinstance(answer, Control):
        raise AgentFailure(f"act must return a simulator.world.Control, got {answer!r:.60}")
    return Control(*map(_number, answer, ("steering", "throttle", "brake"), (-1, 0, 0)))


def _number(answer: Any, what: str, least: float) -> float:
    try:
        # Networks answer with one-element arrays and tensors, and TensorFlow's have no item().
        value = (answer if hasattr(answer, "item") else np.asarray(answer)).item()
    except Exception:  # each library has its own error for a tensor of several values
        value = None
    if not (isinstance(value, Real) and least <= float(value) <= 1):
        raise AgentFailure(f"{what} must be a number from {least} to 1, got {answer!r:.60}")
    return float(value)


def reset(agent: Any) -> None:
    if hasattr(agent, "reset"):
        _call(agent.reset, where=" (in reset)")


def _call(method: Any, *arguments: object, where: str = "") -> Any:
    try:
        return method(*arguments)
    except AgentFailure:
        raise
    except (Exception, SystemExit) as error:
        raise AgentFailure(describe_error(error) + where) from error


class UsersAgent:
    """A user's class or object in this process, with what it may leave out filled in."""

    def __init__(self, code: UserCode) -> None:
        agent = code.load()
        try:
            drives = hasattr(agent, "steer") or hasattr(agent, "act")
            self._agent = agent if drives and not isinstance(agent, type) else agent()
        except (Exception, SystemExit) as error:
            raise UserError(
                f"Cannot make the agent {code.spec}: {describe_error(error)}"
            ) from error
        self.uses_pedals = not callable(getattr(self._agent, "steer", None))
        if self.uses_pedals and not callable(getattr(self._agent, "act", None)):
            raise UserError(
                f"The agent {code.spec} needs a method steer(self, image, command), or, to work "
                "the pedals too, act(self, observation)."
            )
        self.camera: Camera = getattr(self._agent, "camera", Camera())
        if not isinstance(self.camera, Camera):
            raise UserError(f"The camera of {code.spec} must be a scenarios.camera.Camera.")
        self.uses_command = bool(getattr(self._agent, "uses_command", self.uses_pedals))
        self.files: list[Path] | None = declared_files(self._agent, code.spec)

    def reset(self) -> None:
        reset(self._agent)

    def steer(self, image: Image, command: Command) -> float:
        # A copy, so that an agent that draws on its picture does not change what is recorded.
        return steering(self._agent, image.copy(), command)

    def act(self, observation: Observation) -> Control:
        return acting(self._agent, replace(observation, image=observation.image.copy()))
