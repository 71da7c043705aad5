"""The expert: pure pursuit of the planned lane path. Its steering is every frame's label."""

from scenarios import vehicle
from scenarios.geometry import Pose
from scenarios.roads.path import LanePath

# From the middle of the car. It is about the nearest ground that the default camera sees.
LOOK_AHEAD_M = 3.0
# From further off than this the expert aims as if from here, and so closes in at about 16°.
_STEEPEST_OFFSET_M = 1.3


def expert_steer(
    path: LanePath, index: int, pose: Pose, speed_mps: float, aside_m: float = 0
) -> float:
    """The steering from `pose`, near point `index`, that follows the path `aside_m` to its right."""
    rows = path.rows
    x, y, cos, sin, s_m = rows[index]
    dx, dy = pose.x_m - x, pose.y_m - y
    error_m = dy * cos - dx * sin - aside_m
    aside_m += error_m - max(-_STEEPEST_OFFSET_M, min(error_m, _STEEPEST_OFFSET_M))

    goal_s_m = s_m + max(dx * cos + dy * sin, -1.0) + LOOK_AHEAD_M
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

    # The arc from the rear axle through the goal.
    ahead_m += vehicle.REAR_AXLE_M
    return vehicle.steer_for(2 * right_m / (ahead_m**2 + right_m**2), speed_mps)
