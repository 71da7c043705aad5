"""What every command line shares. Imports stay light here, so that --help answers at once."""

import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from steerlab_common.errors import UserError

log = logging.getLogger("steerlab")


def run(main: Callable[[], int | None]) -> NoReturn:
    """Run a command: log to the terminal, and turn expected failures into one message."""
    log.addHandler(logging.StreamHandler(sys.stdout))
    log.setLevel(logging.INFO)
    log.propagate = False
    logging.raiseExceptions = False  # `| head` closes the pipe, which is no fault
    # SIGTERM unwinds as Ctrl-C does, so that workers and servers are left tidy.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except UserError as error:
        _fail(f"error: {error}", 2)
    except OSError as error:
        _fail(f"error: {error}", 1)
    except KeyboardInterrupt:
        _fail("Stopped. Finished work is kept: run the same command to go on.", 130)


@contextmanager
def quiet_stderr() -> Iterator[None]:
    """Silence a native library that writes straight to the process's own stderr."""
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def _fail(message: str, status: int) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)
