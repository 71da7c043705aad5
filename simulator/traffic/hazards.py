"""What a maneuver or a drill stages on the car's own path: a light, a vehicle or a pedestrian."""

import math
from dataclasses import replace

import numpy as np

from scenarios import vehicle
from scenarios.geometry import Floats, Pose
from scenarios.roads.lanes import GREEN_S, YELLOW_S
from scenarios.roads.path import LanePath
from scenarios.traffic import Hazard
from simulator.traffic.walkers import SPEEDS_MPS, kept_off
from simulator.world import Scene

_STREAM = 1  # of the scene's seed
_WAIT_S = 1.0, 2.5  # before a light turns green, or a vehicle brakes or leaves
_STAYS_RED_S = 9.0
_AXLE_M = 1.4


def with_hazard(scene: Scene, path: LanePath) -> Scene:
    """The scene with its lights timed, and with the car at rest if it is to pull away."""
    if scene.hazard in (Hazard.GREEN_LIGHT, Hazard.LEAVING_VEHICLE):
        scene = replace(scene, speed_mps=0.0)
    if not (scene.hazard and scene.hazard.needs_light):
        return replace(scene, cycle_lights=False, lights_at_s=None) if scene.hazard else scene
    rng = np.random.default_rng([scene.seed, _STREAM])
    light = next(stop.signal for stop in path.stops if stop.signal.is_light)
    if scene.hazard is Hazard.GREEN_LIGHT:
        since_green_s = -rng.uniform(*_WAIT_S)
    elif rng.random() < 0.4:
        since_green_s = GREEN_S - rng.uniform(0, 1)
    else:
        since_green_s = rng.uniform(GREEN_S + YELLOW_S, light.cycle_s - _STAYS_RED_S)
    return replace(scene, cycle_lights=True, lights_at_s=light.green_at_s + since_green_s)


class Lead:
    """A vehicle ahead in the car's lane."""

    on_road = False

    def __init__(
        self, scene: Scene, path: LanePath, length_m: float, rng: np.random.Generator
    ) -> None:
        cruise_mps, self._path = scene.cruise_mps, path
        slow_mps = cruise_mps * rng.uniform(0.2, 0.8)
        gap_m, self.speed_mps, self._later_mps = {
            Hazard.SLOW_VEHICLE: (3 + cruise_mps * rng.uniform(0.7, 2.5), slow_mps, slow_mps),
            Hazard.BRAKING_VEHICLE: (3 + cruise_mps * rng.uniform(1, 2), cruise_mps, 0.0),
            Hazard.LEAVING_VEHICLE: (rng.uniform(0.8, 3.5), 0.0, cruise_mps),
        }[scene.hazard or Hazard.SLOW_VEHICLE]
        self.s_m = vehicle.LENGTH_M / 2 + gap_m + length_m / 2
        self._wait_s, self._braking_mps2 = rng.uniform(*_WAIT_S), rng.uniform(3, 6)
        self._pulling_mps2 = rng.uniform(1, 2.5)
        self.braking = not self.speed_mps

    def pose(self) -> Floats:
        path, axles_m = self._path, (self.s_m + _AXLE_M, self.s_m - _AXLE_M)
        front, rear = np.column_stack([np.interp(axles_m, path.s_m, one) for one in path.points.T])
        dx, dy, dz = front - rear
        return np.r_[(front + rear) / 2, math.atan2(dy, dx), math.atan2(dz, math.hypot(dx, dy))]

    def advance(self, seconds: float, car: Pose, stop_m: float) -> None:
        """`stop_m` is where other traffic makes it stop."""
        before_mps, self._wait_s = self.speed_mps, self._wait_s - seconds
        wanted_mps = self._later_mps if self._wait_s <= 0 else before_mps
        room_m = max(min(stop_m, self._path.length_m - 2 * _AXLE_M) - self.s_m, 0)
        self.speed_mps = min(
            max(wanted_mps, before_mps - self._braking_mps2 * seconds),
            before_mps + self._pulling_mps2 * seconds,
            math.sqrt(2 * self._braking_mps2 * room_m),
        )
        self.braking = self.speed_mps < before_mps or not self.speed_mps
        self.s_m += self.speed_mps * seconds


class Jaywalker:
    """A pedestrian who steps off the right kerb as the car comes, and crosses the road."""

    braking = False

    def __init__(self, scene: Scene, path: LanePath, rng: np.random.Generator) -> None:
        cruise_mps = scene.cruise_mps
        # Late enough to call for firm braking, and never too late for that.
        stopping_m = vehicle.LENGTH_M / 2 + 3 + cruise_mps * 0.6 + cruise_mps**2 / 10
        self._wait_s = rng.uniform(0.3, 1.2)
        index = path.index_at(stopping_m + cruise_mps * (self._wait_s + rng.uniform(0, 1.2)))
        kerb_m = float(path.width_m[index]) / 2
        self._pose = path.pose(index).moved(0, kerb_m + 1, -math.pi / 2)
        self._road_m, self._walked_m = 4 * kerb_m, -1.0
        self._usual_mps, self.speed_mps = rng.uniform(*SPEEDS_MPS) + 0.3, 0.0

    @property
    def on_road(self) -> bool:
        return -0.5 < self._walked_m < self._road_m + 0.5

    def pose(self) -> Floats:
        return np.r_[self._pose, 0]

    def advance(self, seconds: float, car: Pose, stop_m: float) -> None:
        self._wait_s -= seconds
        onward = self._pose.moved(self._usual_mps * seconds)
        walks = self._wait_s <= 0 and self._walked_m < self._road_m + 1
        walks = walks and not kept_off(car, np.array([self._pose]), np.array([onward]))[0]
        self.speed_mps = self._usual_mps * walks
        if walks:
            self._pose, self._walked_m = onward, self._walked_m + self.speed_mps * seconds
