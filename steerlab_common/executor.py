"""The one way that work runs in parallel: a `concurrent.futures` executor, fed bit by bit."""

import os
import threading
import time
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import loky
from tqdm import tqdm

from steerlab_common import files
from steerlab_common.cli import log
from steerlab_common.errors import UserError

Job = TypeVar("Job")
Result = TypeVar("Result")

# A job is blamed only once this many workers have died with it in hand.
WORKER_DEATHS = 3
CONNECT_TIMEOUT_S = 10
# How often a cluster is looked at, and how long work waits for a worker that can do it.
POLL_S = 5
NO_WORKERS_TIMEOUT = "10 minutes"

# Workers fill the cores between them, so the libraries inside each keep to one thread.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
) | {"LP_NUM_THREADS": "0"}
# loky restarts a worker that has grown by 300 MB, which loading TensorFlow alone exceeds.
_ROOM_TO_GROW = {"LOKY_MAX_MEMORY_LEAK_SIZE": "2e9"}
# A worker that has held a large fit's frames still outgrows that. Its restart loses no work.
warnings.filterwarnings("ignore", "A worker was restarted", module="loky")


@dataclass(frozen=True)
class Cluster:
    """A Dask scheduler whose workers see the same folders as this process."""

    address: str


Workers = int | Cluster | None
"""Where jobs run: in so many local processes (None is one per core), or on a cluster."""


class WorkerDied(OSError):
    """A worker process kept dying on one job."""


@dataclass(eq=False)
class _Attempt(Generic[Job]):
    job: Job
    deaths: int = 0
    resource: str | None = None  # that it holds while it runs

    @property
    def runs_alone(self) -> bool:
        """One death breaks a whole local pool, so a job's last try has no bystander."""
        return self.deaths == WORKER_DEATHS - 1


class Pool:
    """Runs jobs in worker processes, or in this process when there is one worker."""

    def __init__(self, workers: Workers = None) -> None:
        self._site = _Dask(workers) if isinstance(workers, Cluster) else _Local(workers)
        self._in_process = isinstance(self._site, _Local) and self.workers == 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._site.stop()

    @property
    def workers(self) -> int:
        return max(1, self._site.slots[None])

    def offers(self, resource: str) -> bool:
        """Whether a cluster's workers declare a resource, such as a GPU."""
        return self._site.slots[resource] > 0

    def run(
        self, work: Callable[[Job], Result], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Result]]:
        """Each job with its result, as they finish. A job's exception is raised here."""
        # Two jobs a worker keep it busy, and keep memory flat however many wait.
        for job, result in self.outcomes(work, jobs, per_worker=2):
            if isinstance(result, WorkerDied):
                raise result
            yield job, result

    def outcomes(
        self,
        work: Callable[[Job], Result],
        jobs: Iterable[Job],
        *,
        then: Callable[[Job], Iterable[Job]] = lambda _: (),
        needs: Callable[[Job], str | None] = lambda _: None,
        per_worker: int = 1,
    ) -> Iterator[tuple[Job, Result | WorkerDied]]:
        """As `run`, but a job that keeps killing its worker does not stop the others.

        `then` is asked once a job's outcome has been taken, and its jobs go ahead of those that
        wait. On a cluster, a job holds one of the resource that it `needs` while it runs.
        """
        waiting = deque(map(_Attempt, jobs))
        outcomes: Iterator[tuple[Job, Result | WorkerDied]] = (
            _in_this_process(work, waiting)
            if self._in_process
            else self._in_workers(work, waiting, needs, per_worker)
        )
        for job, outcome in outcomes:
            yield job, outcome
            waiting.extendleft(reversed([_Attempt(later) for later in then(job)]))

    def _in_workers(
        self,
        work: Callable[[Job], Result],
        waiting: deque[_Attempt[Job]],
        needs: Callable[[Job], str | None],
        per_worker: int,
    ) -> Iterator[tuple[Job, Result | WorkerDied]]:
        running: dict[Future[Any], _Attempt[Job]] = {}
        work = partial(_confined, tuple(files.confining), work)

        def startable() -> _Attempt[Job] | None:
            """The first waiting job for which a worker with its resource is free."""
            slots, held = self._site.slots, Counter(one.resource for one in running.values())
            if len(running) >= per_worker * slots[None]:
                return None
            for attempt in waiting:
                if running and any(one.runs_alone for one in (attempt, *running.values())):
                    return None
                attempt.resource = needs(attempt.job)
                if held[attempt.resource] < per_worker * slots[attempt.resource]:
                    return attempt
            return None

        try:
            while waiting or running:
                self._site.look()
                for future, attempt in list(running.items()):
                    # The last worker that could run it has left. What it needs is asked again.
                    if not self._site.slots[attempt.resource] and future.cancel():
                        waiting.appendleft(running.pop(future))
                while ready := startable():
                    waiting.remove(ready)
                    running[self._site.submit(work, ready.job, ready.resource)] = ready
                if not running:
                    self._site.wait_for({needs(attempt.job) for attempt in waiting})
                for future in wait(running, timeout=POLL_S, return_when=FIRST_COMPLETED).done:
                    attempt = running.pop(future)
                    if not (deaths := self._site.deaths(future)):
                        yield attempt.job, future.result()
                    elif attempt.deaths + deaths < WORKER_DEATHS:
                        waiting.appendleft(_Attempt(attempt.job, attempt.deaths + deaths))
                    else:
                        yield attempt.job, WorkerDied(_KEEPS_DYING)
        finally:
            for future in running:
                future.cancel()


_KEEPS_DYING = (
    "A worker process keeps dying, perhaps for want of memory. "
    "Finished work is kept: try again with fewer --workers."
)


def _confined(folders: tuple[Path, ...], work: Callable[[Job], Result], job: Job) -> Result:
    with files.confined(*folders):
        return work(job)


def _in_this_process(
    work: Callable[[Job], Result], waiting: deque[_Attempt[Job]]
) -> Iterator[tuple[Job, Result]]:
    while waiting:
        job = waiting.popleft().job
        yield job, work(job)


class _Site:
    slots: Counter[str | None]
    """How many workers offer each resource. None counts them all."""

    def look(self) -> None:
        """Count the workers again."""

    def wait_for(self, resources: set[str | None]) -> None:
        """Return once a worker offers one of these."""
        raise UserError(f"Only a cluster's workers offer {' or '.join(map(str, resources))}.")


class _Local(_Site):
    """Worker processes on this machine, started when first needed and again after a death."""

    def __init__(self, workers: int | None) -> None:
        self.slots = Counter({None: workers or loky.cpu_count()})
        self._executor: loky.ProcessPoolExecutor | None = None

    def submit(self, work: Callable[[Job], Result], job: Job, _: str | None) -> Future[Result]:
        if self._executor is not None:
            try:
                return self._executor.submit(work, job)
            except BrokenExecutor:
                self.stop()
        self._executor = loky.ProcessPoolExecutor(
            self.slots[None],
            initializer=_start_worker,
            initargs=(os.getpid(),),
            env=ONE_THREAD | _ROOM_TO_GROW,
        )
        return self._executor.submit(work, job)

    def deaths(self, future: Future[Any]) -> int:
        return int(isinstance(future.exception(), BrokenExecutor))

    def stop(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
            self._executor = None


def _start_worker(parent: int) -> None:
    # tqdm's own lock is a system semaphore, which a worker that is killed would leak.
    tqdm.set_lock(threading.RLock())
    follow_parent(parent)


def follow_parent(parent: int) -> None:
    """Leave no orphan: a parent that is killed cannot tell its workers to stop."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class _Dask(_Site):
    """A cluster's workers. Its scheduler gives a dead worker's job to another by itself."""

    def __init__(self, cluster: Cluster) -> None:
        try:
            from distributed import Client, KilledWorker
        except ImportError:
            raise UserError("--cluster needs Dask: pip install 'steerlab[cluster]'.") from None
        self._killed, self.slots = KilledWorker, Counter()
        try:
            self._client = Client(cluster.address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError):
            raise UserError(
                f"No Dask scheduler answers at {cluster.address}. "
                "Start one with `dask scheduler`, and give the address that it prints."
            ) from None
        self.look()
        if not self.slots[None]:
            # A batch system's queue can take hours to start the first.
            log.info("Waiting for a worker to join %s.", cluster.address)
            self._client.wait_for_workers(1)
            self.look()

    def look(self) -> None:
        if self._client.status != "running":
            raise OSError(_SCHEDULER_GONE)
        workers = list(self._client.scheduler_info(n_workers=-1)["workers"].values())
        # An OpenGL context and TensorFlow's seed each belong to one job at a time.
        if any(worker["nthreads"] > 1 for worker in workers):
            self.stop()
            raise UserError("A Dask worker has several threads. Start each with --nthreads 1.")
        slots = Counter(
            name
            for worker in workers
            for name, amount in {None: 1, **worker["resources"]}.items()
            if amount >= 1
        )
        for name in self.slots.keys() - slots.keys():
            log.warning("The cluster's last %s has left.", _worker_with(name))
        self.slots = slots

    def wait_for(self, resources: set[str | None]) -> None:
        from dask import config, utils

        limit = config.get("distributed.scheduler.no-workers-timeout") or NO_WORKERS_TIMEOUT
        wanted = " or ".join(sorted(map(_worker_with, resources)))
        log.warning("The work that is left needs a %s. Waiting up to %s for one.", wanted, limit)
        deadline = time.monotonic() + utils.parse_timedelta(limit)
        while not any(self.slots[name] for name in resources):
            if time.monotonic() > deadline:
                raise OSError(
                    f"The cluster has had no {wanted} for {limit}. "
                    "Finished work is kept: start one, and run the same command to go on."
                )
            time.sleep(POLL_S)
            self.look()

    def submit(self, work: Callable[[Job], Result], job: Job, needs: str | None) -> Future[Result]:
        executor = self._client.get_executor(pure=False, resources={needs: 1} if needs else None)
        return executor.submit(partial(_on_cluster, work, job))

    def deaths(self, future: Future[Any]) -> int:
        if future.cancelled():
            raise OSError(_SCHEDULER_GONE)
        return WORKER_DEATHS if isinstance(future.exception(), self._killed) else 0

    def stop(self) -> None:
        self._client.close()


_SCHEDULER_GONE = "The Dask scheduler went away. Finished work is kept: run this again."


def _worker_with(resource: str | None) -> str:
    return f"{resource} worker" if resource else "worker"


def _on_cluster(work: Callable[[Job], Result], job: Job) -> Result:
    os.environ.update(ONE_THREAD | dict(os.environ))
    return work(job)
