"""How far along its route a car has come, and when the drive is over.

The same code watches a live drive and replays a saved one, so the two cannot disagree.
"""

import math
from collections.abc import Iterable
from itertools import repeat
from typing import Any

import numpy as np

from evaluate.driving.trace import Trace
from evaluate.scoring.rules import Rules, Status
from scenarios.roads.lanes import SPACING_M
from scenarios.roads.path import LanePath

STANDING_MPS = 0.1
PINNED_S = 10
"""A car that has pushed against something for this long without moving will stay there."""

DEVIATION_M = 30
STRAY_M = 15
STRAY_SHARE = 0.3
GOAL_SHARE = 0.99
GOAL_M = 10

# The Leaderboard's points are 1 m apart: it looks 2 ahead for progress and 5 for deviation.
_PASSING_POINTS = round(2 / SPACING_M)
_NEARBY_POINTS = round(5 / SPACING_M)


class Progress:
    """Follows a car along a path, a tick at a time. Plain lists keep a tick to a few µs."""

    def __init__(self, path: LanePath, route_m: float, rules: Rules) -> None:
        """`route_m` is the length asked for, which a path cut short by a dead end lacks."""
        self.path = path
        self.route_m = route_m
        self.passed: list[int] = []
        """For each tick, the last point of the path that the car has passed."""
        self.nearest: list[int] = []
        self.ending: Status | None = None
        self._rules = rules
        self._ticks: list[tuple[Any, ...]] = []
        self._xy = [(x, y) for x, y, _ in path.points.tolist()]
        self._s_m = path.s_m.tolist()
        self._pass(0)
        self._nearest, self._nearby = 0, self._xy[: _NEARBY_POINTS + 1]
        self._strayed_m = 0.0
        self.moved_at_s = 0.0
        self._pinned_at_s = math.inf

    @classmethod
    def replay(cls, trace: Trace, path: LanePath, route_m: float, rules: Rules) -> "Progress":
        """The progress of a trace, up to the tick in which `rules` end the drive."""
        touching = np.isin(np.arange(len(trace)), [contact.tick for contact in trace.contacts])
        columns = [trace[name] for name in ("time_s", "x_m", "y_m", "speed_mps", "waiting")]
        ticks = zip(*(column.tolist() for column in (*columns, touching)), strict=True)
        return cls(path, route_m, rules)._through(ticks)

    def along(self, path: LanePath) -> "Progress":
        """The same drive so far, on a new plan."""
        return Progress(path, self.route_m, self._rules)._through(self._ticks)

    def _through(self, ticks: Iterable[tuple[Any, ...]]) -> "Progress":
        for tick in ticks:
            if self.update(*tick):
                break
        return self

    @property
    def completion_pct(self) -> float:
        if self.ending is Status.COMPLETED:
            return 100.0
        percent = min(100 * self._s_m[self._passed] / self.route_m, 100.0)
        return round(percent, 2) if self._rules.generation == 2 else percent

    @property
    def dead_end(self) -> bool:
        return self.path.length_m < GOAL_SHARE * self.route_m

    @property
    def distinct_road_pct(self) -> float:
        """The share of the route passed that the car had not already driven."""
        covered = self.path.places[: self._passed + 1]
        return 100 * len(np.unique(covered, axis=0)) / len(covered)

    def update(
        self, time_s: float, x: float, y: float, speed_mps: float, waiting: bool, touching: bool
    ) -> Status | None:
        """Take in one tick, and say whether it ends the drive."""
        self._ticks.append((time_s, x, y, speed_mps, waiting, touching))
        for index, (point_x, point_y, cos, sin, _) in self._coming:
            if (x - point_x) * cos + (y - point_y) * sin > 0:
                self._pass(index)
        self.passed.append(self._passed)
        deviated = self._deviates(x, y)
        allowed_s, blocked_s = self._allowed_s, self._rules.blocked_s
        if abs(speed_mps) >= STANDING_MPS:
            self.moved_at_s, self._pinned_at_s = time_s, math.inf
        elif waiting:
            self._pinned_at_s = math.inf
        elif touching:
            self._pinned_at_s = min(self._pinned_at_s, time_s)

        if self._near_goal and math.dist((x, y), self._xy[-1]) < GOAL_M:
            self.ending = Status.COMPLETED
        elif deviated:
            self.ending = Status.DEVIATED
        elif time_s > allowed_s:
            self.ending = Status.TIMED_OUT
        elif time_s > self._rules.time_limit_s:
            self.ending = Status.OVER_LIMIT
        elif time_s - self.moved_at_s > blocked_s or time_s - self._pinned_at_s > PINNED_S:
            # A pinned car gets the ending that it would have met first by waiting.
            blocked_first = self.moved_at_s + blocked_s <= allowed_s
            self.ending = Status.BLOCKED if blocked_first else Status.TIMED_OUT
        return self.ending

    def _pass(self, index: int) -> None:
        """What depends on the last point passed, which changes in only one tick out of five."""
        first, passed_m = index + 1, self._s_m[index]
        self._passed: int = index
        self._coming = list(enumerate(self.path.rows[first : first + _PASSING_POINTS], first))
        self._allowed_s = self._rules.allowed_s(self.route_m, passed_m)
        self._near_goal = passed_m > GOAL_SHARE * self._s_m[-1]

    def _deviates(self, x: float, y: float) -> bool:
        before, nearby = self._nearest, self._nearby
        # Four ticks in five end here. No road bends back to a car that is this near to it.
        if len(nearby) > 1 and math.dist((x, y), nearby[0]) < min(math.dist((x, y), nearby[1]), 1):
            self.nearest.append(before)
            return False
        distances_m = list(map(math.dist, repeat((x, y)), nearby))
        if (distance_m := min(distances_m)) < distances_m[0]:
            self._nearest += distances_m.index(distance_m)
            self._nearby = self._xy[self._nearest : self._nearest + _NEARBY_POINTS + 1]
        self.nearest.append(self._nearest)
        if distance_m < STRAY_M:
            return False
        self._strayed_m += self._s_m[self._nearest] - self._s_m[before]
        return distance_m >= DEVIATION_M or self._strayed_m > STRAY_SHARE * self.route_m
