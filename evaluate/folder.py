"""An evaluation's folder: what was asked for, the maps, a trace for each drive, and the scores."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd
from pydantic import Field

from agents.choice import AgentSpec
from evaluate.driving.trace import Trace, read_trace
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
from steerlab_common.identity import changed_settings, identity
from steerlab_common.records import OpenRecord, Record, Stored
from steerlab_common.registry import Registry
from steerlab_common.release import FORMAT_VERSION, stamp
from steerlab_common.settings import usage

INFO_FILE = "evaluation.json"
DRILLS_INFO_FILE = "drills.json"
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


class DriveInfo(Record):
    name: str = Field(pattern=r"^[^/\\.]+$")  # of its trace and its video
    town: str
    route: str
    weather: str
    repeat: int
    undrivable: str = ""  # why the map cannot carry its route


class WorkInfo(Stored, OpenRecord):
    """What a folder of routes or of drills was asked for. Its other keys are the settings."""

    FILE: ClassVar[str]

    identity: str = ""  # equal identities mean equal drives
    inputs: dict[str, str] = Field(default_factory=dict)  # of what the settings only name
    metrics: dict[str, str] = Field(default_factory=dict)  # of the users' own, by their columns
    rules: RulesName
    driver: str
    driver_hash: str  # the identity of a model's files, or of an agent's
    resumable: bool = True  # whether that identity covers all that the driver reads
    simulator: str
    towns: tuple[TownInfo, ...]
    notes: tuple[str, ...]  # what a reader of the scores must know

    @classmethod
    def of(cls, schedule: Any, driver: AgentSpec, notes: Iterable[str], **others: Any) -> Self:
        """For a schedule of routes or of drills. `notes` are those on this driver."""
        return cls(
            **_stored_settings(schedule.settings),
            **stamp(),
            identity=identity(schedule, driver.name, driver),
            inputs=schedule.inputs,
            driver=driver.name,
            driver_hash=driver.identity,
            resumable=driver.resumable,
            simulator=schedule.simulator,
            towns=[TownInfo(name=t.name, map=t.map, map_hash=t.map_hash) for t in schedule.towns],
            notes=(*notes, *schedule.notes),
            **others,
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.from_json(folder / cls.FILE, INFO_LIMIT_MB)

    def write(self, folder: Path) -> None:
        write_text(folder / self.FILE, self.model_dump_json(indent=1))

    @cached_property
    def settings(self) -> EvaluateSettings:
        return EvaluateSettings.model_construct(rules=self.rules, **self.model_extra or {})

    def measuring(self, metrics: Registry[Metric]) -> Self:
        own = {name: metric.code.identity for name, metric in metrics.items() if metric.code}
        return self.model_copy(update={"metrics": own})

    def check_folder(self, folder: Path, ours: Sequence[str]) -> None:
        """Refuse a folder that holds other work. `ours` are the files that this work writes."""
        if not (folder / self.FILE).exists():
            refuse_taken(folder, ours)
        elif (stored := self.read(folder)).identity != self.identity:
            self._refuse(folder, stored._differences(self) or ["inputs"])

    def _refuse(self, folder: Path, changed: list[str]) -> None:
        if changed == ["driver"] and not self.resumable:
            raise UserError(
                f"{folder} holds drives that this agent may no longer make. An agent resumes only "
                "if it is given as module:Class and lists the files that it reads, as in "
                'files = ["weights.pt"]. Choose another --out, or delete that one.'
            )
        raise UserError(
            f"{folder} holds an evaluation with other settings ({', '.join(changed[:3])}). "
            "Choose another --out, or delete that folder."
        )

    def _differences(self, other: Self) -> list[str]:
        """The names of what makes two identities differ."""
        mine, theirs = (
            changed_settings(info.settings)
            | {"driver": (info.driver, info.driver_hash), **info.inputs}
            for info in (self, other)
        )
        changed = [name for name in mine | theirs if mine.get(name) != theirs.get(name)]
        return changed if self.release == other.release else ["release"]


class EvaluationInfo(WorkInfo):
    FILE = INFO_FILE

    has_camera: bool
    drives: tuple[DriveInfo, ...]
    expert_drives: tuple[DriveInfo, ...]  # one for each route, to compare with
    straight_drives: tuple[DriveInfo, ...] = ()

    @property
    def reference_drives(self) -> dict[str, tuple[DriveInfo, ...]]:
        drives = self.expert_drives, self.straight_drives
        return {name: some for name, some in zip(REFERENCES, drives, strict=True) if some}

    @cached_property
    def all_drives(self) -> dict[str, DriveInfo]:
        return {d.name: d for each in (self.drives, *self.reference_drives.values()) for d in each}


def _stored_settings(settings: DriveSettings) -> dict[str, Any]:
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
    if not Path(folder, INFO_FILE).is_file():
        raise UserError(
            f"{folder} is not one driver's evaluation on routes: it has no {INFO_FILE}."
        )
    return Evaluation(Path(folder), EvaluationInfo.read(Path(folder)))


def default_folder(what: str, towns: Sequence[Town], identity: str) -> Path:
    where = slug("_".join(town.name for town in towns))
    return Path("results", f"{slug(what)}-{where}-{identity[:8]}")


def refuse_taken(folder: Path, ours: Sequence[str] = ()) -> None:
    """For new work, which writes over no file and shares no folder with other drives."""
    for name in (*ours, REPORT_FILE, INFO_FILE, DRILLS_INFO_FILE):
        if (folder / name).exists():
            raise UserError(
                f"{folder} already holds another command's {name}. Choose another --out."
            )


def refuse_other_scores(path: Path, key: str, ours: Sequence[str]) -> None:
    """For scores that are made anew each time: only work of the same `key` may write over them."""
    taken = [name for name in ours if path.with_name(name).exists()]
    if taken and not (path.is_file() and f'"{key}"'.encode() in path.read_bytes()):
        raise UserError(
            f"{path.parent} already holds other scores: the {taken[-1]} of another driver, input "
            "or command. Choose another --out, or delete that folder."
        )


def write_about(path: Path, key: str, **about: object) -> None:
    about = {"format_version": FORMAT_VERSION, **stamp(), "identity": key, **about}
    write_text(path, json.dumps(about, indent=1))


def open_evaluation(
    folder: Path, info: EvaluationInfo, towns: Sequence[Town], generated: Sequence[Route]
) -> Evaluation:
    """Start an evaluation in a claimed folder, or go on with the same one."""
    evaluation = Evaluation(folder, info)
    info.check_folder(
        folder, [*SCORE_FILES, "traces", "videos", *[GENERATED_FILE] * bool(generated)]
    )
    for town in towns:
        if not (path := evaluation.map_path(town.map_hash)).exists():
            write_text(path, town.opendrive)
    if not (folder / INFO_FILE).exists():
        info.write(folder)
    if generated:
        write_routes(folder / GENERATED_FILE, generated)
    return evaluation


def update_metrics(evaluation: Evaluation) -> None:
    """Scores by other metrics go first, so that a kill cannot leave them under the new names."""
    folder, info = evaluation.folder, evaluation.info
    if load_evaluation(folder).info.metrics != info.metrics:
        for name in (REPORT_FILE, *SCORE_FILES):
            remove(folder / name)
        info.write(folder)
