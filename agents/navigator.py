"""Keeps track of the car on its plan, gives its commands, and plans anew after another exit."""

import math
from typing import NamedTuple

import numpy as np

from scenarios.commands import Command
from scenarios.geometry import Pose
from scenarios.roads.lanes import Place
from scenarios.roads.path import Fix, LanePath, PathTracker
from scenarios.roads.planner import link, wander

_ASTRAY_M = 1.0
# Another lane takes over only where the car plainly follows it, and fits it better than the plan.
_FOLLOWING_M = 1.5
_BETTER_BY_M = 0.5
_LOOK_EVERY_TICKS = 5
# A slip road can run beside its highway for this long before the two part.
_FORK_BEHIND_M = 60.0
_ONWARD_TRIES = 8
_HEADING_M = 0.4  # what a heading 9° off a lane's adds to the misfit
_NEAR_POINTS = 20
_SAME_CORRECTION_M = 5.0  # a car that wavers on the line is on one correction


class Guidance(NamedTuple):
    index: int  # type: ignore[assignment]
    s_m: float
    offset_m: float  # from the centre of the lane that the car should be in, right positive
    command: Command


class Navigator:
    """`path` is always the whole plan from the start, and `plans` is each one that it has been."""

    def __init__(
        self,
        path: LanePath,
        any_exit: bool = False,
        first_index: int = 0,
        lane_guidance: bool = True,
    ) -> None:
        self._any_exit = any_exit
        self.corrections: list[int] | None = [] if lane_guidance else None
        """The ticks at which the car was first told to go back to its lane."""
        self._corrected_at_m = -math.inf
        self._length_m = path.length_m
        self._ticks = 0
        if any_exit and path.changing.any():
            # Where any exit will do, no lane change is needed, and a driver cannot guess at one.
            path = self._onward(path, [*map(path.place, range(path.changing.argmax()))])
        self.path = path
        self.plans = [path]
        self._tracker = PathTracker(path, first_index)

    def update(self, pose: Pose) -> Guidance:
        """Call once a tick."""
        fix = self._tracker.update(pose.x_m, pose.y_m)
        self._ticks += 1
        astray = self._any_exit and abs(fix.offset_m) > _ASTRAY_M
        if astray and self._ticks % _LOOK_EVERY_TICKS == 0 and self._replan(pose, fix):
            fix = self._tracker.update(pose.x_m, pose.y_m)
        return Guidance(*fix, self._command(fix))

    def strays(self, pose: Pose, guidance: Guidance, limit_m: float) -> bool:
        """Whether the car is further than this from the centre of every lane that it may be in."""
        path, offset_m = self.path, guidance.offset_m
        # During a lane change, anywhere from the old lane to the new is right.
        if (side := path.change_side[guidance.index]) * offset_m < 0:
            return bool(-side * offset_m > path.width_m[guidance.index] + limit_m)
        if abs(offset_m) <= limit_m or not self._any_exit:
            return abs(offset_m) > limit_m
        # Another exit takes the car off the plan before it is plain enough to plan anew.
        return not any(
            path.roads.lanes[place.lane].junction is not None and misfit_m < limit_m + _HEADING_M
            for place, misfit_m in path.roads.nearby(*pose).items()
            if place.lane not in path.places[guidance.index :, 0][:_NEAR_POINTS]
        )

    def _command(self, fix: Fix) -> Command:
        # A camera cannot tell how far a lane change has gone, so the command ends once the car
        # is plainly in its new lane. On the line, keeping a lane could still mean going back.
        side = self.path.change_side[fix.index]
        if side and -side * fix.offset_m > self.path.width_m[fix.index] / 4:
            return Command.LANE_RIGHT if side > 0 else Command.LANE_LEFT
        if self.corrections is None or not (side := self._wrong_side(fix)):
            return self.path.commands[fix.index]
        if fix.s_m - self._corrected_at_m > _SAME_CORRECTION_M:
            self.corrections.append(self._ticks - 1)
        self._corrected_at_m = fix.s_m
        return Command.LANE_LEFT if side > 0 else Command.LANE_RIGHT

    def _wrong_side(self, fix: Fix) -> int:
        """The side of the other lane of the same direction that the car's centre is in, or 0.

        Within its own lane a car is told nothing, so that guidance cannot steer it.
        """
        path, index = self.path, fix.index
        beyond_m = abs(fix.offset_m) - path.width_m[index] / 2
        if beyond_m <= 0 or path.in_junction[index]:
            return 0
        side, (number, point) = 1 if fix.offset_m > 0 else -1, path.place(index)
        lane = path.roads.neighbour(path.roads.lanes[number], side)
        while lane and (beyond_m := beyond_m - lane.width_m[point]) > 0:
            lane = path.roads.neighbour(lane, side)
        return side if lane else 0

    def _replan(self, pose: Pose, fix: Fix) -> bool:
        path, roads = self.path, self.path.roads
        place, misfit_m = next(iter(roads.nearby(*pose).items()))
        if misfit_m > min(_FOLLOWING_M, abs(fix.offset_m) - _BETTER_BY_M):
            return False
        behind = path.index_at(fix.s_m - _FORK_BEHIND_M)
        ahead = path.index_at(fix.s_m + _FORK_BEHIND_M / 2)
        lane = roads.lanes[place.lane]
        planned = (roads.lanes[i] for i in set(path.places[behind : ahead + 1, 0].tolist()))
        if any(lane.road == other.road and lane.runs_with(other) for other in planned):
            return False  # the next lane over is a slip, not another exit
        way = link(roads, path.place(behind), place, within_m=2 * _FORK_BEHIND_M)
        if way is None:
            return False
        driven = [*map(path.place, range(behind)), *way]
        # A lap of a small block also leads there, but the car has not driven one.
        if not fix.s_m - 10 < LanePath(roads, driven).length_m < fix.s_m + 25:
            return False
        self.path = self._onward(path, driven)
        self.plans.append(self.path)
        self._tracker = PathTracker(self.path, min(len(driven), len(self.path)) - 1)
        return True

    def _onward(self, old: LanePath, driven: list[Place]) -> LanePath:
        """A plan of the full length, unless every way from here is a dead end."""
        # Seeded by the place, so that drivers who take the same exit get the same plan.
        rng = np.random.default_rng([driven[-1].lane, *old.place(0)])
        tries = []
        for _ in range(_ONWARD_TRIES):
            tries.append(wander(old.roads, driven, self._length_m, rng))
            if tries[-1].length_m >= self._length_m:
                break
        return max(tries, key=lambda path: path.length_m)
