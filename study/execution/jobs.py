"""A study's step as a job: the same function runs here, in a local worker and on a cluster."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from dataclasses import dataclass, replace
from pathlib import Path
from traceback import format_exc

import psutil

from simulator.choice import Simulator
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.executor import Cluster, Pool, Workers
from steerlab_common.files import open_log
from study.execution import estimate
from study.execution.progress import Progress
from study.execution.steps import Evaluate, Step, Train

WORKER_MEMORY_GB = 3


@dataclass(frozen=True)
class Runner:
    """What a step runs with."""

    simulator: Simulator
    logs: Path
    workers: int | None = 1  # more only for a step that runs alone, so that pools never nest
    in_worker: bool = True
    own_server: bool = False  # whether a worker drives on the server in its own $CARLA_SERVER

    def perform(self, step: Step) -> str | None:
        """Run a step, and return the cause if it fails."""
        path = self.logs / f"{step.folder.name}.log"
        try:
            with _logging_to(path, self.in_worker):
                step.run(self._simulator_for(step), self.workers)
        except (UserError, OSError) as error:
            return str(error)
        except Exception as error:  # one cell's bug must not cost the others their night
            with open_log(path) as file:
                file.write(format_exc())
            return f"{type(error).__name__}: {error} (see {path})"
        return None

    def _simulator_for(self, step: Step) -> Simulator:
        if not self.own_server or isinstance(step, Train):
            return self.simulator
        if not (server := os.environ.get("CARLA_SERVER")):
            raise UserError("A worker that offers CARLA needs $CARLA_SERVER set to its server.")
        return replace(self.simulator, carla=(server,))


@contextmanager
def _logging_to(path: Path, in_worker: bool) -> Iterator[None]:
    """Workers share one terminal, where their progress bars would overwrite each other."""
    with open_log(path) as file:
        handler = logging.StreamHandler(file)
        log.addHandler(handler)
        log.addFilter(_is_no_advice)
        try:
            if in_worker:
                log.setLevel(logging.INFO)
                log.propagate = False
                with redirect_stderr(file):
                    yield
            else:
                yield
        finally:
            log.removeFilter(_is_no_advice)
            log.removeHandler(handler)


def _is_no_advice(record: logging.LogRecord) -> bool:
    """Each command ends by naming the next, which inside a study is the study's own business."""
    return not record.getMessage().startswith("Next, ")


def step_pool(simulator: Simulator, workers: Workers) -> Pool:
    """Where steps run side by side. Without a cluster, CARLA's servers take one step together."""
    if not isinstance(workers, Cluster):
        return Pool(1 if simulator.carla else local_workers(workers))
    with ExitStack() as cleanup:
        pool = cleanup.enter_context(Pool(workers))
        if simulator.carla and not pool.offers(Evaluate.RESOURCE):
            raise UserError(
                "No worker of this cluster offers a CARLA server. "
                "Start some with --resources CARLA=1, each with its own $CARLA_SERVER."
            )
        cleanup.pop_all()
    return pool


def local_workers(workers: Workers) -> int:
    if isinstance(workers, int):
        return workers
    room = psutil.virtual_memory().total // (WORKER_MEMORY_GB * 10**9)
    return max(1, min(Pool().workers, room))


def run_steps(progress: Progress, pool: Pool, runner: Runner, publish: Callable[[], None]) -> None:
    def needs(step: Step) -> str | None:
        wanted = pool.offers(step.RESOURCE) if isinstance(step, Train) else runner.own_server
        return step.RESOURCE if wanted else None

    costs = {folder: estimate.cost(step).seconds for folder, step in progress.waiting.items()}
    started, done_s = time.monotonic(), 0.0
    outcomes = pool.outcomes(runner.perform, progress.ready(), then=progress.freed_by, needs=needs)
    for step, fault in outcomes:
        if fault is None:
            progress.finish(step)
            done_s += costs[step.folder]
        else:
            progress.fail(step, str(fault))
        line = f"[{len(costs) - len(progress.waiting)}/{len(costs)}] {step}: "
        line += "done." if fault is None else f"FAILED. {fault}"
        if progress.waiting and done_s:
            # The other workers are about half-way through a step that does not count yet.
            in_hand_s = (min(pool.workers, len(progress.waiting)) - 1) * costs[step.folder] / 2
            pace = (time.monotonic() - started) / (done_s + in_hand_s)
            left_s = pace * sum(costs[folder] for folder in progress.waiting)
            line += f" About {estimate.duration(left_s)} left."
        log.info(line)
        if progress.waiting and (fault or isinstance(step, Evaluate)):
            publish()
