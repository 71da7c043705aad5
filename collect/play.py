"""Plays one episode of a maneuver: picks its place, leads the car astray, and keeps the frames."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from agents.disturbances import Drift, HeldSteering, Supervised, Weaving
from agents.drivers import expert
from agents.loop import Driver, Tick, drive
from agents.navigator import Navigator
from agents.viewer import Viewer
from collect.goal import EPISODE_LIMIT_FRAMES, Series
from recordings.episode import encode_image
from scenarios.roads.junctions import TURN_RAD
from scenarios.roads.path import LanePath
from scenarios.sites import SiteKind, find_sites, suits
from simulator.world import TICK_HZ, Scene, World

# Steps of the golden ratio spread any run of episodes evenly over a town's list of sites.
_GOLDEN = (math.sqrt(5) - 1) / 2
_SITE_DRAWS = 400
_SETTLED_M = 0.15
_SETTLED_TICKS = TICK_HZ // 3

_COMMANDED = (SiteKind.LEFT_LANE_CHANGE, SiteKind.RIGHT_LANE_CHANGE)


class Take(NamedTuple):
    """The recorded ticks of one try, with the plan as it stood at the end."""

    path: LanePath
    ticks: list[Tick]
    images: list[tuple[bytes, ...]]


class Script(NamedTuple):
    """One try at an episode."""

    scene: Scene
    navigator: Navigator
    driver: Driver
    begun: Callable[[], bool]  # whether recording has begun
    ended: Callable[[Tick], bool]


def scripts(series: Series, number: int) -> Iterator[Script]:
    """Tries at an episode, each in another place, but all to the same side."""
    roads, maneuver = series.town.roads, series.maneuver
    phase = np.random.default_rng(series.entropy).random()
    # NumPy pads entropy with zeros, so the numbers start at 1 to keep clear of the phase's stream.
    rng = np.random.default_rng([*series.entropy, number + 1])
    kinds = [kind for kind in maneuver.sites if find_sites(roads, kind)]
    if series.driver and not series.driver.uses_command:
        kinds = [kind for kind in kinds if kind not in _COMMANDED] or kinds
    kind = kinds[(number + int(phase * len(kinds))) % len(kinds)]
    sites = find_sites(roads, kind)
    share = (phase + number * _GOLDEN) % 1
    for _ in range(_SITE_DRAWS):
        site = sites[int(share * len(sites))]
        path = site.path(roads, rng)
        if suits(kind, path, site.length_m):
            yield _script(series, path, site.length_m, 1 if number % 2 else -1, rng)
        share = rng.random()


def _script(
    series: Series, path: LanePath, length_m: float, side: int, rng: np.random.Generator
) -> Script:
    maneuver = series.maneuver
    off_m, off_deg = rng.uniform(-1, 1, 2) * (maneuver.start_off_m, maneuver.start_off_deg)
    start = path.pose(0).moved(rng.uniform(-0.2, 0.2), float(off_m), math.radians(off_deg))
    cameras = series.camera.with_sides() if series.side_cameras else (series.camera,)
    seed, look_seed = rng.integers(2**31, size=2).tolist()
    scene = Scene(series.town, series.weather, start, cameras, seed=seed, look_seed=look_seed)
    # Starting on the second point puts a lane change in force from the first frame.
    navigator = Navigator(path, first_index=int(path.changing[1]))

    if swerve := maneuver.swerve:
        held = HeldSteering(side * swerve.steer, swerve.seconds)
        return Script(scene, navigator, held, lambda: True, _settled(lambda: held.over))
    if stray := maneuver.stray:
        side = side if maneuver.two_sided else -1
        aside_m = side * rng.uniform(*stray.lanes) * float(path.width_m[0])
        begin_m, angle_deg = rng.uniform(*stray.begin) * length_m, rng.uniform(*stray.angle_deg)
        wide = side * (path.yaw_rad[0] - path.yaw_rad[path.index_at(length_m)]) > TURN_RAD
        drift = Drift(path, begin_m, aside_m, math.radians(angle_deg), wide)
        return Script(scene, navigator, drift, lambda: drift.over, _settled(lambda: drift.over))
    driver: Driver = Weaving(path, maneuver.weave, rng) if maneuver.weave else expert
    if series.driver and maneuver.driven_m is not None:
        if not series.driver.uses_command:
            navigator = Navigator(path, any_exit=True)
        driver = Supervised(series.driver.new_driver(), navigator)
        length_m += maneuver.driven_m
    return Script(scene, navigator, driver, lambda: True, lambda t: t.guidance.s_m >= length_m)


def _settled(over: Callable[[], bool]) -> Callable[[Tick], bool]:
    """True once the car has stayed on its line for a moment, and so is not just crossing it."""
    calm_ticks = 0

    def ended(tick: Tick) -> bool:
        nonlocal calm_ticks
        calm_ticks = calm_ticks + 1 if over() and abs(tick.guidance.offset_m) < _SETTLED_M else 0
        return calm_ticks > _SETTLED_TICKS

    return ended


def play(world: World, script: Script, viewer: Viewer | None, title: str) -> Take | None:
    """The take, or None if the car hit something or ran out of road before it settled."""
    ticks: list[Tick] = []
    images = []
    # A stop would break the steady 10 km/h, and the steering does not depend on signals.
    for tick in drive(world, script.scene, script.navigator, script.driver, obey_signals=False):
        path = script.navigator.path
        if tick.state.hit is not None:
            return None
        if script.ended(tick) or len(ticks) == EPISODE_LIMIT_FRAMES:
            break
        if tick.guidance.index == len(path) - 1 or tick.state.time_s > 60:
            return None
        if script.begun():
            pictures = world.images()
            ticks.append(tick)
            kind = script.scene.cameras[0].kind
            images.append(tuple(encode_image(picture, kind) for picture in pictures))
            if viewer:
                viewer.show(pictures[0], tick.expert_steer, title)
    return Take(path, ticks, images) if ticks else None
