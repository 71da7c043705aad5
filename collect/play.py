"""Plays one episode of a maneuver: picks its place, leads the car astray, and keeps the frames."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from agents.disturbances import Drift, HeldSteering, Supervised, Weaving
from agents.drivers import expert, now_and_then
from agents.loop import Driver, Tick, drive
from agents.navigator import Navigator
from agents.viewer import Viewer
from collect.goal import EPISODE_LIMIT_FRAMES, Series
from recordings.episode import encode_image
from scenarios.maneuvers import Maneuver
from scenarios.roads.junctions import TURN_RAD
from scenarios.roads.path import LanePath
from scenarios.sites import SiteKind, find_sites, suits
from scenarios.traffic import CRUISE_KMH
from simulator.world import TICK_HZ, Scene, World

# Steps of the golden ratio spread any run of episodes evenly over a town's list of sites.
_GOLDEN = (math.sqrt(5) - 1) / 2
_SITE_DRAWS = 400
_MOST_TICKS_UNASKED = 3  # a learner still decides at 10 Hz where fewer frames are kept
_SETTLED_M = 0.15
_SETTLED_TICKS = TICK_HZ // 3
# The harness stops this much past the expert's place, so that frames show what to do when a network
# has stopped short, or has come too near.
_LATE_M = -2.5, 1.5
_STANDING_TICKS = 2 * TICK_HZ  # a longer wait would add only copies of one frame

_COMMANDED = (SiteKind.LEFT_LANE_CHANGE, SiteKind.RIGHT_LANE_CHANGE)


class Take(NamedTuple):
    """The recorded ticks of one try, with the plan as it stood at the end."""

    path: LanePath
    ticks: list[Tick]
    images: dict[int, tuple[bytes, ...]]  # of the ticks that are kept, by their places


class Script(NamedTuple):
    """One try at an episode."""

    scene: Scene
    navigator: Navigator
    driver: Driver
    begun: Callable[[], bool]  # whether recording has begun
    ended: Callable[[Tick], bool]
    late_m: float = 0.0


def scripts(series: Series, number: int) -> Iterator[Script]:
    """Tries at an episode, each in another place, but all to the same side."""
    roads, maneuver, how = series.town.roads, series.maneuver, series.conditions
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
        if kind is SiteKind.TRAFFIC_LIGHT:
            site = site.before_light(maneuver.hazard, how.speed / 3.6, rng.random())
        path = site.path(roads, rng, how.speed / 3.6)
        if suits(kind, path, site.length_m):
            script = _script(series, path, site.length_m, 1 if number % 2 else -1, rng)
            yield script if script.scene.is_empty else _among_others(script, maneuver, rng)
        share = rng.random()


def _among_others(script: Script, maneuver: Maneuver, rng: np.random.Generator) -> Script:
    scene = replace(script.scene, cycle_lights=True, lights_at_s=rng.uniform(0, 180))
    standing_ticks = 0

    def ended(tick: Tick) -> bool:
        nonlocal standing_ticks
        standing_ticks = standing_ticks + 1 if tick.state.speed_mps < 0.1 else 0
        return script.ended(tick) or (standing_ticks > _STANDING_TICKS and not maneuver.seconds)

    return script._replace(scene=scene, ended=ended, late_m=rng.uniform(*_LATE_M))


def _script(
    series: Series, path: LanePath, length_m: float, side: int, rng: np.random.Generator
) -> Script:
    maneuver, how = series.maneuver, series.conditions
    off_m, off_deg = rng.uniform(-1, 1, 2) * (maneuver.start_off_m, maneuver.start_off_deg)
    start = path.pose(0).moved(rng.uniform(-0.2, 0.2), float(off_m), math.radians(off_deg))
    cameras = series.camera.with_sides() if series.side_cameras else (series.camera,)
    seed, look_seed = rng.integers(2**31, size=2).tolist()
    look_seed = look_seed if how.vary_look == "on" else None
    scene = Scene(series.town, series.weather, start, cameras, seed=seed, look_seed=look_seed)
    scene = replace(scene, cruise_mps=how.speed / 3.6, traffic=how.traffic, hazard=maneuver.hazard)
    # Starting on the second point puts a lane change in force from the first frame.
    navigator = Navigator(path, first_index=int(path.changing[1]))

    if swerve := maneuver.swerve:
        # As far as at 10 km/h, or a faster car would be off the road before it could recover.
        held = HeldSteering(side * swerve.steer, swerve.seconds * (CRUISE_KMH / how.speed))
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
        learner = now_and_then(series.driver.new_driver(), min(how.keep_every, _MOST_TICKS_UNASKED))
        driver = Supervised(learner, navigator)
        length_m += maneuver.driven_m
    if seconds := maneuver.seconds:
        return Script(scene, navigator, driver, lambda: True, lambda t: t.state.time_s >= seconds)
    return Script(scene, navigator, driver, lambda: True, lambda t: t.guidance.s_m >= length_m)


def _settled(over: Callable[[], bool]) -> Callable[[Tick], bool]:
    """True once the car has stayed on its line for a moment, and so is not just crossing it."""
    calm_ticks = 0

    def ended(tick: Tick) -> bool:
        nonlocal calm_ticks
        calm_ticks = calm_ticks + 1 if over() and abs(tick.guidance.offset_m) < _SETTLED_M else 0
        return calm_ticks > _SETTLED_TICKS

    return ended


def play(
    world: World, script: Script, viewer: Viewer | None, title: str, keep_every: int = 1
) -> Take | None:
    """The take, or None if the car hit something or ran out of road before it settled."""
    ticks: list[Tick] = []
    images = {}
    scene, late_m = script.scene, script.late_m
    # On empty roads a stop would break the steady speed, and steering does not depend on it.
    for tick in drive(
        world, scene, script.navigator, script.driver, not scene.is_empty, late_m=late_m
    ):
        path = script.navigator.path
        if tick.state.hit is not None:
            return None
        if script.ended(tick) or len(ticks) == EPISODE_LIMIT_FRAMES:
            break
        if tick.guidance.index == len(path) - 1 or tick.state.time_s > 60:
            return None
        ticks += [tick] * script.begun()
        if ticks and (len(ticks) - 1) % keep_every == 0:
            pictures = world.images()
            kind = script.scene.cameras[0].kind
            images[len(ticks) - 1] = tuple(encode_image(picture, kind) for picture in pictures)
            if viewer:
                viewer.show(pictures[0], tick.expert_steer, title)
    return Take(path, ticks, images) if ticks else None
