"""Pedestrians. They follow one another round the sidewalks, and cross if all traffic can stop."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from scenarios import vehicle
from scenarios.geometry import Floats, Pose
from scenarios.roads.network import Indices
from simulator.actors import outside_m, seen_from, spots_of
from simulator.traffic.footways import Crossing, Footways
from simulator.traffic.rails import STEP_M

SPEEDS_MPS = 1.1, 1.7
APART_CELLS = 4
"""How far apart pedestrians may stand at first."""

_CROSSING_CHANCE = 0.3  # at each crossing that a pedestrian comes to
_FROM_CAR_M = 0.6


def kept_off(car: Pose, here: Floats, there: Floats) -> NDArray[np.bool_]:
    """Which of these steps would walk into the side of the car."""
    now_m, next_m = outside_m(
        seen_from(car, spots_of(np.array([here, there]))), vehicle.LENGTH_M, vehicle.WIDTH_M
    )
    return (next_m < _FROM_CAR_M) & (next_m < now_m)


class Walkers:
    def __init__(self, footways: Footways, cells: Indices, rng: np.random.Generator) -> None:
        self._footways, self._cell, self._rng = footways, cells, rng
        self._part = rng.random(len(cells))  # of the way to the next cell
        self._usual_mps = rng.uniform(*SPEEDS_MPS, len(cells))
        self.speeds_mps = self._usual_mps
        self._crossing: dict[int, Crossing] = {}  # by pedestrian
        self._taken = np.zeros(len(footways.points) + 1, bool)
        self._points = self._points_at(self._part)

    def poses(self) -> Floats:
        poses = np.zeros((len(self._cell), 5))
        poses[:, :3], poses[:, 3] = self._points, self._footways.yaw_rad[self._cell]
        return poses

    def on_road(self) -> NDArray[np.bool_]:
        return self._footways.on_road[self._cell]

    def claimed_slots(self) -> list[Indices]:
        """A crossing is closed to vehicles from the first step to the last."""
        return [crossing.slots for crossing in self._crossing.values()]

    def advance(self, seconds: float, car: Pose, is_clear: Callable[[Indices], bool]) -> None:
        """`is_clear` says whether all traffic can stop short of some slots."""
        footways, cell, taken = self._footways, self._cell, self._taken
        part = self._part + self._usual_mps * (seconds / STEP_M)
        taken[:] = False
        taken[cell] = taken[footways.also_kept[cell]] = True
        waiting = (part >= 1) & taken[footways.watched[cell]].any(axis=1)
        waiting |= kept_off(car, self._points, self._points_at(part))
        self._part = part = np.where(waiting, self._part, part)
        self.speeds_mps = self._usual_mps * ~waiting
        moved = part >= 1
        part -= moved
        self._cell = cell = np.where(moved, footways.following[cell], cell)
        for number in [n for n in self._crossing if cell[n] < footways.ring_cells]:
            del self._crossing[number]
        for number, reached in zip(moved.nonzero()[0].tolist(), cell[moved].tolist(), strict=True):
            crossing = footways.crossings.get(reached)
            if crossing and self._rng.random() < _CROSSING_CHANCE:
                is_used = any(other is crossing for other in self._crossing.values())
                if not is_used and is_clear(crossing.slots):
                    cell[number], self._crossing[number] = crossing.first, crossing
        self._points = self._points_at(part)

    def _points_at(self, part: Floats) -> Floats:
        return self._footways.points[self._cell] + self._footways.steps[self._cell] * part[:, None]
