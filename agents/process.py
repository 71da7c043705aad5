"""A user's agent in a process of its own, where a hang or a segfault costs one drive."""

import signal

from agents.drivers import AgentFailure, Observation, UsersAgent
from scenarios.camera import Image
from scenarios.commands import Command
from simulator.world import Control
from steerlab_common.child import Child
from steerlab_common.errors import UserError
from steerlab_common.user_code import UserCode

TIMEOUT_S = 60.0
"""For any one call, unless the agent's class has a `timeout_s`."""

_agent: UsersAgent  # in the child


class AgentProcess:
    """Stands for the agent. After a failure that ended its process, `reset` starts another."""

    def __init__(self, code: UserCode) -> None:
        self._code = code
        try:
            self._start()
        except AgentFailure as failure:
            raise UserError(f"Cannot make the agent {code.spec}: {failure}") from None

    def reset(self) -> None:
        if not self._child.stop.alive:
            try:
                self._start()
            except UserError as error:
                raise AgentFailure(str(error)) from None
        self._child.call("in reset", self._timeout_s, _ask, "reset")

    def steer(self, image: Image, command: Command) -> float:
        return float(self._child.call("in steer", self._timeout_s, _ask, "steer", image, command))

    def act(self, observation: Observation) -> Control:
        return Control(*self._child.call("in act", self._timeout_s, _ask, "act", observation))

    def _start(self) -> None:
        self._child = child = Child(AgentFailure)
        own_s = child.call("while its module was imported", TIMEOUT_S, _load, self._code)
        self._timeout_s = own_s or TIMEOUT_S
        made = child.call("in __init__", self._timeout_s, _make, self._code)
        self.camera, self.uses_command, self.uses_pedals, self.files = made


def _load(code: UserCode) -> float | None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command, which ends this
    seconds = getattr(code.load(), "timeout_s", None)
    if not (seconds is None or (isinstance(seconds, int | float) and 0 < seconds <= 86_400)):
        raise UserError(f"The timeout_s of {code.spec} must be above 0 and at most 86,400.")
    return seconds


def _make(code: UserCode) -> tuple[object, ...]:
    global _agent
    _agent = UsersAgent(code)
    return _agent.camera, _agent.uses_command, _agent.uses_pedals, _agent.files


def _ask(method: str, *arguments: object) -> object:
    return getattr(_agent, method)(*arguments)
