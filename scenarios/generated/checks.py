"""What a generated town must pass, judged on its roads before any map is written."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import networkx as nx

from scenarios.generated.layout import OFF_THE_TIE_M, Misfit
from scenarios.plans.opendrive import Junction, Road

_FEWEST_JUNCTIONS = 6
# The car can turn at 2.5 m. The rest lets the expert mend an error in the middle of a turn.
_TIGHTEST_LANE_M = 4.5
_LONGEST_CROSSING_M = 80.0
# The planner changes lane in 20 m, from places 5 m apart.
_ROOM_TO_CHANGE_M = 35 + OFF_THE_TIE_M
# Wherever a town has oncoming lanes, maneuvers look for a calm stretch on which to stray into one.
_CALM_LENGTH_M, _CALM_RADIUS_M = 35 + OFF_THE_TIE_M, 60 + OFF_THE_TIE_M

_Lane = tuple[int, int]  # a road's id, and OpenDRIVE's number of the lane


def check(roads: Sequence[Road], junctions: Sequence[Junction]) -> None:
    """Raises `Misfit` unless a car can get from every lane to every other, by easy turns."""
    movements = [road for junction in junctions for road in junction.roads if road.before]
    if len(junctions) < _FEWEST_JUNCTIONS:
        raise Misfit("it has too few junctions")
    if any(road.line.length_m > _LONGEST_CROSSING_M for road in movements):
        raise Misfit("several junctions have run into one")
    if any(_bends_within(road, _TIGHTEST_LANE_M) for road in (*roads, *movements)):
        raise Misfit("a turn is too tight")
    two_way = [road for road in roads if _driving(road, 1)]
    if two_way and all(
        road.line.length_m < _CALM_LENGTH_M or _bends_within(road, _CALM_RADIUS_M)
        for road in two_way
    ):
        raise Misfit("its two-way roads are all too short or too bent")
    joins = [join for road in movements for join in _joins(road)]
    if max(Counter((lane, onward[0]) for lane, onward in joins).values()) > 1:
        raise Misfit("one lane leads into two of one road, and no command tells them apart")
    graph = nx.DiGraph(joins)
    for road in roads:
        for side in (-1, 1):
            lanes = [(road.id, side * number) for number, _ in _driving(road, side)]
            graph.add_nodes_from(lanes)
            if road.line.length_m >= _ROOM_TO_CHANGE_M:
                graph.add_edges_from([*pairwise(lanes), *pairwise(lanes[::-1])])
    if not nx.is_strongly_connected(graph):
        raise Misfit("some lanes cannot be reached")


def _driving(road: Road, side: int) -> list[tuple[int, float]]:
    """Each driving lane with its width, counted outwards. As in OpenDRIVE, −1 is the right."""
    strips = enumerate(road.right if side < 0 else road.left, 1)
    return [(number, strip.width_m) for number, strip in strips if strip.kind == "driving"]


def _bends_within(road: Road, radius_m: float) -> bool:
    """Whether any of its lanes has a bend of a smaller radius."""
    return any(
        abs(1 / piece.curvature + side * (number - 0.5) * width_m) < radius_m
        for piece in road.line.pieces
        if piece.curvature
        for side in (-1, 1)
        for number, width_m in _driving(road, side)
    )


def _joins(movement: Road) -> Iterator[tuple[_Lane, _Lane]]:
    for strip in movement.right:
        assert movement.before and movement.after and strip.before and strip.after
        yield (movement.before.id, strip.before), (movement.after.id, strip.after)
