"""Scenes and scripted drivers that the tests of traffic share, in process and on a server."""

from itertools import islice

import numpy as np

from agents.drivers import expert
from agents.loop import drive
from agents.navigator import Navigator
from agents.speed import SpeedController
from evaluate.driving.drive import record_drive
from evaluate.scoring.rules import COLLISIONS, RULES
from scenarios.roads.planner import wander
from scenarios.routes import generate_routes
from scenarios.sites import SiteKind, find_sites
from scenarios.traffic import Hazard
from scenarios.weather import load_weather
from simulator.embedded.world import EmbeddedWorld
from simulator.world import Control, Scene

FAST_MPS = 20 / 3.6


def scene_on(town, path, **changes):
    usual = {"weather": load_weather("ClearNoon"), "cruise_mps": FAST_MPS}
    return Scene(town, start=path.pose(0), **usual | changes)


def route(town, length_m=400, seed=0):
    return generate_routes(town, 1, seed, length_m)[0].path


def straight_road(town, length_m=60):
    sites = find_sites(town.roads, SiteKind.TWO_WAY_ROAD)
    paths = (wander(town.roads, site.places, length_m, np.random.default_rng(0)) for site in sites)
    return next(p for p in paths if np.ptp(p.yaw_rad) < 0.05 and not p.in_junction.any())


def ticks_of(scene, path, seconds, driver=expert, world=None):
    ticks = drive(world or EmbeddedWorld(), scene, Navigator(path), driver)
    return list(islice(ticks, round(30 * seconds)))


def never_brakes(cruise_mps=FAST_MPS):
    speed = SpeedController(cruise_mps=cruise_mps)
    return lambda now: Control(now.expert_steer, *speed.pedals(now.state.speed_mps, cruise_mps))


def charges_at_the_pedestrian():
    """Waits until the pedestrian is about to reach its lane, and then drives at them."""
    speed = SpeedController()

    def driver(now):
        ahead_m, right_m = now.state.pose.locate(*now.actors.poses[-1, :2])
        wanted_mps = 4 if abs(right_m) < 1.8 or right_m < 0 else min(max(ahead_m - 3.2, 0) * 2, 5)
        return Control(now.expert_steer, *speed.pedals(now.state.speed_mps, wanted_mps))

    return driver


BAD_DRIVERS = {
    "vehicle": (Hazard.BRAKING_VEHICLE, never_brakes, ["collisions_vehicle"]),
    "pedestrian": (Hazard.PEDESTRIAN, charges_at_the_pedestrian, ["collisions_pedestrian"]),
    "careful behind a vehicle": (Hazard.SLOW_VEHICLE, lambda: expert, []),
    "careful of a pedestrian": (Hazard.PEDESTRIAN, lambda: expert, []),
}


def collisions_of(world, job):
    """Each scored collision, with what was hit."""
    town, name = job
    hazard, new_driver, _ = BAD_DRIVERS[name]
    path = straight_road(town)
    scene = scene_on(town, path, hazard=hazard)
    scored = record_drive(world, scene, Navigator(path.cut(45)), new_driver, RULES["nocrash"])
    return [(hit.kind, hit.other_type, hit.other_id) for hit in scored.score.of_kind(*COLLISIONS)]
