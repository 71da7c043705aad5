"""python -m benchmarks"""

import platform
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import loky
import pandas as pd

from benchmarks import collection, commands, drills, evaluation, learning
from benchmarks.serving import measure_serving
from benchmarks.timing import Row, alone
from benchmarks.training import measure_optimisers, measure_training
from collect.run import collect
from simulator.choice import MapSettings
from steerlab_common import cli
from steerlab_common.errors import match_name
from steerlab_common.flags import parse
from steerlab_common.settings import Many, UserPath, setting
from steerlab_common.tables import show_table
from training.fit import fit

QUICK = ("collection", "evaluation", "drills", "serving", "training")


class BenchmarkSettings(MapSettings):
    """Time steerlab beside its baselines."""

    COMMAND = "benchmarks"

    names: Many[str] = setting(QUICK, "these, learning or commands", positional=True)
    model: UserPath | None = setting(None, "the PilotNet to drive", otherwise="train one")


def main() -> None:
    flags = parse(BenchmarkSettings)
    print(f"{loky.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    cli.log.setLevel("WARNING")

    with TemporaryDirectory() as folder:
        scratch = Path(folder)

        @cache
        def model() -> Path:
            return flags.model or alone(_model, scratch)

        benchmarks: dict[str, Callable[[], Iterator[Row]]] = {
            "collection": lambda: collection.rows(scratch / "collection", flags.maps),
            "evaluation": lambda: evaluation.rows(scratch / "evaluation", model()),
            "drills": lambda: drills.rows(scratch / "drills", model()),
            "serving": _serving,
            "training": lambda: _training(scratch),
            "learning": lambda: learning.rows(scratch / "learning"),
        }
        known = [*benchmarks, "commands"]
        for name in [match_name(name, known, "benchmark") for name in flags.names]:
            if name == "commands":
                table = commands.table(scratch / "commands", model(), flags.maps)
            else:
                table = pd.DataFrame(benchmarks[name]())
                table.insert(4, "ratio", table.ours / table.baseline)
            print(show_table(table), flush=True)


def _data(scratch: Path, size: int) -> Path:
    collect(["Town01"], composition=10, size=size, weather=["ClearNoon"], out=scratch / "data")
    return scratch / "data"


def _model(scratch: Path) -> Path:
    return fit(_data(scratch, 8000), composition=10, size=8000, out=scratch / "model")


def _serving() -> Iterator[Row]:
    yield Row("Collection through --carla, frames/s", *measure_serving(), "save_to_disk", 2)


def _training(scratch: Path) -> Iterator[Row]:
    runs = measure_training(_data(scratch, 1000))
    for name, run in runs._asdict().items():
        print(f"Loss by epoch, {name}:", *(f"{loss:.4f}" for loss in run.curve))
    rates = runs.ours.frames_per_s, runs.stock.frames_per_s
    yield Row("Training with augmentation, frames/s", *rates, "stock Keras", 1.3)
    for name, (ours, stock) in alone(measure_optimisers).items():
        yield Row(f"Weight updates/s, {name}", ours, stock, "Keras's optimiser", 1.3)


if __name__ == "__main__":
    cli.run(main)
