"""Where each step of a plan stands, and the result rows so far."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from evaluate.drills.folder import DrillEvaluation
from evaluate.folder import Evaluation
from steerlab_common.release import FORMAT_VERSION, stamp
from study.analysis.rows import (
    DRIVE_COLUMNS,
    FAILED,
    FINISHED,
    REFERENCE_COLUMNS,
    RUN_COLUMNS,
    SWEPT_NETWORK,
    UNKNOWN,
    WAITING,
    Rows,
)
from study.execution.plan import Steps
from study.execution.steps import Evaluate, Step
from study.spec.metric import STUDY_METRICS

_SEEN = {"seen": "True", "unseen": "False", "unknown": UNKNOWN}
# These tables are kept, and can hold 100,000 drills.
_DECIMALS = dict.fromkeys(STUDY_METRICS, 4) | {"drill_score": 2, "gap_m": 3}


class Progress:
    def __init__(self, plan: Steps, out: Path) -> None:
        self.plan, self._out = plan, out.resolve()
        self._own = [code.name] if (code := plan.references[0].metric) else []
        self.waiting: dict[Path, Step] = {}
        """By folder, since cells with equal settings share their steps."""
        self.failures: dict[Path, str] = {}
        self._next: dict[Path, list[Step]] = defaultdict(list)
        self._results: dict[Path, dict[str, object]] = {}
        self._drives: dict[Path, pd.DataFrame] = {}
        for evaluation in plan.evaluations:
            self._want(evaluation)
        for step in list(self.waiting.values()):
            if fault := getattr(step, "fault", None):
                self.fail(step, fault)

    @property
    def finished(self) -> bool:
        return not (self.waiting or self.failures)

    def ready(self) -> list[Step]:
        """The waiting steps that wait for no other, in the order of their cells."""
        steps = self.waiting.values()
        return [step for step in steps if self._is_ready(step)]

    def models_left(self) -> int:
        """How many models have work that could start now."""
        models = (step.model if isinstance(step, Evaluate) else step for step in self.ready())
        return len({model.folder for model in models if model})

    def freed_by(self, step: Step) -> list[Step]:
        return [later for later in self._next[step.folder] if self._is_ready(later)]

    def finish(self, step: Step) -> None:
        del self.waiting[step.folder]
        self._take_result(step)

    def fail(self, step: Step, cause: str) -> None:
        """What waits for a failed step fails with it."""
        self.waiting.pop(step.folder, None)
        self.failures[step.folder] = cause
        for later in self._next[step.folder]:
            self.fail(later, cause)

    def status(self, step: Step) -> str:
        if step.folder in self.failures:
            return FAILED
        return WAITING if step.folder in self.waiting else FINISHED

    def rows(self) -> Rows:
        runs = pd.DataFrame(self._runs(), columns=RUN_COLUMNS + self._own)
        cells = dict.fromkeys(drive.folder for drive in self.plan.evaluations if drive.model)
        drives = [self._drives[folder] for folder in cells if folder in self._drives]
        references = [
            self._drives[step.folder].assign(test=step.town_test.name)
            for step in self.plan.references
            if step.folder in self._drives
        ]
        return Rows(
            runs,
            _joined(drives, DRIVE_COLUMNS + self._own),
            _joined(references, REFERENCE_COLUMNS + self._own),
        )

    def _is_ready(self, step: Step) -> bool:
        before = (earlier.folder in self.waiting for earlier in step.after)
        return step.folder in self.waiting and not any(before)

    def _want(self, step: Step) -> None:
        if step.folder in self.waiting or step.folder in self._results:
            return
        if step.is_finished():
            self._take_result(step)
            return
        for earlier in step.after:
            self._want(earlier)
            self._next[earlier.folder].append(step)
        self.waiting[step.folder] = step

    def _take_result(self, drive: Step) -> None:
        self._results[drive.folder] = {}
        if not isinstance(drive, Evaluate):
            return
        evaluation, test = drive.result(), drive.town_test
        if drive.model is None:
            self._drives[drive.folder] = _reference_rows(evaluation, self._own)
            return
        card, table = drive.model.card, _own_rows(evaluation, self._own)
        seen = table["weather"].map(card.data.seen_weather).map(_SEEN)
        self._drives[drive.folder] = table.assign(run=f"r{drive.key}", seen_weather=seen)
        self._results[drive.folder] = {
            "seen_town": _SEEN[card.data.seen(test.town, test.map_hash)],
            "drives": (table["not_driven"] == "").sum(),
            "not_driven": (table["not_driven"] != "").sum(),
            **table.filter(list(STUDY_METRICS)).astype(float).mean().round(6),
            **table[self._own].mean(),
            "validation_error": card.metrics.get("validation_mae"),
            "steps": card.metrics.get("steps"),
            "train_frames": card.data.train_frames,
            "drawn_frames": card.data.drawn_frames,
            "shares": ",".join(f"{m}={100 * s:.3g}" for m, s in card.data.asked_shares.items()),
            "training_note": " ".join(card.data.notes()),
            "evaluation": os.path.relpath(drive.folder, self._out),
            "model": os.path.relpath(drive.model.folder, self._out),
        }

    def _runs(self) -> Iterator[dict[str, object]]:
        for cell, drives in self.plan.cells.items():
            for drive in drives:
                town_test = drive.town_test
                yield {
                    **cell.labels,
                    "network": drive.model and drive.model.network.name,
                    SWEPT_NETWORK: cell.network,
                    "test": town_test.name,
                    "town": town_test.town,
                    "status": self.status(drive),
                    "simulator": town_test.simulator,
                    "map": town_test.map,
                    "test_note": " ".join(town_test.notes),
                    "error": self.failures.get(drive.folder, ""),
                    "run": f"r{drive.key}",  # the letter keeps spreadsheets from reading a number
                    "format_version": FORMAT_VERSION,
                    **stamp(),
                    **self._results.get(drive.folder, {"evaluation": ""}),
                }


def _own_rows(evaluation: Evaluation | DrillEvaluation, own: list[str]) -> pd.DataFrame:
    if isinstance(evaluation, DrillEvaluation):
        return _drive_rows(
            evaluation.drills.rename(columns={"drill": "route"}).assign(repeat=0), own
        )
    return _drive_rows(evaluation.routes, own)


def _reference_rows(evaluation: Evaluation | DrillEvaluation, own: list[str]) -> pd.DataFrame:
    if not isinstance(evaluation, DrillEvaluation):
        return pd.concat(_drive_rows(table, own) for table in evaluation.references.values())
    # Drills are scored against the expert, so its own rows would all be the same.
    floor = _own_rows(evaluation, [])[["town", "route", "not_driven"]]
    return floor.assign(driver="straight", drill_score=evaluation.drills["straight_score"])


def _drive_rows(drives: pd.DataFrame, own: list[str]) -> pd.DataFrame:
    return drives.filter(["driver", "town", "route", "skill", "weather", "repeat"]).assign(
        not_driven=drives["error"].mask(drives["driven"], ""),
        **drives.filter([*STUDY_METRICS, *own]).astype(float),
    )


def _joined(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    joined = pd.concat(tables or [pd.DataFrame(columns=columns)], ignore_index=True)
    return joined.reindex(columns=columns).round(_DECIMALS)
