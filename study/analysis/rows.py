"""A study's results as two tables, from which its report can be drawn again."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from evaluate.scoring.metrics import METRICS
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.files import atomic
from steerlab_common.identity import identity
from steerlab_common.release import check_format
from steerlab_common.tables import from_text, write_csv
from study.spec.cells import AXES

SETTINGS_FILE = "as_run.yaml"
FINISHED, WAITING, FAILED = "finished", "waiting", "failed"
UNKNOWN = "unknown"  # in place of True or False, where a model's card cannot tell what it has seen

_RUN_FACTS = ("test", "town", "status", "seen_town", "simulator", "map")
_RUN_PATHS = ("training_note", "error", "run", "model", "evaluation")
_RUN_NUMBERS = ("drives", *METRICS, "validation_error", "steps", "train_frames", "drawn_frames")
_DRIVE_FACTS = ("run", "route", "weather", "repeat", "seen_weather")
RUN_COLUMNS = [
    *AXES,
    *_RUN_FACTS,
    *_RUN_NUMBERS,
    *_RUN_PATHS,
    "format_version",
    "release",
    "commit",
]
# What format 1 lacks, with the value that it is read as.
_NEWER = dict.fromkeys(("training_note", "train_frames", "drawn_frames", "release", "commit"), "")
DRIVE_COLUMNS = [*_DRIVE_FACTS, *METRICS]


@dataclass(frozen=True)
class Rows:
    runs: pd.DataFrame  # a row per model, test and town, those still waiting included
    drives: pd.DataFrame  # a row per drive of each finished run

    @property
    def finished(self) -> bool:
        return bool((self.runs["status"] == FINISHED).all())

    def write(self, folder: Path) -> None:
        # Drives go first, so that a kill between the two leaves no finished run without them.
        write_csv(self.drives, folder / "drives.csv")
        write_csv(self.runs, folder / "runs.csv")

    @classmethod
    def read(cls, folder: Path) -> "Rows":
        return cls(_read_runs(folder), _read(folder / "drives.csv", DRIVE_COLUMNS, list(METRICS)))


def _read_runs(folder: Path) -> pd.DataFrame:
    return _read(folder / "runs.csv", RUN_COLUMNS, [*_RUN_NUMBERS, "format_version"])


def _read(path: Path, columns: list[str], numbers: list[str]) -> pd.DataFrame:
    if not path.is_file():
        raise UserError(f"{path}: there is no such file. Run the study first, or give its --out.")
    try:
        table = pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8-sig")
        if "format_version" in table:
            check_format(path, float(pd.to_numeric(table.format_version).max()))
        if absent := [name for name in columns if name not in (*table, *_NEWER, *METRICS)]:
            raise ValueError(f"it has no column {absent[0]!r}")
        table = table.assign(
            **{name: _NEWER.get(name, "") for name in columns if name not in table}
        )
        return pd.DataFrame(
            {
                name: pd.to_numeric(table[name]) if name in numbers else table[name].map(from_text)
                for name in columns
            }
        )
    except ValueError as error:
        raise UserError(
            f"{path} is not as a study wrote it: {error}. Move it away and run the study again, "
            "which writes it from its finished work."
        ) from None


def _finished(runs: pd.DataFrame) -> "pd.Series[str]":
    return runs["run"][runs["status"] == FINISHED]


def set_aside(folder: Path, kept: Rows) -> None:
    """Copy the folder's tables to `earlier/` if `kept` would drop a finished row of theirs."""
    if not (folder / "runs.csv").exists():
        if (folder / "report.html").exists() and not (folder / SETTINGS_FILE).exists():
            raise UserError(f"{folder} holds another command's report. Choose another --out.")
        return
    earlier = _finished(_read_runs(folder))
    if earlier.isin(_finished(kept.runs)).all():
        return
    archive = folder / "earlier" / identity(*earlier)
    for name in ("runs.csv", "drives.csv", SETTINGS_FILE):
        if (folder / name).exists():
            with atomic(archive / name) as draft:
                shutil.copyfile(folder / name, draft)
    log.info("This folder held other results. Their tables are now in %s.", archive)
