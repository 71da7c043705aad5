"""The pedals: hold the cruising speed, slow for bends, and stop for lights, signs and traffic."""

import math
from functools import cache

from scenarios import vehicle
from scenarios.bends import bend_speeds_mps
from scenarios.roads.lanes import Light, Signal
from scenarios.roads.path import LanePath
from scenarios.vehicle import SHORT_OF_LINE_M
from simulator.world import TICK_S, World

# All feedback, because CARLA's throttle response is unmeasured. Throttle per m/s of error:
_GAIN = 1.2
_INTEGRAL_GAIN = 1.2
_FIRST_THROTTLE = 0.12

_BRAKING_MPS2, _FIRMEST_MPS2 = 1.2, 3.0  # at 10 km/h, and from 25 km/h up
_TAIL_CLEAR_M = vehicle.LENGTH_M / 2 + 1.5  # this far past a line, no light can be run any more
_STOPPED_MPS = 0.02
_SIGNAL_RANGE_M = 12.0
# From here the tail clears the line, at 10 km/h, within the 3 s of yellow.
_COMMITTED_M = 4.0


class SpeedController:
    """Proportional and integral control of throttle and brake."""

    def __init__(
        self, holding_throttle: float | None = None, cruise_mps: float = vehicle.CRUISE_MPS
    ) -> None:
        self._throttle = _FIRST_THROTTLE if holding_throttle is None else holding_throttle
        self._cruise_mps = cruise_mps

    def pedals(self, speed_mps: float, target_mps: float) -> tuple[float, float]:
        if target_mps == 0:
            return 0.0, 1.0
        error_mps = target_mps - speed_mps
        # Learning the throttle only near the cruising speed keeps a start from overshooting it.
        if target_mps == self._cruise_mps:
            rate = _INTEGRAL_GAIN * max(-0.3, min(error_mps, 0.3 if error_mps < 0.5 else 0.03))
            self._throttle = max(-0.5, min(self._throttle + rate * TICK_S, 0.8))
        effort = self._throttle + _GAIN * error_mps
        return max(0.0, min(effort, 1.0)), max(0.0, min(-effort / 2, 1.0))


class Pace:
    """The expert's speed. It depends on where the car is, and not on how fast it is going.

    One picture therefore holds all that a network needs to learn it.
    """

    def __init__(self, cruise_mps: float) -> None:
        self._cruise_mps = cruise_mps
        self._braking_mps2 = min(_BRAKING_MPS2 * (cruise_mps / vehicle.CRUISE_MPS), _FIRMEST_MPS2)
        self.sight_m = cruise_mps**2 / (2 * self._braking_mps2) + 3
        """No stop that is further off than this slows the car."""
        self._bends = cache(self._bend_speeds)

    def free_mps(self, path: LanePath, index: int) -> float:
        """With nothing to stop for."""
        if self._cruise_mps <= vehicle.CRUISE_MPS:
            return self._cruise_mps
        return min(self._bends(path)[index], self._cruise_mps)

    def stopping_mps(self, room_m: float) -> float:
        """From which the car can stop in this distance."""
        return math.sqrt(2 * self._braking_mps2 * max(room_m, 0))

    def starting_mps(self, path: LanePath, room_m: float) -> float:
        """From which the car can stop for the first signal too, whatever that shows."""
        line_m = path.stops[0].s_m - SHORT_OF_LINE_M if path.stops else math.inf
        for_signal_mps = max(self.stopping_mps(line_m), vehicle.CRUISE_MPS)
        return min(self.free_mps(path, 0), for_signal_mps, self.stopping_mps(room_m))

    def _bend_speeds(self, path: LanePath) -> list[float]:
        return bend_speeds_mps(path.s_m, path.yaw_rad, self._braking_mps2).tolist()


class SignalKeeper:
    """Where on its path the car must stop, with its middle, for the next light or sign."""

    def __init__(self, world: World, cruise_mps: float, sight_m: float) -> None:
        self._world, self._cruise_mps = world, cruise_mps
        self._range_m = max(_SIGNAL_RANGE_M, sight_m + SHORT_OF_LINE_M)
        self._stopping_for: Signal | None = None
        self._cleared_m = -math.inf
        self._green: tuple[float, Signal] | None = None

    def stop_m(self, path: LanePath, s_m: float, speed_mps: float) -> float:
        """Infinity if nothing stops it."""
        self._green = None
        stop = next((stop for stop in path.stops if stop.s_m > max(s_m, self._cleared_m)), None)
        if stop is None or (to_line_m := stop.s_m - s_m) > self._range_m:
            return math.inf
        if stop.signal.is_light:
            light = self._world.light(stop.signal.id)
            committed = to_line_m < self._committed_m(speed_mps)
            committed = committed and self._stopping_for is not stop.signal
            if light is Light.GREEN or (light is Light.YELLOW and committed):
                self._stopping_for, self._green = None, stop
                return math.inf
        elif to_line_m <= SHORT_OF_LINE_M and speed_mps < _STOPPED_MPS:
            self._cleared_m = stop.s_m
        self._stopping_for = stop.signal
        return stop.s_m - SHORT_OF_LINE_M

    def clear_of_line_m(self, stop_m: float) -> float:
        """A stop for traffic, moved back if it would leave the car across a light's line."""
        if self._green is None or stop_m > self._green[0] + _TAIL_CLEAR_M:
            return stop_m
        self._stopping_for = self._green[1]
        return min(stop_m, self._green[0] - SHORT_OF_LINE_M)

    def _committed_m(self, speed_mps: float) -> float:
        """Above 10 km/h it grows by what a hard stop takes."""
        slow, fast = vehicle.CRUISE_MPS, min(speed_mps, self._cruise_mps)
        return _COMMITTED_M + max((fast**2 - slow**2) / 12 + 0.35 * (fast - slow), 0)
