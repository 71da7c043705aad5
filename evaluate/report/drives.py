"""What the report shows of each drive: its path, its charts, and what led to each infraction."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from evaluate.folder import Evaluation
from evaluate.leaderboard.writing import message
from evaluate.report.plots import Chart, View, chart, map_path
from evaluate.scoring.lead_up import lead_ups
from evaluate.scoring.rules import Kind
from evaluate.scoring.score import ScoredDrive
from scenarios.roads.path import LanePath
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
}


class Event(NamedTuple):
    """An infraction, or the agent's own failure."""

    title: str
    message: str
    x_m: float
    y_m: float
    travelled_m: float
    parted_m: float | None  # how far the car had come when its steering left the expert's
    frames: list[tuple[float, str]]  # the seconds still to go, and the picture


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
    events: list[Event]
    video: str | None


class ShownDrive(NamedTuple):
    row: dict[str, Any]  # of routes.csv, with None for what was not measured
    references: dict[str, float | None]  # their lane scores, or autonomy, on this route
    detail: Detail | None  # None if the car never set off


def worst_drives(evaluation: Evaluation) -> Iterator[ShownDrive]:
    order = ["driving_score", "lane_score", "autonomy_pct"]
    compared = "autonomy_pct" if evaluation.info.settings.autonomy else "lane_score"
    ranked = evaluation.routes.sort_values(order, kind="stable", na_position="first")
    references = {
        name: {(row["town"], row["route"]): row[compared] for row in plain_rows(table)}
        for name, table in list(evaluation.tables.items())[1:]
    }
    pictures_left = EVENTS_PICTURED
    for row in plain_rows(ranked.head(DRIVES_SHOWN)):
        detail = _detail(evaluation, row, pictures_left) if row["driven"] else None
        if detail:
            pictures_left -= sum(bool(event.frames) for event in detail.events)
        scores = {name: each[row["town"], row["route"]] for name, each in references.items()}
        yield ShownDrive(row, scores, detail)


def _detail(evaluation: Evaluation, row: dict[str, Any], pictures: int) -> Detail | None:
    drive = evaluation.scored(row["drive"])
    trace, plan = drive.trace, drive.progress.path
    if not len(trace):
        return None
    roads, xyz, video = plan.roads, trace.xyz, evaluation.video_path(row["drive"])
    return Detail(
        view=View.around(xyz, square=True),
        start=(xyz[0, 0], xyz[0, 1]),
        planned=map_path(plan.points),
        given_up=map_path(LanePath(roads, trace.plans[0]).points) if trace.replanned_at else None,
        driven=map_path(xyz),
        offset=chart(trace.travelled_m, [drive.lanes.offset_m], least_limit=1.0),
        lane_margin_m=(float(np.median(plan.width_m)) - WIDTH_M) / 2,
        steering=chart(trace.travelled_m, [trace["expert_steer"], trace["steer"]], 0.5),
        events=list(_events(drive, pictures)),
        video=video.relative_to(evaluation.folder).as_posix() if video.exists() else None,
    )


def _events(drive: ScoredDrive, pictures: int) -> Iterator[Event]:
    trace = drive.trace
    for number, (infraction, tick, parted, frames) in enumerate(lead_ups(drive, trace.frames)):
        yield Event(
            title=_TITLES[infraction.kind] if infraction else "The agent failed",
            message=message(infraction) if infraction else str(drive.error),
            x_m=trace["x_m"][tick],
            y_m=trace["y_m"][tick],
            travelled_m=trace.travelled_m[tick],
            parted_m=None if parted is None else trace.travelled_m[parted],
            frames=[
                ((tick - at) / TICK_HZ, data_uri(trace.frames[at]))
                for at in (frames if number < pictures else ())
            ],
        )
