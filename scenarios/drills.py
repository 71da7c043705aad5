"""Where drills start. A skill's drill of one number is the same for every driver."""

import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np

from scenarios.commands import Command
from scenarios.geometry import Pose
from scenarios.roads.lanes import Place
from scenarios.roads.network import RoadNetwork
from scenarios.roads.path import LanePath
from scenarios.roads.planner import wander
from scenarios.sites import Site, SiteKind, find_sites
from scenarios.skills import DrillSite, Ranges, Skill
from scenarios.vehicle import CRUISE_MPS

# The expert looks ahead, and a command is given 15 m before its junction.
_BEYOND_M = 20.0
_STRAIGHT_RAD = math.radians(12)
# A turn's drill begins this far round it, where the picture leaves no exit to choose.
_INTO_TURN_RAD = math.radians(35)
_SPREAD_M = {"bend": 8.0, "turn": 1.5, "junction": 4.0}
_TOGETHER_M = 0.8
_DRAWS = 200
# Steps by the inverse powers of the root of x⁵ = x + 1 fill a cube of four dimensions
# evenly, so even a few drills cover the town and run from easy to hard.
_STEPS = 1.1673039782614187 ** -np.arange(1.0, 5.0)


@dataclass(frozen=True, eq=False)
class Start:
    """The car stands beside the first point of `path`, which is the way that it is told to go."""

    path: LanePath
    offset_m: float
    heading_deg: float
    seed: int  # of the rain and of a hazard
    length_m: float  # how far the drill can go

    @property
    def pose(self) -> Pose:
        return self.path.pose(0).moved(0, self.offset_m, math.radians(self.heading_deg))

    def other_ways(self) -> list[LanePath]:
        """The legal ways that part from `path` while the drill lasts."""
        path, roads, rng = self.path, self.path.roads, np.random.default_rng(0)
        # Inside a junction, its ways may run together for some metres more.
        near = roads.nearby(*path.pose(0)) if path.in_junction[0] else {}
        forks = [
            [place]
            for place, misfit_m in near.items()
            if misfit_m < _TOGETHER_M and roads.lanes[place.lane].junction is not None
            if place.lane not in path.places[:, 0]
        ]
        lanes = path.places[: path.index_at(self.length_m) + 1, 0].tolist()
        for index, (lane, taken) in enumerate(pairwise(lanes), start=1):
            if taken in (onward := roads.lanes[lane].successors):
                begun = list(map(path.place, range(index)))
                forks += [[*begun, Place(other, 1)] for other in onward if other != taken]
        return [wander(roads, places, path.length_m, rng) for places in forks]


def has_start(roads: RoadNetwork, skill: Skill, cruise_mps: float = CRUISE_MPS) -> bool:
    return next(starts(roads, skill, 0, 0, cruise_mps), None) is not None


def starts(
    roads: RoadNetwork, skill: Skill, number: int, seed: int, cruise_mps: float = CRUISE_MPS
) -> Iterator[Start]:
    """Tries at one drill. The first that the expert passes is the drill.

    A later try is in another place and a little easier, since some starts suit no place at all.
    """
    entropy = [seed, zlib.crc32(skill.name.encode())]
    phase = np.random.default_rng(entropy).random(len(_STEPS))
    where, along, offset, heading = (phase + number * _STEPS) % 1
    rng = np.random.default_rng([*entropy, number + 1])
    sites, ease, length_m = _sites(roads, skill.site), 1.0, skill.seconds * cruise_mps
    beyond_m = _BEYOND_M + 4 * cruise_mps * bool(skill.hazard)  # a vehicle ahead needs road too
    for _ in range(_DRAWS if sites else 0):
        site, spread_m = sites[int(where * len(sites))]
        if skill.site is DrillSite.TRAFFIC_LIGHT:
            site = site.before_light(skill.hazard, cruise_mps, along)
        first = min(round(along * spread_m / 0.5), len(site.places) - 1)
        path = wander(roads, site.places[first:], length_m + beyond_m, rng)
        if _suits(skill, path, length_m):
            off = _within(skill.offset_m, offset, ease), _within(skill.heading_deg, heading, ease)
            yield Start(path, *off, int(rng.integers(2**31)), length_m)
            ease *= 0.9
        where, along = rng.random(2)


def _within(ranges: Ranges, share: float, ease: float) -> float:
    """A value that far through the ranges, drawn by `ease` towards its range's mildest."""
    index, part = divmod(share * len(ranges), 1)
    low, high = ranges[int(index)]
    mildest = min(max(0.0, low), high)
    return round(float(mildest + ease * (low + part * (high - low) - mildest)), 3)


def _suits(skill: Skill, path: LanePath, length_m: float) -> bool:
    end = path.index_at(length_m + 3)
    if path.length_m < length_m + 3:
        return False
    if skill.site not in (DrillSite.STRAIGHT, DrillSite.TWO_WAY_STRAIGHT):
        return True
    lanes = set(path.places[: end + 1, 0].tolist())
    if skill.site is DrillSite.TWO_WAY_STRAIGHT and not path.roads.two_way.issuperset(lanes):
        return False
    return not (path.in_junction[: end + 1].any() or np.ptp(path.yaw_rad[:end]) > _STRAIGHT_RAD)


_Sites = Iterator[tuple[Site, float]]
"""Each site, with how far along it a drill may begin."""


@lru_cache(maxsize=64)
def _sites(roads: RoadNetwork, kind: DrillSite) -> tuple[tuple[Site, float], ...]:
    return tuple(_FINDERS[kind](roads))


def _as_found(roads: RoadNetwork, kind: SiteKind) -> _Sites:
    return ((site, 0.0) for site in find_sites(roads, kind))


def _forks_in(roads: RoadNetwork, places: tuple[Place, ...]) -> list[int]:
    """The lanes along these places that end in a choice."""
    lanes = list(dict.fromkeys(place.lane for place in places))
    lanes = [*(lane.id for lane in roads.predecessors[lanes[0]]), *lanes[:-1]]
    return [lane for lane in lanes if len(roads.lanes[lane].successors) > 1]


def _turns(roads: RoadNetwork, kind: SiteKind, in_junction: bool) -> _Sites:
    for site in find_sites(roads, kind):
        path = LanePath(roads, site.places)
        chosen = path.in_junction[len(path) // 2] and _forks_in(roads, site.places)
        if not (chosen or in_junction):
            yield site, _SPREAD_M["bend"]
        elif chosen and in_junction:
            first = int((np.abs(path.yaw_rad - path.yaw_rad[0]) > _INTO_TURN_RAD).argmax())
            yield site._replace(places=site.places[first:]), _SPREAD_M["turn"]


def _forks(roads: RoadNetwork, wanted: Callable[[Command, set[Command]], bool]) -> _Sites:
    """`wanted` is given the way that a site takes, and all that its fork offers."""
    for site in find_sites(roads, SiteKind.FORK):
        forks = _forks_in(roads, site.places)
        if forks and (taken := roads.commands.get(site.places[-1].lane)):
            offered = {roads.commands.get(lane) for lane in roads.lanes[forks[-1]].successors}
            if wanted(taken, {command for command in offered if command}):
                yield site, _SPREAD_M["junction"]


def _exits(command: Command) -> Callable[[RoadNetwork], _Sites]:
    return partial(_forks, wanted=lambda taken, _: taken is command)


_FINDERS: dict[DrillSite, Callable[[RoadNetwork], _Sites]] = {
    DrillSite.STRAIGHT: partial(_as_found, kind=SiteKind.ROAD),
    DrillSite.TWO_WAY_STRAIGHT: partial(_as_found, kind=SiteKind.TWO_WAY_ROAD),
    DrillSite.LEFT_BEND: partial(_turns, kind=SiteKind.LEFT_TURN, in_junction=False),
    DrillSite.RIGHT_BEND: partial(_turns, kind=SiteKind.RIGHT_TURN, in_junction=False),
    DrillSite.LEFT_TURN: partial(_turns, kind=SiteKind.LEFT_TURN, in_junction=True),
    DrillSite.RIGHT_TURN: partial(_turns, kind=SiteKind.RIGHT_TURN, in_junction=True),
    DrillSite.T_JUNCTION: partial(_forks, wanted=lambda _, ways: Command.STRAIGHT not in ways),
    DrillSite.CROSSING: _exits(Command.STRAIGHT),
    DrillSite.LEFT_EXIT: _exits(Command.LEFT),
    DrillSite.STRAIGHT_EXIT: _exits(Command.STRAIGHT),
    DrillSite.RIGHT_EXIT: _exits(Command.RIGHT),
    DrillSite.LEFT_LANE_CHANGE: partial(_as_found, kind=SiteKind.LEFT_LANE_CHANGE),
    DrillSite.RIGHT_LANE_CHANGE: partial(_as_found, kind=SiteKind.RIGHT_LANE_CHANGE),
    DrillSite.TRAFFIC_LIGHT: partial(_as_found, kind=SiteKind.TRAFFIC_LIGHT),
}
