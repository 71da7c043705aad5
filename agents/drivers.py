"""Who steers: the expert, the `straight` baseline, or an agent that has only a camera."""

import importlib
from numbers import Real
from typing import Protocol

from agents.loop import Driver, Moment
from scenarios.camera import Camera, Image
from scenarios.commands import Command
from steerlab_common.errors import UserError


class Agent(Protocol):
    """Steers from pixels. It may also have `reset()`, which is called before each drive."""

    camera: Camera
    uses_command: bool

    def steer(self, image: Image, command: Command) -> float:
        """From −1 to 1, right positive, where 1 is the Model 3's 70°."""


class AgentFailure(Exception):
    """The agent raised, or gave steering that is none. This fails a drive, not the harness."""


def expert(moment: Moment) -> float:
    return moment.expert_steer


def straight(moment: Moment) -> float:
    return 0.0


def seeing(agent: Agent) -> Driver:
    """A driver that gives the agent its picture and its command, and nothing else."""

    def driver(moment: Moment) -> float:
        image = moment.world.images()[0]
        command = moment.guidance.command if agent.uses_command else Command.FOLLOW
        try:
            steer = agent.steer(image, command)
            # Networks answer with one-element arrays and tensors.
            steer = steer.item() if hasattr(steer, "item") else steer
        except (Exception, SystemExit) as error:
            raise AgentFailure(f"{type(error).__name__}: {error}") from error
        if not (isinstance(steer, Real) and abs(float(steer)) <= 1):
            raise AgentFailure(f"steering must be a number from -1 to 1, got {steer!r:.60}")
        return float(steer)

    return driver


def load_agent(spec: str) -> Agent:
    """A new agent from `package.module:Class`. `camera` and `uses_command` may be left out."""
    module, _, name = spec.partition(":")
    if not module or not name:
        raise UserError(f"Unknown agent {spec!r}. Give expert, straight or package.module:Class.")
    try:
        agent: Agent = getattr(importlib.import_module(module), name)()
    except Exception as error:
        raise UserError(f"Cannot make the agent {spec}: {type(error).__name__}: {error}") from error
    if not callable(getattr(agent, "steer", None)):
        raise UserError(f"The agent {spec} needs a method steer(self, image, command).")
    for field, default in (("camera", Camera()), ("uses_command", False)):
        if not hasattr(agent, field):
            setattr(agent, field, default)
    if not isinstance(agent.camera, Camera):
        raise UserError(f"The camera of {spec} must be a scenarios.camera.Camera.")
    return agent
