"""Routes to be driven and scored, and making them up for any town."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import networkx as nx
import numpy as np

from scenarios.commands import Command
from scenarios.geometry import Pose, wrap
from scenarios.roads.lanes import Place
from scenarios.roads.network import RoadNetwork
from scenarios.roads.path import COMMAND_NOTICE_M, LanePath
from scenarios.roads.planner import NoRoute, is_open, lane_graph, wander
from scenarios.towns import Town
from scenarios.weather import Weather

_TRIES = 60
# A start on a highway often has no turn ahead of it, and searching on is slow.
_TRIES_FOR_BETTER = 12
# Among dead ends, few starts have a whole route ahead of them.
_TRIES_FOR_ANY = 1000
_BENDS_TRIED = 30
_LANE_CHANGES_PER_KM = 5
# A road has left a straight line once it is more than a lane to one side of it.
_ASIDE_M = 4.5
# A route's first bend comes after a run-up, and within its first third, held to these limits.
_RUN_UP_M = 20.0
_EARLY_M = (30.0, 60.0)

Weathers = tuple[tuple[float, Weather], ...]
"""Each weather with the percentage of a route at which it holds."""


@dataclass(frozen=True)
class Route:
    name: str
    town: str
    path: LanePath
    weathers: Weathers = ()  # a route file's own
    hazards: int = 0  # scripted in a route file, and not played


class _Bend(NamedTuple):
    """A corner or a junction with no way straight on, as one lane comes up to it."""

    starts: list[Place]
    sides: set[int]  # to which the road can go: −1 is left, and 1 is right


def generate_routes(
    town: Town, count: int = 10, seed: int = 0, length_m: float = 400
) -> list[Route]:
    """Routes that make a driver steer early, whichever exits it takes, if the map has a bend.

    They go round the town's bends in an order drawn from the seed, to the left and to the right
    in turn. Asking for more leaves the first ones as they were.
    """
    bends = _bends(town.roads, length_m)
    np.random.default_rng(seed).shuffle(bends)
    routes = []
    for number in range(count):
        rng, side = np.random.default_rng([seed, number]), (-1, 1)[(seed + number) % 2]
        routes.append(Route(str(number), town.name, _next_path(town, bends, side, length_m, rng)))
    return routes


def open_road(roads: RoadNetwork) -> list[Place]:
    """Places about 2 m apart, outside junctions and wide enough for a car."""
    places = (
        Place(lane.id, point)
        for lane in roads.driving
        if lane.junction is None
        for point in range(1, len(lane.points), 4)
    )
    return [place for place in places if is_open(roads, place)]


def _next_path(
    town: Town, bends: list[_Bend], side: int, length_m: float, rng: np.random.Generator
) -> LanePath:
    """From the first bend to that side, which then goes to the back of the queue."""
    for bend in sorted(bends, key=lambda bend: side not in bend.sides)[:_BENDS_TRIED]:
        bends.remove(bend)
        # A bend with only dead ends beyond it stays out of the queue.
        with suppress(NoRoute):
            path = _turning(town, bend.starts, side, length_m, rng, _TRIES)
            bends.append(bend)
            return path
    return _turning(town, open_road(town.roads), side, length_m, rng, _TRIES_FOR_ANY)


def _turning(
    town: Town, starts: list[Place], side: int, length_m: float, rng: np.random.Generator, most: int
) -> LanePath:
    """The best of some random paths: it bends first to `side`, and turns both left and right."""
    best, best_fit, longest_m = None, (False, -1), 0.0
    for tries in range(most if starts else 0):
        if best is not None and tries >= _TRIES_FOR_BETTER:
            break
        start = starts[rng.integers(len(starts))]
        path = wander(town.roads, [start], length_m, rng, _LANE_CHANGES_PER_KM)
        longest_m = max(longest_m, path.length_m)
        if path.length_m < length_m or path.changing[-1]:
            continue
        # The car starts rolling, so it needs room for a command or a red light.
        if path.turns and path.turns[0].start_m < min(COMMAND_NOTICE_M, length_m / 2):
            continue
        turns = {turn.command for turn in path.turns} & {Command.LEFT, Command.RIGHT}
        if (fit := (first_side(path) == side, len(turns))) > best_fit:
            best, best_fit = path, fit
        if fit == (True, 2):
            break
    if best is None:
        raise NoRoute(
            f"{town.name} has no route of {length_m:g} m: the longest way found was "
            f"{longest_m:.0f} m. Give a shorter --route-length (route_length_m in a study)."
        )
    return best


def first_side(path: LanePath) -> int:
    """To which side a path first leaves the line that it starts along, or 0 if it never does."""
    start = path.pose(0)
    aside_m = (start.locate(x, y)[1] for x, y, *_ in path.rows)
    return next((1 if right_m > 0 else -1 for right_m in aside_m if abs(right_m) > _ASIDE_M), 0)


def _bends(roads: RoadNetwork, length_m: float) -> list[_Bend]:
    """Every start from which all lanes soon leave the straight line, by the bend that it meets."""
    # A car that never steers earns no more of a route than lies before the bend.
    least_m = min(_RUN_UP_M, length_m / 2)
    most_m = min(max(length_m / 3, _EARLY_M[0]), _EARLY_M[1], length_m)
    graph = lane_graph(roads)
    poses = {station: roads.pose(station) for station in graph}
    bends: dict[int, _Bend] = {}
    for start in graph:
        if roads.lanes[start.lane].junction is not None:
            continue
        ways_out = _ways_out(graph, poses, start, most_m)
        if ways_out and min(ways_out)[0] >= least_m:
            bend = bends.setdefault(max(ways_out)[1], _Bend([], set()))
            bend.starts.append(start)
            bend.sides.update(side for *_, side in ways_out)
    return list(bends.values())


def _ways_out(
    graph: nx.DiGraph, poses: dict[Place, Pose], start: Place, most_m: float
) -> list[tuple[float, int, int]]:
    """How far ahead, in which lane and to which side each way bends off the start's straight line.

    There are none if any way keeps to that line for longer, or to a dead end, which ends a drive.
    """
    ways_out, seen, to_visit = [], {start}, [start]
    while to_visit:
        station = to_visit.pop()
        ahead_m, right_m = poses[start].locate(*poses[station][:2])
        if abs(right_m) > _ASIDE_M:
            # An arc turns by twice the bearing of its end. A way that turns much less is a lane
            # change, or a straight road that a start at the tail of a bend points away from.
            turn_rad = wrap(poses[station].yaw_rad - poses[start].yaw_rad)
            if turn_rad / math.atan2(right_m, ahead_m) > 1.5:
                ways_out.append((ahead_m, station.lane, 1 if right_m > 0 else -1))
        elif ahead_m > most_m or not graph[station]:
            return []
        else:
            to_visit += [onward for onward in graph[station] if onward not in seen]
            seen.update(graph[station])
    return ways_out
