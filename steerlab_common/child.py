"""A process for a user's code, whose hang or segfault is then an error and not our end."""

import faulthandler
import os
import pickle
import signal
import socket
import subprocess
import sys
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from io import BufferedRWPair
from typing import Any

from steerlab_common.errors import UserError
from steerlab_common.executor import follow_parent

# Not multiprocessing's own child, which reruns a script, which a Dask worker may not have, and
# which may have none itself, as a DataLoader wants to.
_START = (
    "import sys; descriptor, sys.path[:] = int(sys.argv[1]), sys.argv[2:]; del sys.argv[1:]; "
    "from steerlab_common.child import serve; serve(descriptor)"
)


class Child:
    """Its hang or death is raised as `failure`. So is a `failure` or a `UserError` of its own."""

    def __init__(self, failure: type[Exception], env: Mapping[str, str] | None = None) -> None:
        self._failure = failure
        self._socket, theirs = socket.socketpair()
        self._stream = self._socket.makefile("rwb")
        with theirs:
            start = [sys.executable, "-P", "-c", _START, str(theirs.fileno()), *sys.path]
            self._process = subprocess.Popen(start, pass_fds=[theirs.fileno()], env=env)
        self.stop = weakref.finalize(self, _end, self._process, self._socket, self._stream)

    def call(
        self, where: str, timeout_s: float | None, function: Callable[..., Any], *arguments: object
    ) -> Any:
        """What one of our functions returns there. `where` ends the message of a failure."""
        try:
            self._socket.settimeout(timeout_s)
            _send((self._failure, function, arguments), self._stream)
            answer = pickle.load(self._stream)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:
            self.stop()
            if isinstance(error, TimeoutError):
                raise self._failure(f"it hung for {timeout_s:g} s {where}") from None
            raise self._failure(f"its process {_fate(self._process.returncode)} {where}") from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def finish(self) -> None:
        """Let it end by itself, however long it takes to save its logs."""
        self._socket.shutdown(socket.SHUT_WR)
        self._process.wait()


def _send(message: object, stream: BufferedRWPair) -> None:
    pickle.dump(message, stream)  # bit by bit, since it may hold a gigabyte of pictures
    stream.flush()


def _end(process: "subprocess.Popen[bytes]", *ends: socket.socket | BufferedRWPair) -> None:
    """One that is well gets a moment to close its files."""
    for end in ends:
        with suppress(OSError):
            end.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(1)
    process.kill()
    process.wait()


def _fate(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    return f"was ended by signal {-status} ({signal.strsignal(-status)})"


def serve(descriptor: int) -> None:
    """The child's side: answer each call until the socket closes."""
    follow_parent(os.getppid())
    faulthandler.enable()  # a segfault then shows the user's line
    # The user's own workers must not hold the socket open, which would hide this one's death.
    os.set_inheritable(descriptor, False)
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.register_at_fork(after_in_child=lambda: os.dup2(nowhere, descriptor, inheritable=False))
    stream = socket.socket(fileno=descriptor).makefile("rwb")
    while True:
        try:
            failure, function, arguments = pickle.load(stream)
        except (EOFError, OSError):
            return
        try:
            answer = function(*arguments)
        except (failure, UserError) as error:
            answer = error
        _send(answer, stream)
