"""The car: CARLA's Tesla Model 3."""

import math

LENGTH_M = 4.792
WIDTH_M = 2.163
HEIGHT_M = 1.488
WHEELBASE_M = 3.005
TRACK_M = 1.667
REAR_AXLE_M = 1.45
"""How far the rear axle lies behind the middle of the car."""

NOSE_M = LENGTH_M / 2
SHORT_OF_LINE_M = NOSE_M + 0.6
"""How far before a stop line or a junction the middle of the car waits."""

FULL_LOCK_DEG = 70.0
CRUISE_MPS = 10 / 3.6

# The engine narrows the steering range as speed grows: (km/h, share of full lock).
STEERING_CURVE = ((0.0, 1.0), (20.0, 0.9), (60.0, 0.8), (120.0, 0.7))


def curvature_per_m(steer: float, speed_mps: float) -> float:
    """The rear axle's curvature. Steering sets the inner wheel's angle, as in PhysX."""
    tangent = math.tan(abs(steer) * _lock_rad(speed_mps))
    return math.copysign(tangent / (WHEELBASE_M + tangent * TRACK_M / 2), steer)


def steer_for(curvature: float, speed_mps: float) -> float:
    """The inverse of `curvature_per_m`, held within full lock."""
    angle_rad = math.atan2(WHEELBASE_M * abs(curvature), 1 - abs(curvature) * TRACK_M / 2)
    return math.copysign(min(angle_rad / _lock_rad(speed_mps), 1.0), curvature)


def _lock_rad(speed_mps: float) -> float:
    # Plain arithmetic, because this runs twice a tick and np.interp costs ten times as much.
    speed_kmh = abs(speed_mps) * 3.6
    slow_kmh, share = STEERING_CURVE[0]
    for fast_kmh, fast_share in STEERING_CURVE[1:]:
        if speed_kmh < fast_kmh:
            share += (fast_share - share) * (speed_kmh - slow_kmh) / (fast_kmh - slow_kmh)
            break
        slow_kmh, share = fast_kmh, fast_share
    return math.radians(FULL_LOCK_DEG) * share
