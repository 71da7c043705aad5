"""Finds the places in a town where maneuvers can be played."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from scenarios.commands import Command
from scenarios.generated.names import LIMIT_TOWNS
from scenarios.geometry import Floats
from scenarios.roads.junctions import TURN_RAD
from scenarios.roads.lanes import SPACING_M, Place
from scenarios.roads.network import RoadNetwork
from scenarios.roads.path import COMMAND_NOTICE_M, LANE_CHANGE_M, LanePath
from scenarios.roads.planner import is_open, lane_changes, wander
from scenarios.towns import Town
from scenarios.traffic import Hazard
from scenarios.vehicle import CRUISE_MPS

ROAD_SITE_M = 14.0
# Highway curves and ramps are gentler than this, and the turns of a town are sharper.
_SHARP_PER_M = 1 / 30
_BEFORE_TURN_M, _AFTER_TURN_M = 5.0, 1.0
_BEFORE_FORK_M, _AFTER_FORK_M = 7.0, 1.0
_AFTER_JUNCTION_M = 3.0
_PARTED_M = 0.4
_ONWARD_M = 70.0  # at 10 km/h
_BEFORE_LIGHT_M = 80.0


class SiteKind(StrEnum):
    ROAD = "road"
    TWO_WAY_ROAD = "two_way_road"
    LEFT_TURN = "left_turn"
    RIGHT_TURN = "right_turn"
    RIGHT_TURN_INTO_TWO_WAY = "right_turn_into_two_way"
    FORK = "fork"
    COMMANDED_TURN = "commanded_turn"
    HIGHWAY_TURN = "highway_turn"
    LEFT_LANE_CHANGE = "left_lane_change"
    RIGHT_LANE_CHANGE = "right_lane_change"
    TRAFFIC_LIGHT = "traffic_light"


class Site(NamedTuple):
    """A maneuver takes the first `length_m` of a path that begins with these places."""

    places: tuple[Place, ...]
    length_m: float

    def path(
        self, roads: RoadNetwork, rng: np.random.Generator, cruise_mps: float = CRUISE_MPS
    ) -> LanePath:
        """It goes on by random exits, with room for any recovery unless the map ends."""
        onward_m = _ONWARD_M * max(cruise_mps / CRUISE_MPS, 1)
        return wander(roads, self.places, self.length_m + onward_m, rng)

    def before_light(self, hazard: Hazard | None, cruise_mps: float, share: float) -> "Site":
        """The end of a site that ends at a stop line: where cars wait, or with time to brake."""
        braking_m = 4 + cruise_mps * (0.7 + 1.5 * share) + cruise_mps**2 / 5
        before_m = 2.2 + 1.6 * share if hazard is Hazard.GREEN_LIGHT else braking_m
        places = self.places[-round(before_m / SPACING_M) - 1 :]
        return Site(places, (len(places) - 1) * SPACING_M)


@lru_cache(maxsize=48)
def find_sites(roads: RoadNetwork, kind: SiteKind) -> tuple[Site, ...]:
    """Every site of a kind, in the map's order."""
    return tuple(_FINDERS[kind](roads))


@lru_cache(maxsize=LIMIT_TOWNS * len(SiteKind))
def has_site(town: Town, kind: SiteKind) -> bool:
    """Kept by town, since a study asks often about more towns than have their roads in memory."""
    return any(True for _ in _FINDERS[kind](town.roads))


def suits(kind: SiteKind, path: LanePath, length_m: float) -> bool:
    """Whether a path drawn from a site is still of its kind, given the exits that it drew."""
    end = path.index_at(length_m)
    if path.length_m < length_m + LANE_CHANGE_M:
        return False
    if kind is SiteKind.TWO_WAY_ROAD and not _is_two_way(path, 0, path.index_at(length_m + 10)):
        return False
    if kind in (SiteKind.ROAD, SiteKind.TWO_WAY_ROAD):
        return bool((abs(_curvature(path)[: end + 6]) < _SHARP_PER_M).all())
    return True


def _road(roads: RoadNetwork, two_way: bool) -> Iterator[Site]:
    for lane in roads.driving:
        if two_way and lane.id not in roads.two_way:
            continue
        if abs(lane.turn_rad) < lane.length_m * _SHARP_PER_M / 2:
            places = (Place(lane.id, point) for point in range(1, len(lane.points), 4))
            yield from (Site((place,), ROAD_SITE_M) for place in places if is_open(roads, place))


def _turns(roads: RoadNetwork, side: int, into_two_way: bool = False) -> Iterator[Site]:
    seen = set()
    for lane in roads.driving:
        sharp = side * np.diff(lane.yaw_rad) > _SHARP_PER_M * np.diff(lane.s_m)
        for point in np.flatnonzero(sharp & ~np.r_[False, sharp[:-1]]).tolist():
            before = _behind(roads, Place(lane.id, point + 1), 30)
            path = wander(roads, before, 100, np.random.default_rng(0))
            first, last = _bend(path, len(before) - 1, side)
            ends = (path.place(first), path.place(last))
            if ends in seen or side * (path.yaw_rad[last] - path.yaw_rad[first]) < TURN_RAD:
                continue
            seen.add(ends)
            after_m = path.s_m[last]
            way_out = path.index_at(after_m + 8), path.index_at(after_m + 14)
            if into_two_way and not _is_two_way(path, *way_out):
                continue
            yield _site(path, path.s_m[first] - _BEFORE_TURN_M, after_m + _AFTER_TURN_M)


def _bend(path: LanePath, inside: int, side: int) -> tuple[int, int]:
    """The ends of the bend around a point. A straight of under 3 m does not part two bends."""
    sharp = np.union1d(np.flatnonzero(side * _curvature(path) > _SHARP_PER_M), [inside])
    bends = np.split(sharp, np.flatnonzero(np.diff(path.s_m[sharp]) > 3) + 1)
    bend = next(bend for bend in bends if inside in bend)
    return int(bend[0]), int(bend[-1])


def _forks(roads: RoadNetwork) -> Iterator[Site]:
    for lane in roads.driving:
        if len(lane.successors) < 2:
            continue
        before = _behind(roads, Place(lane.id, len(lane.points) - 1), _BEFORE_FORK_M)
        ways = [
            wander(roads, [*before, Place(successor, 1)], 100, np.random.default_rng(0))
            for successor in lane.successors
        ]
        for way in ways:
            # Each exit is recorded from where the first of them leaves it until the last has.
            parted_m = [_parting_m(way, other) for other in ways if other is not way]
            yield _site(way, min(parted_m) - _BEFORE_FORK_M, max(parted_m) + _AFTER_FORK_M)


def _parting_m(way: LanePath, other: LanePath) -> float:
    beside = [np.interp(way.s_m, other.s_m, other.points[:, axis]) for axis in (0, 1)]
    apart_m = np.linalg.norm(way.points[:, :2] - np.column_stack(beside), axis=1)
    return float(way.s_m[(apart_m > _PARTED_M).argmax()])


def _commanded_turns(roads: RoadNetwork, highway: bool = False) -> Iterator[Site]:
    """From where a junction's `left` or `right` is given until the car is in its new road."""
    for lane in roads.driving:
        for successor in lane.successors if lane.junction is None else ():
            if roads.commands.get(successor) not in (Command.LEFT, Command.RIGHT):
                continue
            before = _behind(roads, Place(lane.id, len(lane.points) - 1), COMMAND_NOTICE_M)
            way = wander(roads, [*before, Place(successor, 1)], 200, np.random.default_rng(0))
            end_m = next(t.end_m for t in way.turns if t.end_m >= way.s_m[len(before)])
            site = _site(way, 0, end_m + _AFTER_JUNCTION_M)
            ends = (lane, roads.lanes[site.places[-1].lane])
            if not highway or any(roads.neighbour(end, side) for end in ends for side in (-1, 1)):
                yield site


def _lane_changes(roads: RoadNetwork, side: int) -> Iterator[Site]:
    for start, beside in lane_changes(roads):
        lane = roads.lanes[start.lane]
        if lane.junction is None and beside.lane == (lane.left if side < 0 else lane.right):
            yield Site((start, Place(beside.lane, beside.point + 1)), 0.75 * LANE_CHANGE_M)


def _lights(roads: RoadNetwork) -> Iterator[Site]:
    for line, signal in sorted(roads.signal_at.items()):
        if signal.is_light and is_open(roads, line):
            yield Site(tuple(_behind(roads, line, _BEFORE_LIGHT_M)), _BEFORE_LIGHT_M)


def _site(path: LanePath, from_m: float, to_m: float) -> Site:
    first, last = path.index_at(from_m), path.index_at(to_m)
    places = tuple(map(path.place, range(first, last + 1)))
    return Site(places, float(path.s_m[last] - path.s_m[first]))


def _behind(roads: RoadNetwork, place: Place, length_m: float) -> list[Place]:
    """The points that lead up to a place, by the straightest way."""
    places = [place]
    while len(places) < length_m / SPACING_M:
        lane, point = places[-1]
        if point > 1:
            places.append(Place(lane, point - 1))
        elif leading := roads.predecessors[lane]:
            before = min(leading, key=lambda lane: abs(lane.turn_rad))
            places.append(Place(before.id, len(before.points) - 1))
        else:
            break
    return places[::-1]


def _curvature(path: LanePath) -> Floats:
    """Right positive, at each point but the last."""
    return np.diff(path.yaw_rad) / np.maximum(np.diff(path.s_m), SPACING_M / 5)


def _is_two_way(path: LanePath, first: int, last: int) -> bool:
    return path.roads.two_way.issuperset(path.places[first : last + 1, 0].tolist())


_FINDERS: dict[SiteKind, Callable[[RoadNetwork], Iterator[Site]]] = {
    SiteKind.ROAD: partial(_road, two_way=False),
    SiteKind.TWO_WAY_ROAD: partial(_road, two_way=True),
    SiteKind.LEFT_TURN: partial(_turns, side=-1),
    SiteKind.RIGHT_TURN: partial(_turns, side=1),
    SiteKind.RIGHT_TURN_INTO_TWO_WAY: partial(_turns, side=1, into_two_way=True),
    SiteKind.FORK: _forks,
    SiteKind.COMMANDED_TURN: _commanded_turns,
    SiteKind.HIGHWAY_TURN: partial(_commanded_turns, highway=True),
    SiteKind.LEFT_LANE_CHANGE: partial(_lane_changes, side=-1),
    SiteKind.RIGHT_LANE_CHANGE: partial(_lane_changes, side=1),
    SiteKind.TRAFFIC_LIGHT: _lights,
}
