"""Which driver a command uses: the expert, `straight`, a model folder, or a user's agent."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4

from agents import drivers
from agents.drivers import Agent, UsersAgent
from agents.loop import Driver
from agents.model_card import CARD_FILE, ONNX_FILE, ModelCard, load_card
from agents.process import AgentProcess
from scenarios.camera import Camera
from steerlab_common.cli import log
from steerlab_common.errors import UserError, suggestion
from steerlab_common.executor import Workers
from steerlab_common.identity import identity
from steerlab_common.user_code import UserCode, find_code

_BUILT_IN = {"expert": drivers.expert, "straight": drivers.straight}


@dataclass(frozen=True)
class AgentSpec:
    """Small enough to send with every job. Each worker makes the agent itself, once."""

    name: str
    model: Path | None = None
    code: UserCode | None = None
    # A user's agent is made anew for each command, since its weights may have changed.
    occasion: str = field(default="", repr=False)

    @classmethod
    def of_model(cls, folder: Path) -> "AgentSpec":
        """The folder need not hold its model until the agent or its identity is asked for."""
        return cls(Path(folder).resolve().name, Path(folder).resolve())

    @cached_property
    def identity(self) -> str:
        """Changes with all that the driver's steering depends on, or every time if not known."""
        if self.model:
            return identity(self.model / CARD_FILE, self.model / ONNX_FILE)
        if self.code is None:
            return self.name
        if not self.resumable:
            return self.occasion
        return identity(self.code, _users_agent(self).files, self.camera, self.uses_command)

    @cached_property
    def resumable(self) -> bool:
        """A user's agent may read anything, unless it has source files and declares the rest."""
        return not self.code or bool(self.code.folder and _users_agent(self).files is not None)

    @property
    def agent(self) -> Agent | None:
        """None for the expert and `straight`, which see nothing."""
        if self.model:
            from agents.model import loaded_network  # other drivers need no ONNX Runtime

            return loaded_network(self.model, self.identity)
        return _users_agent(self) if self.code else None

    @cached_property
    def card(self) -> ModelCard | None:
        return load_card(self.model) if self.model else None

    @cached_property
    def camera(self) -> Camera:
        return self.agent.camera if self.agent else Camera()

    @cached_property
    def uses_command(self) -> bool:
        """Whether it can follow a planned route."""
        return self.agent.uses_command if self.agent else self == EXPERT

    @cached_property
    def uses_pedals(self) -> bool:
        """Whether its speed is its own doing. The harness's pedals are the expert's."""
        return self.agent.uses_pedals if self.agent else self == EXPERT

    def new_driver(self) -> Driver:
        """A driver that remembers nothing of an earlier drive."""
        if (agent := self.agent) is None:
            return _BUILT_IN[self.name]
        drivers.reset(agent)
        return drivers.seeing(agent)

    def workers(self, asked: Workers) -> Workers:
        """An object drives in this process, unless workers are asked for, which get copies."""
        return asked or (1 if self.code and self.code.folder is None else None)


EXPERT, STRAIGHT = map(AgentSpec, _BUILT_IN)


def choose_agent(model: Path | None, agent: Any, folder: Path = Path()) -> AgentSpec:
    """The agent, else the model, or with neither the newest model. One that fails is refused.

    `agent` is a built-in's name, `module:Class` as found from `folder`, a class or an object.
    """
    if agent is None:
        spec = _model(model)
    elif isinstance(agent, str) and ":" not in agent:
        if agent.casefold() not in _BUILT_IN:
            hint = suggestion(agent, _BUILT_IN)
            raise UserError(f"Unknown agent {agent!r}. {hint} Give your own as module:Class.")
        spec = AgentSpec(agent.casefold())
    else:
        code = find_code(agent, "agent", folder)
        spec = AgentSpec(code.spec, code=code, occasion=uuid4().hex[:12])
    # Asked now, they are checked before any work and travel with every job.
    _ = spec.identity, spec.camera, spec.uses_command, spec.uses_pedals
    return spec


def choose_agents(models: Sequence[Path] | None, agents: Sequence[Any] | None) -> list[AgentSpec]:
    """Each of them, or with none the newest model."""
    specs = [choose_agent(model, None) for model in models or ()]
    specs += [choose_agent(None, agent) for agent in agents or ()]
    return specs or [choose_agent(None, None)]


def _model(folder: Path | None) -> AgentSpec:
    from agents.model import newest_model

    if folder is None:
        folder = newest_model()
        log.info("Model: %s, the newest in %s/.", folder, folder.parent)
    load_card(Path(folder))  # names what is missing or damaged
    return AgentSpec.of_model(folder)


@contextmanager
def agents_released() -> Iterator[None]:
    """Ends users' agents with the command, since in a notebook they would keep their GPU memory."""
    try:
        yield
    finally:
        _users_agent.cache_clear()


@lru_cache(maxsize=4)
def _users_agent(spec: AgentSpec) -> AgentProcess | UsersAgent:
    assert spec.code is not None
    return AgentProcess(spec.code) if spec.code.folder else UsersAgent(spec.code)
