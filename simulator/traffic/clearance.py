"""How far a car can go along its path before it is too near to another actor."""

import math

import numpy as np
from numpy.typing import NDArray

from scenarios import vehicle
from scenarios.roads.path import LanePath
from scenarios.vehicle import NOSE_M
from simulator.actors import SAME_LEVEL_M, SIZES_M, Actors, outside_m, spots_of

_CORRIDOR_M = vehicle.WIDTH_M / 2 + 0.25  # to each side of the path
_GAP_M = 2.5
# One picture does not tell which way a pedestrian is going, so a driver waits until the next lane
# is clear too.
_CROSSING_M = 9.0
BEHIND_CHANGE_M = 9.0
"""How much of the new lane must be free behind the place of a lane change."""


def stop_for_actors_m(
    path: LanePath, s_m: float, sight_m: float, actors: Actors, crossing: NDArray[np.bool_]
) -> float:
    """Where on the path a car that is at `s_m` must stop with its middle, or infinity."""
    first, last = path.index_at(s_m + NOSE_M - 1), path.index_at(s_m + NOSE_M + _GAP_M + sight_m)
    middle = path.pose((first + last) // 2)
    near = actors.near(middle, (last - first) / 4 + _CROSSING_M + BEHIND_CHANGE_M)
    near = near[np.abs(actors.poses[near, 2] - middle.z_m) < SAME_LEVEL_M + 0.05 * sight_m]
    if not len(near):
        return math.inf
    spots, along_m = spots_of(path.points[first : last + 1]), path.s_m[first : last + 1]
    if (change := next_change(path, first, last)) is not None:
        behind = np.arange(-BEHIND_CHANGE_M, 0) * np.exp(1j * path.yaw_rad[change])
        spots = np.insert(spots, change - first, spots[change - first] + behind)
        along_m = np.insert(along_m, change - first, np.full(len(behind), path.s_m[change]))
    length_m, width_m, _ = SIZES_M[actors.shapes[near]].T
    local = (spots[:, None] - actors.spots[near]) * np.exp(-1j * actors.poses[near, 3])
    free_m = outside_m(local, np.where(crossing[near], _CROSSING_M, length_m), width_m).min(axis=1)
    if not (blocked := free_m < _CORRIDOR_M).any():
        return math.inf
    edge = [max(int(blocked.argmax()) - step, 0) for step in (0, 1)]
    return (
        float(np.interp(_CORRIDOR_M, free_m[edge], along_m[edge])) + _CORRIDOR_M - _GAP_M - NOSE_M
    )


def next_change(path: LanePath, first: int, last: int) -> int | None:
    """The first point in a new lane, between two points."""
    changed = path.shift_m[first : last + 1] != path.shift_m[first]
    return first + int(changed.argmax()) if changed.any() else None
