"""An evaluation's folder: what was asked for, the maps, a trace for each drive, and the scores."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import Field

from evaluate.driving.trace import Trace, read_trace
from evaluate.leaderboard.reading import OpenRecord
from evaluate.scoring.lead_up import on_the_way_taken
from evaluate.scoring.metrics import Metric
from evaluate.scoring.rules import RULES, Rules
from evaluate.scoring.score import ScoredDrive, score_drive
from evaluate.scoring.totals import read_route_table
from evaluate.scoring.users_metrics import stored_metrics
from evaluate.settings import DriveSettings, EvaluateSettings, RulesName
from scenarios.route_files import write_routes
from scenarios.routes import Route
from scenarios.towns import MAP_LIMIT_MB, Town
from steerlab_common.errors import UserError
from steerlab_common.files import read_text, remove, slug, write_text
from steerlab_common.identity import changed_settings
from steerlab_common.records import Record
from steerlab_common.registry import Registry
from steerlab_common.release import check_format
from steerlab_common.settings import usage

INFO_FILE = "evaluation.json"
ROUTES_FILE = "routes.csv"
RESULTS_FILE = "results.json"
REPORT_FILE = "report.html"
GENERATED_FILE = "routes.xml"
INFO_LIMIT_MB = 200
REFERENCES = ("expert", "straight")
SCORE_FILES = (ROUTES_FILE, RESULTS_FILE, *(f"{name}.csv" for name in REFERENCES))


class TownInfo(Record):
    name: str
    map: str
    map_hash: str = Field(pattern=r"^[0-9a-f]+$")

    @classmethod
    def of(cls, town: Town) -> "TownInfo":
        return cls(name=town.name, map=town.map, map_hash=town.map_hash)


class DriveInfo(Record):
    name: str = Field(pattern=r"^[^/\\.]+$")  # of its trace and its video
    town: str
    route: str
    weather: str
    repeat: int
    undrivable: str = ""  # why the map cannot carry its route


class EvaluationInfo(OpenRecord):
    """evaluation.json. Its other keys are the settings."""

    format_version: int
    release: str | None = None
    commit: str | None = None
    identity: str = ""  # equal identities mean equal drives
    inputs: dict[str, str] = Field(default_factory=dict)  # of the maps, looks, routes and weathers
    metrics: dict[str, str] = Field(default_factory=dict)  # of the users' own, by their columns
    rules: RulesName
    driver: str
    driver_hash: str  # the identity of a model's files, or of an agent's
    resumable: bool = True  # whether that identity covers all that the driver reads
    has_camera: bool
    simulator: str
    towns: tuple[TownInfo, ...]
    notes: tuple[str, ...]  # what a reader of the scores must know
    drives: tuple[DriveInfo, ...]
    expert_drives: tuple[DriveInfo, ...]  # one for each route, to compare with
    straight_drives: tuple[DriveInfo, ...] = ()

    @cached_property
    def settings(self) -> EvaluateSettings:
        return EvaluateSettings.model_construct(rules=self.rules, **self.model_extra or {})

    @property
    def reference_drives(self) -> dict[str, tuple[DriveInfo, ...]]:
        drives = self.expert_drives, self.straight_drives
        return {name: some for name, some in zip(REFERENCES, drives, strict=True) if some}

    @cached_property
    def all_drives(self) -> dict[str, DriveInfo]:
        return {d.name: d for each in (self.drives, *self.reference_drives.values()) for d in each}

    def measuring(self, metrics: Registry[Metric]) -> "EvaluationInfo":
        own = {name: metric.code.identity for name, metric in metrics.items() if metric.code}
        return self.model_copy(update={"metrics": own})

    def differences(self, other: "EvaluationInfo") -> list[str]:
        """The names of what makes two identities differ."""
        mine, theirs = (
            changed_settings(info.settings)
            | {"driver": (info.driver, info.driver_hash), **info.inputs}
            for info in (self, other)
        )
        changed = [name for name in mine | theirs if mine.get(name) != theirs.get(name)]
        return changed if self.release == other.release else ["release"]


def stored_settings(settings: DriveSettings) -> dict[str, Any]:
    """Those that say what was driven, and not where, by whom or into which folder."""
    fields = type(settings).model_fields
    kept = {name for name in fields if usage(fields[name]).identity} | {*DriveSettings.model_fields}
    return settings.model_dump(mode="json", include=kept)


@dataclass(frozen=True)
class Evaluation:
    folder: Path
    info: EvaluationInfo

    @cached_property
    def routes(self) -> pd.DataFrame:
        """routes.csv. A drive that is not done has `driven` false and no scores."""
        return read_route_table(self.folder / ROUTES_FILE, self.metrics)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """By driver: `routes`, then the same columns for each reference, with a row a route."""
        others = self.info.reference_drives
        tables = {
            name: read_route_table(self.folder / f"{name}.csv", self.metrics) for name in others
        }
        # A model's folder may have a reference's name.
        namesake = self.info.has_camera and self.info.driver in REFERENCES
        return {self.info.driver + " (model)" * namesake: self.routes} | tables

    @property
    def references(self) -> dict[str, pd.DataFrame]:
        """The ceiling and the floor, `expert` and `straight`, as far as they drove."""
        return {name: self.tables[name] for name in REFERENCES if name in self.tables}

    @property
    def expert(self) -> pd.DataFrame | None:
        return self.references.get("expert")

    @property
    def missing(self) -> int:
        """How many drives running the same command again would do."""
        drivable = sum(not drive.undrivable for drive in self.info.all_drives.values())
        if not (self.folder / ROUTES_FILE).exists():
            return drivable
        return drivable - sum(int(table["driven"].sum()) for table in self.tables.values())

    @property
    def finished(self) -> bool:
        return not self.missing

    @cached_property
    def metrics(self) -> Registry[Metric]:
        return stored_metrics(self.info.metrics)

    @property
    def rules(self) -> Rules:
        return RULES[self.info.rules]

    def town(self, name: str) -> Town:
        return self._towns[name]

    def trace(self, drive: str) -> Trace:
        return read_trace(self.trace_path(drive))

    def scored(self, drive: str, rules: Rules | None = None) -> ScoredDrive:
        roads = self.town(self.info.all_drives[drive].town).roads
        trace = self.trace(drive)
        # Format 1 stored the expert's steering for the plan of the moment.
        trace = on_the_way_taken(trace, roads) if trace.format_version == 1 else trace
        return score_drive(trace, roads, rules or self.rules)

    def video_path(self, drive: str) -> Path:
        return self.folder / "videos" / f"{drive}.webm"

    def trace_path(self, drive: str) -> Path:
        return self.folder / "traces" / f"{drive}.parquet"

    def map_path(self, map_hash: str) -> Path:
        return self.folder / "maps" / f"{map_hash}.xodr"

    @cached_property
    def _towns(self) -> dict[str, Town]:
        towns = {}
        for saved in self.info.towns:
            path = self.map_path(saved.map_hash)
            town = Town(saved.name, saved.map, read_text(path, MAP_LIMIT_MB), str(path))
            if town.map_hash != saved.map_hash:
                raise UserError(
                    f"{path} is not the map that was driven on: it has been changed. "
                    "Delete it, and the same evaluate command will write it again."
                )
            towns[saved.name] = town
        return towns


def load_evaluation(folder: Path) -> Evaluation:
    path = Path(folder) / INFO_FILE
    if not path.is_file():
        raise UserError(
            f"{folder} is not one driver's evaluation on routes: it has no {INFO_FILE}."
        )
    return Evaluation(Path(folder), EvaluationInfo.checked(read_info(path), path))


def read_info(path: Path) -> Any:
    try:
        data = json.loads(read_text(path, INFO_LIMIT_MB))
        check_format(path, data["format_version"])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UserError(f"{path} is damaged: {error}.") from None
    return data


def default_folder(what: str, towns: Sequence[Town], identity: str) -> Path:
    where = slug("_".join(town.name for town in towns))
    return Path("results", f"{slug(what)}-{where}-{identity[:8]}")


def refuse_other_work(
    folder: Path, changed: Sequence[str] | None, ours: Sequence[str], resumable: bool
) -> None:
    """`changed` is what differs from the evaluation that the folder holds, or None if none."""
    if changed == ["driver"] and not resumable:
        raise UserError(
            f"{folder} holds drives that this agent may no longer make. An agent resumes only if "
            "it is given as module:Class and lists the files that it reads, as in "
            'files = ["weights.pt"]. Choose another --out, or delete that one.'
        )
    if changed:
        raise UserError(
            f"{folder} holds an evaluation with other settings ({', '.join(changed[:3])}). "
            "Choose another --out, or delete that folder."
        )
    if changed is None and (taken := [name for name in ours if (folder / name).exists()]):
        raise UserError(
            f"{folder} already holds another command's {taken[0]}. Choose another --out."
        )


def open_evaluation(
    folder: Path, info: EvaluationInfo, towns: Sequence[Town], generated: Sequence[Route]
) -> Evaluation:
    """Start an evaluation in a claimed folder, or go on with the same one."""
    evaluation = Evaluation(folder, info)
    ours = [*SCORE_FILES, REPORT_FILE, "traces", "videos", "drills.json"]
    ours += [GENERATED_FILE] if generated else []
    changed = None
    if (folder / INFO_FILE).exists():
        stored = load_evaluation(folder).info
        changed = [] if stored.identity == info.identity else stored.differences(info) or ["inputs"]
    refuse_other_work(folder, changed, ours, info.resumable)
    for town in towns:
        if not (path := evaluation.map_path(town.map_hash)).exists():
            write_text(path, town.opendrive)
    if not (folder / INFO_FILE).exists():
        write_text(folder / INFO_FILE, info.model_dump_json(indent=1))
    if generated:
        write_routes(folder / GENERATED_FILE, generated)
    return evaluation


def update_metrics(evaluation: Evaluation) -> None:
    """Scores by other metrics go first, so that a kill cannot leave them under the new names."""
    folder, info = evaluation.folder, evaluation.info
    if load_evaluation(folder).info.metrics != info.metrics:
        for name in (REPORT_FILE, *SCORE_FILES):
            remove(folder / name)
        write_text(folder / INFO_FILE, info.model_dump_json(indent=1))
