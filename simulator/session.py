"""Runs jobs that need a world, on whichever simulator was chosen."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import cache, partial
from pathlib import Path
from typing import Self

from scenarios.towns import Town, describe_towns, load_town
from simulator.carla.fleet import Fleet
from simulator.choice import EMBEDDED, Simulator
from simulator.world import SimulatorError, World
from steerlab_common.cli import log
from steerlab_common.executor import Job, Pool, Result, Workers


class Session:
    """The worlds of one command, one to a worker. Servers get one worker each."""

    def __init__(self, simulator: Simulator = EMBEDDED, workers: Workers = None) -> None:
        self._simulator = simulator
        with ExitStack() as cleanup:
            self._site: Fleet | Pool = (
                Fleet(simulator, cleanup)
                if simulator.carla
                else cleanup.enter_context(Pool(workers))
            )
            self._cleanup = cleanup.pop_all()
        self.label = self._site.label if isinstance(self._site, Fleet) else "embedded"
        """What data made here records as its simulator: "embedded" or "carla"."""
        self.retries = 0
        """How many jobs were run again because the simulator failed."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def towns(self, names: Iterable[str | Path]) -> tuple[Town, ...]:
        """Find and check every town before any driving, and say what is being used."""
        towns = tuple(dict.fromkeys(map(self._town, names)))
        kind = "CARLA" if self.label == "carla" else "embedded (not CARLA)"
        servers = ", ".join(self._simulator.carla)
        where = f", served at {servers}" if servers else ""
        log.info("Simulator: %s%s. Map: %s.", kind, where, describe_towns(towns))
        return towns

    def run(
        self, work: Callable[[World, Job], Result], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Result | SimulatorError]]:
        """Each job with its result, as they finish. Give the jobs of one town together.

        A job that the simulator keeps failing comes back with that error. A simulator that
        stays away raises it.
        """
        if isinstance(self._site, Pool):
            yield from self._site.run(partial(_in_embedded_world, work), jobs)
            return
        for job, outcome in self._site.run(work, jobs):
            self.retries += outcome.retries > 0
            yield job, outcome.result

    def world(self) -> closing[World]:
        """A world in this process, for a caller who steps it. Nothing is retried."""
        from simulator.embedded.world import EmbeddedWorld

        return closing(self._site.world() if isinstance(self._site, Fleet) else EmbeddedWorld())

    def _town(self, name: str | Path) -> Town:
        if isinstance(self._site, Fleet):
            return self._site.town(name)
        return load_town(name, self._simulator.maps)


def _in_embedded_world(work: Callable[[World, Job], Result], job: Job) -> Result:
    return work(_embedded_world(), job)


@cache
def _embedded_world() -> World:
    from simulator.embedded.world import EmbeddedWorld

    return EmbeddedWorld()
