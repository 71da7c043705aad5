"""Plans lane paths: the shortest through given points, or a random one from a start."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import networkx as nx
import numpy as np

from scenarios.roads.lanes import Lane, Place
from scenarios.roads.network import RoadNetwork
from scenarios.roads.path import LANE_CHANGE_M, LanePath
from steerlab_common.errors import UserError

Keypoint = tuple[float, float, float, float | None]
"""x, y, z and, where it is known, the heading."""

NARROW_M = 2.6
"""A lane that tapers to less than this has ended."""

KEYPOINT_REACH_M = 15.0

# The graph's nodes are stations: every tenth point of a lane, and its last.
_STATION_POINTS = 10
# A change needs this much lane before the next fork or change, and pays for each metre less than
# the full allowance.
_LEAST_CHANGE_M = 9.0
# By whether it is legal. Some Leaderboard routes cross a solid line, which it does not penalise.
_CHANGE_COST_M = {True: 15.0, False: 200.0}
# What a detour is worth, in metres for each metre that a path would miss a keypoint by.
_MISS_COST = 25.0


class NoRoute(UserError):
    """The map cannot carry the route."""


def path_through(roads: RoadNetwork, keypoints: Sequence[Keypoint]) -> LanePath:
    """The shortest lane path through the keypoints.

    Lanes overlap in junctions, so each keypoint offers several, and the choice that makes the
    best whole path is kept.
    """
    graph = lane_graph(roads)
    best = {
        place: (miss, [place, _station_from(roads, place)])
        for place, miss in _candidates(roads, keypoints[0], 1, beside=False).items()
    }
    for number, keypoint in enumerate(keypoints[1:], start=2):
        reached: dict[Place, tuple[float, list[Place]]] = {}
        for place, miss in _candidates(roads, keypoint, number, number < len(keypoints)).items():
            for cost, stations in sorted(best.values(), key=lambda so_far: so_far[0]):
                to_beat = reached.get(place, (math.inf,))[0] - cost - miss
                if link := _shortest(graph, stations[-1], _station_from(roads, place), to_beat):
                    reached[place] = (cost + link[0] + miss, stations + link[1][1:])
        if not reached:
            raise NoRoute(f"no lanes lead from waypoint {number - 1} to waypoint {number}")
        best = reached
    goal = min(best, key=lambda place: best[place][0])
    places = _up_to(_filled(best[goal][1]), goal)
    if len(places) < 2:
        raise NoRoute("it ends where it starts")
    return LanePath(roads, places)


def link(roads: RoadNetwork, start: Place, goal: Place, within_m: float) -> list[Place] | None:
    """Every point of the shortest way between two places, if there is one so short."""
    ends = _station_from(roads, start), _station_from(roads, goal)
    found = _shortest(lane_graph(roads), *ends, within_m)
    return _up_to(_filled([start, *found[1]]), goal) if found else None


def wander(
    roads: RoadNetwork,
    begun: Sequence[Place],
    length_m: float,
    rng: np.random.Generator,
    changes_per_km: float = 0,
) -> LanePath:
    """Go on from the points so far by random exits, to this length in all or to a dead end."""
    graph = lane_graph(roads)
    stations = [begun[-1], _station_from(roads, begun[-1])]
    left_m = length_m - LanePath(roads, begun).length_m
    while left_m > 0 and stations[-1] in graph:
        edges = graph[stations[-1]]
        options = [to for to in edges if "via" not in edges[to]]
        changes = [to for to in edges if edges[to].get("easy")]
        if changes and rng.random() < changes_per_km * (_STATION_POINTS / 2000):
            options = changes
        if not options:
            break
        station = options[rng.integers(len(options))] if len(options) > 1 else options[0]
        left_m -= edges[station]["length_m"]
        stations += edges[station].get("via", [station])
    return LanePath(roads, [*begun[:-1], *_filled(stations)]).cut(length_m)


def is_open(roads: RoadNetwork, place: Place) -> bool:
    """Whether a car fits here. A narrow lane with none beside it is a narrow road, not a taper."""
    lane = roads.lanes[place.lane]
    if lane.width_m[place.point] >= NARROW_M:
        return True
    return not any(roads.neighbour(lane, side) for side in (-1, 1))


@lru_cache(maxsize=6)
def lane_graph(roads: RoadNetwork) -> nx.DiGraph:
    """An edge that changes lane lists its stations as `via`."""
    graph = nx.DiGraph()
    for lane in roads.driving:
        stations = _stations(lane)
        joins = [(stations[-1], Place(successor, 0)) for successor in lane.successors]
        for here, there in [*pairwise(stations), *joins]:
            if is_open(roads, here) and is_open(roads, there):
                apart_m = lane.s_m[there.point] - lane.s_m[here.point] if there.point else 0
                graph.add_edge(here, there, length_m=float(apart_m), cost=float(apart_m))
    changes = [edge for lane in roads.driving for edge in _change_edges(roads, graph, lane)]
    graph.add_edges_from(changes)
    return graph


def lane_changes(roads: RoadNetwork) -> list[tuple[Place, Place]]:
    """Where a lane change is legal and has all its room, and the place beside that."""
    edges = lane_graph(roads).edges(data=True)
    return sorted((place, edge["via"][0]) for place, _, edge in edges if edge.get("easy"))


def _change_edges(
    roads: RoadNetwork, along: nx.DiGraph, lane: Lane
) -> Iterator[tuple[Place, Place, dict[str, object]]]:
    for side, allowed in ((-1, lane.may_leave_left), (1, lane.may_leave_right)):
        if (beside := roads.neighbour(lane, side)) is None:
            continue
        for station in _stations(lane)[1:-1]:
            via, room_m = [Place(beside.id, station.point)], 0.0
            if station not in along or via[0] not in along:
                continue
            legal = bool(allowed[station.point])
            while room_m < LANE_CHANGE_M and len(along[via[-1]]) == 1:
                ((onward, edge),) = along[via[-1]].items()
                via = [*via, onward]
                room_m += edge["length_m"]
                if room_m >= _LEAST_CHANGE_M:
                    cost = room_m + max(LANE_CHANGE_M - room_m, 0) + _CHANGE_COST_M[legal]
                    easy = legal and room_m >= LANE_CHANGE_M
                    yield (
                        station,
                        onward,
                        {"length_m": room_m, "cost": cost, "via": via, "easy": easy},
                    )


def _stations(lane: Lane) -> list[Place]:
    last = len(lane.points) - 1
    return [Place(lane.id, point) for point in (*range(0, last, _STATION_POINTS), last)]


def _station_from(roads: RoadNetwork, place: Place) -> Place:
    point = math.ceil(place.point / _STATION_POINTS) * _STATION_POINTS
    return Place(place.lane, min(point, len(roads.lanes[place.lane].points) - 1))


def _shortest(
    graph: nx.DiGraph, start: Place, goal: Place, below: float
) -> tuple[float, list[Place]] | None:
    if below <= 0 or start not in graph or goal not in graph:
        return None
    try:
        cost, nodes = nx.single_source_dijkstra(graph, start, goal, below, "cost")
    except nx.NetworkXNoPath:
        return None
    onward = (station for a, b in pairwise(nodes) for station in graph[a][b].get("via", [b]))
    return cost, [start, *onward]


def _filled(stations: Sequence[Place]) -> list[Place]:
    """Every point from station to station. Entering a lane adds none: its point is a repeat."""
    return [stations[0]] + [
        Place(there.lane, point)
        for here, there in pairwise(stations)
        if here.lane == there.lane
        for point in range(here.point + 1, there.point + 1)
    ]


def _up_to(places: list[Place], goal: Place) -> list[Place]:
    """Without the points between the goal and the station after it."""
    while len(places) > 1 and places[-1].lane == goal.lane and places[-1].point > goal.point:
        places.pop()
    return places


def _candidates(
    roads: RoadNetwork, keypoint: Keypoint, number: int, beside: bool
) -> dict[Place, float]:
    """The places that a keypoint may mean, each with the cost of taking it for that."""
    x, y, z, yaw_rad = keypoint
    near = {p: m for p, m in roads.nearby(x, y, z, yaw_rad).items() if is_open(roads, p)}
    away_m = math.dist((x, y), roads.pose(roads.nearest(x, y, z))[:2])
    if not near or away_m > KEYPOINT_REACH_M:
        raise NoRoute(f"waypoint {number} at ({x:.1f}, {y:.1f}) is {away_m:.0f} m from any lane")
    least_m = min(near.values())
    costs = {p: _MISS_COST * (m - least_m) for p, m in near.items() if m < least_m + 1.0}
    # Passing a keypoint in the next lane beats a lap of the town to pass it exactly.
    for place in list(costs) if beside else ():
        for side in (-1, 1):
            if lane := roads.neighbour(roads.lanes[place.lane], side):
                costs.setdefault(Place(lane.id, place.point), costs[place] + _MISS_COST * 3.5)
    return costs
