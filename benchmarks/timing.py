"""What every benchmark shares."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import loky

from steerlab_common.executor import ONE_THREAD

Result = TypeVar("Result")


class Row(NamedTuple):
    """Ours beside a baseline, as rates, so that a ratio above 1 is in our favour."""

    work: str
    ours: float
    baseline: float
    against: str
    target: float


def alone(work: Callable[..., Result], *arguments: Any, one_thread: bool = False) -> Result:
    """Run in a fresh process, so that no measurement warms or slows another."""
    with loky.ProcessPoolExecutor(1, env=ONE_THREAD if one_thread else None) as process:
        result: Result = process.submit(work, *arguments).result()
    return result


def per_second(work: Callable[[], int]) -> float:
    """The rate of whatever `work` counts."""
    began_s = time.perf_counter()
    return work() / (time.perf_counter() - began_s)
