"""Drivers that leave the expert's line on purpose, so that there is something to recover from."""

import math

from agents.expert import expert_steer
from agents.loop import Driver, Moment
from agents.navigator import Navigator
from scenarios.geometry import wrap
from scenarios.roads.path import LanePath
from simulator.world import TICK_HZ


class HeldSteering:
    """Drunk-DAgger's swerve. Once it is `over`, the expert steers."""

    def __init__(self, steer: float, seconds: float) -> None:
        self._steer = steer
        self._ticks_left = round(seconds * TICK_HZ)
        self.over = False

    def __call__(self, moment: Moment) -> float:
        self.over = self._ticks_left == 0
        if self.over:
            return moment.expert_steer
        self._ticks_left -= 1
        return self._steer


class Drift:
    """Eases away from the path, to lie `aside_m` to its right by `end_m`. Then it is `over`."""

    def __init__(self, path: LanePath, aside_m: float, end_m: float) -> None:
        self._path, self._aside_m, self._end_m = path, aside_m, end_m
        self.over = False

    def __call__(self, moment: Moment) -> float:
        guidance, state = moment.guidance, moment.state
        # The car lags its aim, so it is let go only once it is really off the line.
        there = guidance.offset_m / self._aside_m > 0.85
        self.over = self.over or (guidance.s_m >= self._end_m and there)
        if self.over:
            return moment.expert_steer
        aside_m = self._aside_m * min((guidance.s_m + 3) / self._end_m, 1)
        return expert_steer(self._path, guidance.index, state.pose, state.speed_mps, aside_m)


class Supervised:
    """DAgger: a learner drives. The expert takes over before a crash, until the car has settled."""

    def __init__(self, learner: Driver, navigator: Navigator) -> None:
        self._learner, self._navigator = learner, navigator
        self._rescuing = False

    def __call__(self, moment: Moment) -> float:
        path, guidance = self._navigator.path, moment.guidance
        error_rad = abs(wrap(moment.state.pose.yaw_rad - float(path.yaw_rad[guidance.index])))
        # A lane change begins a lane away from the plan, and only overshooting it is a fault.
        side = int(path.change_side[guidance.index])
        astray_m = side * guidance.offset_m if side else abs(guidance.offset_m)
        if astray_m > 1.6 or error_rad > math.radians(40):
            self._rescuing = True
        elif abs(guidance.offset_m) < 0.3:
            self._rescuing = self._rescuing and error_rad > math.radians(15)
        return moment.expert_steer if self._rescuing else self._learner(moment)
