"""The expert: pure pursuit of the planned lane path. Its steering is every frame's label."""

import math

from scenarios import vehicle
from scenarios.geometry import Pose, wrap
from scenarios.roads.path import LanePath

# From the middle of the car. Looking further cuts corners: 0.3 m at this distance, 0.4 m at 3 m.
LOOK_AHEAD_M = 2.5
_LOOK_AHEAD_S = 0.43  # further only above 21 km/h, where so near a goal would make the car weave
# Like CARLA's autopilot, the expert lets a few decimetres pass: this near the lane's centre, it
# heeds only a share of its offset. It never aims as if from further off than the steepest offset,
# and so closes in at about 20°.
_NEAR_M, _NEAR_SHARE, _FAR_SHARE = 0.6, 0.45, 1.3
_STEEPEST_OFFSET_M = 1.5
# Curvature for each radian of heading off the lane. Without it, a camera over the goal, as one on
# the bumper is, could turn any way and its label hardly change.
_HEADING_GAIN_PER_M = 0.08


def expert_steer(
    path: LanePath, index: int, pose: Pose, speed_mps: float, aside_m: float = 0
) -> float:
    """Steering from `pose`, near point `index`, to follow a line `aside_m` right of the path."""
    rows = path.rows
    x, y, cos, sin, s_m = rows[index]
    dx, dy = pose.x_m - x, pose.y_m - y
    error_m = dy * cos - dx * sin - aside_m
    aside_m += error_m - _heeded(error_m)

    here_s_m = s_m + max(dx * cos + dy * sin, -1.0)
    askew_rad = wrap(pose.yaw_rad - _heading_rad(path, index, here_s_m - vehicle.REAR_AXLE_M))
    goal_s_m = here_s_m + max(LOOK_AHEAD_M, _LOOK_AHEAD_S * speed_mps)
    goal = index
    while goal + 1 < len(rows) and rows[goal + 1][4] <= goal_s_m:
        goal += 1
    # A lane change ahead is ignored until its command is given, or the label would foretell it.
    aside_m -= float(path.shift_m[goal] - path.shift_m[index])
    x, y, cos, sin, s_m = rows[goal]
    past_m = goal_s_m - s_m
    ahead_m, right_m = pose.locate(
        x + past_m * cos - aside_m * sin, y + past_m * sin + aside_m * cos
    )

    # The rear axle's arc that carries the middle of the car through the goal. For a goal beside
    # or behind the car there is no such arc, and it turns towards the goal as hard as it can.
    spread_m2 = max(ahead_m * (ahead_m + 2 * vehicle.REAR_AXLE_M) + right_m**2, 0.01)
    return vehicle.steer_for(2 * right_m / spread_m2 - _HEADING_GAIN_PER_M * askew_rad, speed_mps)


def _heading_rad(path: LanePath, index: int, at_s_m: float) -> float:
    """The path's heading a little behind point `index`."""
    rows = path.rows
    while index > 1 and rows[index - 1][4] > at_s_m:
        index -= 1
    _, _, cos_0, sin_0, s_0 = rows[max(index - 1, 0)]
    _, _, cos_1, sin_1, s_1 = rows[index]
    share = min(max((at_s_m - s_0) / (s_1 - s_0 + 1e-9), 0), 1)
    return math.atan2(sin_0 + share * (sin_1 - sin_0), cos_0 + share * (cos_1 - cos_0))


def steer_from_aside(steer: float, offset_m: float, right_m: float, turn_rad: float) -> float:
    """About what the expert would steer instead, had the car been a little aside and turned."""
    goal_left_m = _heeded(offset_m + right_m) - _heeded(offset_m) + LOOK_AHEAD_M * turn_rad
    change = 2 * goal_left_m / (LOOK_AHEAD_M * (LOOK_AHEAD_M + 2 * vehicle.REAR_AXLE_M))
    change += _HEADING_GAIN_PER_M * turn_rad
    curvature = vehicle.curvature_per_m(steer, vehicle.CRUISE_MPS) - change
    return vehicle.steer_for(curvature, vehicle.CRUISE_MPS)


def _heeded(offset_m: float) -> float:
    near_m = min(abs(offset_m), _NEAR_M)
    heeded_m = _NEAR_SHARE * near_m + _FAR_SHARE * (abs(offset_m) - near_m)
    return math.copysign(min(heeded_m, _STEEPEST_OFFSET_M), offset_m)
