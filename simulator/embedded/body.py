"""A car in a town: it rests on the ground, and it stops against what it hits."""

import math
from collections.abc import Sequence

from scenarios.geometry import Pose, wrap
from scenarios.vehicle import WHEELBASE_M
from simulator.actors import Actors
from simulator.embedded.car import Car
from simulator.embedded.obstacles import props_near
from simulator.embedded.props import Prop
from simulator.embedded.stage import Stage
from simulator.world import Collision, Control

TOUCH_M = 0.02  # a gap this small counts as contact


class Body:
    def __init__(self, stage: Stage, car: Car) -> None:
        self.car = car
        self.pitch_rad = 0.0
        """Nose up is positive."""
        self._ground, self._obstacles = stage.ground, stage.obstacles
        self._settle()

    def advance(
        self, control: Control, seconds: float, reverse: bool = False, actors: Actors | None = None
    ) -> tuple[Collision, ...]:
        """Move the car, by less than its own length, and report what it then touches."""
        car, before = self.car, self.car.pose
        car.advance(control, seconds, math.sin(self.pitch_rad), reverse)
        others = () if actors is None else props_near(before, actors)
        touched = self._obstacles.touching(car.pose, TOUCH_M, others)
        if touched and self._obstacles.touching(car.pose, 0, others):
            car.pose, car.speed_mps = self._last_free(before, car.pose, others), 0.0
            touched = self._obstacles.touching(car.pose, TOUCH_M, others) or touched
        self._settle()
        if not touched:
            return ()
        return tuple(dict.fromkeys(Collision(prop.actor_id, prop.type_id) for prop in touched))

    def _last_free(self, free: Pose, blocked: Pose, others: Sequence[Prop]) -> Pose:
        while math.dist(free[:2], blocked[:2]) > TOUCH_M / 4:
            middle = Pose(
                (free.x_m + blocked.x_m) / 2,
                (free.y_m + blocked.y_m) / 2,
                free.z_m,
                wrap(free.yaw_rad + wrap(blocked.yaw_rad - free.yaw_rad) / 2),
            )
            is_blocked = self._obstacles.touching(middle, 0, others)
            free, blocked = (free, middle) if is_blocked else (middle, blocked)
        return free

    def _settle(self) -> None:
        """Each axle takes the surface nearest to the car's height, which keeps it on its level."""
        x_m, y_m, z_m, yaw_rad = self.car.pose
        dx, dy = math.cos(yaw_rad) * WHEELBASE_M / 2, math.sin(yaw_rad) * WHEELBASE_M / 2
        front_m = self._ground.height_m(x_m + dx, y_m + dy, z_m)
        rear_m = self._ground.height_m(x_m - dx, y_m - dy, z_m)
        self.car.pose = Pose(x_m, y_m, (front_m + rear_m) / 2, yaw_rad)
        self.pitch_rad = math.atan2(front_m - rear_m, WHEELBASE_M)
