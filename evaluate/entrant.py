"""Who is being scored: the expert, the `straight` baseline, a model folder or a user's class."""

import hashlib
import sys
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from uuid import uuid4

from agents import drivers
from agents.drivers import Agent, AgentFailure, load_agent, seeing
from agents.loop import Driver
from agents.model import NetworkAgent, loaded_network, newest_model
from agents.model_card import CARD_FILE, ONNX_FILE, ModelCard, load_card
from scenarios.camera import Camera
from steerlab_common.cli import log
from steerlab_common.errors import UserError

_BUILT_IN = {"expert": drivers.expert, "straight": drivers.straight}


@dataclass(frozen=True)
class Entrant:
    """Small enough to send with every job. Each worker makes the agent itself, once."""

    name: str
    source_hash: str = ""  # changes when the model is trained again or the class is edited
    model: Path | None = None

    @property
    def agent(self) -> Agent | None:
        if self.model:
            return loaded_network(self.model, self.source_hash)
        return None if self.name in _BUILT_IN else _users_agent(self.name)

    @property
    def card(self) -> ModelCard | None:
        return load_card(self.model) if self.model else None

    @property
    def camera(self) -> Camera:
        return self.agent.camera if self.agent else Camera()

    @property
    def knows_the_way(self) -> bool:
        return self.agent.uses_command if self.agent else self == EXPERT

    def new_driver(self) -> Driver:
        """A driver that remembers nothing of an earlier drive."""
        if (agent := self.agent) is None:
            return _BUILT_IN[self.name]
        try:
            getattr(agent, "reset", lambda: None)()
        except (Exception, SystemExit) as error:
            raise AgentFailure(f"{type(error).__name__} in reset: {error}") from error
        return seeing(agent)


EXPERT = Entrant("expert")


def choose_entrant(model: Path | None, agent: str | None) -> Entrant:
    """The agent, the model, or with neither the newest model. One that cannot load is refused."""
    if agent is not None:
        if model is not None:
            raise UserError("Give either --model or --agent, not both.")
        if agent.casefold() in _BUILT_IN:
            return Entrant(agent.casefold())
        _users_agent.cache_clear()
        module = sys.modules[type(_users_agent(agent)).__module__]
        # A class in a notebook has no file, so it is never taken for an earlier one.
        source = getattr(module, "__file__", None)
        return Entrant(agent, _hash(Path(source)) if source else uuid4().hex)
    if model is None:
        model = newest_model()
        log.info("Model: %s, the newest in %s/.", model, model.parent)
    folder = Path(model).resolve()
    NetworkAgent(Path(model))  # names what is missing or damaged
    return Entrant(folder.name, _hash(folder / CARD_FILE, folder / ONNX_FILE), folder)


_users_agent = lru_cache(maxsize=1)(load_agent)


def _hash(*files: Path) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]
