"""Every command's time and memory as a user meets them, on inputs that were not tuned to."""

import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL

import pandas as pd
import psutil

from steerlab.__main__ import COMMANDS


def table(scratch: Path, model: Path, maps: Path | None) -> pd.DataFrame:
    scratch.mkdir()
    (scratch / "model").symlink_to(model.resolve())
    if maps:
        (scratch / "maps").symlink_to(maps.resolve())
    rows = [(line, *_run(line, scratch)) for line in _lines(" --maps maps" if maps else "")]
    return pd.DataFrame(rows, columns=["steerlab", "seconds", "largest process, MB"])


def _lines(maps: str) -> Iterator[str]:
    yield from (f"{command} --help" for command in COMMANDS)
    forward = "--maneuver forward --weather"
    yield f"collect --town Practice {forward} ClearNoon --frames 100 --out small"
    yield f"collect --town Town06 {forward} HardRainNight --frames 10000 --out large{maps}"
    yield f"collect --town Town02 {forward} WetSunset --frames 1000 --camera 640x480 --out wide"
    for data in ("small", "large"):
        yield f"recordings show {data}"
        yield f"recordings verify {data}"
        yield f"recordings export {data} --out {data}-exported"
        yield f"recordings import {data}-exported --out {data}-imported"
    yield "evaluate --town Town06 --model model --weather MidRainyNight --route-count 2" + maps
    yield "evaluate --town Town04 --agent expert --route-count 100 --out expert" + maps
    yield "rescore expert --rules 2.1 --out rescored"
    yield "evaluate --town Town04 --model model --drills 100" + maps
    yield "study compositions --dry-run"


def _run(line: str, folder: Path) -> tuple[float, int]:
    began_s, largest_bytes = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "steerlab", *shlex.split(line)], cwd=folder, stdout=DEVNULL
    )
    while process.poll() is None:
        # A process may end between being listed and being asked.
        with suppress(psutil.Error):
            for member in (process, *process.children(recursive=True)):
                largest_bytes = max(largest_bytes, member.memory_info().rss)
            process.wait(0.1)
    if process.returncode:
        raise RuntimeError(f"steerlab {line} exited with status {process.returncode}")
    return time.perf_counter() - began_s, largest_bytes // 10**6
