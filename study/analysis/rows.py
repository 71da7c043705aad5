"""A study's results as tables, from which its report can be drawn again."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.files import atomic
from steerlab_common.identity import identity
from steerlab_common.release import check_format, stamp
from steerlab_common.tables import from_text, write_csv
from study.spec.cells import AXES, NEW
from study.spec.metric import STUDY_METRICS

SETTINGS_FILE = "as_run.yaml"
FINISHED, WAITING, FAILED = "finished", "waiting", "failed"
UNKNOWN = "unknown"  # in place of True or False, where a model's card cannot tell what it has seen

_RUN_FACTS = ("test", "town", "status", "seen_town", "simulator", "map")
# `network` names what was trained, which a trainer or a parent may have chosen.
SWEPT_NETWORK = "swept_network"
_NOTES = ("shares", "training_note", "test_note")
_RUN_TEXTS = (*_NOTES, "error", "run", "model", "evaluation", SWEPT_NETWORK)
_FRAMES = ("train_frames", "drawn_frames")
_RUN_NUMBERS = ("drives", "not_driven", *STUDY_METRICS, "validation_error", "steps", *_FRAMES)
RUN_COLUMNS = [*AXES, *_RUN_FACTS, *_RUN_NUMBERS, *_RUN_TEXTS, "format_version", *stamp()]
DRIVE_COLUMNS = [
    "run",
    "route",
    "weather",
    "repeat",
    "seen_weather",
    *STUDY_METRICS,
    "not_driven",
    "skill",
]
REFERENCE_COLUMNS = ["driver", "test", "town", "route", *STUDY_METRICS, "not_driven"]
# What a user's metric cannot be called, since the tables or their analysis have such a column.
TAKEN_NAMES = {*RUN_COLUMNS, *DRIVE_COLUMNS, "setup", "replicate", "trained", "count", "name"}
# What a table may lack, having been written before the column was added.
_NEWER = {"speed", "skill", *_NOTES, "not_driven", *_FRAMES, *stamp(), *STUDY_METRICS}


@dataclass(frozen=True)
class Rows:
    runs: pd.DataFrame  # a row per model, test and town, those still waiting included
    drives: pd.DataFrame  # a row per drive of each finished run
    # A row per route for the expert and for `straight`.
    references: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=REFERENCE_COLUMNS)
    )

    @property
    def finished(self) -> bool:
        return bool((self.runs["status"] == FINISHED).all())

    def write(self, folder: Path) -> None:
        # Drives go first, so that a kill between the two leaves no finished run without them.
        write_csv(self.references, folder / "references.csv")
        write_csv(self.drives, folder / "drives.csv")
        write_csv(self.runs, folder / "runs.csv")

    @classmethod
    def read(cls, folder: Path) -> "Rows":
        runs = _read_runs(folder)
        drives = _read(folder / "drives.csv", DRIVE_COLUMNS, [*STUDY_METRICS])
        if not (references := folder / "references.csv").exists():  # format 1 has none
            return cls(runs, drives)
        return cls(runs, drives, _read(references, REFERENCE_COLUMNS, [*STUDY_METRICS]))


def _read_runs(folder: Path) -> pd.DataFrame:
    return _read(folder / "runs.csv", RUN_COLUMNS, [*_RUN_NUMBERS, "format_version"])


def _read(path: Path, columns: list[str], numbers: list[str]) -> pd.DataFrame:
    if not path.is_file():
        raise UserError(f"{path}: there is no such file. Run the study first, or give its --out.")
    try:
        table = pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8-sig")
        if "format_version" in table:
            check_format(path, float(pd.to_numeric(table.format_version).max()))
        # Format 1 trained only the sweep's own networks, from scratch.
        for name, usual in (("start_from", NEW), (SWEPT_NETWORK, table.get("network"))):
            if name in columns and name not in table:
                table[name] = usual
        if absent := [name for name in columns if name not in table and name not in _NEWER]:
            raise ValueError(f"it has no column {absent[0]!r}")
        others = table.drop(columns=columns, errors="ignore")  # such as a user's metric
        table = table.reindex(columns=columns, fill_value="")
        return pd.DataFrame(
            {
                name: pd.to_numeric(table[name]) if name in numbers else table[name].map(from_text)
                for name in columns
            }
            | {name: pd.to_numeric(others[name], errors="coerce") for name in others}
        )
    except ValueError as error:
        raise UserError(
            f"{path} is not as a study wrote it: {error}. Move it away and run the study again, "
            "which writes it from its finished work."
        ) from None


def _finished(runs: pd.DataFrame) -> "pd.Series[str]":
    return runs["run"][runs["status"] == FINISHED]


def refuse_foreign(folder: Path) -> None:
    ours = any((folder / name).exists() for name in ("runs.csv", SETTINGS_FILE))
    if (folder / "report.html").exists() and not ours:
        raise UserError(f"{folder} holds another command's report. Choose another --out.")


def set_aside(folder: Path, kept: Rows) -> None:
    """Copy the folder's tables to `earlier/` if `kept` would drop a finished row of theirs."""
    refuse_foreign(folder)
    if not (folder / "runs.csv").exists():
        return
    earlier = _finished(_read_runs(folder))
    if earlier.isin(_finished(kept.runs)).all():
        return
    archive = folder / "earlier" / identity(*earlier)
    for name in ("runs.csv", "drives.csv", "references.csv", SETTINGS_FILE):
        if (folder / name).exists():
            with atomic(archive / name) as draft:
                shutil.copyfile(folder / name, draft)
    log.info("This folder held other results. Their tables are now in %s.", archive)
