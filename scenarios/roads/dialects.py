"""Rewrites valid OpenDRIVE that CARLA's parser would misread, or crash on, in the form it reads.

CARLA's own maps and our plans come through unchanged.
"""

from collections import Counter
from itertools import count, pairwise
from xml.etree.ElementTree import Element, SubElement

from numpy.polynomial import Polynomial

from scenarios.roads.document import MapFault, numeric
from scenarios.roads.signals import STOP_SIGN

_DRIVEN_KINDS = (
    *("entry", "exit", "mwyentry", "mwyexit"),
    *("onramp", "offramp", "connectingramp", "sliplane"),
)
_AMERICAN_STOP_SIGN = "R1-1"
_FACED: dict[str | None, tuple[str, str, str]] = {
    "+": ("right", "-20", "-1"),
    "-": ("left", "1", "20"),
}
# Further out, CARLA's float32 positions are too coarse for points half a metre apart.
_FAR_M = 50_000
_ROUNDING_M = 0.01

_Pieces = list[tuple[float, Polynomial]]
"""A function of the distance into a lane section: where each cubic starts, and the cubic."""


def translate_for_carla(root: Element) -> None:
    _number_roads_and_junctions(root)
    _hide_direct_junctions(root)
    _move_near_origin(root)
    _drop_broken_signal_links(root)
    for road in root.iterfind("road"):
        _drop_overtaken_records(road)
        _simplify_shapes(road)
        _start_profiles_at_zero(road)
        for lane in road.iterfind("lanes/laneSection/*/lane"):
            if lane.get("type", "").lower() in _DRIVEN_KINDS:
                lane.set("type", "driving")
        _aim_signals(road)
        for side, outward in (("left", 1), ("right", -1)):
            for lanes in road.iterfind(f"lanes/laneSection/{side}"):
                _widths_from_borders(lanes, outward, road)


def _number_roads_and_junctions(root: Element) -> None:
    """Ids may be any text. CARLA needs numbers, and takes a junction for the road of its number."""
    roads, junctions = (
        [element.get("id", "") for element in root.iterfind(tag)] for tag in ("road", "junction")
    )
    for name, times in Counter(roads).items():
        if times > 1:
            raise MapFault(f"{times} roads have the id {name!r}")
    taken = {*roads, *junctions}
    spare = (name for name in map(str, count(1)) if name not in taken)
    road_ids = {name: name if _is_number(name) else next(spare) for name in roads}
    junction_ids = {
        name: name if _is_number(name) and name not in road_ids else next(spare)
        for name in junctions
    }
    for road in root.iterfind("road"):
        road.set("junction", road.get("junction") or "-1")
    for path, attributes, ids in (
        ("road", ["id"], road_ids),
        ("road", ["junction"], junction_ids),
        ("road/link/*[@elementType='junction']", ["elementId"], junction_ids),
        ("road/link/*[@elementType='road']", ["elementId"], road_ids),
        ("junction", ["id"], junction_ids),
        ("junction/connection", ["incomingRoad", "connectingRoad", "linkedRoad"], road_ids),
    ):
        for element in root.iterfind(path):
            old = {key: element.get(key, "") for key in attributes}
            element.attrib |= {key: ids[name] for key, name in old.items() if name in ids}
    for junction in root.iterfind("junction"):
        connections = junction.findall("connection")
        if not all(_is_number(connection.get("id", "")) for connection in connections):
            for number, connection in enumerate(connections):
                connection.set("id", str(number))


def _is_number(name: str) -> bool:
    return name.isdecimal() and len(name) < 10 and name == str(int(name))


def _hide_direct_junctions(root: Element) -> None:
    """They link roads end to end, which CARLA cannot follow. `links` does that for it."""
    for junction in root.findall("junction[@type='direct']"):
        for connection in junction.iterfind("connection"):
            connection.tag = "directConnection"


def _move_near_origin(root: Element) -> None:
    """Surveyed maps may be in UTM coordinates."""
    geometries = root.findall("road/planView/geometry")
    for axis in "xy":
        least_m = min((numeric(geometry, axis) for geometry in geometries), key=abs)
        for geometry in geometries if abs(least_m) > _FAR_M else ():
            geometry.set(axis, str(numeric(geometry, axis) - round(least_m, -3)))


def _drop_broken_signal_links(root: Element) -> None:
    """A map cut out of a larger one still refers to the signals that it lost."""
    known: set[str | None] = set()
    for number, signal in enumerate(root.iterfind("road/signals/signal")):
        if signal.get("id") in known:
            signal.set("id", f"{signal.get('id')}#{number}")
        known.add(signal.get("id"))
    known |= {thing.get("id") for thing in root.iterfind("road/objects/object")}
    for path, tag, key in (
        ("road/signals", "signalReference", "id"),
        ("controller", "control", "signalId"),
    ):
        for parent in root.iterfind(path):
            parent[:] = [child for child in parent if child.tag != tag or child.get(key) in known]


def _drop_overtaken_records(road: Element) -> None:
    """Rounding can put a record's start just past the next one's. CARLA would swap the two."""
    for path, tag, start in (
        ("planView", "geometry", "s"),
        ("elevationProfile", "elevation", "s"),
        ("lanes", "laneOffset", "s"),
        *(("lanes/laneSection/*/lane", tag, "sOffset") for tag in ("width", "border", "roadMark")),
    ):
        for parent in road.iterfind(path):
            for record, following in pairwise(parent.findall(tag)):
                if 0 < numeric(record, start, 0) - numeric(following, start, 0) < _ROUNDING_M:
                    parent.remove(record)


def _simplify_shapes(road: Element) -> None:
    """CARLA divides by a spiral's change of curvature, and by an arc's curvature."""
    for shape in road.iterfind("planView/geometry/*"):
        if shape.tag == "spiral":
            start, end = numeric(shape, "curvStart"), numeric(shape, "curvEnd")
            if abs(end - start) < 1e-7:
                shape.tag, shape.attrib = "arc", {"curvature": str(start)}
        if shape.tag == "arc" and abs(numeric(shape, "curvature")) < 1e-12:
            shape.tag = "line"


def _start_profiles_at_zero(road: Element) -> None:
    for path, tag in (("lanes", "laneOffset"), ("elevationProfile", "elevation")):
        for parent in road.iterfind(path):
            if (first := parent.find(tag)) is not None and numeric(first, "s") > 0:
                held = first.get("a", "0") if tag == "elevation" else "0"
                parent.insert(0, Element(tag, s="0", a=held, b="0", c="0", d="0"))


def _aim_signals(road: Element) -> None:
    """A signal that names no lanes holds for the traffic that it faces. CARLA picks the other.

    CARLA's own Osm2Odr writes them CARLA's way round, on one-way roads, where there is no doubt.
    """
    for signal in road.iterfind("signals/*"):
        if signal.get("type") == _AMERICAN_STOP_SIGN:
            signal.set("type", STOP_SIGN)
        if signal.find("validity") is None and (faced := _FACED.get(signal.get("orientation"))):
            side, first, last = faced
            if road.find(f"lanes/laneSection/{side}/lane[@type='driving']") is not None:
                SubElement(signal, "validity", fromLane=first, toLane=last)


def _widths_from_borders(side: Element, outward: int, road: Element) -> None:
    """A lane may give its outer border in place of its width. CARLA reads only widths."""
    if side.find("lane/border") is None:
        return
    inner: _Pieces = [(0, Polynomial([0]))]
    for lane in sorted(side.iterfind("lane"), key=lambda lane: abs(numeric(lane, "id"))):
        if widths := _pieces(lane, "width"):
            inner = _sum(inner, widths, 1)
        elif borders := _pieces(lane, "border"):
            outer = [(start_m, outward * cubic) for start_m, cubic in borders]
            for start_m, cubic in _sum(outer, inner, -1):
                if cubic(start_m) < -0.01:
                    raise MapFault(f"the lane borders of road {road.get('id')} cross each other")
                terms = map(str, cubic(Polynomial([start_m, 1])).coef)
                SubElement(
                    lane, "width", dict(zip("abcd", terms, strict=False)), sOffset=str(start_m)
                )
            inner = outer


def _pieces(lane: Element, tag: str) -> _Pieces:
    pieces = []
    for element in lane.iterfind(tag):
        start_m = numeric(element, "sOffset", 0)
        cubic = Polynomial([numeric(element, term, 0) for term in "abcd"])
        pieces.append((start_m, cubic(Polynomial([-start_m, 1]))))
    return pieces


def _sum(first: _Pieces, second: _Pieces, sign: int) -> _Pieces:
    def at(pieces: _Pieces, s_m: float) -> Polynomial:
        return next((cubic for start_m, cubic in pieces[::-1] if start_m <= s_m), pieces[0][1])

    starts_m = sorted({start_m for start_m, _ in first + second})
    return [(s_m, at(first, s_m) + sign * at(second, s_m)) for s_m in starts_m]
