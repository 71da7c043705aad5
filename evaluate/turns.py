"""What a car did at junctions, and how much of its road was new to it."""

from itertools import pairwise

import numpy as np

from evaluate.lane_keeping import offset_from
from evaluate.progress import Progress
from evaluate.rules import Status
from evaluate.trace import Plan, Trace
from scenarios.commands import Command
from scenarios.roads.path import Turn


def turn_figures(trace: Trace, progress: Progress) -> dict[str, float]:
    path = progress.path
    reached_m = path.s_m[progress.nearest[-1]]
    met = [turn for turn in path.turns if turn.start_m <= reached_m]
    crossed = [turn for turn in met if _came_out(turn, trace, progress)]
    if progress.ending is Status.COMPLETED:
        # A route that ends inside a junction asks for no exit.
        met = [turn for turn in met if turn.end_m < reached_m]
    forks_m = [path.s_m[min(_fork(old, new), len(path) - 1)] for old, new in pairwise(trace.plans)]
    replanned = [t for t in met if any(t.start_m <= fork_m <= t.end_m for fork_m in forks_m)]
    left_plan = bool(met) and met[-1] not in crossed and _left_by_another_road(trace, progress)
    covered = path.places[: progress.passed[-1] + 1]
    return {
        "left_turns": sum(turn.command is Command.LEFT for turn in crossed),
        "right_turns": sum(turn.command is Command.RIGHT for turn in crossed),
        "wrong_turns": len(replanned) + left_plan,
        "junctions_met": len(met),
        "exits_taken": sum(turn not in replanned for turn in crossed),
        "distinct_road_pct": 100 * len(np.unique(covered, axis=0)) / len(covered),
    }


def _came_out(turn: Turn, trace: Trace, progress: Progress) -> bool:
    """Whether the car got past the junction, no further than a lane's width from the path."""
    path, nearest = progress.path, np.array(progress.nearest)
    ticks = np.flatnonzero(path.s_m[nearest] > turn.end_m)
    at = nearest[ticks]
    offset_m = offset_from(path.points[at], path.yaw_rad[at], trace.xyz[ticks])
    return bool(np.any(np.abs(offset_m) <= path.width_m[at]))


def _left_by_another_road(trace: Trace, progress: Progress) -> bool:
    """Whether the car ended on a road, but not on the one that it was sent along."""
    roads, path = progress.path.roads, progress.path
    x, y, z = trace.xyz[-1]
    place = roads.nearest(x, y, z)
    lane = roads.lanes[place.lane]
    on_road = np.hypot(*(lane.points[place.point, :2] - (x, y))) <= lane.width_m[place.point]
    ahead = path.places[progress.nearest[-1] :, 0]
    planned = next((roads.lanes[n].road for n in ahead if roads.lanes[n].junction is None), None)
    return bool(on_road and lane.junction is None and lane.road != planned)


def _fork(old: Plan, new: Plan) -> int:
    """The first point at which two plans differ."""
    shared = min(len(old), len(new))
    return int(np.append((old[:shared] != new[:shared]).any(axis=1), True).argmax())
