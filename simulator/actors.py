"""Other vehicles and pedestrians at one moment, as upright boxes."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scenarios.geometry import Floats, Pose
from scenarios.roads.path import LanePath
from scenarios.traffic import SHAPES

SIZES_M = np.array([(shape.length_m, shape.width_m, shape.height_m) for shape in SHAPES])
IS_WALKER = np.array([shape.is_walker for shape in SHAPES])
SAME_LEVEL_M = 3.0

Spots = NDArray[np.complex128]
"""Points on the ground, as x + iy. A turn is then one multiplication."""


class Actors(NamedTuple):
    """Each array has a row for each actor."""

    ids: NDArray[np.intp]
    shapes: NDArray[np.intp]  # of `SHAPES`
    colours: NDArray[np.uint8]  # (n, 3)
    poses: Floats  # (n, 5): the fields of a `Pose`, and the pitch, which is positive nose up
    speeds_mps: Floats
    braking: NDArray[np.bool_]

    def only(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Actors":
        return Actors._make(column[rows] for column in self)

    def near(self, pose: Pose, reach_m: float) -> NDArray[np.intp]:
        """The rows of those whose middles are this near, on any level."""
        return (np.abs(self.spots - complex(pose.x_m, pose.y_m)) < reach_m).nonzero()[0]

    @property
    def spots(self) -> Spots:
        return self.poses[:, :2].view(complex)[:, 0]


class Car(NamedTuple):
    """The car under test, as others see it. Its plan stands for its indicators."""

    pose: Pose
    speed_mps: float
    path: LanePath
    s_m: float
    signal_m: float  # where on its path a light or a sign tells it to stop, or infinity


def spots_of(points: Floats) -> Spots:
    return points[..., 0] + 1j * points[..., 1]


def seen_from(pose: Pose, spots: Spots) -> Spots:
    """How far ahead of a pose each spot lies, plus i times how far to its right."""
    turn = complex(math.cos(pose.yaw_rad), -math.sin(pose.yaw_rad))
    return (spots - complex(pose.x_m, pose.y_m)) * turn


def outside_m(local: Spots, length_m: Floats | float, width_m: Floats | float) -> Floats:
    """How far spots, as seen from the middle of a box, lie beyond its farthest side."""
    return np.maximum(np.abs(local.real) - length_m / 2, np.abs(local.imag) - width_m / 2)
