"""Gathers the drives' results, and writes routes.csv and results.json from them."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from evaluate.folder import EXPERT_FILE, RESULTS_FILE, ROUTES_FILE, Drive, Evaluation
from evaluate.leaderboard import RouteRecord, Scores
from evaluate.results_json import write_results
from evaluate.rules import Rules, Status
from evaluate.table import route_table
from evaluate.verdict import judge
from steerlab_common.tables import write_csv


class Result(NamedTuple):
    """What is kept of a verdict: little, so that memory stays flat over many drives."""

    record: RouteRecord
    columns: dict[str, object]

    @classmethod
    def of_failed_simulator(cls, error: Exception) -> "Result":
        status = Status.SIMULATOR_CRASHED
        scores = Scores(score_route=0, score_penalty=1, score_composed=0)
        record = RouteRecord(route_id="", status=status, infractions={}, scores=scores)
        return cls(record, {"status": status, "driven": False, "error": str(error)})


class Scoreboard:
    def __init__(self, evaluation: Evaluation, rules: Rules) -> None:
        self._evaluation = evaluation
        self._info = evaluation.info
        self._rules = rules
        self.results: dict[str, Result] = {}
        """By the drive's name."""

    def judge_saved(self, drives: Iterable[Drive]) -> None:
        """Take in each of these drives that has a trace."""
        for drive in drives:
            if self._evaluation.trace_path(drive.name).exists():
                roads = self._evaluation.town(drive.town).roads
                verdict = judge(self._evaluation.trace(drive.name), roads, self._rules)
                self.results[drive.name] = Result(verdict.record, verdict.columns)

    def write(self, folder: Path) -> pd.DataFrame:
        """Write the scores so far, and return routes.csv."""
        info = self._info
        routes = self._table(info.drives, info.driver)
        write_results(
            folder / RESULTS_FILE,
            [self._record(drive) for drive in info.drives if drive.name in self.results],
            self._rules,
            planned=len(routes),
            finished=bool(routes["driven"].all()),
            sensors=["carla_camera"] if info.has_camera else [],
            provenance=info.model_dump(
                include={"format_version", "driver", "simulator", "towns", "junctions", "lights"}
            ),
        )
        if info.expert_drives:
            write_csv(self._table(info.expert_drives, "expert"), folder / EXPERT_FILE)
        write_csv(routes, folder / ROUTES_FILE)
        return routes

    def _record(self, drive: Drive) -> RouteRecord:
        repeat = f"_rep{drive.repeat}" if self._rules.generation == 2 else ""
        labels = {
            "route_id": f"RouteScenario_{drive.route}{repeat}",
            "town_name": drive.town,
            "weather_id": drive.weather,
        }
        return self.results[drive.name].record.model_copy(update=labels)

    def _table(self, drives: Iterable[Drive], driver: str) -> pd.DataFrame:
        maps = {town.name: town.map for town in self._info.towns}
        shared = {"simulator": self._info.simulator, "driver": driver, "rules": self._rules.name}
        return route_table(
            shared | drive.model_dump() | {"map": maps[drive.town]} | self._columns(drive)
            for drive in drives
        )

    def _columns(self, drive: Drive) -> dict[str, object]:
        result = self.results.get(drive.name)
        columns = result.columns if result else {"status": Status.NOT_DRIVEN, "driven": False}
        return {"drive": drive.name, "driven": True} | columns
