"""Runs jobs that need a world, on whichever simulator was chosen."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Self

from common.cli import log
from common.executor import Job, Pool, Result
from scenarios.towns import Town, load_town
from simulator.choice import EMBEDDED, Simulator
from simulator.world import SimulatorError, World


class Session:
    """The worlds of one command, one to a worker."""

    def __init__(self, simulator: Simulator = EMBEDDED, workers: int | None = None) -> None:
        self._simulator = simulator
        self._pool = Pool(workers)
        self.label = "embedded"
        """What data made here records as its simulator: "embedded" or "carla"."""
        self.retries = 0
        """How many jobs were run again because the simulator failed."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.__exit__(*error)

    def towns(self, names: Iterable[str | Path]) -> tuple[Town, ...]:
        """Find and check every town before any driving, and say what is being used."""
        towns = tuple(dict.fromkeys(load_town(name, self._simulator.maps) for name in names))
        log.info("Simulator: embedded (not CARLA). Map: %s.", ", ".join(map(str, towns)))
        return towns

    def run(
        self, work: Callable[[World, Job], Result], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Result | SimulatorError]]:
        """Each job with its result, as they finish. Give the jobs of one town together.

        A job that the simulator keeps failing comes back with that error. A simulator that
        stays away raises it.
        """
        return self._pool.run(partial(_in_embedded_world, work), jobs)


def _in_embedded_world(work: Callable[[World, Job], Result], job: Job) -> Result:
    return work(_embedded_world(), job)


@cache
def _embedded_world() -> World:
    from simulator.embedded.world import EmbeddedWorld

    return EmbeddedWorld()
