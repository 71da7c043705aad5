"""One drill: find its start, see what the expert does from there, and judge a driver by that."""

import math
from collections.abc import Callable
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from agents.drivers import AgentFailure, expert
from agents.loop import Driver, Moment, Simulation
from agents.navigator import Navigator
from agents.speed import SpeedController
from scenarios.camera import Image
from scenarios.drills import Start, starts
from scenarios.geometry import Floats, wrap
from scenarios.roads.lanes import Light
from scenarios.roads.path import LanePath
from scenarios.skills import Skill
from scenarios.towns import Town
from scenarios.vehicle import CRUISE_MPS, LENGTH_M
from scenarios.weather import Weather
from simulator.embedded.world import EmbeddedWorld
from simulator.world import TICK_HZ, Control, Scene, World

GAP_SCALE_M = 0.3
"""A mean gap of this much leaves 37 points of 100."""
PASS_M, PASS_DEG = 0.9, 20.0
"""A driver passes if it ends this near to where, and to how, the expert ends."""

ALONG_SHARE = 0.1
"""For a driver with pedals, a metre ahead of the expert or behind it counts as this much aside."""
RED_LIGHT = "red light"

_EXPERT_ENDS_M = 0.4
_NEXT_LANE_MARGIN_M = 0.3
_TRIES = 30


class Track(NamedTuple):
    """A value for each tick. A car that crashed, or whose driver failed, stays where it was."""

    x_m: Floats
    y_m: Floats
    yaw_rad: Floats
    speed_mps: Floats
    steer: Floats
    lane_offset_m: Floats  # from the centre of the planned lane
    lane_yaw_rad: Floats
    frames: list[Image]  # one a second
    hit: str | None  # or RED_LIGHT, if it ran one
    error: str | None  # how the agent failed

    def along_m(self, other: "Track") -> Floats:
        """How far ahead of `other` this car is at each moment, along the other's lane."""
        dx, dy = self.x_m - other.x_m, self.y_m - other.y_m
        return dx * np.cos(other.lane_yaw_rad) + dy * np.sin(other.lane_yaw_rad)

    def across_m(self, other: "Track") -> Floats:
        """How far right of `other` this car is at each moment, across the other's lane."""
        dx, dy = self.x_m - other.x_m, self.y_m - other.y_m
        return dy * np.cos(other.lane_yaw_rad) - dx * np.sin(other.lane_yaw_rad)


class Drill(NamedTuple):
    """A start, with what the expert does from it on each way that the driver may take."""

    skill: Skill
    start: Start
    scene: Scene
    experts: list[Track]


class Judgement(NamedTuple):
    passed: bool
    gap_m: float
    drill_score: float
    expert: Track  # on the way nearest to the driver's


def find_drill(
    world: World,
    town: Town,
    weather: Weather,
    skill: Skill,
    number: int,
    seed: int,
    any_exit: bool,
    cruise_mps: float = CRUISE_MPS,
) -> Drill | None:
    """None where the expert passes from no start, or fails in `world` from the one chosen.

    Starts are always chosen on the embedded car, so a server's noise cannot change the drills.
    """
    for start in islice(starts(town.roads, skill, number, seed, cruise_mps), _TRIES):
        scene = Scene(
            town, weather, start.pose, seed=start.seed, cruise_mps=cruise_mps, hazard=skill.hazard
        )
        if (planned := _expert(_bare_world(), scene, start.path, skill)) is None:
            continue
        if not isinstance(world, EmbeddedWorld):
            planned = _expert(world, scene, start.path, skill)
        others = (_expert(world, scene, way, skill) for way in start.other_ways() if any_exit)
        return planned and Drill(skill, start, scene, [planned, *filter(None, others)])
    return None


def track(
    world: World, scene: Scene, path: LanePath, skill: Skill, new_driver: Callable[[], Driver]
) -> Track:
    ticks, rows, frames = round(skill.seconds * TICK_HZ), [], []
    hit = error = None
    has_light = bool(skill.hazard and skill.hazard.needs_light)
    simulation = Simulation(world, obey_signals=has_light)
    # Starting on the second point puts a lane change in force from the first tick.
    navigator = Navigator(path, first_index=int(path.changing[1]), lane_guidance=False)
    now = simulation.reset(scene, navigator)
    control, driver = Control(0.0), None
    for tick in range(ticks):
        try:
            driver = driver or new_driver()  # an agent's reset can fail too
            control = now.control(driver(now))
        except AgentFailure as failure:
            error = str(failure)
        x_m, y_m, _, yaw_rad = now.state.pose
        index, _, offset_m, _ = now.guidance
        rows.append((x_m, y_m, yaw_rad, now.state.speed_mps, control.steer, offset_m, index))
        if scene.cameras and tick % TICK_HZ == 0:
            frames.append(world.images()[0])
        hit = now.state.hit or (RED_LIGHT if has_light and _runs_light(now, path) else None)
        if hit or error:
            break
        now = simulation.step(control)
    *columns, indices = np.pad(np.array(rows), ((0, ticks - len(rows)), (0, 0)), mode="edge").T
    return Track._make([*columns, path.yaw_rad[indices.astype(int)], frames, hit, error])


def _runs_light(now: Moment, path: LanePath) -> bool:
    """As on a route, it is the tail that counts."""
    line_m, signal = next(stop for stop in path.stops if stop.signal.is_light)
    is_on_line = 0 <= now.guidance.s_m - 0.4 * LENGTH_M - line_m <= 1.5
    return is_on_line and now.world.light(signal.id) is Light.RED


def heedless(scene: Scene) -> Driver:
    """The floor of a drill for the pedals: it neither steers nor changes its speed."""
    speed, held_mps = SpeedController(cruise_mps=scene.cruise_mps), math.nan

    def drive(moment: Moment) -> Control:
        nonlocal held_mps
        held_mps = moment.state.speed_mps if math.isnan(held_mps) else held_mps
        return Control(0.0, *speed.pedals(moment.state.speed_mps, held_mps))

    return drive


def judge(driven: Track, drill: Drill, with_pedals: bool = False) -> Judgement:
    best = min(drill.experts, key=lambda other: np.abs(driven.across_m(other)).mean())
    gaps_m = np.abs(driven.across_m(best))
    if with_pedals:
        gaps_m = np.hypot(gaps_m, ALONG_SHARE * driven.along_m(best))
    if driven.error:  # left standing, it would seem to keep its lane
        gaps_m = np.hypot(driven.x_m - best.x_m, driven.y_m - best.y_m)
    failed = bool(driven.hit or driven.error)
    aligned = abs(wrap(driven.yaw_rad[-1] - best.yaw_rad[-1])) <= math.radians(PASS_DEG)
    passed = bool(not failed and gaps_m[-1] <= PASS_M and aligned)
    score = 0.0 if failed else 100 * math.exp(-gaps_m.mean() / GAP_SCALE_M)
    return Judgement(passed, float(gaps_m.mean()), score, best)


def _expert(world: World, scene: Scene, path: LanePath, skill: Skill) -> Track | None:
    """None unless it ends in its lane, unharmed, by a way that a camera could know to take."""
    done = track(world, scene, path, skill, lambda: expert)
    if done.hit or abs(done.lane_offset_m[-1]) > _EXPERT_ENDS_M:
        return None
    # Across the line to a lane that runs the same way, a camera cannot tell which lane was meant.
    farthest_m = done.lane_offset_m[np.abs(done.lane_offset_m).argmax()]
    beside = path.roads.neighbour(path.roads.lanes[path.place(0).lane], int(np.sign(farthest_m)))
    crosses = abs(farthest_m) > path.width_m[0] / 2 - _NEXT_LANE_MARGIN_M
    return None if beside and crosses and not path.changing.any() else done


@cache
def _bare_world() -> World:
    return EmbeddedWorld()
