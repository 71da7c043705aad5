"""A CARLA server behind the World interface."""

import time
from collections import deque
from pathlib import Path
from typing import Any

import carla

from scenarios.camera import Camera, Image
from scenarios.roads.lanes import Light
from scenarios.towns import Town
from scenarios.weather import PARAMETERS, Weather
from simulator.actors import Actors
from simulator.carla.car import CarlaCar
from simulator.carla.claim import Claim
from simulator.carla.lights import Lights
from simulator.carla.link import Link, NoAnswer
from simulator.carla.others import Others
from simulator.carla.sensors import CameraFeed, CollisionFeed
from simulator.carla.towns import Towns
from simulator.choice import Simulator
from simulator.world import TICK_HZ, Control, Scene, State

_FIRST_IMAGE_WAIT_S = 0.5
# Unreal's exposure adapts over time. It has settled once the mean grey level of this many
# images in a row lies within this range.
_STEADY_IMAGES, _STEADY_LEVELS = 4, 0.5
_EXPOSURE_LIMIT_S = 3


class CarlaWorld:
    """Each scene gets a new car and new sensors, so that no drive depends on the one before."""

    def __init__(self, link: Link, claim: Claim, simulator: Simulator) -> None:
        self.simulator = link.label
        self._link = link
        self._towns = Towns(link, claim)
        self._timeout_s, self._patience_s = simulator.timeout_s, simulator.patience_s
        self._spawned: list[Any] = []
        self._others: Others | None = None
        self._images: tuple[Image, ...] | None = None
        self._drawn: tuple[Town, tuple[Camera, ...]] | None = None

    def find_town(self, name: str | Path) -> Town:
        self._link.allow(self._timeout_s)
        with self._link.talking():
            return self._towns.find(name)

    def start(self, scene: Scene) -> State:
        link = self._link
        # The first frames of a town or a camera are slow, as shaders are compiled.
        drawn = (scene.town, scene.cameras)
        link.allow(self._patience_s if drawn == self._drawn else self._timeout_s)
        self._drawn = drawn
        with link.talking():
            leftovers = [actor.id for actor in reversed(self._spawned)]
            leftovers += self._others.ids if self._others else []
            self.close()
            link.remove(leftovers)
            self._towns.enter(scene.town)
            self._car = CarlaCar(link, scene.start, scene.speed_mps)
            self._spawned.append(self._car.actor)
            self.set_weather(scene.weather)
            self._collisions = CollisionFeed(link, self._car.actor)
            self._spawned.append(self._collisions.actor)
            self._car.warm_up()
            self._lights = Lights(link, scene.town)
            self._lights.hold_green()
            self._lights_at_s = scene.lights_at_s if scene.cycle_lights else None
            if self._lights_at_s is not None:
                self._lights.set_to(self._lights_at_s)
            if scene.actors:
                self._others = Others(link, scene.actors)
                link.obey(*self._others.placing(scene.actors, self._is_dark))
            self._open_cameras(scene)
            if scene.cycle_lights and self._lights_at_s is None:
                self._lights.cycle()
            self._car.hold()
            self._car.check_at_start()
        link.allow(self._patience_s)
        self._first_frame = link.frame
        measured = self._car.holding_throttle if scene.speed_mps else None
        return self._state()._replace(holding_throttle=measured)

    def step(self, control: Control, actors: Actors | None = None) -> State:
        with self._link.talking():
            if self._lights_at_s is not None:
                ticks = self._link.frame + 1 - self._first_frame
                self._lights.set_to(self._lights_at_s + ticks / TICK_HZ)
            others = self._others
            self._car.drive(
                control, *(others.placing(actors, self._is_dark) if others and actors else ())
            )
            return self._state()

    def images(self) -> tuple[Image, ...]:
        if self._images is None:
            self._images = tuple(camera.image(self._link.frame) for camera in self._cameras)
        return self._images

    def light(self, signal_id: str) -> Light:
        return self._lights.shown(signal_id)

    def set_weather(self, weather: Weather) -> None:
        values = {key: getattr(weather, key) for key in PARAMETERS}
        self._is_dark = weather.is_dark
        with self._link.talking():
            self._link.world.set_weather(carla.WeatherParameters(**values))
            self._car.switch_headlights(weather.is_dark)

    def close(self) -> None:
        """Stop listening, which needs no server. Releasing the claim removes the actors."""
        for sensor in self._spawned[1:]:
            sensor.stop()
        self._spawned, self._others = [], None

    def _state(self) -> State:
        self._images, hits = None, self._collisions.drain(self._first_frame)
        return State(
            (self._link.frame - self._first_frame) / TICK_HZ,
            self._car.pose,
            self._car.speed_mps,
            tuple(map(self._others.named, hits)) if self._others else hits,
        )

    def _open_cameras(self, scene: Scene) -> None:
        link = self._link
        self._cameras = []
        for camera in scene.cameras:
            self._cameras.append(CameraFeed(link, self._car.actor, camera, scene.look_seed))
            self._spawned.append(self._cameras[-1].actor)
        # `listen()` returns before its stream connects, so the first images may be lost.
        deadline = time.monotonic() + self._timeout_s
        self._car.hold()
        while not all(camera.has_begun(_FIRST_IMAGE_WAIT_S) for camera in self._cameras):
            if time.monotonic() > deadline:
                raise NoAnswer(
                    f"{link.address} sent no image in {self._timeout_s:g} s. "
                    "Images come by the next port up, so that must be open too"
                )
            self._car.hold()
        if exposed := [camera for camera in self._cameras if camera.kind == "rgb"]:
            self._settle_exposure(exposed[0])

    def _settle_exposure(self, camera: CameraFeed) -> None:
        levels: deque[float] = deque(maxlen=_STEADY_IMAGES)
        for _ in range(_EXPOSURE_LIMIT_S * TICK_HZ):
            self._car.hold()
            levels.append(float(camera.image(self._link.frame)[::2, ::2].mean()))
            if len(levels) == _STEADY_IMAGES and max(levels) - min(levels) < _STEADY_LEVELS:
                return
