"""Which props and actors the car touches."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import product

from scenarios.geometry import Pose
from scenarios.traffic import SHAPES
from scenarios.vehicle import HEIGHT_M, LENGTH_M, WIDTH_M
from simulator.actors import SIZES_M, Actors
from simulator.embedded.props import Prop

CELL_M = 4.0
_REACH_M = math.hypot(LENGTH_M, WIDTH_M) / 2 + 0.1
_ACTOR_REACH_M = _REACH_M + math.hypot(*SIZES_M[:, :2].max(axis=0)) / 2 + 1  # and a tick's way


class Obstacles:
    """Props filed under every grid cell from which a car could touch them."""

    def __init__(self, props: tuple[Prop, ...]) -> None:
        cells = defaultdict(list)
        for prop in props:
            xs, ys = zip(*prop.corners(), strict=True)
            for cell in product(_cells_across(xs), _cells_across(ys)):
                cells[cell].append(prop)
        self._cells = dict(cells)

    def touching(self, car: Pose, margin_m: float = 0.0, others: Sequence[Prop] = ()) -> list[Prop]:
        near = self._cells.get((int(car.x_m // CELL_M), int(car.y_m // CELL_M)), ())
        if not (near or others):
            return []
        return [prop for prop in (*near, *others) if _overlaps(car, prop, margin_m)]


def props_near(car: Pose, actors: Actors) -> list[Prop]:
    """The actors that the car could touch within a tick."""
    props = []
    for row in actors.near(car, _ACTOR_REACH_M).tolist():
        shape, actor_id = SHAPES[actors.shapes[row]], int(actors.ids[row])
        pose = Pose(*actors.poses[row, :4].tolist())
        props.append(Prop(shape.type_id, pose, *shape[1:4], actor_id=actor_id))
    return props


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
