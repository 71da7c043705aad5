"""How fast bends may be taken."""

import numpy as np

from scenarios.geometry import Floats
from scenarios.vehicle import CRUISE_MPS

_SIDEWAYS_MPS2 = 2.5  # what passengers put up with in a bend
_BEND_SPAN_M = 3.0


def bend_speeds_mps(s_m: Floats, yaw_rad: Floats, braking_mps2: float) -> Floats:
    """The speed at each point of a line from which a car can slow down for every bend to come."""
    turns_rad = np.interp(s_m + _BEND_SPAN_M / 2, s_m, yaw_rad)
    turns_rad -= np.interp(s_m - _BEND_SPAN_M / 2, s_m, yaw_rad)
    squares = _SIDEWAYS_MPS2 * _BEND_SPAN_M / np.maximum(np.abs(turns_rad), 1e-3)
    # Any bend can be taken at the reference study's speed.
    squares = np.maximum(squares, CRUISE_MPS**2) + 2 * braking_mps2 * s_m
    slowest = np.minimum.accumulate(squares[::-1])[::-1] - 2 * braking_mps2 * s_m
    return np.maximum(np.sqrt(slowest), CRUISE_MPS)
