"""A user's agent in a process of its own, where a hang or a segfault costs one drive."""

import faulthandler
import os
import signal
import subprocess
import sys
import weakref
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from agents.drivers import AgentFailure, UsersAgent
from scenarios.camera import Image
from scenarios.commands import Command
from steerlab_common.errors import UserError
from steerlab_common.executor import follow_parent
from steerlab_common.user_code import UserCode

TIMEOUT_S = 60.0
"""For any one call, unless the agent's class has a `timeout_s`."""

# Not multiprocessing's own child, which a Dask worker may not have and which reruns a script.
_START = (
    "import sys; descriptor, sys.path[:] = int(sys.argv[1]), sys.argv[2:]; import steerlab_common; "
    "from agents.process import serve; serve(descriptor)"
)


class AgentProcess:
    """Stands for the agent. After a failure that ended its process, `reset` starts another."""

    def __init__(self, code: UserCode) -> None:
        self._code = code
        try:
            self._start()
        except AgentFailure as failure:
            raise UserError(f"Cannot make the agent {code.spec}: {failure}") from None

    def reset(self) -> None:
        if not self._stop.alive:
            try:
                self._start()
            except UserError as error:
                raise AgentFailure(str(error)) from None
        self._ask("reset")

    def steer(self, image: Image, command: Command) -> float:
        return float(self._ask("steer", image, command))

    def _start(self) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            start = [sys.executable, "-P", "-c", _START, str(theirs.fileno()), *sys.path]
            self._child = subprocess.Popen(start, pass_fds=[theirs.fileno()])
        self._stop = weakref.finalize(self, _end, self._child, self._pipe)
        self._timeout_s = TIMEOUT_S
        self._timeout_s = self._ask("load", self._code) or TIMEOUT_S
        self.camera, self.uses_command, self.files = self._ask("make")

    def _ask(self, call: str, *arguments: object) -> Any:
        where = {"load": "while its module was imported", "make": "in __init__"}.get(
            call, f"in {call}"
        )
        try:
            self._pipe.send((call, arguments))
            if not self._pipe.poll(self._timeout_s):
                self._stop()
                raise AgentFailure(f"it hung for {self._timeout_s:g} s {where}")
            answer = self._pipe.recv()
        except (EOFError, OSError):
            self._stop()
            raise AgentFailure(f"its process {_fate(self._child.returncode)} {where}") from None
        if isinstance(answer, Exception):
            raise answer
        return answer


def _end(child: "subprocess.Popen[bytes]", pipe: Connection) -> None:
    """An agent that is well gets a moment to close its files."""
    pipe.close()
    try:
        child.wait(1)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()


def _fate(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    return f"was ended by signal {-status} ({signal.strsignal(-status)})"


def serve(descriptor: int) -> None:
    """The child's side: answer each call until the pipe closes."""
    follow_parent(os.getppid())
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command, which ends this
    faulthandler.enable()  # a segfault then shows the user's line
    os.set_inheritable(descriptor, False)
    pipe = Connection(descriptor)
    while True:
        try:
            call, arguments = pipe.recv()
        except (EOFError, OSError):
            return
        answer: object
        try:
            if call == "load":
                (code,) = arguments
                answer = _timeout_s(code)
            elif call == "make":
                agent = UsersAgent(code)
                answer = agent.camera, agent.uses_command, agent.files
            else:
                answer = getattr(agent, call)(*arguments)
        except (AgentFailure, UserError) as error:
            answer = error
        pipe.send(answer)


def _timeout_s(code: UserCode) -> float | None:
    seconds = getattr(code.load(), "timeout_s", None)
    if not (seconds is None or (isinstance(seconds, int | float) and 0 < seconds <= 86_400)):
        raise UserError(f"The timeout_s of {code.spec} must be above 0 and at most 86,400.")
    return seconds
