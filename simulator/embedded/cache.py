"""Keeps what is slow to build on disk, so that each worker and each command starts quickly."""

import pickle
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import scenarios
from steerlab_common.files import atomic, cache_dir, digest

Built = TypeVar("Built")

WORTH_KEEPING_S = 0.25
FILES_KEPT = 40


def cached(build: Callable[[], Built], *inputs: object) -> Built:
    """What `build` makes from JSON-like `inputs`. A change of code never finds an old result."""
    folder = cache_dir() / "embedded"
    path = folder / f"{digest(_code_digest(), *inputs)}.pickle"
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        return pickle.loads(path.read_bytes())
    began_s = time.thread_time()
    built = build()
    if time.thread_time() - began_s > WORTH_KEEPING_S:
        # A full disk, or another worker clearing the same files, costs only time.
        with suppress(OSError):
            with atomic(path) as draft:
                draft.write_bytes(pickle.dumps(built, pickle.HIGHEST_PROTOCOL))
            for old in sorted(folder.iterdir(), key=lambda file: file.stat().st_mtime)[
                :-FILES_KEPT
            ]:
                old.unlink()
    return built


@cache
def _code_digest() -> str:
    shared = Path(scenarios.__file__).parent
    files = [
        *sorted(Path(__file__).parent.rglob("*.py")),
        *sorted(shared.glob("roads/*.py")),
        *(shared / f"{name}.py" for name in ("geometry", "looks", "vehicle")),
    ]
    libraries = [version(name) for name in ("numpy", "scipy", "shapely")]
    return digest([file.read_text("utf-8") for file in files], libraries)
