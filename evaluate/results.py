"""Gathers the drives' results, and writes routes.csv and results.json from them."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from tqdm import tqdm

from evaluate.folder import RESULTS_FILE, ROUTES_FILE, DriveInfo, Evaluation
from evaluate.leaderboard.writing import Entry, write_results
from evaluate.report.drives import Detail
from evaluate.scoring.metrics import Metric, measure
from evaluate.scoring.rules import Rules, Status
from evaluate.scoring.score import RouteScore, ScoredDrive
from evaluate.scoring.totals import route_table
from simulator.world import SimulatorError
from steerlab_common.registry import Registry
from steerlab_common.release import stamp
from steerlab_common.tables import write_csv


class DriveResult(NamedTuple):
    """What is kept of a scored drive: little, so that memory stays flat over many drives."""

    score: RouteScore
    columns: dict[str, object]
    detail: Detail | None = None  # where the report is sure to show this drive

    @classmethod
    def of(cls, drive: ScoredDrive, metrics: Registry[Metric]) -> "DriveResult":
        told = {
            "driven": True,
            "outcome": drive.outcome,
            "ending": drive.ending,
            "error": drive.error,
        }
        return cls(drive.score, measure(drive, metrics) | told)


class Results:
    def __init__(self, evaluation: Evaluation, rules: Rules, metrics: Registry[Metric]) -> None:
        self._evaluation = evaluation
        self._info = evaluation.info
        self._rules, self._metrics = rules, metrics
        unscored = RouteScore(rules, Status.NOT_DRIVEN)
        self.by_drive = {
            name: DriveResult(unscored, {"ending": "Cannot be driven", "error": drive.undrivable})
            for name, drive in self._info.all_drives.items()
            if drive.undrivable
        }

    def add(self, drive: str, outcome: DriveResult | SimulatorError) -> None:
        if isinstance(outcome, SimulatorError):
            score = RouteScore(self._rules, Status.SIMULATOR_CRASHED)
            outcome = DriveResult(score, {"ending": "The simulator failed", "error": str(outcome)})
        self.by_drive[drive] = outcome

    def score_saved(self) -> None:
        """Take in each drive that has a trace."""
        saved = [d for d in self._info.all_drives if self._evaluation.trace_path(d).exists()]
        for drive in tqdm(saved, unit="trace", disable=None, leave=False):
            scored = self._evaluation.scored(drive, self._rules)
            self.add(drive, DriveResult.of(scored, self._metrics))

    def write(self, folder: Path) -> None:
        """Write the scores so far."""
        info = self._info
        routes = self._table(info.drives, info.driver)
        if not info.settings.autonomy:  # the Leaderboard would give full marks for the help
            self._write_results(folder, routes)
        for name, drives in info.reference_drives.items():
            write_csv(self._table(drives, name), folder / f"{name}.csv")
        write_csv(routes, folder / ROUTES_FILE)

    def _write_results(self, folder: Path, routes: pd.DataFrame) -> None:
        info = self._info
        about = info.model_dump(
            include={"format_version", "driver", "simulator", "towns", "junctions", "lights"}
        )
        write_results(
            folder / RESULTS_FILE,
            [self._entry(drive) for drive in info.drives if drive.name in self.by_drive],
            self._rules,
            planned=len(routes),
            finished=bool(routes["driven"].sum() == sum(not d.undrivable for d in info.drives)),
            sensors=["carla_camera"] if info.has_camera else [],
            provenance=about | stamp(),
        )

    def _entry(self, drive: DriveInfo) -> Entry:
        repeat = f"_rep{drive.repeat}" if self._rules.generation == 2 else ""
        labels = {
            "route_id": f"RouteScenario_{drive.route}{repeat}",
            "town_name": drive.town,
            "weather_id": drive.weather,
            **({"not_driven": drive.undrivable} if drive.undrivable else {}),
        }
        return Entry(self.by_drive[drive.name].score, labels)

    def _table(self, drives: Iterable[DriveInfo], driver: str) -> pd.DataFrame:
        maps = {town.name: town.map for town in self._info.towns}
        shared = {"simulator": self._info.simulator, "driver": driver, "rules": self._rules.name}
        rows = (shared | {"map": maps[d.town]} | self._row(d) for d in drives)
        return route_table(rows, self._metrics)

    def _row(self, drive: DriveInfo) -> dict[str, object]:
        row = drive.model_dump() | {"drive": drive.name, "driven": False}
        if result := self.by_drive.get(drive.name):
            return row | {"status": result.score.status} | result.columns
        return row | {"status": Status.NOT_DRIVEN, "ending": "Not driven yet"}
