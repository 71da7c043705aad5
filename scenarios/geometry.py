"""CARLA's frame, used everywhere: x and y in metres, z up, and yaw that grows turning right.

The frame is left-handed: facing +x, +y is on the right. Offsets and steering are right positive.
"""

import math
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Angle = TypeVar("Angle", float, Floats)


class Pose(NamedTuple):
    """A place on the ground and a heading. For the car, the middle of its footprint."""

    x_m: float
    y_m: float
    z_m: float
    yaw_rad: float

    def moved(self, forward_m: float = 0, right_m: float = 0, turn_rad: float = 0) -> "Pose":
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        return Pose(
            self.x_m + forward_m * cos - right_m * sin,
            self.y_m + forward_m * sin + right_m * cos,
            self.z_m,
            self.yaw_rad + turn_rad,
        )

    def corners(self, length_m: float, width_m: float) -> list[tuple[float, float]]:
        """Front right, back right, back left and front left, of a box that stands here."""
        signs = ((1, 1), (-1, 1), (-1, -1), (1, -1))
        return [self.moved(x * length_m / 2, y * width_m / 2)[:2] for x, y in signs]

    def locate(self, x_m: float, y_m: float) -> tuple[float, float]:
        """How far a point lies ahead of this pose, and how far to its right."""
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        dx, dy = x_m - self.x_m, y_m - self.y_m
        return dx * cos + dy * sin, dy * cos - dx * sin


def wrap(angle_rad: Angle) -> Angle:
    """The same direction, from −π to π."""
    return (angle_rad + math.pi) % math.tau - math.pi
