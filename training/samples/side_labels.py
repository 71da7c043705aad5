"""Labels for the side cameras, from the centre camera's. Steering is a share of full lock."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

Steering = NDArray[np.float64]

LEFT, RIGHT = -1, 1
FIXED_CORRECTION_RAD = 0.043
"""What a side camera needs on a straight, and what the camera inside a turn gets."""


def outer_by_triangles(steer: Steering, full_lock_deg: float) -> Steering:
    """The steering that takes the camera outside a turn to the goal that the centre aims at.

    `steer` is 0 to 1. The cameras are 1 unit apart, and a sharper turn has a nearer goal.
    """
    lock_rad = math.radians(full_lock_deg)
    centre_rad = steer * lock_rad
    goal_distance = np.tan(math.pi / 2 - (FIXED_CORRECTION_RAD + centre_rad**2 / lock_rad))
    across, ahead = goal_distance * np.sin(centre_rad) + 1, goal_distance * np.cos(centre_rad)
    return np.arctan2(across, ahead) / lock_rad


@cache
def fitted_line(full_lock_deg: float) -> tuple[float, float]:
    """Slope and offset. The offset is held: a free fit gives it the wrong sign on a straight."""
    steer = np.linspace(0, 1, 1001)
    outer = outer_by_triangles(steer, full_lock_deg)
    return float(steer @ (outer - outer[0]) / (steer @ steer)), float(outer[0])


def outer_by_line(steer: Steering, full_lock_deg: float) -> Steering:
    slope, offset = fitted_line(full_lock_deg)
    return slope * steer + offset


def by_geometry(
    steer: Steering, side: int, full_lock_deg: float, outer: Callable[[Steering, float], Steering]
) -> Steering:
    """The label of the camera on `side`, given a rule for when it is outside the turn."""
    inner = by_constant(steer, side, full_lock_deg, math.degrees(FIXED_CORRECTION_RAD))
    return np.where(steer * side < 0, -side * outer(np.abs(steer), full_lock_deg), inner)


def by_constant(
    steer: Steering, side: int, full_lock_deg: float, correction_deg: float
) -> Steering:
    """A camera on the left sees the road as a car too far left would, so it steers more right."""
    return steer - side * correction_deg / full_lock_deg
