"""From a plan to OpenDRIVE: streets are cut into roads, which junctions join again."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, pairwise

import shapely

from scenarios.plans.carriageways import Carriageway, Span, carriageways, find_junctions
from scenarios.plans.curves import Curve
from scenarios.plans.junctions import Arm, is_merge, junction_roads
from scenarios.plans.opendrive import Junction, Link, Road, Sign, to_opendrive
from scenarios.plans.plan import Plan, Point, where
from scenarios.plans.roundabouts import outside_islands
from scenarios.plans.sections import cross_section
from steerlab_common.errors import UserError

_STUB_M = 2.0  # a street that sticks out of a junction by less than this ends there


def build_opendrive(plan: Plan) -> str:
    return to_opendrive(*build_roads(plan))


def build_roads(plan: Plan) -> tuple[list[Road], list[Junction]]:
    """The open roads, and the junctions between them."""
    whole = (way for street in plan.styled_streets() for way in carriageways(street))
    rings = [way for each in plan.roundabouts for way in carriageways(each.ring(plan))]
    ways = [part for way in whole for part in outside_islands(way, plan.roundabouts)] + rings
    # CARLA tells roads from junctions by their ids, so one count numbers everything.
    ids = count(1)
    spans = {next(ids): found for found in find_junctions(ways, plan.corner_m)}
    cuts = sorted((span, junction) for junction, found in spans.items() for span in found)

    roads: list[Road] = []
    arms: dict[int, list[Arm]] = {junction: [] for junction in spans}
    for index, way in enumerate(ways):
        for road in _cut(way, [cut for cut in cuts if cut[0].way == index], ids):
            roads.append(road)
            for link, contact, inward in (
                (road.before, "start", road.line.start.moved(turn_rad=math.pi)),
                (road.after, "end", road.line.end),
            ):
                if link is None and not way.street.dead_end:
                    raise UserError(
                        f"a street ends at {where(*inward[:2])} and meets no other. "
                        "Lead it onto another street, or give it 'dead_end: true'."
                    )
                if link and link.id in arms:
                    arms[link.id].append(Arm(way, Link(road.id, contact), inward))

    stops = {_junction_at(point, arms, "stop_signs") for point in plan.stop_signs}
    bare = {_junction_at(point, arms, "no_signals") for point in plan.no_signals}
    bare |= {junction for junction in arms if any(arm.way in rings for arm in arms[junction])}
    junctions = [
        Junction(
            junction,
            junction_roads(around, ids),
            () if junction in bare else _signs(around, junction not in stops, ids),
        )
        for junction, around in arms.items()
    ]
    return roads, junctions


def _cut(way: Carriageway, cuts: Sequence[tuple[Span, int]], ids: Iterator[int]) -> list[Road]:
    """The roads that are left of a carriageway between its junctions."""
    line, length_m = way.line, way.line.length_m
    if way.street.loop and not cuts:
        return _in_thirds(_road(way, line, next(ids)), ids)
    gaps: list[tuple[float, float, Link | None]] = [
        (span.from_m, span.to_m, Link(junction)) for span, junction in cuts
    ]
    if way.street.loop:
        line = Curve(line.pieces * 3)
        gaps.append((gaps[0][0] + length_m, math.inf, gaps[0][2]))
    else:
        gaps = [(0.0, 0.0, None), *gaps, (length_m, length_m, None)]
    roads = [
        replace(_road(way, line.between(from_m, to_m), next(ids)), before=before, after=after)
        for (_, from_m, before), (to_m, _, after) in pairwise(gaps)
        if to_m - from_m > _STUB_M
    ]
    if not roads:
        fault = (
            "lies wholly on other streets and their junctions. Move it away"
            if cuts
            else f"is only {length_m:.1f} m long. Make it longer than {_STUB_M:g} m"
        )
        raise UserError(
            f"the street from {where(*way.street.corners[0][:2])} {fault}, or remove it."
        )
    return [
        part
        for road in roads
        for part in (_in_thirds(road, ids) if road.before and road.before == road.after else [road])
    ]


def _in_thirds(road: Road, ids: Iterator[int]) -> list[Road]:
    """A road that ends where it starts, as three: CARLA follows no circuit of fewer."""
    own = [road.id, next(ids), next(ids)]
    third_m = road.line.length_m / 3
    parts = []
    for index, road_id in enumerate(own):
        before = (index == 0 and road.before) or Link(own[index - 1], "end")
        after = (index == 2 and road.after) or Link(own[index - 2], "start")
        right, left = (
            tuple(
                strip._replace(
                    before=n * side if before.contact else None,
                    after=n * side if after.contact else None,
                )
                for n, strip in enumerate(strips, 1)
            )
            for side, strips in ((-1, road.right), (1, road.left))
        )
        line = road.line.between(index * third_m, (index + 1) * third_m)
        parts.append(Road(road_id, line, right, left, road.centre, before, after))
    return parts


def _road(way: Carriageway, line: Curve, road_id: int) -> Road:
    return Road(road_id, line, *cross_section(way))


def _junction_at(point: Point, arms: dict[int, list[Arm]], key: str) -> int:
    for junction, around in arms.items():
        mouths = [arm.verge(inward).edge[:2] for arm in around for inward in (True, False)]
        area = shapely.MultiPoint(mouths).convex_hull
        if not is_merge(around) and area.distance(shapely.Point(point[:2])) < 5:
            return junction
    raise UserError(
        f"{key}: no streets cross at {where(*point[:2])}. Give the middle of a junction. "
        "Ramps, and streets laid end to end, never have signals."
    )


def _signs(arms: Sequence[Arm], lights: bool, ids: Iterator[int]) -> tuple[Sign, ...]:
    entries = [arm for arm in arms if arm.lanes_in]
    if is_merge(arms) or (lights and len(entries) < 2):
        return ()
    return tuple(
        Sign(next(ids), lights, arm.road, arm.way.way_m + arm.way.street.verge_m + 0.5)
        for arm in entries
    )
