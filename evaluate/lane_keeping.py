"""How well a car kept its lane, which still tells drivers apart once they all score 100."""

import numpy as np
from numpy.typing import NDArray

from evaluate.progress import Progress
from evaluate.totals import ratio
from evaluate.trace import Trace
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


def route_offset_m(trace: Trace, progress: Progress) -> Floats:
    """For each tick, from the route's centre line. It is NaN in a planned lane change."""
    path, nearest = progress.path, progress.nearest
    offset_m = offset_from(path.points[nearest], path.yaw_rad[nearest], trace.xyz)
    # The nearest point stays in the old lane for some metres after the change is due.
    changing = path.changing[nearest] | path.changing[progress.passed]
    # A new plan changes lanes only to reach an exit that the car slid into, which is no excuse.
    return np.where(changing & (len(trace.plans) == 1), np.nan, offset_m)


def lane_figures(trace: Trace, progress: Progress, offset_m: Floats) -> dict[str, float]:
    """Weighted by distance, so that a standing car earns nothing. NaN is not measured."""
    steps_m, off_m = trace.steps_m, np.abs(offset_m)
    judged = ~np.isnan(off_m) & (steps_m > 0)
    if not judged.any():
        return {}
    outside = off_m > (progress.path.width_m[progress.nearest] - WIDTH_M) / 2
    in_lane_pct = 100 * float(np.average(~outside[judged], weights=steps_m[judged]))
    invasions = _invasions(outside, np.cumsum(steps_m))
    steer_changes = np.abs(np.diff(trace["steer"], prepend=trace["steer"][:1]))
    return {
        "in_lane_pct": in_lane_pct,
        "lane_score": progress.completion_pct * in_lane_pct / 100,
        "mean_offset_m": float(np.average(off_m[judged], weights=steps_m[judged])),
        "max_offset_m": float(off_m[judged].max()),
        "steer_change": float(np.average(steer_changes, weights=steps_m)),
        "lane_invasions": invasions,
        "lane_invasions_per_km": ratio(1000 * invasions, steps_m.sum()),
    }


def _invasions(outside: NDArray[np.bool_], travelled_m: Floats) -> int:
    ticks = np.flatnonzero(outside)
    came_back = np.diff(ticks, prepend=-np.inf) > 1
    stayed = np.diff(travelled_m[ticks], prepend=-np.inf) > SAME_INVASION_M
    return int(np.sum(came_back & stayed))
