"""An evaluation's folder: what was asked for, the maps, a trace for each drive, and the scores."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import Field

from evaluate.rules import load_rules
from evaluate.table import read_route_table
from evaluate.trace import FORMAT_VERSION, Trace, check_version, read_trace
from evaluate.verdict import Verdict, judge
from scenarios.route_files import write_routes
from scenarios.routes import Route
from scenarios.towns import MAP_LIMIT_MB, Town
from steerlab_common.errors import UserError
from steerlab_common.files import read_text, write_text
from steerlab_common.records import Record

INFO_FILE = "evaluation.json"
ROUTES_FILE = "routes.csv"
EXPERT_FILE = "expert.csv"
RESULTS_FILE = "results.json"
REPORT_FILE = "report.html"
GENERATED_FILE = "routes.xml"
INFO_LIMIT_MB = 200


class TownInfo(Record):
    name: str
    map: str
    map_hash: str = Field(pattern=r"^[0-9a-f]+$")


class Drive(Record):
    name: str = Field(pattern=r"^[^/\\.]+$")  # of its trace and its video
    town: str
    route: str
    weather: str
    repeat: int


class Settings(Record):
    rules: str
    junctions: Literal["any", "planned"]
    lights: Literal["green", "cycle"]
    repeats: int = Field(ge=1)
    seed: int = Field(ge=0)
    video: bool
    relied_on: bool  # whether the videos show the pixels that the network relied on
    baseline: bool  # whether the expert drives the same routes


class EvaluationInfo(Settings):
    """Everything that decides the scores, so that equal records mean equal evaluations."""

    format_version: int = FORMAT_VERSION
    driver: str
    driver_hash: str  # of a model's files, or of an agent's source
    has_camera: bool
    simulator: str
    towns: tuple[TownInfo, ...]
    looks_hash: str  # of the embedded simulator's scenery
    routes_hash: str
    weather_hash: str
    notes: tuple[str, ...]  # what a reader of the scores must know
    drives: tuple[Drive, ...]
    expert_drives: tuple[Drive, ...]  # one for each route, to compare with

    def differences(self, other: "EvaluationInfo") -> list[str]:
        """The names of the settings that differ."""
        mine, theirs = (info.model_dump(exclude={"notes"}) for info in (self, other))
        changed = [name.removesuffix("_hash") for name in mine if mine[name] != theirs[name]]
        return list(dict.fromkeys(changed))


@dataclass(frozen=True)
class Evaluation:
    folder: Path
    info: EvaluationInfo

    @cached_property
    def routes(self) -> pd.DataFrame:
        """routes.csv. A drive that is not done has `driven` false and no scores."""
        return read_route_table(self.folder / ROUTES_FILE)

    @cached_property
    def expert(self) -> pd.DataFrame | None:
        """The same columns for the expert, with a row for each route."""
        return read_route_table(self.folder / EXPERT_FILE) if self.info.expert_drives else None

    @property
    def finished(self) -> bool:
        if not (self.folder / ROUTES_FILE).exists():
            return False
        tables = [table for table in (self.routes, self.expert) if table is not None]
        return all(table["driven"].all() for table in tables)

    def town(self, name: str) -> Town:
        return self._towns[name]

    def trace(self, drive: str) -> Trace:
        return read_trace(self.trace_path(drive))

    def verdict(self, drive: str) -> Verdict:
        roads = self.town(self._town_names[drive]).roads
        return judge(self.trace(drive), roads, load_rules(self.info.rules))

    def video(self, drive: str) -> Path | None:
        return next(self.video_stem(drive).parent.glob(f"{drive}.*"), None)

    def video_stem(self, drive: str) -> Path:
        return self.folder / "videos" / drive

    def trace_path(self, drive: str) -> Path:
        return self.folder / "traces" / f"{drive}.parquet"

    def map_path(self, map_hash: str) -> Path:
        return self.folder / "maps" / f"{map_hash}.xodr"

    @cached_property
    def _town_names(self) -> dict[str, str]:
        return {drive.name: drive.town for drive in (*self.info.drives, *self.info.expert_drives)}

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
        raise UserError(f"{folder} is not an evaluation: it has no {INFO_FILE}.")
    try:
        data: Any = json.loads(read_text(path, INFO_LIMIT_MB))
        check_version(path, data["format_version"])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UserError(f"{path} is damaged: {error}.") from None
    return Evaluation(Path(folder), EvaluationInfo.checked(data, path))


def open_evaluation(
    folder: Path, info: EvaluationInfo, towns: Sequence[Town], generated: Sequence[Route]
) -> Evaluation:
    """Start an evaluation in a claimed folder, or go on with the same one."""
    evaluation = Evaluation(folder, info)
    ours = [RESULTS_FILE, ROUTES_FILE, EXPERT_FILE, REPORT_FILE, "traces"]
    ours += [GENERATED_FILE] if generated else []
    if (folder / INFO_FILE).exists():
        if changed := load_evaluation(folder).info.differences(info):
            raise UserError(
                f"{folder} holds an evaluation with other settings ({', '.join(changed[:3])}). "
                "Choose another --out, or delete that folder."
            )
    elif taken := [name for name in ours if (folder / name).exists()]:
        raise UserError(
            f"{folder} already holds another command's {taken[0]}. Choose another --out."
        )
    for town in towns:
        if not (path := evaluation.map_path(town.map_hash)).exists():
            write_text(path, town.opendrive)
    write_text(folder / INFO_FILE, info.model_dump_json(indent=1))
    if generated:
        write_routes(folder / GENERATED_FILE, generated)
    return evaluation
