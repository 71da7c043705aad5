"""One connection to a CARLA server, and its failures in our terms."""

import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import carla

from simulator.choice import host_and_port
from simulator.world import SimulatorError
from steerlab_common.cache import cache_dir
from steerlab_common.cli import log
from steerlab_common.errors import UserError


class NoAnswer(SimulatorError):
    """The server is dead, hung or still starting. A client cannot tell which."""


class Link:
    """A client never recovers from a server's restart, so a link that has failed is dropped."""

    def __init__(self, address: str, timeout_s: float) -> None:
        self.address = address
        host, port = host_and_port(address)
        try:
            # The client would take its whole time-out to notice a closed port.
            probe = socket.create_connection((host, port), timeout_s)
        except OSError as error:
            raise NoAnswer(f"{address}: {error.strerror or error}") from None
        # Closing a connection as soon as it opens can abort CARLA, so the probe outlasts a reply.
        with probe, self.talking():
            # One thread delivers collisions, states and images in the order that they arrive.
            self.client: Any = carla.Client(host, port, worker_threads=1)
            self.allow(timeout_s)
            self.keep_downloads()
            self._check_version()
            self.world: Any = self.client.get_world()
            self.label: str = self.world.get_spectator().attributes.get("simulator", "carla")
        self.frame = 0

    def allow(self, timeout_s: float) -> None:
        """How long each answer may take from now on."""
        self.timeout_s = timeout_s
        self.client.set_timeout(timeout_s)

    def keep_downloads(self) -> None:
        """The client fetches a town's files as it joins, by default into the home folder."""
        self.client.set_files_base_folder(str(cache_dir("carla")))

    @contextmanager
    def talking(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            if "time-out" in str(error):
                raise NoAnswer(f"{self.address} gave no answer in {self.timeout_s:g} s") from None
            raise SimulatorError(f"{self.address}: {error}") from None

    def obey(self, *commands: Any) -> None:
        """Send commands and wait for their receipt. Unacknowledged ones would race the tick."""
        for reply in self.client.apply_batch_sync(commands, False):
            if reply.error:
                raise SimulatorError(f"{self.address}: {reply.error}")

    def remove(self, actor_ids: list[int]) -> None:
        """Actors that are gone already are no error."""
        self.client.apply_batch_sync(list(map(carla.command.DestroyActor, actor_ids)), False)

    def tick(self) -> Any:
        """The snapshot of the next frame."""
        before, self.frame = self.frame, self.world.tick(self.timeout_s)
        snapshot = self.world.get_snapshot()
        if before and not before + 1 == self.frame == snapshot.frame:
            raise SimulatorError(
                f"{self.address} went from frame {before} to {snapshot.frame} in one tick. "
                "Another client is ticking it, or has changed its settings"
            )
        return snapshot

    def _check_version(self) -> None:
        ours, theirs = self.client.get_client_version(), self.client.get_server_version()
        release = re.match(r"\d+(\.\d+)+", theirs)
        if release is None:
            # A server built from source reports its commit.
            log.warning("%s is CARLA build %s, which must be of %s.", self.address, theirs, ours)
        elif release[0] != ours:
            raise UserError(
                f"The server at {self.address} is CARLA {theirs}, and steerlab needs {ours}. "
                f"Run that release, such as the Docker image carlasim/carla:{ours}."
            )
