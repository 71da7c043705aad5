"""The things in a served world: cars, walkers, and the sensors that ride on them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from scenarios import vehicle
from scenarios.camera import Camera
from scenarios.geometry import Pose, wrap
from scenarios.roads.lanes import Light
from scenarios.segmentation import TAGS
from scenarios.traffic import SHAPES
from simulator.actors import Actors
from simulator.embedded.body import Body
from simulator.embedded.car import Car
from simulator.embedded.stage import Stage
from simulator.embedded.view import View
from simulator.serve import blueprints, wire
from simulator.serve.blueprints import Value
from simulator.serve.wire import STILL, Box, Refusal, Transform, Vector
from simulator.world import Collision, Control

LIGHT_CODES = {Light.RED: 0, Light.YELLOW: 1, Light.GREEN: 2}

MASS_KG = 1845

_LONGEST_STEP_S = 0.05
_SPEED_LIMIT_KMH = 30.0
_BEAMS = 0b110  # CARLA's bits for the low and the high beam
_BRAKE = 0b1000
_SHAPE_OF = {shape.type_id: number for number, shape in enumerate(SHAPES)}


class Actor:
    """Something that stays where it is put, in the world or on its parent."""

    box = Box()
    semantic_tag = b""

    def __init__(
        self,
        actor_id: int,
        type_id: str,
        attributes: Mapping[str, Value],
        place: Transform,
        parent: "Actor | None" = None,
    ) -> None:
        self.id = actor_id
        self.type_id = type_id
        self.attributes = attributes
        self.parent = parent
        self.token = b""
        self._place = place

    def place(self) -> Transform:
        """Where it is in the world."""
        if self.parent is None:
            return self._place
        view = self.view(Camera.model_construct())
        pose = Pose(view.x_m, view.y_m, view.z_m, view.yaw_rad)
        return Transform.of(pose, view.pitch_rad, view.roll_rad)

    def view(self, lens: Camera, base: Transform | None = None) -> View:
        """What a camera of that size would see from here, with the parent at `base` if given."""
        base = base or (self.parent.place() if self.parent else Transform())
        (x_m, y_m, z_m), (pitch_deg, yaw_deg, roll_deg) = self._place
        mount = {"x_m": x_m, "y_m": y_m, "z_m": z_m, "pitch_deg": pitch_deg, "yaw_deg": yaw_deg}
        view = View.mounted(
            lens.model_copy(update=mount), base.pose, math.radians(base.rotation[0])
        )
        return view._replace(roll_rad=view.roll_rad + math.radians(roll_deg))

    def move(self, place: Transform) -> None:
        self._place = place

    def written(self) -> list[Any]:
        """As calls return it."""
        parent_id = self.parent.id if self.parent else 0
        described = blueprints.description(self.type_id, self.attributes)
        return [self.id, parent_id, described, self.box, self.semantic_tag, self.token]

    def state(self) -> bytes:
        """As the world stream carries it."""
        return wire.actor_state(self.id, self.place(), STILL * 3, b"")


class CameraSensor(Actor):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        names = {"width": "image_size_x", "height": "image_size_y", "fov_deg": "fov"}
        asked = {ours: self.attributes[theirs] for ours, theirs in names.items()}
        self.lens = Camera.checked(asked | {"kind": blueprints.CAMERAS[self.type_id]}, self.type_id)
        (self._period_s,) = wire.numbers([self.attributes["sensor_tick"]])
        look_seed = int(self.attributes["look_seed"])
        self.look_seed = look_seed if look_seed >= 0 else None
        self._next_image_s = 0.0
        self.age_s = 0.0

    def advance(self, seconds: float) -> bool:
        """Whether an image is due."""
        self.age_s += seconds
        # Half a tick of slack, or rounding would make a period of whole ticks one too long.
        if self.age_s + seconds / 2 < self._next_image_s:
            return False
        self._next_image_s = self.age_s + self._period_s
        return True


class RoadUser(Actor):
    """A vehicle or a walker. It is seen and can be hit, and goes only where it is put."""

    def __init__(
        self, actor_id: int, type_id: str, attributes: Mapping[str, Value], place: Transform
    ) -> None:
        super().__init__(actor_id, type_id, attributes, place)
        self.shape = _SHAPE_OF[type_id]
        shape = SHAPES[self.shape]
        # A walker's origin is half-way up, and a vehicle's on the ground.
        self._origin_m = shape.height_m / 2 * shape.is_walker
        halves = shape.length_m / 2, shape.width_m / 2, shape.height_m / 2
        self.box = Box((0.0, 0.0, halves[2] - self._origin_m), halves)
        self.semantic_tag = bytes([TAGS["pedestrian" if shape.is_walker else "car"]])
        self.colour = [int(part) % 256 for part in wire.vector(str(attributes["color"]).split(","))]
        self.light_bits = 0
        self._last_spot = place.location

    def as_seen(self, seconds: float) -> tuple[Any, ...]:
        """Its row of `Actors`, this long after it was last asked."""
        (x_m, y_m, z_m), (pitch_deg, yaw_deg, _) = place = self.place()
        speed_mps, self._last_spot = (
            math.dist(place.location, self._last_spot) / seconds,
            place.location,
        )
        pose = x_m, y_m, z_m - self._origin_m, math.radians(yaw_deg), math.radians(pitch_deg)
        return self.id, self.shape, self.colour, pose, speed_mps, bool(self.light_bits & _BRAKE)


class Vehicle(RoadUser):
    """The one model that has a motor."""

    def __init__(
        self, actor_id: int, attributes: Mapping[str, Value], place: Transform, stage: Stage
    ) -> None:
        super().__init__(actor_id, blueprints.CAR, attributes, place)
        self._stage = stage
        self.body = Body(stage, Car(place.pose))
        self.control = wire.Control()
        self.has_physics = True
        self.constant_speed_mps: float | None = None
        self.collisions: tuple[Collision, ...] = ()
        self.light_ahead: tuple[int, Light] = (0, Light.GREEN)  # the light's actor, if any
        self._applied = self.control
        self._motion: Sequence[float] = STILL * 3
        if self.body.advance(Control(0.0), 0.0):
            raise Refusal("Spawn failed because of collision at spawn position")

    @property
    def headlights(self) -> Pose | None:
        return self.body.car.pose if self.light_bits & _BEAMS else None

    def place(self) -> Transform:
        return Transform.of(self.body.car.pose, self.body.pitch_rad)

    def move(self, place: Transform) -> None:
        self.body.car.pose = place.pose
        self.body = Body(self._stage, self.body.car)

    def set_velocity(self, velocity: Vector) -> None:
        """The car cannot slide, so it keeps the part that lies along its heading."""
        self.body.car.speed_mps = sum(v * f for v, f in zip(velocity, self.forward(), strict=True))

    def advance(self, seconds: float, others: Actors | None) -> None:
        sent, yaw_before_rad = self.control, self.body.car.pose.yaw_rad
        reverse = sent.gear < 0 if sent.manual_gear_shift else sent.reverse
        control = Control(sent.steer, sent.throttle, 1.0 if sent.hand_brake else sent.brake)
        steps = math.ceil(seconds / _LONGEST_STEP_S) if self.has_physics else 0
        touched: list[Collision] = []
        for _ in range(steps):
            if self.constant_speed_mps is not None:
                self.body.car.speed_mps = self.constant_speed_mps
            touched += self.body.advance(control, seconds / steps, reverse, others)
        self.collisions = tuple(dict.fromkeys(touched))
        self._applied = sent._replace(reverse=reverse, gear=-1 if reverse else 1)
        if not self.attributes["sticky_control"]:
            self.control = wire.Control()

        velocity = [self.body.car.speed_mps * bool(steps) * f for f in self.forward()]
        turn_deg = math.degrees(wrap(self.body.car.pose.yaw_rad - yaw_before_rad))
        change = [(now - then) / seconds for now, then in zip(velocity, self._motion, strict=False)]
        self._motion = [*velocity, 0.0, 0.0, turn_deg / seconds, *change]

    def state(self) -> bytes:
        light_id, light = self.light_ahead
        detail = wire.VEHICLE.pack(
            *self._applied, _SPEED_LIMIT_KMH, LIGHT_CODES[light], bool(light_id), light_id, 0
        )
        return wire.actor_state(self.id, self.place(), self._motion, detail)

    def physics(self) -> list[Any]:
        """Scripts read the wheels and the steering curve. The engine's figures are nominal."""
        pose, wheels = self.body.car.pose, []
        for axle, lock_deg in enumerate((vehicle.FULL_LOCK_DEG, 0.0)):
            forward_m = (1 - axle) * vehicle.WHEELBASE_M - vehicle.REAR_AXLE_M
            for side in (-1, 1):
                hub_cm = [100 * m for m in pose.moved(forward_m, side * vehicle.TRACK_M / 2)[:3]]
                wheels.append([3.5, 0.25, lock_deg, 37.0, 700.0, 1400.0, 3.0, 20.0, 3e3, hub_cm])
        engine = [[[0, 743], [15000, 743]], 15000, 1, 0.15, 2, 0.35]
        gearbox = [True, 0, 10, 9, [[1, 0.5, 0.65]]]
        return [*engine, *gearbox, MASS_KG, 0.15, STILL, vehicle.STEERING_CURVE, wheels, False]

    def forward(self) -> Vector:
        yaw_rad, pitch_rad = self.body.car.pose.yaw_rad, self.body.pitch_rad
        level = math.cos(pitch_rad)
        return level * math.cos(yaw_rad), level * math.sin(yaw_rad), math.sin(pitch_rad)
