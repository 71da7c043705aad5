"""What every command line shares. Imports stay light here, so that --help answers at once."""

import argparse
import logging
import math
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from steerlab_common.errors import UserError

Number = TypeVar("Number", int, float)

log = logging.getLogger("steerlab")


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str | None = None, **options: Any) -> None:
        super().__init__(prog=prog, description=description, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See {self.prog} --help.")


def number(kind: type[Number], low: float, high: float) -> Callable[[str], Number]:
    """An argparse type for a number within limits."""

    def parse(text: str) -> Number:
        try:
            value: float = kind(text)
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            noun = "a whole number" if kind is int else "a number"
            raise argparse.ArgumentTypeError(
                f"expected {noun} from {low:,} to {high:,}, got {text}"
            )
        return kind(text)

    return parse


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed",
        type=number(int, 0, 2**31 - 1),
        default=0,
        help="one seed gives one result (default: 0)",
    )


def add_simulator(parser: argparse.ArgumentParser) -> None:
    """The flags that `simulator.choice.Simulator.from_flags` reads, and --workers."""
    group = parser.add_argument_group("simulator")
    which = group.add_mutually_exclusive_group()
    which.add_argument(
        "--carla",
        nargs="+",
        metavar="HOST:PORT",
        help="use these CARLA servers, one worker each (default: $CARLA_SERVER)",
    )
    which.add_argument(
        "--embedded",
        action="store_true",
        help="use the embedded simulator even if $CARLA_SERVER is set",
    )
    group.add_argument(
        "--carla-restart", metavar="COMMAND", help="a command that restarts a dead or hung server"
    )
    group.add_argument(
        "--carla-timeout",
        type=number(float, 1, 3600),
        default=120,
        metavar="SECONDS",
        help="how long to wait for a server to start, load a town or come back (default: 120)",
    )
    add_maps(group)
    group.add_argument(
        "--workers", type=number(int, 1, 256), help="parallel workers (default: one per core)"
    )


def add_maps(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--maps",
        type=Path,
        metavar="DIR",
        help="CARLA's own maps: a folder of .xodr files or a CARLA install (default: our plans)",
    )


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
