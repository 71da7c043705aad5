"""The pedals: hold 10 km/h, and stop for red lights and stop signs on the plan."""

import math

from scenarios import vehicle
from scenarios.roads.lanes import Light, Signal
from scenarios.roads.path import LanePath
from simulator.world import TICK_S, World

# All feedback, because CARLA's throttle response is unmeasured. Throttle per m/s of error:
_GAIN = 1.2
_INTEGRAL_GAIN = 1.2
_FIRST_THROTTLE = 0.12

_BRAKING_MPS2 = 1.2
_SHORT_OF_LINE_M = vehicle.LENGTH_M / 2 + 0.6
_STOPPED_MPS = 0.02
_SIGNAL_RANGE_M = 12.0
# From here the tail clears the line, at cruising speed, within the 3 s of yellow.
_COMMITTED_M = 4.0


class SpeedController:
    """Proportional and integral control of throttle and brake."""

    def __init__(self, holding_throttle: float | None = None) -> None:
        self._throttle = _FIRST_THROTTLE if holding_throttle is None else holding_throttle

    def pedals(self, speed_mps: float, target_mps: float) -> tuple[float, float]:
        if target_mps == 0:
            return 0.0, 1.0
        error_mps = target_mps - speed_mps
        # Learning the throttle only near the cruising speed keeps a start from overshooting it.
        if target_mps == vehicle.CRUISE_MPS:
            rate = _INTEGRAL_GAIN * max(-0.3, min(error_mps, 0.3 if error_mps < 0.5 else 0.03))
            self._throttle = max(-0.5, min(self._throttle + rate * TICK_S, 0.8))
        effort = self._throttle + _GAIN * error_mps
        return max(0.0, min(effort, 1.0)), max(0.0, min(-effort / 2, 1.0))


class SignalKeeper:
    """The speed that obeys the next light or sign."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._stopping_for: Signal | None = None
        self._cleared_m = -math.inf

    def target_mps(self, path: LanePath, s_m: float, speed_mps: float) -> float:
        stop = next((stop for stop in path.stops if stop.s_m > max(s_m, self._cleared_m)), None)
        if stop is None or (to_line_m := stop.s_m - s_m) > _SIGNAL_RANGE_M:
            return vehicle.CRUISE_MPS
        room_m = to_line_m - _SHORT_OF_LINE_M
        if stop.signal.is_light:
            light = self._world.light(stop.signal.id)
            committed = to_line_m < _COMMITTED_M and self._stopping_for is not stop.signal
            if light is Light.GREEN or (light is Light.YELLOW and committed):
                self._stopping_for = None
                return vehicle.CRUISE_MPS
        elif room_m <= 0 and speed_mps < _STOPPED_MPS:
            self._cleared_m = stop.s_m
        self._stopping_for = stop.signal
        return min(math.sqrt(2 * _BRAKING_MPS2 * max(room_m, 0)), vehicle.CRUISE_MPS)
