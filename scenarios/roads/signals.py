"""Finds a map's traffic lights and stop signs, and where each one stops traffic."""

from collections import defaultdict
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from scenarios.roads.lanes import Lane, Place, Signal, predecessors_of

TRAFFIC_LIGHT, STOP_SIGN = "1000001", "206"
# Heads of one to three lamps or arrows. CARLA's other twelve are for walkers, cyclists and trams.
_VEHICLE_LIGHTS = {TRAFFIC_LIGHT, "1000008", "1000009", "1000010", "1000011", "1000012", "1000020"}
# A signal this near a junction guards it. One further off stops traffic where it stands.
_JUNCTION_REACH_M = 30.0


def find_signals(world_map: Any, root: Element, lanes: tuple[Lane, ...]) -> tuple[Signal, ...]:
    by_key = {(lane.road, lane.section, lane.number): lane for lane in lanes if lane.is_driving}
    predecessors = predecessors_of(lanes)

    landmarks = {}
    stop_lines: dict[str, set[Place]] = defaultdict(set)
    for landmark in world_map.get_all_landmarks():
        if landmark.type not in (*_VEHICLE_LIGHTS, STOP_SIGN):
            continue
        for waypoint in _governed(world_map, landmark):
            if lane := by_key.get((waypoint.road_id, waypoint.section_id, waypoint.lane_id)):
                landmarks[landmark.id] = landmark
                stop_lines[landmark.id] |= (
                    _entries(lane, predecessors)
                    if lane.junction is not None
                    else {_line_ahead(lane, waypoint.transform.location, lanes)}
                )

    signals = []
    for signal_id in sorted(signal_id for signal_id, lines in stop_lines.items() if lines):
        landmark, lines = landmarks[signal_id], tuple(sorted(stop_lines[signal_id]))
        foot = landmark.transform.location
        junction = next((lanes[i].junction for i in lanes[lines[0].lane].successors), None)
        is_light = landmark.type != STOP_SIGN
        signals.append(Signal(signal_id, is_light, (foot.x, foot.y, foot.z), lines, junction, 0, 1))
    return _phased(signals, root)


def _governed(world_map: Any, landmark: Any) -> list[Any]:
    """A waypoint in each lane that the signal is valid for."""
    numbers = {
        number
        for ends in landmark.get_lane_validities()
        for number in range(max(min(ends), -20), min(max(ends), 20) + 1)
        if number
    }
    # A signal at a road's very end is just past its last waypoint.
    s_m = max(landmark.s - 0.05, 0)
    waypoints = (world_map.get_waypoint_xodr(landmark.road_id, n, s_m) for n in sorted(numbers))
    return [waypoint for waypoint in waypoints if waypoint is not None]


def _entries(lane: Lane, predecessors: dict[int, list[Lane]], depth: int = 50) -> set[Place]:
    """The ends of the lanes that lead to a lane inside a junction."""
    entries: set[Place] = set()
    for before in predecessors[lane.id] if depth else ():
        if before.junction == lane.junction:
            entries |= _entries(before, predecessors, depth - 1)
        else:
            entries.add(Place(before.id, len(before.points) - 1))
    return entries


def _line_ahead(lane: Lane, spot: Any, lanes: tuple[Lane, ...]) -> Place:
    point = int(np.linalg.norm(lane.points[:, :2] - (spot.x, spot.y), axis=1).argmin())
    ahead, distance_m = lane, lane.length_m - lane.s_m[point]
    while distance_m < _JUNCTION_REACH_M and ahead.successors:
        following = lanes[ahead.successors[0]]
        if following.junction is not None:
            return Place(ahead.id, len(ahead.points) - 1)
        ahead, distance_m = following, distance_m + following.length_m
    # Paths skip a lane's first point, which repeats the last of the lane before.
    return Place(lane.id, max(point, 1))


def _phased(signals: list[Signal], root: Element) -> tuple[Signal, ...]:
    """Lights share a turn if they share a controller or, having none, an approach."""
    controllers = {
        control.get("signalId"): controller.get("id", "")
        for controller in root.iterfind("controller")
        for control in controller.iterfind("control")
    }
    groups = {s.id: controllers.get(s.id, str(s.stop_lines[0])) for s in signals}
    phased = []
    for signal in signals:
        turns = sorted(
            {groups[s.id] for s in signals if s.junction == signal.junction and s.is_light}
        )
        if signal.is_light and signal.junction is not None:
            signal = replace(signal, phase=turns.index(groups[signal.id]), phases=len(turns))
        phased.append(signal)
    return tuple(phased)
