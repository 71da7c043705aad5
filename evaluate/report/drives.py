"""What the report shows of each drive: its path, its charts, and what led to each infraction."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from evaluate.driving.trace import Trace
from evaluate.folder import Evaluation
from evaluate.leaderboard.writing import message
from evaluate.report.plots import Chart, View, chart, map_path
from evaluate.scoring.lead_up import lead_ups
from evaluate.scoring.rules import Kind
from evaluate.scoring.score import ScoredDrive
from scenarios.drawing import footprint
from scenarios.geometry import Pose
from scenarios.roads.path import LanePath
from scenarios.traffic import SHAPES
from scenarios.vehicle import WIDTH_M
from simulator.world import TICK_HZ
from steerlab_common.pages import data_uri
from steerlab_common.tables import plain_rows

# The worst drives come first, so these keep a page of any evaluation quick to open.
DRIVES_SHOWN = 1000
EVENTS_PICTURED = 150

_TITLES: dict[str, str] = {
    Kind.PEDESTRIAN: "Hit a pedestrian",
    Kind.VEHICLE: "Hit a vehicle",
    Kind.LAYOUT: "Hit the scenery",
    Kind.RED_LIGHT: "Ran a red light",
    Kind.STOP_SIGN: "Ran a stop sign",
    Kind.OUTSIDE_LANES: "Left the route's lanes",
    Kind.DEVIATION: "Left the route",
    Kind.TIMEOUT: "Ran out of time",
    Kind.BLOCKED: "Got stuck",
    Kind.MIN_SPEED: "Was slower than the traffic",
}
_SHAPES = {shape.type_id: shape for shape in SHAPES}
_AROUND_EVENT_M = 25


class Event(NamedTuple):
    """An infraction, or the agent's own failure."""

    title: str
    message: str
    x_m: float
    y_m: float
    travelled_m: float
    parted_m: float | None  # how far the car had come when its steering left the expert's
    tick: int
    pictured: list[int]  # the ticks of the frames that led to it
    actors: str  # the outlines of those who were near


@dataclass(frozen=True)
class Detail:
    view: View
    start: tuple[float, float]
    planned: str  # the plan that the drive is judged against
    given_up: str | None  # the first plan, if another exit replaced it
    driven: str
    offset: Chart
    lane_margin_m: float  # how far off centre the car still counts as in its lane
    steering: Chart
    speed: Chart | None  # where the expert had something to slow down for
    events: list[Event]


class ShownDrive(NamedTuple):
    row: dict[str, Any]  # of routes.csv, with None for what was not measured
    references: dict[str, float | None]  # their lane scores, or autonomy, on this route
    detail: Detail | None  # None if the car never set off
    frames: dict[int, list[tuple[float, str]]]  # by event: the seconds still to go, and the picture
    video: str | None


def worst_drives(evaluation: Evaluation, known: Mapping[str, Detail]) -> Iterator[ShownDrive]:
    """A drive whose detail is not `known` from driving it is scored again."""
    order = ["driving_score", "lane_score", "autonomy_pct"]
    compared = "autonomy_pct" if evaluation.info.settings.autonomy else "lane_score"
    ranked = evaluation.routes.sort_values(order, kind="stable", na_position="first")
    references = {
        name: {(row["town"], row["route"]): row[compared] for row in plain_rows(table)}
        for name, table in list(evaluation.tables.items())[1:]
    }
    pictures_left = EVENTS_PICTURED
    for row in plain_rows(ranked.head(DRIVES_SHOWN)):
        name, video = row["drive"], evaluation.video_path(row["drive"])
        detail = (known.get(name) or detail_of(evaluation.scored(name))) if row["driven"] else None
        frames = _frames(evaluation, name, detail.events[:pictures_left] if detail else [])
        pictures_left -= len(frames)
        clip = video.relative_to(evaluation.folder).as_posix() if video.exists() else None
        scores = {name: each[row["town"], row["route"]] for name, each in references.items()}
        yield ShownDrive(row, scores, detail, frames, clip)


def _frames(
    evaluation: Evaluation, drive: str, events: list[Event]
) -> dict[int, list[tuple[float, str]]]:
    pictured = {number: event for number, event in enumerate(events) if event.pictured}
    jpegs = evaluation.trace(drive).frames if pictured else {}
    return {
        number: [((event.tick - at) / TICK_HZ, data_uri(jpegs[at])) for at in event.pictured]
        for number, event in pictured.items()
    }


def detail_of(drive: ScoredDrive) -> Detail | None:
    trace, plan = drive.trace, drive.progress.path
    if not len(trace):
        return None
    roads, xyz = plan.roads, trace.xyz
    speeds_kmh = [3.6 * trace["target_mps"], 3.6 * trace["speed_mps"]]
    slows = np.ptp(speeds_kmh[0]) > 0
    return Detail(
        view=View.around(xyz, square=True),
        start=(xyz[0, 0], xyz[0, 1]),
        planned=map_path(plan.points),
        given_up=map_path(LanePath(roads, trace.plans[0]).points) if trace.replanned_at else None,
        driven=map_path(xyz),
        offset=chart(trace.travelled_m, [drive.lanes.offset_m], least_limit=1.0),
        lane_margin_m=(float(np.median(plan.width_m)) - WIDTH_M) / 2,
        steering=chart(trace.travelled_m, [trace["expert_steer"], trace["steer"]], 0.5),
        speed=chart(trace.travelled_m, speeds_kmh, 10, signed=False) if slows else None,
        events=list(_events(drive)),
    )


def _events(drive: ScoredDrive) -> Iterator[Event]:
    trace = drive.trace
    for infraction, tick, parted, frames in lead_ups(drive, trace.frames):
        yield Event(
            title=_TITLES[infraction.kind] if infraction else "The agent failed",
            message=message(infraction) if infraction else str(drive.error),
            x_m=trace["x_m"][tick],
            y_m=trace["y_m"][tick],
            travelled_m=trace.travelled_m[tick],
            parted_m=None if parted is None else trace.travelled_m[parted],
            tick=tick,
            pictured=frames,
            actors="".join(_outlines(trace, tick)),
        )


def _outlines(trace: Trace, tick: int) -> Iterator[str]:
    if trace.actors is None:
        return
    noted = trace.actors["tick"]
    for row in plain_rows(trace.actors[noted == noted[noted <= tick].max()]):
        pose = Pose(*(row[name] for name in Pose._fields))
        if math.dist(pose[:3], trace.xyz[tick]) < _AROUND_EVENT_M:
            yield map_path(footprint(pose, _SHAPES[row["type_id"]], least_m=1)) + "z"
