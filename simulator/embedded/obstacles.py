"""Which props the car touches."""

import math
from collections import defaultdict
from itertools import product

from scenarios.geometry import Pose
from scenarios.vehicle import HEIGHT_M, LENGTH_M, WIDTH_M
from simulator.embedded.props import Prop

CELL_M = 4.0
_REACH_M = math.hypot(LENGTH_M, WIDTH_M) / 2 + 0.1


class Obstacles:
    """Props filed under every grid cell from which a car could touch them."""

    def __init__(self, props: tuple[Prop, ...]) -> None:
        cells = defaultdict(list)
        for prop in props:
            xs, ys = zip(*prop.corners(), strict=True)
            for cell in product(_cells_across(xs), _cells_across(ys)):
                cells[cell].append(prop)
        self._cells = dict(cells)

    def touching(self, car: Pose, margin_m: float = 0.0) -> list[Prop]:
        near = self._cells.get((int(car.x_m // CELL_M), int(car.y_m // CELL_M)), ())
        return [prop for prop in near if _overlaps(car, prop, margin_m)] if near else []


def _cells_across(values: tuple[float, ...]) -> range:
    return range(
        int((min(values) - _REACH_M) // CELL_M), int((max(values) + _REACH_M) // CELL_M) + 1
    )


def _overlaps(car: Pose, prop: Prop, margin_m: float) -> bool:
    """Two rectangles overlap unless a side of one of them separates them."""
    pose = prop.pose
    cos, sin = abs(math.cos(pose.yaw_rad - car.yaw_rad)), abs(math.sin(pose.yaw_rad - car.yaw_rad))
    car_long, car_wide = LENGTH_M / 2 + margin_m, WIDTH_M / 2 + margin_m
    long, wide = prop.length_m / 2, prop.width_m / 2
    ahead, right = car.locate(pose.x_m, pose.y_m)
    if abs(right) > car_wide + long * sin + wide * cos:
        return False
    if abs(ahead) > car_long + long * cos + wide * sin:
        return False
    ahead, right = pose.locate(car.x_m, car.y_m)
    return (
        abs(right) <= wide + car_long * sin + car_wide * cos
        and abs(ahead) <= long + car_long * cos + car_wide * sin
        # Generous below, since a building on a slope reaches down to the ground all round.
        and -2 * HEIGHT_M < car.z_m - pose.z_m < prop.height_m + abs(prop.rise_m) / 2 + 0.5
    )
