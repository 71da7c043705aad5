"""Mends the links between lanes that CARLA finds."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np

from scenarios.geometry import Floats
from scenarios.roads.document import MapFault, numeric
from scenarios.roads.lanes import Lane

# CARLA links a road whose two ends meet one junction to the ways on from both of them.
_WIDEST_JOINT_M = 5.0
# SUMO adds a U-turn to every street, mostly on a circle too small for a car to follow.
_U_TURN_RAD = math.radians(120)  # the rest of the half circle is in kinks at its ends
_TIGHTEST_U_TURN_M = 3.0
# A lane that steps further sideways than this would be recorded as a swerve on straight road.
_JUMP_M = 0.75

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


def without_jumps(lanes: tuple[Lane, ...]) -> tuple[tuple[Lane, ...], tuple[str, ...]]:
    """Cuts the links at which a lane jumps sideways, and says where that leaves a dead end."""
    kept, jumps = [], []
    for lane in lanes:
        steps_m = _sideways_m(np.diff(lane.points, axis=0), lane.yaw_rad[:-1])
        if lane.is_driving and steps_m.max() > _JUMP_M:
            raise MapFault(
                f"lane {lane.number} of road {lane.road} jumps {steps_m.max():.1f} m sideways, "
                f"{lane.s_m[steps_m.argmax()]:.0f} m from its start"
            )
        gaps_m = {i: _gap_m(lane, lanes[i]) for i in lane.successors}
        smooth = tuple(i for i, gap_m in gaps_m.items() if gap_m <= _JUMP_M)
        if gaps_m and not smooth:
            jumps.append(f"lane {lane.number} of road {lane.road} ({min(gaps_m.values()):.1f} m)")
        kept.append(replace(lane, successors=smooth))
    return tuple(kept), tuple(jumps)


def _gap_m(lane: Lane, successor: Lane) -> float:
    """A lane that tapers ends at its edge, so a change of width is no jump."""
    between_m = _sideways_m(successor.points[0] - lane.points[-1], lane.yaw_rad[-1])
    return float(between_m - abs(successor.width_m[0] - lane.width_m[-1]) / 2)


def _sideways_m(steps: Floats, yaw_rad: Floats) -> Floats:
    return np.abs(steps[..., 1] * np.cos(yaw_rad) - steps[..., 0] * np.sin(yaw_rad))
