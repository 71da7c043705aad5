"""Where a picture is taken from, and through what lens."""

import math
from typing import NamedTuple

import numpy as np

from scenarios.camera import Camera
from scenarios.geometry import Floats, Pose

NEAR_M = 0.2
FAR_M = 2000.0


class View(NamedTuple):
    """A camera in the world, with CARLA's signs: positive pitch looks up."""

    x_m: float
    y_m: float
    z_m: float
    yaw_rad: float
    pitch_rad: float
    roll_rad: float
    width: int
    height: int
    fov_deg: float  # horizontal

    @classmethod
    def mounted(cls, camera: Camera, car: Pose, pitch_rad: float = 0.0) -> "View":
        """The view of a camera on a car whose nose is raised by `pitch_rad`."""
        cos, sin = math.cos(pitch_rad), math.sin(pitch_rad)
        x_m, y_m, z_m, _ = car.moved(camera.x_m * cos - camera.z_m * sin, camera.y_m)
        turn_rad = math.radians(camera.yaw_deg)
        return cls(
            x_m,
            y_m,
            z_m + camera.x_m * sin + camera.z_m * cos,
            car.yaw_rad + turn_rad,
            math.radians(camera.pitch_deg) + pitch_rad * math.cos(turn_rad),
            pitch_rad * math.sin(turn_rad),
            camera.width,
            camera.height,
            camera.fov_deg,
        )

    @classmethod
    def from_car(cls, camera: Camera) -> "View":
        """The view of a camera in its own car's frame."""
        return cls.mounted(camera, Pose(0, 0, 0, 0))

    @property
    def focal_px(self) -> float:
        return self.width / 2 / math.tan(math.radians(self.fov_deg) / 2)

    @property
    def zoom(self) -> float:
        """How much farther small things are drawn than for the default camera."""
        return round(max(self.focal_px / 80, 1) ** 0.5, 1)

    def axes(self) -> Floats:
        """Rows of unit vectors: to the right in the picture, down it, and into it."""
        cy, sy = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        cp, sp = math.cos(self.pitch_rad), math.sin(self.pitch_rad)
        cr, sr = math.cos(self.roll_rad), math.sin(self.roll_rad)
        return np.array(
            [
                (cy * sp * sr - sy * cr, sy * sp * sr + cy * cr, -cp * sr),
                (cy * sp * cr + sy * sr, sy * sp * cr - cy * sr, -cp * cr),
                (cy * cp, sy * cp, sp),
            ]
        )
