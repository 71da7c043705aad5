"""Mends the links between lanes that CARLA finds."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

from scenarios.roads.document import numeric
from scenarios.roads.lanes import Lane

# CARLA links a road whose two ends meet one junction to the ways on from both of them.
_WIDEST_JOINT_M = 5.0
# SUMO adds a U-turn to every street, mostly on a circle too small for a car to follow.
_U_TURN_RAD = math.radians(120)  # the rest of the half circle is in kinks at its ends
_TIGHTEST_U_TURN_M = 3.0

_Key = tuple[int, int]  # road, lane number


def linked(lanes: tuple[Lane, ...], root: Element) -> tuple[Lane, ...]:
    """Each lane leads only to driving lanes that start where it ends, and that a car can follow."""
    sections = defaultdict(set)
    for lane in lanes:
        sections[lane.road].add(lane.section)
    first: dict[_Key, Lane] = {}
    last: dict[_Key, Lane] = {}
    for lane in filter(lambda lane: lane.is_driving, lanes):
        at_start, at_end = (first, last) if lane.number < 0 else (last, first)
        for table, pick in ((at_start, min), (at_end, max)):
            if lane.section == pick(sections[lane.road]):
                table[lane.road, lane.number] = lane

    onward = [set(lane.successors) for lane in lanes]
    for one, other in _missed_by_carla(root):
        for leaving, entering in ((one, other), (other, one)):
            if leaving in last and entering in first:
                onward[last[leaving].id].add(first[entering].id)
    return tuple(
        replace(lane, successors=tuple(i for i in sorted(ids) if _joins(lane, lanes[i])))
        for lane, ids in zip(lanes, onward, strict=True)
    )


def _missed_by_carla(root: Element) -> Iterator[tuple[_Key, _Key]]:
    """Lanes that meet, either way round, in a direct junction or where a road joins itself."""
    for connection in root.iterfind("junction/directConnection"):
        one, other = (int(numeric(connection, key)) for key in ("incomingRoad", "linkedRoad"))
        for link in connection.iterfind("laneLink"):
            yield (one, int(numeric(link, "from"))), (other, int(numeric(link, "to")))
    for road in root.iterfind("road"):
        ring = int(numeric(road, "id"))
        if road.find(f"link/successor[@elementType='road'][@elementId='{ring}']") is not None:
            for lane in road.iterfind("lanes/laneSection[last()]/*/lane"):
                for link in lane.iterfind("link/successor"):
                    yield (ring, int(numeric(lane, "id"))), (ring, int(numeric(link, "id")))


def _joins(lane: Lane, successor: Lane) -> bool:
    gap_m = math.dist(lane.points[-1], successor.points[0])
    turn_rad = abs(successor.turn_rad)
    too_tight = turn_rad > _U_TURN_RAD and successor.length_m < _TIGHTEST_U_TURN_M * turn_rad
    return successor.is_driving and gap_m < _WIDEST_JOINT_M and not too_tight
