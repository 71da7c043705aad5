"""Who steers: the expert, the `straight` baseline, or an agent that has only a camera."""

from numbers import Real
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from agents.loop import Driver, Moment
from scenarios.camera import Camera, Image
from scenarios.commands import Command
from steerlab_common.errors import UserError
from steerlab_common.user_code import UserCode, declared_files, describe_error


class Agent(Protocol):
    """Steers from pixels. It may also have `reset()`, which is called before each drive."""

    camera: Camera
    uses_command: bool

    def steer(self, image: Image, command: Command) -> float:
        """From −1 to 1, right positive, where 1 is the Model 3's 70°."""


class AgentFailure(Exception):
    """The agent raised, hung, died or gave no steering. This fails a drive, not the harness."""


def expert(moment: Moment) -> float:
    return moment.expert_steer


def straight(moment: Moment) -> float:
    return 0.0


def seeing(agent: Agent) -> Driver:
    """A driver that gives the agent its picture and its command, and nothing else."""

    def driver(moment: Moment) -> float:
        command = moment.guidance.command if agent.uses_command else Command.FOLLOW
        return steering(agent, moment.world.images()[0], command)

    return driver


def steering(agent: Agent, image: Image, command: Command) -> float:
    """The agent's answer as a number in range, or an `AgentFailure`."""
    answer = _call(agent.steer, image, command)
    try:
        # Networks answer with one-element arrays and tensors, and TensorFlow's have no item().
        steer = (answer if hasattr(answer, "item") else np.asarray(answer)).item()
    except Exception:  # each library has its own error for a tensor of several values
        steer = None
    if not (isinstance(steer, Real) and abs(float(steer)) <= 1):
        raise AgentFailure(f"steering must be a number from -1 to 1, got {answer!r:.60}")
    return float(steer)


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
            self._agent = (
                agent if hasattr(agent, "steer") and not isinstance(agent, type) else agent()
            )
        except (Exception, SystemExit) as error:
            raise UserError(
                f"Cannot make the agent {code.spec}: {describe_error(error)}"
            ) from error
        if not callable(getattr(self._agent, "steer", None)):
            raise UserError(f"The agent {code.spec} needs a method steer(self, image, command).")
        self.camera: Camera = getattr(self._agent, "camera", Camera())
        if not isinstance(self.camera, Camera):
            raise UserError(f"The camera of {code.spec} must be a scenarios.camera.Camera.")
        self.uses_command = bool(getattr(self._agent, "uses_command", False))
        self.files: list[Path] | None = declared_files(self._agent, code.spec)

    def reset(self) -> None:
        reset(self._agent)

    def steer(self, image: Image, command: Command) -> float:
        # A copy, so that an agent that draws on its picture does not change what is recorded.
        return steering(self._agent, image.copy(), command)
