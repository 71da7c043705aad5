"""Reads an OpenDRIVE map into lanes and signals.

`carla.Map` does the geometry. It aborts the process on some bad maps, so this module runs as a
child process: the map arrives on standard input, and a pickle goes to the file that is named.
"""

import math
import pickle
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError

import carla
import numpy as np
from defusedxml import DefusedXmlException, ElementTree
from numpy.typing import NDArray

from scenarios.geometry import Floats
from scenarios.roads.lanes import SPACING_M, Lane, Marking, Signal
from scenarios.roads.signals import find_signals

ROAD_LIMIT_KM = 500
# Editors leave slivers of sections that hold no second point. Links pass through them.
_SLIVER_M = 0.02
# CARLA takes distances as float32, and a section's very end belongs to the next one.
_INSET_M = 0.002

Key = tuple[int, int, int]  # road, section, lane number


class MapFault(Exception):
    """What is wrong with the map, in words for its user."""


class _Section(NamedTuple):
    road: int
    index: int
    junction: int | None
    start_m: float
    stations_m: Floats  # along the road's reference line
    lanes: dict[int, Element]


def survey(opendrive: str) -> tuple[tuple[Lane, ...], tuple[Signal, ...]]:
    root = _parse(opendrive)
    sections = [section for road in root.iterfind("road") for section in _sections(road)]
    keys = [(s.road, s.index, number) for s in sections for number in s.lanes if number]
    ids = {key: index for index, key in enumerate(keys)}
    world_map = carla.Map("map", opendrive)
    lanes = tuple(
        _lane(world_map, section, number, ids)
        for section in sections
        for number in section.lanes
        if number
    )
    if not any(lane.is_driving for lane in lanes):
        raise MapFault("it has no driving lane")
    lanes = tuple(
        replace(lane, successors=tuple(i for i in lane.successors if lanes[i].is_driving))
        for lane in lanes
    )
    return lanes, find_signals(world_map, root, lanes)


def _parse(opendrive: str) -> Element:
    if not opendrive.strip():
        raise MapFault("it is empty")
    try:
        root: Element = ElementTree.fromstring(opendrive.lstrip())
    except ParseError as error:
        raise MapFault(f"it is not well-formed XML ({error})") from None
    except DefusedXmlException:
        raise MapFault("it declares XML entities, which are not read") from None
    if root.tag != "OpenDRIVE":
        raise MapFault(f"its root is <{root.tag}>, not <OpenDRIVE>")
    if root.find("road") is None:
        raise MapFault("it has no roads")
    if sum(_number(road, "length") for road in root.iterfind("road")) > ROAD_LIMIT_KM * 1000:
        raise MapFault(f"its roads are longer than the limit of {ROAD_LIMIT_KM} km")
    return root


def _number(element: Element, name: str) -> float:
    text = element.get(name, "")
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise MapFault(f"a <{element.tag}> has {name}={text!r}, which is not a number")


def _sections(road: Element) -> list[_Section]:
    road_id, junction = int(_number(road, "id")), int(_number(road, "junction"))
    elements = road.findall("lanes/laneSection")
    if not elements or road.find("planView/geometry") is None:
        raise MapFault(f"road {road_id} lacks its geometry or its lanes")
    if road.get("rule") == "LHT":
        raise MapFault(f"road {road_id} has left-hand traffic, and the maneuvers keep right")
    starts = [_number(element, "s") for element in elements]
    ends = [*starts[1:], _number(road, "length")]
    return [
        _Section(
            road_id,
            index,
            None if junction == -1 else junction,
            start,
            np.linspace(start + _INSET_M, end - _INSET_M, math.ceil((end - start) / SPACING_M) + 1),
            {int(_number(lane, "id")): lane for lane in element.iterfind("*/lane")},
        )
        for index, (element, start, end) in enumerate(zip(elements, starts, ends, strict=True))
        if end - start > _SLIVER_M
    ]


def _lane(world_map: Any, section: _Section, number: int, ids: dict[Key, int]) -> Lane:
    outward = 1 if number > 0 else -1
    stations_m = section.stations_m[::-outward]
    samples = []
    for station_m in stations_m.tolist():
        waypoint = world_map.get_waypoint_xodr(section.road, number, station_m)
        if waypoint is None:
            raise MapFault(f"lane {number} of road {section.road} breaks off at {station_m:.0f} m")
        transform = waypoint.transform
        spot = transform.location
        samples.append((spot.x, spot.y, spot.z, transform.rotation.yaw, waypoint.lane_width))
    table = np.array(samples)
    if not np.isfinite(table).all():
        raise MapFault(f"CARLA cannot work out the geometry of road {section.road}")

    # A lane's own marking is on its outer edge, which traffic that keeps right has on its right.
    along_m = stations_m - section.start_m
    left_marks, may_left = _marks(section.lanes.get(number - outward), along_m, -outward)
    right_marks, may_right = _marks(section.lanes[number], along_m, outward)
    kind = section.lanes[number].get("type", "none").lower()
    steps_m = np.linalg.norm(np.diff(table[:, :2], axis=0), axis=1)
    return Lane(
        id=ids[section.road, section.index, number],
        road=section.road,
        section=section.index,
        number=number,
        kind=kind,
        junction=section.junction,
        points=table[:, :3].copy(),
        yaw_rad=np.unwrap(np.radians(table[:, 3])),
        width_m=np.maximum(table[:, 4], 0),
        s_m=np.concatenate([[0], np.cumsum(steps_m)]),
        left_marks=left_marks,
        right_marks=right_marks,
        left=ids.get((section.road, section.index, number - outward or -outward)),
        right=ids.get((section.road, section.index, number + outward)),
        may_leave_left=may_left,
        may_leave_right=may_right,
        successors=tuple(sorted(_successors(waypoint, ids))) if kind == "driving" else (),
    )


def _marks(
    lane: Element | None, along_m: Floats, towards: int
) -> tuple[tuple[Marking, ...], NDArray[np.bool_]]:
    """A lane's painted line, and where it lets a car cross `towards` higher or lower numbers."""
    elements = [] if lane is None else lane.findall("roadMark")
    in_force = np.searchsorted([_number(mark, "sOffset") for mark in elements], along_m, "right")
    marks, may_cross = [], np.zeros(len(along_m), bool)
    for index, element in enumerate(elements, start=1):
        points = np.flatnonzero(in_force == index)
        kind = element.get("type", "none").lower()
        rule = element.get("laneChange", "both" if kind in ("broken", "none") else "none")
        may_cross[points] = rule in ("both", "increase" if towards > 0 else "decrease")
        if len(points) and kind != "none":
            colour = element.get("color", "white").lower().replace("standard", "white")
            last = min(int(points[-1]) + 1, len(along_m) - 1)
            width_m = float(element.get("width", 0)) or 0.125
            marks.append(Marking(int(points[0]), last, kind, colour, width_m))
    return tuple(marks), may_cross


def _successors(last: Any, ids: dict[Key, int], slivers: int = 8) -> set[int]:
    found = set()
    for waypoint in last.next(_SLIVER_M):
        key = (waypoint.road_id, waypoint.section_id, waypoint.lane_id)
        if key in ids:
            found.add(ids[key])
        elif slivers:
            found |= _successors(waypoint, ids, slivers - 1)
    return found


if __name__ == "__main__":
    try:
        Path(sys.argv[1]).write_bytes(pickle.dumps(survey(sys.stdin.buffer.read().decode())))
    except (MapFault, RuntimeError, ValueError, IndexError) as fault:
        sys.exit(str(fault) if isinstance(fault, MapFault) else f"CARLA cannot read it ({fault})")
