"""A town's lanes as rails for other vehicles: streets, and the ways from one to the next.

A track is one way with the streets at its two ends. All tracks lie end to end in one table of
points, so a vehicle is a place in that table, and looking ahead is a slice of it. Points of
different tracks that only one vehicle can be on share a slot.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy.spatial import KDTree

from scenarios.bends import bend_speeds_mps
from scenarios.geometry import Floats
from scenarios.roads.lanes import Lane, Place
from scenarios.roads.network import Indices, RoadNetwork
from scenarios.roads.path import LanePath
from scenarios.roads.planner import is_open
from simulator.actors import spots_of

STEP_M = 0.5
BRAKING_MPS2 = 3.5
PADDING = 100
"""Points after the last track, so that no look ahead leaves the table."""

# On a shorter street a van would wait with its tail in the junction behind, so the two are one.
_SHORTEST_STREET_M = 9.0
_LONGEST_WAY_M = 150.0
# Three discs cover the longest vehicle. Ways conflict where such discs could touch.
_DISCS_M, _TOUCHING_M = (-2.2, 0.0, 2.2), 2.6
_OVERHANG = 6  # points by which a vehicle's middle may be outside a way that part of it is on


class Line(NamedTuple):
    """Lanes end to end, as points `STEP_M` apart. The very end is left to the line that follows."""

    lanes: tuple[int, ...]
    points: Floats
    signals: Indices  # the number of the signal that stops traffic at each point, or −1


class Passage(NamedTuple):
    """Where a path goes from one street to the next."""

    start_m: float
    end_m: float
    way: int


class Rails:
    def __init__(self, roads: RoadNetwork) -> None:
        chains, links = _streets_and_ways(roads)
        streets = [_line(roads, chain) for chain in chains]
        ways = [_line(roads, lanes) for _, _, lanes in links]
        self.street_m = np.array([len(street.points) * STEP_M for street in streets])
        self.entry_street, self.exit_street = (
            np.array([link[end] for link in links], int) for end in (0, 1)
        )
        self.ways_from = [np.flatnonzero(self.entry_street == n) for n in range(len(streets))]
        self._street_of = {lane: n for n, street in enumerate(streets) for lane in street.lanes}
        self._way_of = {
            (lane, exit_street): way
            for way, (entry_street, exit_street, lanes) in enumerate(links)
            for lane in (chains[entry_street][-1], *lanes)
        }

        lines = [
            line
            for (before, after, _), way in zip(links, ways, strict=True)
            for line in (streets[before], way, streets[after])
        ]
        firsts = np.cumsum([0, *(len(line.points) for line in lines)])
        # For each way, where in the table its track, itself and its exit street begin, and the end.
        self.begin, self.entry, self.exit, self.end = (
            firsts[part:][::3][: len(ways)] for part in range(4)
        )
        self.points = np.concatenate([*(line.points for line in lines), np.zeros((PADDING, 3))])
        self.spots = spots_of(self.points)
        self.signal = np.concatenate([*(line.signals for line in lines), np.full(PADDING, -1)])
        stops = np.append(np.flatnonzero(self.signal >= 0), len(self.points) - 1)
        self.next_stop = stops[stops.searchsorted(np.arange(len(self.points)))]
        self.limit_mps = np.concatenate([*self._limits(), np.zeros(PADDING)])
        self.clear_at = self._conflicts()
        """How far past the entry of a row's way a vehicle must be to leave the column's free."""
        self.slot = self._slots()
        self.slot_count = int(self.slot.max()) + 1
        _, distinct = np.unique(self.points[:-PADDING], axis=0, return_index=True)
        self._tree, self._slot_in_tree = KDTree(self.points[distinct]), self.slot[distinct]
        self.first_way_slot = sum(len(street.points) for street in streets)

    def slots_near(self, points: Floats, radius_m: float) -> Indices:
        found = self._tree.query_ball_point(points, radius_m, return_sorted=False)
        return self._slot_in_tree[[index for some in found for index in some]]

    def passages(self, path: LanePath) -> list[Passage]:
        """Those that are ways here. Where the rails have none, other vehicles do not go."""
        lanes, found, first = path.places[:, 0].tolist(), [], 0
        for index in range(1, len(lanes)):
            before, street = map(self._street_of.get, lanes[index - 1 : index + 1])
            first = index - 1 if before is not None else first
            if street is None or street == before:
                continue
            known = (self._way_of.get((lane, street)) for lane in lanes[first:index])
            if (way := next((way for way in known if way is not None), None)) is not None:
                end_m = float(path.s_m[index])
                length_m = float(self.exit[way] - self.entry[way]) * STEP_M
                # A path may begin part of the way through.
                found.append(Passage(min(float(path.s_m[first]), end_m - length_m), end_m, way))
        return found

    def _limits(self) -> Iterator[Floats]:
        for begin, end in zip(self.begin, self.end, strict=True):
            yaw_rad = np.unwrap(np.angle(np.gradient(self.spots[begin:end])))
            yield bend_speeds_mps(np.arange(end - begin) * STEP_M, yaw_rad, BRAKING_MPS2 / 2)

    def _conflicts(self) -> Floats:
        ends = zip(self.entry - _OVERHANG, self.exit + _OVERHANG, strict=True)
        spans = [np.arange(first, last + 1, 2) for first, last in ends]
        at = np.concatenate([np.empty(0, int), *spans])
        ways = np.repeat(np.arange(len(spans)), [len(span) for span in spans])
        front, rear = self.points[at + 3], self.points[at - 3]
        ahead = (front - rear) / np.linalg.norm(front - rear, axis=1, keepdims=True)
        discs = np.concatenate([(front + rear) / 2 + ahead * by_m for by_m in _DISCS_M])
        pairs = KDTree(discs).query_pairs(_TOUCHING_M, output_type="ndarray") % max(len(at), 1)
        clear_at = np.full((len(spans), len(spans)), -np.inf)
        for own, other in (pairs.T, pairs.T[::-1]):
            np.maximum.at(clear_at, (ways[own], ways[other]), at[own] + 2.0 - self.entry[ways[own]])
        np.fill_diagonal(clear_at, -np.inf)
        return clear_at

    def _slots(self) -> Indices:
        """The ways from one street are one lane until they have parted, so they take no turns."""
        firsts = np.cumsum([0, *(self.street_m / STEP_M).round().astype(int)])
        slot, unused = np.zeros(len(self.points), int), firsts[-1]
        for street, ways in enumerate(self.ways_from):
            shared = int(max(self.clear_at[np.ix_(ways, ways)].max(), 0))
            self.clear_at[np.ix_(ways, ways)] = -np.inf
            fork, unused = unused, unused + shared
            for way in ways:
                after, steps = self.exit_street[way], np.arange(self.exit[way] - self.entry[way])
                slot[self.begin[way] : self.end[way]] = np.r_[
                    firsts[street] : firsts[street + 1],
                    np.where(steps < shared, fork, unused) + steps,
                    firsts[after] : firsts[after + 1],
                ]
                unused += len(steps)
        return slot


@lru_cache(maxsize=4)
def rails_of(roads: RoadNetwork) -> Rails:
    return Rails(roads)


def _streets_and_ways(
    roads: RoadNetwork,
) -> tuple[list[list[int]], list[tuple[int, int, list[int]]]]:
    """Each street's lanes, and each way's two streets and lanes. None leads to a dead end."""
    graph = nx.DiGraph()
    usable = {lane.id: lane for lane in roads.driving if _is_whole(roads, lane)}
    for lane in usable.values():
        onward = (other for other in lane.successors if other in usable)
        graph.add_weighted_edges_from((lane.id, other, lane.length_m) for other in onward)
    chains = [
        chain
        for chain in _chains(graph, roads)
        if sum(usable[lane].length_m for lane in chain) >= _SHORTEST_STREET_M
    ]
    starts = {chain[0]: number for number, chain in enumerate(chains)}
    joined = nx.DiGraph()
    for number, chain in enumerate(chains):
        for first in graph[chain[-1]]:
            found = nx.single_source_dijkstra_path(
                graph,
                first,
                _LONGEST_WAY_M,
                lambda lane, _, edge: None if lane in starts else edge["weight"],
            )
            for last, lanes in found.items():
                if last in starts and not joined.has_edge(number, starts[last]):
                    joined.add_edge(number, starts[last], lanes=lanes[:-1])
    # Vehicles never change lanes, so they keep to circuits, or they would all gather in a few.
    circuit = {n: min(part) for part in nx.strongly_connected_components(joined) for n in part}
    edges = sorted(
        edge for edge in joined.edges(data="lanes") if circuit[edge[0]] == circuit[edge[1]]
    )
    kept = {old: new for new, old in enumerate(sorted({edge[0] for edge in edges}))}
    return [chains[old] for old in kept], [(kept[a], kept[b], lanes) for a, b, lanes in edges]


def _is_whole(roads: RoadNetwork, lane: Lane) -> bool:
    return is_open(roads, Place(lane.id, int(lane.width_m.argmin())))


def _chains(graph: nx.DiGraph, roads: RoadNetwork) -> Iterator[list[int]]:
    """Lanes of open road, one after another, with no fork or merge between them."""
    plain = graph.subgraph(lane for lane in graph if roads.lanes[lane].junction is None).copy()
    plain.remove_edges_from(
        [(a, b) for a, b in plain.edges if graph.out_degree(a) > 1 or graph.in_degree(b) > 1]
    )
    for part in sorted(nx.weakly_connected_components(plain), key=min):
        first = min(part, key=lambda lane: (plain.in_degree(lane), lane))
        yield list(nx.dfs_preorder_nodes(plain, first))


def _line(roads: RoadNetwork, lanes: list[int]) -> Line:
    if not lanes:
        return Line((), np.empty((0, 3)), np.empty(0, int))
    places = [
        Place(lane, point)
        for lane in lanes
        for point in range(lane != lanes[0], len(roads.lanes[lane].points))
    ]
    path = LanePath(roads, places)
    count = max(round(path.length_m / STEP_M), 1)
    s_m = np.linspace(0, path.length_m, count, endpoint=False)
    signals = np.full(count, -1)
    for stop in path.stops:
        signals[min(int(s_m.searchsorted(stop.s_m)), count - 1)] = roads.signals.index(stop.signal)
    points = np.column_stack([np.interp(s_m, path.s_m, axis) for axis in path.points.T])
    return Line(tuple(lanes), points, signals)
