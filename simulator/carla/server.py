"""One server through its failures: waiting for it, restarting it, and running a job again."""

import os
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, NamedTuple

from simulator.carla.claim import Claim, release, take
from simulator.carla.link import Link, NoAnswer
from simulator.carla.world import CarlaWorld
from simulator.choice import Simulator, host_and_port
from simulator.world import SimulatorError
from steerlab_common.cache import cache_dir
from steerlab_common.cli import log
from steerlab_common.executor import Result
from steerlab_common.files import slug

ATTEMPTS = 3
_LEAVING_LIMIT_S = 10.0


class ServerLost(SimulatorError):
    """The server has stayed away for longer than we wait."""


class Outcome(NamedTuple, Generic[Result]):
    result: Result | SimulatorError
    retries: int


class Server:
    """It can be sent to a worker while it is disconnected."""

    def __init__(self, address: str, owner: str, simulator: Simulator) -> None:
        self.address = address
        self._owner = owner
        self._simulator = simulator
        self._was_reached = False
        self._claim: Claim | None = None
        self._world: CarlaWorld | None = None
        self._silences = 0  # in a row

    def attempt(self, work: Callable[[CarlaWorld], Result]) -> Outcome[Result]:
        """The work's result, or the error of its last try. Each try starts from the beginning."""
        for retries in range(ATTEMPTS):
            world = self.world()
            try:
                result = work(world)
            except SimulatorError as error:
                # A new error, whose traceback keeps no dead client alive.
                failure = SimulatorError(f"{error}.")
                self._silences = self._silences + 1 if isinstance(error, NoAnswer) else 0
                self.disconnect()
                if retries + 1 < ATTEMPTS:
                    log.warning("%s Dropping the work in hand, to start it again.", failure)
            else:
                self._silences = 0
                return Outcome(result, retries)
        return Outcome(failure, retries)

    def world(self) -> CarlaWorld:
        if self._world is None:
            self._world = self._revive()
        return self._world

    def disconnect(self) -> None:
        if self._world is not None:
            self._world.close()
            self._world = None

    def leave(self) -> None:
        """Undo what was done to the server, by this process or by a worker."""
        self.disconnect()
        if not self._was_reached:
            return
        try:
            link = Link(self.address, min(self._simulator.patience_s, _LEAVING_LIMIT_S))
            with link.talking():
                release(link, self._owner, self._claim)
        except SimulatorError as error:
            log.warning("%s. If that server lives, the next run will tidy it up.", error)

    def _revive(self) -> CarlaWorld:
        restart, timeout_s = self._simulator.restart, self._simulator.timeout_s
        if restart is None:
            return self._wait(timeout_s)
        # A server can answer calls and yet never tick or draw, so a second silence restarts it.
        if self._silences < 2:
            with suppress(ServerLost):
                return self._wait(0 if self._was_reached else timeout_s)
        self._restart(restart)
        self._silences = 0
        return self._wait(timeout_s)

    def _wait(self, seconds: float) -> CarlaWorld:
        deadline, told = time.monotonic() + seconds, False
        while True:
            try:
                return self._connect()
            except SimulatorError as error:
                if time.monotonic() >= deadline:
                    raise ServerLost(
                        f"No CARLA server after {seconds:g} s of waiting ({error}). Finished work "
                        "is kept: start the server, and run the same command to go on."
                    ) from None
                if not told:
                    log.warning("Waiting up to %g s for the server (%s).", seconds, error)
                told = True
                time.sleep(0.2)

    def _connect(self) -> CarlaWorld:
        patience_s = self._simulator.patience_s
        link = Link(self.address, patience_s)
        self._was_reached = True
        with link.talking():
            self._claim = take(link, self._owner, patience_s)
            return CarlaWorld(link, self._claim, self._simulator)

    def _restart(self, command: str) -> None:
        """The command may return at once, as Docker's does, or be the new server itself."""
        host, port = host_and_port(self.address)
        output = cache_dir("servers") / f"restart-{slug(self.address)}.log"
        log.warning("Restarting %s with: %s", self.address, command)
        with output.open("wb") as file:
            process = subprocess.Popen(
                command,
                shell=True,
                env=os.environ | {"CARLA_HOST": host, "CARLA_PORT": str(port)},
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        # Meanwhile the old server may still answer.
        with suppress(subprocess.TimeoutExpired):
            if status := process.wait(self._simulator.patience_s):
                raise ServerLost(
                    f"{self.address} is down, and --carla-restart ended with status {status}. "
                    f"Its output is in {output}. Finished work is kept."
                )
