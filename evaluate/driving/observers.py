"""What goes on beside a drive. Each observer is called with every tick and its number."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from agents.drivers import Agent
from agents.loop import Tick
from agents.overlay import at_width
from agents.viewer import Viewer
from evaluate.driving.trace import ACTOR_TICKS, FRAME_TICKS, LightChange
from recordings.episode import encode_image
from scenarios.camera import Image
from scenarios.roads.lanes import Light
from scenarios.roads.network import RoadNetwork
from scenarios.roads.path import LanePath
from scenarios.routes import Weathers
from scenarios.traffic import SHAPES
from scenarios.weather import PARAMETERS, Weather
from simulator.actors import IS_WALKER, Actors
from simulator.world import TICK_HZ, World

Observer = Callable[[int, Tick], None]

_LIGHT_SEARCH_TICKS = TICK_HZ // 2
_FRAME_WIDTH = 320
_LIGHT_RANGE_M = 15
_ACTOR_RANGE_M = 50


class FrameKeeper:
    """Two small JPEGs a second, since it is only afterwards known which led to an infraction."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.frames: dict[int, bytes] = {}

    def __call__(self, number: int, tick: Tick) -> None:
        if number % FRAME_TICKS == 0:
            self.frames[number] = small_jpeg(self._world.images()[0])


def small_jpeg(image: Image) -> bytes:
    return encode_image(at_width(image, _FRAME_WIDTH) if image.shape[1] > _FRAME_WIDTH else image)


class LightLog:
    """Notes what each light shows while the car is near one of its stop lines."""

    def __init__(self, world: World, roads: RoadNetwork) -> None:
        self._world = world
        lines = [(s.id, line) for s in roads.signals if s.is_light for line in s.stop_lines]
        self._ids = [signal_id for signal_id, _ in lines]
        self._xy = np.array([roads.pose(line)[:2] for _, line in lines]).reshape(-1, 2)
        self._near: list[str] = []
        self._shown: dict[str, Light] = {}
        self.changes: list[LightChange] = []

    def __call__(self, number: int, tick: Tick) -> None:
        if number % _LIGHT_SEARCH_TICKS == 0:
            near = np.hypot(*(self._xy - tick.state.pose[:2]).T) < _LIGHT_RANGE_M
            self._near = list(dict.fromkeys(self._ids[line] for line in np.flatnonzero(near)))
        for signal_id in self._near:
            if (light := self._world.light(signal_id)) is not self._shown.get(signal_id):
                self._shown[signal_id] = light
                self.changes.append(LightChange(number, signal_id, light))


class ActorLog:
    """Notes where the actors near the car are, and how fast the town's vehicles go."""

    def __init__(self) -> None:
        self._near: dict[int, Actors] = {}
        self.mean_speeds_mps: list[float] = []

    def __call__(self, number: int, tick: Tick) -> None:
        actors, is_due = tick.actors, number % ACTOR_TICKS == 0
        if actors and (is_due or tick.state.collisions):
            self._near[number] = actors.only(actors.near(tick.state.pose, _ACTOR_RANGE_M))
        if actors and is_due and len(speeds := actors.speeds_mps[~IS_WALKER[actors.shapes]]):
            self.mean_speeds_mps.append(round(float(speeds.sum()) / len(speeds), 2))

    def table(self) -> pd.DataFrame | None:
        if not self._near:
            return None
        seen = Actors._make(map(np.concatenate, zip(*self._near.values(), strict=True)))
        motion = np.column_stack([seen.poses[:, :4], seen.speeds_mps]).astype(np.float32)
        return pd.DataFrame(
            {
                "tick": np.repeat(list(self._near), [len(one.ids) for one in self._near.values()]),
                "actor_id": seen.ids,
                "type_id": np.array([shape.type_id for shape in SHAPES])[seen.shapes],
                **dict(zip(("x_m", "y_m", "z_m", "yaw_rad", "speed_mps"), motion.T, strict=True)),
            }
        )


class ChangingWeather:
    """Follows a route file's weathers, in steps of one percent of the route."""

    def __init__(self, world: World, weathers: Weathers, route_m: float) -> None:
        self._world = world
        self._weathers = weathers
        self._route_m = route_m
        self._percent = 0

    def __call__(self, number: int, tick: Tick) -> None:
        if (percent := int(100 * tick.guidance.s_m / self._route_m)) > self._percent:
            self._percent = percent
            self._world.set_weather(weather_at(self._weathers, percent))


def weather_at(weathers: Weathers, percent: float) -> Weather:
    """Each parameter runs straight from one of the route's weathers to the next."""
    places = [place for place, _ in weathers]
    values = {
        name: float(np.interp(percent, places, [getattr(each, name) for _, each in weathers]))
        for name in PARAMETERS
    }
    return weathers[0][1].model_copy(update=values)


@contextmanager
def filming(
    world: World, file: Path, plan: LanePath, explained: Agent | None
) -> Iterator[Observer]:
    """Writes a clip, with the pixels that the `explained` network relied on."""
    from evaluate.report.video import Clip

    relied_on = getattr(explained, "relied_on", None)
    with Clip(file, plan.roads, plan) as clip:
        yield lambda _, tick: clip.add(world.images()[0], tick, relied_on)


def showing(world: World, title: str) -> Observer:
    viewer = Viewer()
    return lambda _, tick: viewer.show(
        world.images()[0], tick.control.steer, f"{title}  {tick.guidance.command}"
    )
