"""What every World must do, as measurements. Preflight and the tests both run this."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice, pairwise
from typing import Any, NamedTuple

import cv2
import numpy as np

from agents.drivers import expert, straight
from agents.loop import Driver, Moment, Tick, drive
from agents.navigator import Navigator
from scenarios.camera import Camera, Image
from scenarios.geometry import Pose, wrap
from scenarios.roads.lanes import Light
from scenarios.roads.path import LanePath
from scenarios.routes import generate_routes
from scenarios.segmentation import COLOURS
from scenarios.towns import Town
from scenarios.traffic import SHAPES, VEHICLE_SHAPES, WALKER_SHAPES
from scenarios.vehicle import CRUISE_MPS, REAR_AXLE_M, curvature_per_m
from scenarios.weather import load_weather
from simulator.actors import Actors
from simulator.world import TICK_HZ, TICK_S, Collision, Control, Scene, World

_ROUTE_M = 30
_PLACES = 5
_STEER = 0.3
# Above the point that the car turns about, so that turning only pans the picture.
_PANNING = Camera(width=256, height=96, fov_deg=70, x_m=-REAR_AXLE_M, z_m=4, pitch_deg=5)


class Reading(NamedTuple):
    check: str
    measured: float
    low: float
    high: float
    unit: str = ""
    error: str = ""  # why nothing could be measured

    @property
    def passed(self) -> bool:
        return self.low <= self.measured <= self.high


def measure(world: World, town: Town, parts: Iterable[str] = ()) -> list[Reading]:
    """The readings of these `PARTS`, or of all."""
    paths = [route.path for route in generate_routes(town, _PLACES, length_m=_ROUTE_M)]
    return [reading for part in parts or PARTS for reading in PARTS[part](world, town, paths)]


def _scene(town: Town, start: Pose, *cameras: Camera, cycle_lights: bool = False) -> Scene:
    return Scene(town, load_weather("ClearNoon"), start, cameras, cycle_lights=cycle_lights)


def _ticks(world: World, scene: Scene, path: LanePath, driver: Driver) -> Iterator[Tick]:
    return drive(world, scene, Navigator(path), driver, obey_signals=False)


def _driving(world: World, town: Town, paths: list[LanePath]) -> Iterator[Reading]:
    path = paths[0]
    start = path.pose(0)
    ticks = list(islice(_ticks(world, _scene(town, start), path, expert), 9 * TICK_HZ))
    first, last = ticks[0].state, ticks[-1].state
    yield Reading(
        "start: distance from its place", math.dist(first.pose[:2], start[:2]), 0, 0.1, "m"
    )

    speeds_mps = np.array([tick.state.speed_mps for tick in ticks])
    axles = np.array([tick.state.pose.moved(-REAR_AXLE_M)[:3] for tick in ticks])
    seconds = np.linalg.norm(np.diff(axles, axis=0), axis=1).sum() / speeds_mps.mean()
    yield Reading("clock: ticks a second, by distance", (len(ticks) - 1) / seconds, 29, 31, "Hz")
    yield Reading(
        "clock: ticks a second, by time", (len(ticks) - 1) / last.time_s, 29.9, 30.1, "Hz"
    )
    yield Reading("speed hold: slowest", speeds_mps.min() * 3.6, 9.5, 10.5, "km/h")
    yield Reading("speed hold: fastest", speeds_mps.max() * 3.6, 9.5, 10.5, "km/h")
    worst_m = max(abs(tick.guidance.offset_m) for tick in ticks)
    yield Reading("expert: worst lane offset", worst_m, 0, 0.6, "m")
    touching = sum(bool(tick.state.collisions) for tick in ticks)
    yield Reading("collision: ticks with one, in lane", touching, 0, 0)
    yield Reading("lights: not green, when held", _lights_not_green(world, town), 0, 0)


def _steering(world: World, town: Town, paths: list[LanePath]) -> Iterator[Reading]:
    """Right and then left, each for long enough that the wheels get there."""
    path = paths[0]
    half = 2 * TICK_HZ // 3

    def swerve(moment: Moment) -> float:
        return _STEER if moment.state.time_s < (half - 0.5) * TICK_S else -_STEER

    ticks = list(islice(_ticks(world, _scene(town, path.pose(0)), path, swerve), 2 * half + 1))
    for steer, end in ((_STEER, half), (-_STEER, 2 * half)):
        before, after = (ticks[i].state.pose.moved(-REAR_AXLE_M) for i in (end - half // 3, end))
        measured = wrap(after.yaw_rad - before.yaw_rad) / max(
            math.dist(before[:2], after[:2]), 0.01
        )
        # The expert is tested in cars that steer a fifth more and less than ours.
        low, high = sorted(curvature_per_m(steer, CRUISE_MPS) * share for share in (0.8, 1.2))
        yield Reading(f"steering: curvature at {steer:+}", measured, low, high, "1/m")


def _pictures(world: World, town: Town, paths: list[LanePath]) -> Iterator[Reading]:
    """While the car weaves, each picture must pan with the heading of its own tick."""
    path = paths[0]

    def weave(moment: Moment) -> float:
        return 0.5 if (round(moment.state.time_s * TICK_HZ) + 2) // 4 % 2 else -0.5

    scene = _scene(town, path.pose(0), _PANNING, _skyward(path.pose(0)))
    yaws_rad, views = [], []
    for tick in islice(_ticks(world, scene, path, weave), 40):
        view, sky = world.images()
        yaws_rad.append(tick.state.pose.yaw_rad)
        views.append(view)
    turns = wrap(np.diff(yaws_rad))[3:-3]
    pans = np.array([_pan_px(*pair) for pair in pairwise(views)])
    fit = {lag: np.corrcoef(turns, -np.roll(pans, -lag)[3:-3])[0, 1] for lag in range(-3, 4)}
    yield Reading("frame sync: picture's lag", max(fit, key=fit.__getitem__), 0, 0, "ticks")
    yield Reading("frame sync: pan against turn", fit[0], 0.8, 1, "r")

    red, _, blue = sky.mean(axis=(0, 1))
    yield Reading("colour order: sky's blue less red", blue - red, 5, 255, "levels")
    world.set_weather(load_weather("ClearNight"))
    for _ in range(5):
        world.step(Control(0.0, brake=1.0))
    yield Reading("weather: night sky over noon's", world.images()[1].mean() / sky.mean(), 0, 0.7)


def _segmentation(world: World, town: Town, paths: list[LanePath]) -> Iterator[Reading]:
    """Each camera looks at one thing only: the lane ahead, the sky, and the car's own roof."""
    start = paths[0].pose(0)
    down = Camera(width=32, height=32, fov_deg=20, x_m=5, z_m=3, pitch_deg=-90)
    cameras = (down, _skyward(start), down.model_copy(update={"x_m": 0.0}), Camera())
    marked = (camera.model_copy(update={"kind": "segmentation"}) for camera in cameras)
    world.start(_scene(town, start, *marked))
    *parts, ahead = world.images()
    wanted = {"road below": ("road", "road_line"), "sky above": ("sky",), "own car": ("car",)}
    for (what, names), image in zip(wanted.items(), parts, strict=True):
        yield Reading(f"segmentation: {what}", _share_of(image, names), 0.9, 1)
    yield Reading("segmentation: pixels in a class's colour", _share_of(ahead, COLOURS), 1, 1)


def _share_of(image: Image, classes: Iterable[str]) -> float:
    return float(np.any([(image == COLOURS[name]).all(axis=2) for name in classes], axis=0).mean())


def _skyward(car: Pose) -> Camera:
    """Looks along y. The noon sun lies along x, and its glare would whiten the sky."""
    yaw_deg = math.degrees(wrap(math.pi / 2 - car.yaw_rad))
    return Camera(width=64, height=48, fov_deg=60, z_m=40, pitch_deg=45, yaw_deg=yaw_deg)


def _pan_px(before: Image, after: Image) -> float:
    """How far the picture has moved to the right."""
    first, second = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (before, after))
    tracker: Any = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    return float(tracker.calc(first, second, None)[..., 0].mean())


def _collisions(world: World, town: Town, paths: list[LanePath]) -> Iterator[Reading]:
    """Leave the road at right angles, in one place after another, until something is in the way."""
    for path in paths:
        scene = _scene(town, path.pose(0).moved(turn_rad=math.pi / 2))
        ticks = islice(_ticks(world, scene, path, straight), 7 * TICK_HZ)
        if crashed := any(tick.state.hit is not None for tick in ticks):
            break
    yield Reading("collision: reported, off the road", crashed, 1, 1)


def _lights(world: World, town: Town, paths: list[LanePath]) -> Iterator[Reading]:
    if lights := sum(signal.is_light for signal in town.roads.signals):
        scene = _scene(town, paths[0].pose(0), cycle_lights=True)
        list(islice(_ticks(world, scene, paths[0], expert), TICK_HZ))
        yield Reading("lights: not green, when cycling", _lights_not_green(world, town), 1, lights)


def _traffic(world: World, town: Town, paths: list[LanePath]) -> Iterator[Reading]:
    """One actor stands in the lane ahead, leaves for a tick, and is then driven into."""
    path = min(paths, key=lambda path: np.ptp(path.yaw_rad))
    start = path.pose(0)
    camera = Camera(
        width=64, height=48, fov_deg=20, x_m=2.5, z_m=1, pitch_deg=0, kind="segmentation"
    )
    for shape, who in ((VEHICLE_SHAPES[0], "car"), (WALKER_SHAPES[0], "pedestrian")):
        row = 1, shape, (200, 30, 30), (*start.moved(9), 0), 0.0, False
        there = Actors._make(np.array([value]) for value in row)
        away = there._replace(poses=there.poses + np.array([0, 0, 30, 0, 0]))
        world.start(replace(_scene(town, start, camera), actors=there))
        seen = _share_of(world.images()[0], [who])
        yield Reading(f"traffic: {who} ahead, share seen", seen, 0.05, 1)
        world.step(Control(0.0), away)
        left = _share_of(world.images()[0], [who]) / max(seen, 0.01)
        yield Reading(f"traffic: {who} moved, still seen", left, 0, 0.2)
        states = (world.step(Control(0.0, 0.3), there) for _ in range(5 * TICK_HZ))
        hit = any(Collision(1, SHAPES[shape].type_id) in state.collisions for state in states)
        yield Reading(f"traffic: {who} hit, and reported", hit, 1, 1)


def _lights_not_green(world: World, town: Town) -> int:
    return sum(world.light(s.id) is not Light.GREEN for s in town.roads.signals if s.is_light)


PARTS = {
    "driving": _driving,
    "steering": _steering,
    "pictures": _pictures,
    "segmentation": _segmentation,
    "collision": _collisions,
    "lights": _lights,
    "traffic": _traffic,
}
