"""The one way that work runs in parallel: a `concurrent.futures` executor, fed a little at a time."""

import os
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack
from typing import Any, Self, TypeVar

import loky

Job = TypeVar("Job")
Result = TypeVar("Result")

# A job is blamed only once this many workers have died with it in hand.
WORKER_DEATHS = 3

# Workers fill the cores between them, so the libraries inside each keep to one thread.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
) | {"LP_NUM_THREADS": "0"}


class WorkerDied(OSError):
    """A worker process kept dying on one job."""


class Pool:
    """Runs jobs in worker processes, or in this process when there is one worker."""

    def __init__(self, workers: int | None = None) -> None:
        self.workers = workers or loky.cpu_count()
        self._executor: loky.ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def run(
        self, work: Callable[[Job], Result], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Result]]:
        """Each job with its result, as they finish. A job's exception is raised here."""
        if self.workers == 1:
            yield from ((job, work(job)) for job in jobs)
            return
        waiting = deque(enumerate(jobs))
        running: dict[Future[Any], tuple[int, Job]] = {}
        deaths: Counter[int] = Counter()
        with ExitStack() as cleanup:
            cleanup.callback(lambda: [future.cancel() for future in running])
            while waiting or running:
                try:
                    # Two jobs a worker keep it busy, and keep memory flat however many wait.
                    while waiting and len(running) < 2 * self.workers:
                        future = self._started().submit(work, waiting[0][1])
                        running[future] = waiting.popleft()
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        result = future.result()
                        yield running.pop(future)[1], result
                except BrokenExecutor as error:
                    self._stop()
                    deaths.update(number for number, _ in running.values())
                    if max(deaths.values(), default=0) >= WORKER_DEATHS:
                        raise WorkerDied(
                            "A worker process keeps dying, perhaps for want of memory. "
                            "Finished work is kept: try again with fewer --workers."
                        ) from error
                    waiting.extendleft(reversed(running.values()))
                    running.clear()

    def _started(self) -> loky.ProcessPoolExecutor:
        if self._executor is None:
            self._executor = loky.ProcessPoolExecutor(
                self.workers, initializer=_follow_parent, initargs=(os.getpid(),), env=_ONE_THREAD
            )
        return self._executor

    def _stop(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
            self._executor = None


def _follow_parent(parent: int) -> None:
    """Leave no orphan: a parent that is killed cannot tell its workers to stop."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
