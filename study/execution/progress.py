"""Where each step of a plan stands, and the result rows so far."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from agents.model_card import ModelCard
from evaluate.folder import Evaluation, load_evaluation
from evaluate.scoring.metrics import METRICS
from steerlab_common.release import FORMAT_VERSION, stamp
from study.analysis.rows import DRIVE_COLUMNS, FAILED, FINISHED, RUN_COLUMNS, UNKNOWN, WAITING, Rows
from study.execution.plan import Steps
from study.execution.steps import Evaluate, Step

_SEEN = {"seen": "True", "unseen": "False", "unknown": UNKNOWN}


class Progress:
    def __init__(self, plan: Steps, out: Path) -> None:
        self.plan, self._out = plan, out.resolve()
        self.waiting: dict[Path, Step] = {}
        """By folder, since cells with equal settings share their steps."""
        self.failures: dict[Path, str] = {}
        self._next: dict[Path, list[Step]] = defaultdict(list)
        self._results: dict[Path, dict[str, object]] = {}
        self._drives: dict[Path, pd.DataFrame] = {}
        for drives in plan.values():
            for drive in drives:
                self._want(drive)
        for step in list(self.waiting.values()):
            if fault := getattr(step, "fault", None):
                self.fail(step, fault)

    def ready(self) -> list[Step]:
        """The waiting steps that wait for no other, in the order of their cells."""
        steps = self.waiting.values()
        return [step for step in steps if self._is_ready(step)]

    def models_left(self) -> int:
        """How many models have work that could start now."""
        return len({(s.model if isinstance(s, Evaluate) else s).folder for s in self.ready()})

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
        runs = pd.DataFrame(self._runs(), columns=RUN_COLUMNS)
        in_order = dict.fromkeys(drive.folder for drives in self.plan.values() for drive in drives)
        tables = [self._drives[folder] for folder in in_order if folder in self._drives]
        drives = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
        return Rows(runs, drives.reindex(columns=DRIVE_COLUMNS))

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
        card, test = drive.model.card, drive.town_test
        table = _drive_rows(drive.key, load_evaluation(drive.folder), card)
        self._drives[drive.folder] = table
        self._results[drive.folder] = {
            "seen_town": _SEEN[card.data.seen(test.town, test.map_hash)],
            "drives": len(table),
            **table[list(METRICS)].mean().round(6),
            "validation_error": card.metrics.get("validation_mae"),
            "steps": card.metrics["steps"],
            "train_frames": card.data.train_frames,
            "drawn_frames": card.data.drawn_frames,
            "training_note": " ".join(card.data.notes()),
            "evaluation": os.path.relpath(drive.folder, self._out),
            "model": os.path.relpath(drive.model.folder, self._out),
        }

    def _runs(self) -> Iterator[dict[str, object]]:
        for cell, drives in self.plan.items():
            for drive in drives:
                town_test = drive.town_test
                yield {
                    **cell.labels,
                    "test": town_test.name,
                    "town": town_test.town,
                    "status": self.status(drive),
                    "simulator": town_test.simulator,
                    "map": town_test.map,
                    "error": self.failures.get(drive.folder, ""),
                    "run": f"r{drive.key}",  # the letter keeps spreadsheets from reading a number
                    "format_version": FORMAT_VERSION,
                    **stamp(),
                    **self._results.get(drive.folder, {"evaluation": ""}),
                }


def _drive_rows(key: str, evaluation: Evaluation, card: ModelCard) -> pd.DataFrame:
    routes = evaluation.routes
    return routes[["route", "weather", "repeat"]].assign(
        run=f"r{key}",
        seen_weather=routes["weather"].isin(card.data.weathers).astype(str),
        **routes[list(METRICS)].astype(float).round(4),
    )
