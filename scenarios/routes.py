"""Routes to be driven and scored, and making them up for any town."""

from dataclasses import dataclass

import numpy as np

from scenarios.commands import Command
from scenarios.roads.lanes import Place
from scenarios.roads.network import RoadNetwork
from scenarios.roads.path import COMMAND_NOTICE_M, LanePath
from scenarios.roads.planner import NoRoute, is_open, wander
from scenarios.towns import Town
from scenarios.weather import Weather

_TRIES = 60
# Among dead ends, few starts have a whole route ahead of them.
_TRIES_FOR_ANY = 1000
_LANE_CHANGES_PER_KM = 5


@dataclass(frozen=True)
class Route:
    name: str
    town: str
    path: LanePath
    weathers: tuple[tuple[float, Weather], ...] = ()  # a route file's own, by route percentage
    hazards: int = 0  # scripted in a route file, and not played


def generate_routes(
    town: Town, count: int = 10, seed: int = 0, length_m: float = 400
) -> list[Route]:
    """Routes from random starts, with a left and a right turn wherever the town allows.

    Each has its own random stream, so asking for more leaves the first ones as they were.
    """
    starts = open_road(town.roads)
    return [
        Route(str(n), town.name, _turning(town, starts, length_m, np.random.default_rng([seed, n])))
        for n in range(count)
    ]


def open_road(roads: RoadNetwork) -> list[Place]:
    """Places about 2 m apart, outside junctions and wide enough for a car."""
    places = (
        Place(lane.id, point)
        for lane in roads.driving
        if lane.junction is None
        for point in range(1, len(lane.points), 4)
    )
    return [place for place in places if is_open(roads, place)]


def _turning(
    town: Town, starts: list[Place], length_m: float, rng: np.random.Generator
) -> LanePath:
    best, most_turns, longest_m = None, -1, 0.0
    for tries in range(_TRIES_FOR_ANY if starts else 0):
        if best is not None and tries >= _TRIES:
            break
        start = starts[rng.integers(len(starts))]
        path = wander(town.roads, [start], length_m, rng, _LANE_CHANGES_PER_KM)
        longest_m = max(longest_m, path.length_m)
        # The car starts rolling, so it needs room for a command or a red light.
        crowded = path.turns and path.turns[0].start_m < min(COMMAND_NOTICE_M, length_m / 2)
        if path.length_m < length_m or crowded or path.changing[-1]:
            continue
        turns = len({turn.command for turn in path.turns} & {Command.LEFT, Command.RIGHT})
        if turns > most_turns:
            best, most_turns = path, turns
        if turns == 2:
            break
    if best is None:
        raise NoRoute(
            f"{town.name} has no route of {length_m:g} m: the longest way found was "
            f"{longest_m:.0f} m. Give a shorter --route-length (route_length_m in a study)."
        )
    return best
