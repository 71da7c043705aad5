"""One loaded town: its actors, its weather, and what a tick does to them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import cv2
import msgpack
import numpy as np

from scenarios.camera import Image
from scenarios.roads.lanes import SPACING_M, Light
from scenarios.towns import Town
from scenarios.vehicle import WIDTH_M
from scenarios.weather import presets
from simulator.actors import Actors
from simulator.embedded.renderer import Renderer
from simulator.embedded.stage import stage_for
from simulator.embedded.variation import variation_of
from simulator.serve import blueprints, wire
from simulator.serve.actors import MASS_KG, Actor, CameraSensor, RoadUser, Vehicle
from simulator.serve.lights import TrafficLight, junctions_of
from simulator.serve.streams import Streams
from simulator.serve.wire import Message, Refusal, Transform

ACTOR_LIMIT = 1000

_SPAWN_SPACING_M = 30.0
_SPAWN_HEIGHT_M = 0.3

Kind = TypeVar("Kind", bound=Actor)


class LoadedTown:
    def __init__(self, town: Town, ids: Iterator[int], streams: Streams) -> None:
        self.town = town
        self.stage = stage_for(town)
        self.weather = presets()["ClearNoon"]
        self.elapsed_s = 0.0
        self._ids = ids
        self._streams = streams
        # Its attributes are how a client tells this server from Unreal.
        self.spectator = Actor(next(ids), "spectator", {"simulator": "embedded"}, Transform())
        self.id = self.spectator.id
        roads = town.roads
        self.lights = [TrafficLight(next(ids), s, roads) for s in roads.signals if s.is_light]
        self.junctions = junctions_of(self.lights)
        self.actors = {actor.id: actor for actor in (self.spectator, *self.lights)}
        self._seen: dict[int, tuple[Any, ...]] = {}  # each road user's row, as of the last tick

    def find(self, actor_id: int, kind: type[Kind]) -> Kind:
        actor = self.actors.get(actor_id)
        if not isinstance(actor, kind):
            raise Refusal(f"there is no {kind.__name__} with the id {actor_id}")
        return actor

    def every(self, kind: type[Kind]) -> list[Kind]:
        return [actor for actor in self.actors.values() if isinstance(actor, kind)]

    def spawn_points(self) -> list[Transform]:
        step = round(_SPAWN_SPACING_M / SPACING_M)
        poses = (
            lane.pose(point)
            for lane in self.town.roads.driving
            for point in range(min(step, len(lane.points)) // 2, len(lane.points), step)
            if lane.junction is None and lane.length_m > 10 and lane.width_m[point] > 2.8
        )
        return [Transform.of(pose._replace(z_m=pose.z_m + _SPAWN_HEIGHT_M)) for pose in poses]

    def spawn(self, description: Sequence[Any], place: Transform, parent: Actor | None) -> Actor:
        if len(self.actors) >= ACTOR_LIMIT + len(self.lights):
            raise Refusal(f"the limit is {ACTOR_LIMIT} actors")
        if parent and parent.parent:
            raise Refusal("an attached actor cannot be a parent here")
        type_id, attributes = blueprints.read_description(description)
        if type_id == blueprints.CAR:
            others = (car.place().location for car in self.every(Vehicle))
            if any(math.dist(other, place.location) < WIDTH_M for other in others):
                raise Refusal("Spawn failed because of collision at spawn position")
            actor: Actor = Vehicle(next(self._ids), attributes, place, self.stage)
        elif type_id.startswith(("vehicle.", "walker.")):
            actor = RoadUser(next(self._ids), type_id, attributes, place)
        else:
            kind = CameraSensor if type_id in blueprints.CAMERAS else Actor
            actor = kind(next(self._ids), type_id, attributes, place, parent)
        # The client works out lane invasions by itself, from the world stream and the map.
        if type_id in (*blueprints.CAMERAS, blueprints.COLLISION):
            actor.token = self._streams.open(actor.id)
        self.actors[actor.id] = actor
        return actor

    def destroy(self, actor: Actor) -> None:
        if actor.type_id not in blueprints.BLUEPRINTS:
            raise Refusal(f"a {actor.type_id} is part of the town, and cannot be destroyed")
        self._streams.close(actor.id)
        del self.actors[actor.id]

    def close(self) -> None:
        for actor_id in self.actors:
            self._streams.close(actor_id)

    def advance(self, frame: int, seconds: float) -> None:
        """Move everything, and tell the clients. Collisions go first, to arrive with their tick."""
        self.elapsed_s += seconds
        for junction in self.junctions:
            junction.advance(seconds)
        self._seen = {user.id: user.as_seen(seconds) for user in self.every(RoadUser)}
        for car in self.every(Vehicle):
            speed_mps = car.body.car.speed_mps
            car.advance(seconds, self._others(car))
            self._seen[car.id] = car.as_seen(seconds)
            lights = (light for light in self.lights if light.governs(car.body.car.pose))
            car.light_ahead = next(((one.id, one.shows) for one in lights), (0, Light.GREEN))
            if car.collisions:
                self._send_collisions(frame, car, speed_mps)
        self._streams.send(
            wire.WORLD_STREAM,
            wire.header(Message.WORLD, frame, self.elapsed_s, Transform()),
            wire.world_state(self.id, seconds),
            *(actor.state() for actor in self.actors.values()),
        )

    def send_images(self, frame: int, seconds: float, renderer: Renderer) -> None:
        for camera in self.every(CameraSensor):
            if not (camera.advance(seconds) and self._streams.is_read(camera.id)):
                continue
            lens = camera.lens
            kind = Message.RGB_IMAGE if lens.kind == "rgb" else Message.SEGMENTATION_IMAGE
            self._streams.send(
                camera.id,
                wire.header(kind, frame, self.elapsed_s, camera.place()),
                wire.IMAGE.pack(lens.width, lens.height, lens.fov_deg),
                cv2.cvtColor(self._picture(camera, renderer), cv2.COLOR_RGB2BGRA).reshape(-1).data,
            )

    def _others(self, car: Vehicle | None) -> Actors | None:
        rows = [row for actor_id, row in self._seen.items() if not (car and actor_id == car.id)]
        return Actors._make(map(np.array, zip(*rows, strict=True))) if rows else None

    def _picture(self, camera: CameraSensor, renderer: Renderer) -> Image:
        car = camera.parent if isinstance(camera.parent, Vehicle) else None
        view, variation = camera.view(camera.lens), variation_of(self.stage.look, camera.look_seed)
        mount = camera.view(camera.lens, Transform()) if car else None
        if camera.lens.kind == "segmentation":
            # CARLA sends each class's tag as the red, and its client does the colouring.
            tags = renderer.segment(self.stage, view, variation, mount, self._others(car))
            return np.pad(tags[..., None], ((0, 0), (0, 0), (0, 2)))
        return renderer.render(
            self.stage,
            view,
            self.weather,
            # Rain runs on the camera's own clock, so a drive never depends on those before it.
            time_s=camera.age_s,
            lights={light.signal.id: light.shows for light in self.lights},
            headlights=car.headlights if car else None,
            variation=variation,
            mount=mount,
            actors=self._others(car),
        )

    def _send_collisions(self, frame: int, car: Vehicle, speed_before_mps: float) -> None:
        impulse = [-MASS_KG * speed_before_mps * part for part in car.forward()]
        header = wire.header(Message.COLLISION, frame, self.elapsed_s, car.place())
        for sensor in self.actors.values():
            if sensor.parent is car and sensor.type_id == blueprints.COLLISION:
                for hit in car.collisions:
                    # A parked car is scenery, whose id a real actor may have too.
                    other = self.actors.get(hit.actor_id)
                    if other is None or other.type_id != hit.type_id:
                        other = Actor(hit.actor_id, hit.type_id, {}, Transform())
                    event = msgpack.packb([car.written(), other.written(), impulse])
                    self._streams.send(sensor.id, header, event)
