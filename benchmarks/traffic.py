"""python -m benchmarks.traffic: whether traffic keeps moving, and whether actors overlap."""

from itertools import islice

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from agents.drivers import expert
from agents.loop import drive
from agents.navigator import Navigator
from scenarios.generated.names import TOWNS_HELP, Towns
from scenarios.roads.planner import wander
from scenarios.routes import generate_routes
from scenarios.towns import Town, load_town
from scenarios.weather import load_weather
from simulator.actors import IS_WALKER, SAME_LEVEL_M, SIZES_M, Actors
from simulator.choice import MapSettings
from simulator.embedded.world import EmbeddedWorld
from simulator.world import TICK_HZ, Scene
from steerlab_common import cli
from steerlab_common.flags import parse
from steerlab_common.settings import setting
from steerlab_common.tables import show_table

CRUISE_MPS = 20 / 3.6
_LOOK_TICKS = 3  # as often as the traffic decides


def overlaps(actors: Actors) -> int:
    """How many pairs of boxes overlap: no side of either separates them."""
    pairs = KDTree(actors.poses[:, :2]).query_pairs(6.5, output_type="ndarray")
    touch = np.abs(np.subtract(*actors.poses[pairs.T, 2])) < SAME_LEVEL_M
    halves_m, yaw_rad = SIZES_M[actors.shapes, :2] / 2, actors.poses[:, 3]
    for own, other in (pairs.T, pairs.T[::-1]):
        local = (actors.spots[other] - actors.spots[own]) * np.exp(-1j * yaw_rad[own])
        cos, sin = (np.abs(of(yaw_rad[other] - yaw_rad[own])) for of in (np.cos, np.sin))
        long_m, wide_m = halves_m[other].T
        touch &= np.abs(local.real) < halves_m[own, 0] + long_m * cos + wide_m * sin
        touch &= np.abs(local.imag) < halves_m[own, 1] + long_m * sin + wide_m * cos
    return int(touch.sum())


def soak(town: Town, minutes: float, traffic: str = "dense", seed: int = 0) -> dict[str, object]:
    """Figures of one long drive. A wait is the longest that any one actor stood still."""
    first = generate_routes(town, 1, seed, 20)[0].path.place(0)
    path = wander(town.roads, [first], 60 * minutes * CRUISE_MPS, np.random.default_rng(seed))
    scene = Scene(
        town,
        load_weather("ClearNoon"),
        path.pose(0),
        cycle_lights=True,
        seed=seed,
        cruise_mps=CRUISE_MPS,
        traffic=traffic,
    )
    ticks = drive(EmbeddedWorld(), scene, Navigator(path), expert)
    moved_at_s = longest_s = np.zeros(1)
    overlapping = hits = 0
    for tick in islice(ticks, 0, round(60 * minutes * TICK_HZ), _LOOK_TICKS):
        assert tick.actors
        speeds_mps = np.append(tick.actors.speeds_mps, tick.state.speed_mps)
        moved_at_s = np.where(speeds_mps > 0.1, tick.state.time_s, moved_at_s)
        longest_s = np.maximum(longest_s, tick.state.time_s - moved_at_s)
        overlapping += overlaps(tick.actors)
        hits += tick.state.hit is not None
    assert tick.actors
    walks = IS_WALKER[tick.actors.shapes]
    return {
        "town": town.name,
        "vehicles": int((~walks).sum()),
        "pedestrians": int(walks.sum()),
        "overlaps": overlapping,
        "hits": hits,
        "driven_m": tick.guidance.s_m,
        "car_wait_s": longest_s[-1],
        "vehicle_wait_s": longest_s[:-1][~walks].max(initial=0),
        "pedestrian_wait_s": longest_s[:-1][walks].max(initial=0),
    }


class SoakSettings(MapSettings):
    """Have the expert drive through dense traffic at 20 km/h, and count what goes wrong."""

    COMMAND = "benchmarks.traffic"

    town: Towns = setting(("Town01", "Town02"), TOWNS_HELP, metavar="TOWN")
    minutes: float = setting(60, "of simulated time in each town", gt=0, le=600)


def main() -> None:
    flags = parse(SoakSettings)
    rows = [soak(load_town(name, flags.maps), flags.minutes) for name in flags.town]
    print(show_table(pd.DataFrame(rows), 0))


if __name__ == "__main__":
    cli.run(main)
