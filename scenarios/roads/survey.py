"""Reads an OpenDRIVE map into lanes and signals.

`carla.Map` does the geometry. It aborts the process on some bad maps, so this module runs as a
child process: the map arrives on standard input, and a pickle leaves on standard output.
"""

import math
import os
import pickle
import sys
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, tostring

import carla
import numpy as np
from numpy.typing import NDArray

from scenarios.geometry import Floats
from scenarios.roads.dialects import translate_for_carla
from scenarios.roads.document import MapFault, numeric, parse
from scenarios.roads.lanes import SPACING_M, Lane, Marking, Survey
from scenarios.roads.links import linked, without_jumps
from scenarios.roads.signals import find_signals

# Editors leave slivers of sections that hold no second point. Links pass through them.
_SLIVER_M = 0.02
# CARLA takes distances as float32, and a section's very end belongs to the next one.
_INSET_M = 0.002

Key = tuple[int, int, int]  # road, section, lane number


class _Section(NamedTuple):
    road: int
    number: int
    junction: int | None
    start_m: float
    stations_m: Floats  # along the road's reference line
    lanes: dict[int, Element]


def survey(opendrive: str) -> Survey:
    root = parse(opendrive)
    translate_for_carla(root)
    sections = [section for road in root.iterfind("road") for section in _sections(road)]
    keys = [(s.road, s.number, number) for s in sections for number in s.lanes if number]
    ids = {key: index for index, key in enumerate(keys)}
    world_map = carla.Map("map", tostring(root, encoding="unicode"))
    lanes = tuple(
        _lane(world_map, section, number, ids)
        for section in sections
        for number in section.lanes
        if number
    )
    if not any(lane.is_driving for lane in lanes):
        raise MapFault("it has no driving lane")
    lanes, jumps = without_jumps(linked(lanes, root))
    return Survey(lanes, find_signals(world_map, root, lanes), jumps)


def _sections(road: Element) -> list[_Section]:
    road_id, junction = int(numeric(road, "id")), int(numeric(road, "junction"))
    elements = road.findall("lanes/laneSection")
    starts = [numeric(element, "s") for element in elements]
    ends = [*starts[1:], numeric(road, "length")]
    return [
        _Section(
            road_id,
            index,
            None if junction == -1 else junction,
            start,
            np.linspace(start + _INSET_M, end - _INSET_M, math.ceil((end - start) / SPACING_M) + 1),
            {int(numeric(lane, "id")): lane for lane in element.iterfind("*/lane")},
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
        id=ids[section.road, section.number, number],
        road=section.road,
        section=section.number,
        number=number,
        kind=kind,
        junction=section.junction,
        points=table[:, :3].copy(),
        yaw_rad=np.unwrap(np.radians(table[:, 3])),
        width_m=np.maximum(table[:, 4], 0),
        s_m=np.concatenate([[0], np.cumsum(steps_m)]),
        left_marks=left_marks,
        right_marks=right_marks,
        left=ids.get((section.road, section.number, number - outward or -outward)),
        right=ids.get((section.road, section.number, number + outward)),
        may_leave_left=may_left,
        may_leave_right=may_right,
        successors=tuple(sorted(_successors(waypoint, ids))) if kind == "driving" else (),
    )


def _marks(
    lane: Element | None, along_m: Floats, towards: int
) -> tuple[tuple[Marking, ...], NDArray[np.bool_]]:
    """A lane's painted line, and where it lets a car cross `towards` higher or lower numbers."""
    elements = [] if lane is None else lane.findall("roadMark")
    in_force = np.searchsorted([numeric(mark, "sOffset", 0) for mark in elements], along_m, "right")
    marks, may_cross = [], np.zeros(len(along_m), bool)
    for index, element in enumerate(elements, start=1):
        points = np.flatnonzero(in_force == index)
        kind = element.get("type", "none").lower()
        rule = element.get("laneChange", "both" if kind in ("broken", "none") else "none")
        may_cross[points] = rule in ("both", "increase" if towards > 0 else "decrease")
        if len(points) and kind != "none":
            colour = element.get("color", "white").lower().replace("standard", "white")
            last = min(int(points[-1]) + 1, len(along_m) - 1)
            width_m = numeric(element, "width", 0) or 0.125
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


def _main() -> None:
    with os.fdopen(os.dup(1), "wb") as result:
        # CARLA prints its warnings to standard output.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        try:
            pickle.dump(survey(sys.stdin.buffer.read().decode()), result)
        except MapFault as fault:
            sys.exit(str(fault))
        except (RuntimeError, ValueError, IndexError) as fault:
            sys.exit(f"CARLA cannot read it ({fault})")


if __name__ == "__main__":
    _main()
