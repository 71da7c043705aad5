"""The judgement of one drive: a pure function of its trace, the map and the rules."""

from dataclasses import dataclass

import numpy as np

from evaluate import infractions as find
from evaluate.infractions import Infraction
from evaluate.lane_keeping import lane_figures, route_offset_m
from evaluate.leaderboard import Meta, RouteRecord, Scores
from evaluate.progress import GOAL_SHARE, Progress
from evaluate.rules import Rules, Status
from evaluate.totals import ratio
from evaluate.trace import Trace
from evaluate.turns import turn_figures
from scenarios.geometry import Floats
from scenarios.roads.network import RoadNetwork
from scenarios.roads.path import LanePath


@dataclass(frozen=True, eq=False)
class Verdict:
    """The arrays have a value for each tick up to the one in which the rules end the drive."""

    record: RouteRecord
    infractions: tuple[Infraction, ...]  # in the order that they happened
    columns: dict[str, object]  # of routes.csv
    offset_m: Floats  # from the route's centre line, right positive; NaN in a lane change
    travelled_m: Floats


def judge(trace: Trace, roads: RoadNetwork, rules: Rules) -> Verdict:
    """Judged against the last plan, which begins as the others do and is the way really taken."""
    route_m = LanePath(roads, trace.plans[0]).length_m
    progress = Progress.replay(trace, LanePath(roads, trace.plans[-1]), route_m, rules)
    # A trace that stops short of any ending either failed, or ran out of time by other rules.
    status = progress.ending or (Status.AGENT_CRASHED if trace.error else Status.TIMED_OUT)
    trace = trace.first(len(progress.passed))
    outside_m = find.outside_lanes_m(trace, progress, rules)
    found = [
        *find.collisions(trace, rules),
        *find.red_lights(trace, roads, rules),
        *find.stop_signs(trace, roads, rules),
        *find.outside_lanes(outside_m, progress),
        *find.ending(trace, progress, status),
    ]
    found.sort(key=lambda infraction: infraction.tick)
    record = _record(trace, progress, status, found).scored(rules)
    offset_m, driven_m = route_offset_m(trace, progress), float(trace.steps_m.sum())
    columns = {
        **record.columns(),
        # With nothing of the route driven there is no in-lane share, but the product is 0.
        "lane_score": 0.0 if progress.completion_pct == 0 else np.nan,
        **lane_figures(trace, progress, offset_m),
        **(turn_figures(trace, progress) if len(trace) else {}),
        "outside_lanes_m": float(outside_m.sum()),
        "m_per_infraction": ratio(driven_m, len(found)),
        "dead_end": progress.path.length_m < GOAL_SHARE * route_m,
        "driven_m": driven_m,
        "error": trace.error if status is Status.AGENT_CRASHED else None,
    }
    return Verdict(record, tuple(found), columns, offset_m, np.cumsum(trace.steps_m))


def _record(
    trace: Trace, progress: Progress, status: Status, found: list[Infraction]
) -> RouteRecord:
    messages: dict[str, list[str]] = {}
    for infraction in found:
        messages.setdefault(infraction.kind, []).append(infraction.message)
    return RouteRecord(
        route_id="",
        status=status,
        infractions=messages,
        scores=Scores(score_route=progress.completion_pct),
        meta=Meta(
            route_length=round(progress.route_m, 3),
            duration_game=round(trace["time_s"].max(initial=0), 3),
            duration_system=round(trace.wall_s, 3),
        ),
    )
