"""What a car did at junctions, and how much of its road was new to it."""

from bisect import bisect_right

import numpy as np

from evaluate.lane_keeping import offset_from
from evaluate.progress import Progress
from evaluate.rules import Status
from evaluate.trace import Trace
from scenarios.commands import Command
from scenarios.roads.path import Turn

# The navigator can see which exit a car is taking just before the car is in the junction.
_FORESEEN_M = 2.0


def turn_figures(trace: Trace, progress: Progress) -> dict[str, float]:
    path = progress.path
    reached_m = path.s_m[progress.nearest[-1]]
    met = [turn for turn in path.turns if turn.start_m <= reached_m]
    crossed = [turn for turn in met if _came_out(turn, trace, progress)]
    if progress.ending is Status.COMPLETED:
        # A route that ends inside a junction asks for no exit.
        met = [turn for turn in met if turn.end_m < reached_m]
    replanned = [turn for turn in met if _took_another_exit(turn, trace, progress)]
    lost = bool(met) and met[-1] not in crossed + replanned
    covered = path.places[: progress.passed[-1] + 1]
    return {
        "left_turns": sum(turn.command is Command.LEFT for turn in crossed),
        "right_turns": sum(turn.command is Command.RIGHT for turn in crossed),
        "wrong_turns": len(replanned) + (lost and _left_by_another_road(trace, progress)),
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


def _took_another_exit(turn: Turn, trace: Trace, progress: Progress) -> bool:
    """Whether the plan in force as the car neared the junction went another way through it."""
    path = progress.path
    neared = bisect_right(progress.nearest, path.index_at(turn.start_m - _FORESEEN_M) - 1)
    commanded = trace.plans[bisect_right(trace.replanned_at, neared)]
    shared = min(len(commanded), path.index_at(turn.end_m) + 1)
    return not np.array_equal(commanded[:shared], path.places[:shared])
