"""What a car did at junctions and corners."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from evaluate.driving.trace import Trace
from evaluate.scoring.lanes import LaneKeeping, offset_from
from evaluate.scoring.progress import Progress
from evaluate.scoring.rules import Status
from scenarios.commands import Command
from scenarios.roads.junctions import TURN_RAD
from scenarios.roads.lanes import SPACING_M
from scenarios.roads.path import Turn

# The navigator can see which exit a car is taking just before the car is in the junction.
_FORESEEN_M = 2.0
_CORNER_RADIUS_M = 30.0


class Crossing(NamedTuple):
    """A junction that the car entered."""

    command: Command  # of the way that it was last planned to take
    came_out: bool  # by that way
    other_exit: bool  # than the one that it was sent to

    @property
    def as_planned(self) -> bool:
        return self.came_out and not self.other_exit


def crossings(trace: Trace, progress: Progress) -> list[Crossing]:
    reached_m = progress.path.s_m[progress.nearest[-1]] if len(trace) else -1
    # A route that ends inside a junction asks for no exit.
    completed = progress.ending is Status.COMPLETED
    met = [
        Crossing(t.command, _came_out(t, trace, progress), _took_another_exit(t, trace, progress))
        for t in progress.path.turns
        if (t.end_m < reached_m if completed else t.start_m <= reached_m)
    ]
    if met and not met[-1].came_out and _left_by_another_road(trace, progress):
        met[-1] = met[-1]._replace(other_exit=True)
    return met


def corners_rounded(progress: Progress, lanes: LaneKeeping) -> int:
    """The sharp bends of the open road beyond which the car was still in its lane."""
    path = progress.path
    reached = np.array(progress.nearest)[~lanes.outside].max(initial=0)
    turns_rad = np.diff(path.yaw_rad)
    sharp = (np.abs(turns_rad) > SPACING_M / _CORNER_RADIUS_M) & ~path.in_junction[1:]
    # Each run of sharp points, as its first and the one after its last.
    runs = np.flatnonzero(np.diff(sharp, prepend=False, append=False)).reshape(-1, 2)
    return sum(end <= reached and abs(turns_rad[first:end].sum()) > TURN_RAD for first, end in runs)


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
