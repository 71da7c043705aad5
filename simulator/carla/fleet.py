"""The servers of one command, which share its jobs."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from scenarios.towns import Town
from simulator.carla import locks
from simulator.carla.server import Outcome, Server, ServerLost
from simulator.choice import Simulator
from simulator.world import SimulatorError, World
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.executor import Job, Pool, Result

# So many failed jobs in a row show that the fault is the server's, and not theirs.
FAILURES_IN_A_ROW = 5


class Fleet:
    """One server is driven from this process, and several from a worker each."""

    def __init__(self, simulator: Simulator, cleanup: ExitStack) -> None:
        """Claims every server. Closing `cleanup` leaves them as they were."""
        self._pool: Pool | None = None
        self._seats = Path(cleanup.enter_context(TemporaryDirectory(prefix="steerlab-")))
        self._servers = []
        for address in simulator.carla:
            server = Server(address, locks.lock(address, cleanup), simulator)
            cleanup.callback(server.leave)
            self._servers.append(server)
        # Workers are gone before their servers are tidied, however the command ends.
        cleanup.callback(self._stop_workers)
        labels = {server.world().simulator for server in self._servers}
        if len(labels) > 1:
            raise UserError("--carla names both CARLA and embedded servers. Give one kind only.")
        self.label = labels.pop()

    def world(self) -> World:
        return self._servers[0].world()

    def town(self, name: str | Path) -> Town:
        self._stop_workers()
        found = {
            _result(server.attempt(lambda world: world.find_town(name))) for server in self._servers
        }
        if len(found) > 1:
            raise UserError(
                f"The servers of --carla have different maps of {name}. Give only those that agree."
            )
        return found.pop()

    def run(
        self, work: Callable[[World, Job], Result], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Outcome[Result]]]:
        failures = 0
        for job, outcome in self._share(work, dict(enumerate(jobs))):
            yield job, outcome
            failures = failures + 1 if isinstance(outcome.result, SimulatorError) else 0
            if failures == FAILURES_IN_A_ROW:
                raise SimulatorError(
                    f"{failures} jobs in a row have failed. Finished work is kept. The last "
                    f"error: {outcome.result} `steerlab preflight` checks a server."
                )

    def _share(
        self, work: Callable[[World, Job], Result], waiting: dict[int, Job]
    ) -> Iterator[tuple[Job, Outcome[Result]]]:
        while waiting and len(self._servers) > 1:
            for server in self._servers:
                server.disconnect()
            self._pool = self._pool or Pool(len(self._servers))
            in_a_worker = partial(_in_a_worker, self._servers, self._seats, work)
            for (number, _), (address, outcome) in self._pool.run(in_a_worker, [*waiting.items()]):
                if isinstance(outcome.result, ServerLost):
                    log.warning("Going on without %s. %s", address, outcome.result)
                    self._servers = [one for one in self._servers if one.address != address]
                    self._stop_workers()
                    break
                yield waiting.pop(number), outcome
        for job in waiting.values():
            yield job, self._servers[0].attempt(partial(_work_on, work, job))

    def _stop_workers(self) -> None:
        if self._pool is not None:
            self._pool.__exit__()
            self._pool = None


def _result(outcome: Outcome[Town]) -> Town:
    if isinstance(outcome.result, SimulatorError):
        raise outcome.result
    return outcome.result


def _work_on(work: Callable[[World, Job], Result], job: Job, world: World) -> Result:
    return work(world, job)


# A worker's own server, with the lock that keeps the other workers off it.
_seat: tuple[Server, object] | None = None


def _in_a_worker(
    servers: Sequence[Server],
    seats: Path,
    work: Callable[[World, Job], Result],
    numbered: tuple[int, Job],
) -> tuple[str, Outcome[Result]]:
    global _seat
    _seat = _seat or _take_a_seat(servers, seats)
    server, _ = _seat
    try:
        return server.address, server.attempt(partial(_work_on, work, numbered[1]))
    except ServerLost as error:
        return server.address, Outcome(error, 0)


def _take_a_seat(servers: Sequence[Server], seats: Path) -> tuple[Server, object]:
    """There is a seat for each worker, though one that is being replaced may still be in it."""
    while True:
        for server in servers:
            lock = FileLock(seats / server.address)
            with suppress(Timeout):
                lock.acquire(blocking=False)
                return server, lock
        time.sleep(0.1)
