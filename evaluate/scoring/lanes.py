"""How well a car kept its lane, which still tells drivers apart once they all score 100."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluate.driving.trace import Trace
from evaluate.scoring.progress import Progress
from scenarios.geometry import Floats
from scenarios.roads.lanes import SPACING_M
from scenarios.vehicle import WIDTH_M

SAME_INVASION_M = 1.0
"""A car that is back in its lane for no longer than this is still on the same invasion."""


def offset_from(centres: Floats, yaw_rad: Floats, xyz: Floats) -> Floats:
    """Each place's distance from the lane that runs through its centre point, right positive."""
    dx, dy = (xyz[:, :2] - centres[:, :2]).T
    cos, sin = np.cos(yaw_rad), np.sin(yaw_rad)
    right_m = dy * cos - dx * sin
    # A car that is past the end of a lane is off it, even when it is in line with it.
    beyond_m = np.maximum(np.abs(dx * cos + dy * sin) - SPACING_M, 0)
    return np.copysign(np.hypot(right_m, beyond_m), right_m)


class LaneKeeping:
    """Means are by distance, so that a standing car earns nothing. NaN is not measured."""

    def __init__(self, trace: Trace, progress: Progress) -> None:
        path, nearest = progress.path, progress.nearest
        offset_m = offset_from(path.points[nearest], path.yaw_rad[nearest], trace.xyz)
        # The nearest point stays in the old lane for some metres after the change is due.
        changing = path.changing[nearest] | path.changing[progress.passed]
        # A new plan changes lanes only to reach an exit that the car slid into, which is no excuse.
        self.offset_m: Floats = np.where(changing & (len(trace.plans) == 1), np.nan, offset_m)
        """From the route's centre line, right positive. It is NaN in a planned lane change."""
        off_m = np.abs(self.offset_m)
        self.outside = off_m > (path.width_m[nearest] - WIDTH_M) / 2

        steps_m = trace.steps_m
        judged = ~np.isnan(off_m) & (steps_m > 0)
        self.in_lane_pct = 100 * _mean(~self.outside[judged], steps_m[judged])
        self.mean_offset_m = _mean(off_m[judged], steps_m[judged])
        self.max_offset_m = float(off_m[judged].max()) if judged.any() else np.nan
        self.invasions = _invasions(self.outside, trace.travelled_m) if judged.any() else np.nan
        self.steer_change = _mean(abs(np.diff(trace["steer"], prepend=trace["steer"][:1])), steps_m)


def _mean(values: NDArray[Any], steps_m: Floats) -> float:
    return float(np.average(values, weights=steps_m)) if steps_m.any() else np.nan


def _invasions(outside: NDArray[np.bool_], travelled_m: Floats) -> int:
    ticks = np.flatnonzero(outside)
    came_back = np.diff(ticks, prepend=-np.inf) > 1
    stayed = np.diff(travelled_m[ticks], prepend=-np.inf) > SAME_INVASION_M
    return int(np.sum(came_back & stayed))
