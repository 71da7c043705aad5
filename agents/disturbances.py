"""Drivers that leave the expert's line on purpose, so that there is something to recover from."""

import math

from numpy.random import Generator

from agents.expert import expert_steer
from agents.loop import Driver, Moment
from agents.navigator import Navigator
from scenarios.geometry import wrap
from scenarios.maneuvers import Weave
from scenarios.roads.path import LanePath
from simulator.world import TICK_HZ, Control

# The expert is gentle about small offsets, and would hardly reach one line before the next.
_WEAVE_EAGERNESS = 1.8
# A learner that is this much faster than the expert would be can only just be stopped in time.
_RECKLESS_MPS = 2.5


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
    """From `begin_m` on, heads off the path at an angle, until it is `aside_m` to the right."""

    def __init__(
        self, path: LanePath, begin_m: float, aside_m: float, angle_rad: float, wide: bool
    ) -> None:
        self._path, self._begin_m, self._aside_m = path, begin_m, aside_m
        self._angle_rad, self._wide = angle_rad, wide
        self.over = False

    def __call__(self, moment: Moment) -> float:
        path, guidance, state = self._path, moment.guidance, moment.state
        self.over = self.over or guidance.offset_m / self._aside_m >= 1
        if self.over or guidance.s_m < self._begin_m:
            return moment.expert_steer
        angle_rad = self._angle_rad
        if self._wide:
            # At worst it goes straight on. Heading the other way would look like the start of
            # the opposite turn, and its label would teach a network to give that turn up.
            angle_rad = min(angle_rad, abs(path.yaw_rad[guidance.index] - path.yaw_rad[0]))
        # An expert that misjudges its heading, and is content wherever it finds itself.
        pose = state.pose.moved(turn_rad=-math.copysign(angle_rad, self._aside_m))
        return expert_steer(path, guidance.index, pose, state.speed_mps, guidance.offset_m)


class Weaving:
    """Heads for one line beside the path after another, so most frames have a fault to mend."""

    def __init__(self, path: LanePath, weave: Weave, rng: Generator) -> None:
        self._path, self._weave, self._rng = path, weave, rng
        self._aside_m, self._until_m = 0.0, -math.inf

    def __call__(self, moment: Moment) -> float:
        guidance, state = moment.guidance, moment.state
        if guidance.s_m >= self._until_m:
            self._aside_m = self._rng.uniform(-1, 1) * self._weave.aside_m
            self._until_m = guidance.s_m + self._rng.uniform(*self._weave.every_m)
        line_m = guidance.offset_m + _WEAVE_EAGERNESS * (self._aside_m - guidance.offset_m)
        return expert_steer(self._path, guidance.index, state.pose, state.speed_mps, line_m)


class Supervised:
    """DAgger: a learner drives. The expert takes over before a crash, until the car has settled."""

    def __init__(self, learner: Driver, navigator: Navigator) -> None:
        self._learner, self._navigator = learner, navigator
        self._rescuing = False

    def __call__(self, moment: Moment) -> float | Control:
        path, guidance = self._navigator.path, moment.guidance
        error_rad = abs(wrap(moment.state.pose.yaw_rad - float(path.yaw_rad[guidance.index])))
        # A lane change begins a lane away from the plan, and only overshooting it is a fault.
        side = int(path.change_side[guidance.index])
        astray_m = side * guidance.offset_m if side else abs(guidance.offset_m)
        if astray_m > 1.6 or error_rad > math.radians(40):
            self._rescuing = True
        elif abs(guidance.offset_m) < 0.3:
            self._rescuing = self._rescuing and error_rad > math.radians(15)
        if self._rescuing:
            return moment.expert_steer
        action = self._learner(moment)
        is_reckless = moment.state.speed_mps > moment.target_mps + _RECKLESS_MPS
        return action.steer if isinstance(action, Control) and is_reckless else action
