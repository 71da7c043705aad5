"""Keeps what is slow to build on disk, so that each worker and each command starts quickly.

The cache only ever saves time: one that is damaged, full or read-only stops nothing.
"""

import logging
import os
import pickle
import shutil
import warnings
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_cache_path

from steerlab_common.environment import scratch_folder
from steerlab_common.identity import identity

Built = TypeVar("Built")

SIZE_LIMIT = "1G"

# joblib builds a damaged entry again, and would print a traceback about it.
logging.getLogger("joblib").addHandler(logging.NullHandler())


def cache_dir(name: str) -> Path:
    """A folder of the user's cache or, if that cannot be written, one for this process alone."""
    folder = user_cache_path("steerlab") / name
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    return _stand_in(name)


@cache
def _stand_in(_: str) -> Path:
    return Path(scratch_folder())


class Cache:
    """For the results of some of our source files, so that changed code finds no old result."""

    def __init__(self, *source_patterns: str) -> None:
        self._patterns = source_patterns

    def __call__(self, build: Callable[[], Built], *inputs: object) -> Built:
        """What `build` makes from `inputs`, which are anything that has an identity."""
        from joblib import Memory

        folder, build_once = cache_dir("built"), cache(build)
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", module="joblib")
                memory = Memory(folder, verbose=0)
                entry = memory.cache(_entry, ignore=["build"])
                built: Built = entry(identity(self._code, *inputs), build_once).value
                if build_once.cache_info().misses:
                    memory.reduce_size(SIZE_LIMIT)
            return built
        except (OSError, ValueError):
            # The fault is in joblib's own files, unless `build` raises it again.
            built = build_once()
            shutil.rmtree(folder, ignore_errors=True)
            return built

    @cached_property
    def _code(self) -> str:
        root = Path(__file__).parents[1]
        files = sorted(file for pattern in self._patterns for file in root.glob(pattern))
        libraries = [version(name) for name in ("carla", "numpy", "scipy", "shapely")]
        return identity(files, libraries)


class _Entry:
    """Stored as one block with a checksum. joblib's own reader takes 8 times as long on a town."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __getstate__(self) -> bytes:
        return zlib.compress(pickle.dumps(self.value, pickle.HIGHEST_PROTOCOL), level=0)

    def __setstate__(self, block: bytes) -> None:
        self.value = pickle.loads(zlib.decompress(block))


def _entry(key: str, build: Callable[[], object]) -> _Entry:
    return _Entry(build())
