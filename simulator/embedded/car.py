"""The car's motion: a Model 3 whose steering and motor follow their controls with a lag."""

import math
from dataclasses import dataclass

from scenarios.geometry import Pose, wrap
from scenarios.vehicle import REAR_AXLE_M, curvature_per_m
from simulator.world import Control

# In CARLA's traces, 70% of a change of steering shows within the first 0.2 s.
STEERING_LAG_S = 0.06
MOTOR_LAG_S = 0.15
FULL_THROTTLE_MPS2 = 5.0
FULL_BRAKE_MPS2 = 8.0
ROLLING_MPS2 = 0.25
DRAG_PER_S = 0.12
GRAVITY_MPS2 = 9.81
GRIP_MPS2 = 9.0


@dataclass(slots=True)
class Car:
    """Moves in the plane. Height, slope and obstacles are the business of whoever steps it."""

    pose: Pose
    speed_mps: float = 0.0
    steer: float = 0.0  # what the wheels and the motor have reached so far
    throttle: float = 0.0

    @classmethod
    def rolling(cls, pose: Pose, speed_mps: float) -> "Car":
        """A car whose motor already holds its speed."""
        holding = _resistance_mps2(speed_mps) / FULL_THROTTLE_MPS2 if speed_mps else 0.0
        return cls(pose, speed_mps, throttle=min(holding, 1.0))

    def advance(
        self, control: Control, seconds: float, slope: float = 0.0, reverse: bool = False
    ) -> None:
        """`slope` is the rise per metre ahead. Speed is negative while the car backs."""
        steer = min(max(control.steer, -1.0), 1.0)
        throttle = min(max(control.throttle, 0.0), 1.0) * (-1 if reverse else 1)
        brake = min(max(control.brake, 0.0), 1.0)
        steer_before, speed_before = self.steer, self.speed_mps
        self.steer += (steer - self.steer) * -math.expm1(-seconds / STEERING_LAG_S)
        self.throttle += (throttle - self.throttle) * -math.expm1(-seconds / MOTOR_LAG_S)

        pushed = speed_before + seconds * (
            self.throttle * FULL_THROTTLE_MPS2 - slope * GRAVITY_MPS2
        )
        lost = seconds * (_resistance_mps2(speed_before) + brake * FULL_BRAKE_MPS2)
        self.speed_mps = math.copysign(max(abs(pushed) - lost, 0.0), pushed)
        self._roll((steer_before + self.steer) / 2, (speed_before + self.speed_mps) / 2, seconds)

    def _roll(self, steer: float, speed_mps: float, seconds: float) -> None:
        """The rear axle follows an arc, and the middle of the car swings with it."""
        if not speed_mps:
            return
        grip = GRIP_MPS2 / max(speed_mps * speed_mps, 1.0)
        distance_m = speed_mps * seconds
        turn_rad = distance_m * min(max(curvature_per_m(steer, speed_mps), -grip), grip)
        x_m, y_m, z_m, before = self.pose
        midway, after = before + turn_rad / 2, before + turn_rad
        self.pose = Pose(
            x_m
            + distance_m * math.cos(midway)
            + REAR_AXLE_M * (math.cos(after) - math.cos(before)),
            y_m
            + distance_m * math.sin(midway)
            + REAR_AXLE_M * (math.sin(after) - math.sin(before)),
            z_m,
            wrap(after),
        )


def _resistance_mps2(speed_mps: float) -> float:
    return ROLLING_MPS2 + DRAG_PER_S * abs(speed_mps)
