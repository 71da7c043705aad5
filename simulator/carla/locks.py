"""Lock files that keep one user's commands on one machine off each other's servers."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from simulator.carla.claim import in_use
from simulator.choice import Simulator, host_and_port
from steerlab_common.cache import cache_dir
from steerlab_common.files import slug, write_text
from steerlab_common.identity import checksum

_reserved: dict[str, str] = {}  # owners' names, by address


@contextmanager
def reserved(simulator: Simulator) -> Iterator[None]:
    """Keep the servers for this process, between the sessions that it opens one after another."""
    with ExitStack() as cleanup:
        for address in simulator.carla:
            _reserved[address] = lock(address, cleanup)
            cleanup.callback(_reserved.pop, address)
        yield


def lock(address: str, cleanup: ExitStack) -> str:
    """Refuse a second command at once. Returns the owner's name for this one's claims."""
    if address in _reserved:
        return _reserved[address]
    path = _lock_file(address)
    try:
        cleanup.enter_context(FileLock(path).acquire(blocking=False))
    except Timeout:
        raise in_use(address, "another steerlab command") from None
    except OSError:
        # Without the lock, the claim on the server still keeps a second command off.
        return uuid4().hex
    # The name outlives the command, so that the next one knows a claim of that name to be dead.
    with suppress(OSError):
        if not (name := path.with_suffix(".owner")).is_file():
            write_text(name, uuid4().hex)
        return checksum(name)[:32]
    return uuid4().hex


def _lock_file(address: str) -> Path:
    host, port = host_and_port(address)
    # A server's name may not resolve until it has started.
    with suppress(OSError):
        host = socket.gethostbyname(host)
    return cache_dir("servers") / f"{slug(host)}-{port}.lock"
