"""The Leaderboard's infractions, judged from a trace and the map, whatever the simulator."""

import math
from collections.abc import Iterator
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from evaluate.driving.trace import ACTOR_TICKS, Contact, Trace
from evaluate.scoring.lanes import offset_from
from evaluate.scoring.progress import PINNED_S, STANDING_MPS, Progress
from evaluate.scoring.rules import Infraction, Kind, Rules, Status
from scenarios.geometry import Floats, Pose, wrap
from scenarios.roads.lanes import Light, Place, Signal
from scenarios.roads.network import Indices, RoadNetwork
from scenarios.roads.path import LanePath
from scenarios.vehicle import NOSE_M
from simulator.actors import SAME_LEVEL_M
from simulator.world import TICK_HZ, is_kerb

SAME_ACTOR_S = 5
SAME_SPOT_M = 3
SPOT_FORGOTTEN_M = 5
WRONG_WAY_EXIT_RAD = math.radians(120)
WRONG_WAY_TURN_RAD = math.radians(150)

_MEETING_M = 12  # of the car's tail from a stop line
_TAIL_NEAR_M, _TAIL_FAR_M = 0.8 * NOSE_M, NOSE_M + 1
_HIT = {
    "static": Kind.LAYOUT,
    "traffic": Kind.LAYOUT,
    "vehicle": Kind.VEHICLE,
    "walker": Kind.PEDESTRIAN,
}
_ENDINGS = {
    Status.DEVIATED: Kind.DEVIATION,
    Status.BLOCKED: Kind.BLOCKED,
    Status.TIMED_OUT: Kind.TIMEOUT,
}


def collisions(trace: Trace, rules: Rules) -> Iterator[Infraction]:
    """One crash touches for many ticks, and the Leaderboard has its own way to count it once."""
    xyz, time_s, speed_mps = trace.xyz, trace["time_s"], trace["speed_mps"]
    spots: list[tuple[Floats, int]] = []  # each with the tick at which it is forgotten
    last_actor, last_time_s = 0, 0.0
    for tick, actor, type_id in trace.contacts:
        if actor and actor == last_actor and time_s[tick] - last_time_s <= SAME_ACTOR_S:
            continue
        spots = [(spot, until) for spot, until in spots if tick < until]
        if rules.generation == 1:
            if any(math.dist(spot, xyz[tick]) <= SAME_SPOT_M for spot, _ in spots):
                continue
        # The blow itself stops the car, so its speed is that of the tick before.
        elif spots or abs(speed_mps[max(tick - 1, 0)]) < STANDING_MPS:
            continue
        kind = None if is_kerb(type_id) else _HIT.get(type_id.partition(".")[0])
        if kind or rules.generation == 2:
            away = np.linalg.norm(xyz[tick:] - xyz[tick], axis=1) > SPOT_FORGOTTEN_M
            spots.append((xyz[tick], tick + int(np.append(away, True).argmax())))
        if kind:
            last_actor, last_time_s = (actor, time_s[tick]) if actor else (last_actor, last_time_s)
            yield Infraction(kind, tick, tuple(xyz[tick].tolist()), actor, type_id)


def last_crash(trace: Trace) -> Contact | None:
    """The blow from which the car never got away, if it then stayed there for a while."""
    away = np.linalg.norm(trace.xyz - trace.xyz[-1:], axis=1) > SPOT_FORGOTTEN_M
    arrived = np.flatnonzero(away).max(initial=-1) + 1
    if len(trace) - arrived < PINNED_S * TICK_HZ:
        return None
    return next((c for c in trace.contacts if c.tick >= arrived and not is_kerb(c.type_id)), None)


def red_lights(trace: Trace, roads: RoadNetwork, rules: Rules) -> Iterator[Infraction]:
    """A light is run when the car's tail cuts its stop line while it is red."""
    runs = []
    reds = {change.signal_id for change in trace.lights if change.light is Light.RED}
    for signal in (signal for signal in roads.signals if signal.id in reds):
        red = _is_red(trace, signal)
        for line in signal.stop_lines:
            near_m, right_m, heading_rad, width_m = _seen_from(roads, line, trace, _TAIL_NEAR_M)
            far_m, *_ = _seen_from(roads, line, trace, _TAIL_FAR_M)
            cuts = np.flatnonzero(red & (near_m >= 0) & (far_m <= 0) & (np.cos(heading_rad) > 0))
            cut_m = right_m[cuts] - near_m[cuts] * np.tan(heading_rad[cuts])
            on_line = np.abs(cut_m) <= rules.stop_line_widths * width_m
            runs += [(t, signal) for t in cuts[on_line].tolist() if _tail_in(roads, line, trace, t)]
    for tick, signal in _never_twice_running(runs):
        yield Infraction(Kind.RED_LIGHT, tick, tuple(signal.position), signal.id)


def red_lights_met(trace: Trace, path: LanePath) -> int:
    """How often the car came within a few lengths of its own light while that was red."""
    met = 0
    for line_m, signal in path.stops if trace.lights else ():
        line = path.place(path.index_at(line_m))
        past_m, right_m, heading_rad, width_m = _seen_from(path.roads, line, trace, _TAIL_FAR_M)
        is_near = (past_m > -_MEETING_M) & (past_m <= 0) & (np.abs(right_m) < width_m)
        visits = np.flatnonzero(is_near & (np.cos(heading_rad) > 0))
        # A route may pass one line several times, and each of its stops is one of those visits.
        earlier = sum(stop.s_m < line_m and stop.signal is signal for stop in path.stops)
        runs = np.split(visits, np.flatnonzero(np.diff(visits) > 5 * TICK_HZ) + 1)
        met += any(_is_red(trace, signal)[run].any() for run in runs[earlier : earlier + 1])
    return met


def slow_quarters(trace: Trace, progress: Progress, rules: Rules) -> Iterator[Infraction]:
    """Each quarter of the route on which the car was slower than the town's other vehicles."""
    if rules.generation == 1 or not trace.traffic_mps:
        return
    quarter = np.minimum(4 * progress.path.s_m[progress.passed] // progress.route_m, 3)
    others_mps = np.repeat(trace.traffic_mps, ACTOR_TICKS)[: len(trace)]
    for number in range(4 if progress.completion_pct > 95 else int(quarter[-1])):
        ticks = np.flatnonzero(quarter == number)
        if (own := trace["speed_mps"][ticks].sum()) < (others := others_mps[ticks].sum()):
            yield Infraction(Kind.MIN_SPEED, int(ticks[-1]), share=round(max(own, 0) / others, 4))


def stop_signs(trace: Trace, roads: RoadNetwork, rules: Rules) -> Iterator[Infraction]:
    """A sign is run when the car crosses its line with no halt shortly before."""
    runs = []
    travelled_m, standing = trace.travelled_m, np.abs(trace["speed_mps"]) < STANDING_MPS
    for signal in (signal for signal in roads.signals if not signal.is_light):
        for line in signal.stop_lines:
            past_m, right_m, heading_rad, width_m = _seen_from(roads, line, trace, 0)
            crosses = np.append(False, (past_m[:-1] < 0) & (past_m[1:] >= 0))
            in_lane = (np.abs(right_m) <= width_m / 2) & (np.cos(heading_rad) > 0)
            for tick in np.flatnonzero(crosses & in_lane).tolist():
                first = travelled_m.searchsorted(travelled_m[tick] - NOSE_M - rules.stop_reach_m)
                if not standing[first : tick + 1].any():
                    runs.append((tick, signal))
    for tick, signal in _never_twice_running(runs) if rules.generation == 2 else runs:
        yield Infraction(Kind.STOP_SIGN, tick, tuple(signal.position), signal.id)


def outside_lanes(trace: Trace, progress: Progress, rules: Rules) -> Iterator[Infraction]:
    """The route passed while off the road or facing the wrong way: one entry, where it began."""
    roads = progress.path.roads
    lanes, points = roads.nearest_many(trace.xyz, ("driving", "parking"))
    at = roads.first_index[lanes] + points
    off_m = np.abs(offset_from(roads.points[at], roads.yaw_rad[at], trace.xyz))
    off_road = off_m > roads.width_m[at] / 2 + rules.lane_margin_m
    gained_m = np.diff(progress.path.s_m[progress.passed], prepend=0)
    outside_m = gained_m * (off_road | _wrong_way(trace, roads, rules))
    if total_m := float(outside_m.sum()):
        # As precise as a result file states it, so that the file alone gives the same score.
        percent = round(100 * total_m / float(progress.path.s_m[progress.passed[-1]]), 2)
        began = int(np.flatnonzero(outside_m)[0])
        yield Infraction(Kind.OUTSIDE_LANES, began, share=percent / 100, metres=total_m)


def ending(trace: Trace, progress: Progress, status: Status) -> Iterator[Infraction]:
    if len(trace) and (kind := _ENDINGS.get(status)):
        # The frames that tell why a car is blocked are those before it came to rest.
        at_s = progress.moved_at_s if kind is Kind.BLOCKED else trace["time_s"][-1]
        tick = int(trace["time_s"].searchsorted(at_s))
        yield Infraction(kind, tick, tuple(trace.xyz[-1].tolist()))


def _wrong_way(trace: Trace, roads: RoadNetwork, rules: Rules) -> NDArray[np.bool_]:
    """The Leaderboard decides this only when the car enters another lane."""
    lanes, points = roads.nearest_many(trace.xyz)
    lane_yaw_rad = roads.yaw_rad[roads.first_index[lanes] + points]
    wrong = np.zeros(len(trace), bool)
    entries: Indices = np.flatnonzero(np.diff(lanes)) + 1
    for tick in entries.tolist():
        before, lane = roads.lanes[lanes[tick - 1]], roads.lanes[lanes[tick]]
        if lane.junction is not None:
            wrong[tick:] = False
        elif before.junction is not None:
            heading_rad = wrap(trace["yaw_rad"][tick] - lane_yaw_rad[tick])
            wrong[tick:] = abs(heading_rad) >= WRONG_WAY_EXIT_RAD
        elif abs(wrap(lane_yaw_rad[tick] - lane_yaw_rad[tick - 1])) >= WRONG_WAY_TURN_RAD:
            wrong[tick:] = not wrong[tick]
        elif rules.generation == 1 and (before.road, before.number) != (lane.road, lane.number):
            wrong[tick:] = False
    return wrong


def _seen_from(
    roads: RoadNetwork, line: Place, trace: Trace, behind_m: float
) -> tuple[Floats, Floats, Floats, float]:
    """A point on the car's axis, past and right of a stop line; its heading; the lane's width."""
    pose = roads.pose(line)
    heading_rad = trace["yaw_rad"] - pose.yaw_rad
    dx, dy = trace["x_m"] - pose.x_m, trace["y_m"] - pose.y_m
    cos, sin = math.cos(pose.yaw_rad), math.sin(pose.yaw_rad)
    past_m = dx * cos + dy * sin - behind_m * np.cos(heading_rad)
    right_m = dy * cos - dx * sin - behind_m * np.sin(heading_rad)
    past_m[np.abs(trace["z_m"] - pose.z_m) > SAME_LEVEL_M] = np.nan
    return past_m, right_m, heading_rad, float(roads.lanes[line.lane].width_m[line.point])


def _tail_in(roads: RoadNetwork, line: Place, trace: Trace, tick: int) -> bool:
    """Whether the line's is the nearest driving lane, so the kerb is no way round a light."""
    tail = Pose(*(trace[name][tick] for name in Pose._fields)).moved(-_TAIL_FAR_M)
    nearest = roads.lanes[roads.nearest(tail.x_m, tail.y_m, tail.z_m).lane]
    lane = roads.lanes[line.lane]
    return (nearest.road, nearest.number) == (lane.road, lane.number)


def _is_red(trace: Trace, signal: Signal) -> NDArray[np.bool_]:
    red = np.zeros(len(trace), bool)
    for tick, signal_id, light in trace.lights:
        if signal_id == signal.id:
            red[tick:] = light is Light.RED
    return red


def _never_twice_running(runs: list[tuple[int, Signal]]) -> list[tuple[int, Signal]]:
    in_order = sorted(runs, key=lambda run: run[0])
    return [next(same) for _, same in groupby(in_order, key=lambda run: run[1].id)]
