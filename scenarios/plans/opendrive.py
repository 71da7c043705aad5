"""Roads and junctions as OpenDRIVE text, laid out as in CARLA's own maps.

OpenDRIVE's y axis points the other way from CARLA's, so y, headings and curvatures change sign.
Numbers are rounded, so that one plan gives the same bytes on every machine.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from scenarios.plans.curves import Curve


class Mark(NamedTuple):
    kind: str = "none"
    colour: str = "white"
    lane_change: str = "none"


class Strip(NamedTuple):
    """One lane of any kind. Its mark is on the side away from the road's line."""

    kind: str
    width_m: float
    end_width_m: float
    mark: Mark = Mark()
    before: int | None = None  # the numbers of the lanes that it joins on the linked roads
    after: int | None = None


class Link(NamedTuple):
    id: int
    contact: str | None = None  # which end of that road, "start" or "end"; None for a junction


class Sign(NamedTuple):
    """A traffic light or stop sign, on the right of the traffic that it faces."""

    id: int
    is_light: bool
    road: Link
    aside_m: float


@dataclass(frozen=True)
class Road:
    id: int
    line: Curve
    right: tuple[Strip, ...]  # from the line outwards; traffic on the right runs along the line
    left: tuple[Strip, ...] = ()
    centre: Mark = Mark()  # noqa: RUF009
    before: Link | None = None
    after: Link | None = None


@dataclass(frozen=True)
class Junction:
    id: int
    roads: tuple[Road, ...]
    signs: tuple[Sign, ...]


def to_opendrive(roads: Sequence[Road], junctions: Sequence[Junction]) -> str:
    root = Element("OpenDRIVE")
    header = _add(root, "header", revMajor=1, revMinor=4, vendor="steerlab")
    _add(header, "geoReference").text = "+proj=tmerc +lat_0=0 +lon_0=0 +datum=WGS84 +units=m"
    signs = {sign.road: sign for junction in junctions for sign in junction.signs}
    for road in roads:
        signals = _add(_add_road(root, road, -1), "signals")
        for contact in ("start", "end"):
            if sign := signs.get(Link(road.id, contact)):
                _add_sign(signals, sign, road)
    for junction in junctions:
        for road in junction.roads:
            signals = _add(_add_road(root, road, junction.id), "signals")
            if road.before and (sign := signs.get(road.before)):
                use = _add(signals, "signalReference", id=sign.id, s=0, t=0, orientation="+")
                _add(use, "validity", fromLane=-len(road.right), toLane=-1)
    for sign in signs.values():
        if sign.is_light:
            _add(_add(root, "controller", id=sign.id, name=sign.id), "control", signalId=sign.id)
    for junction in junctions:
        _add_junction(root, junction)
    indent(root, " ")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add(parent: Element, tag: str, **values: object) -> Element:
    texts = {
        key: _number(value) if isinstance(value, float) else str(value)
        for key, value in values.items()
        if value is not None
    }
    return SubElement(parent, tag, texts)


def _number(value: float) -> str:
    return f"{value:z.7f}".rstrip("0").removesuffix(".")


def _add_road(root: Element, road: Road, junction: int) -> Element:
    line = road.line
    element = _add(
        root, "road", name=f"Road {road.id}", length=line.length_m, id=road.id, junction=junction
    )
    links = _add(element, "link")
    for tag, link in (("predecessor", road.before), ("successor", road.after)):
        if link:
            kind = "road" if link.contact else "junction"
            _add(links, tag, elementType=kind, elementId=link.id, contactPoint=link.contact)
    _add_line(element, line)

    lanes = _add(element, "lanes")
    _add(lanes, "laneOffset", s=0, a=0, b=0, c=0, d=0)
    section = _add(lanes, "laneSection", s=0)
    if road.left:
        left = _add(section, "left")
        for number, strip in reversed(list(enumerate(road.left, 1))):
            _add_lane(left, number, strip, line.length_m)
    _add_mark(_add(_add(section, "center"), "lane", id=0, type="none"), road.centre)
    right = _add(section, "right")
    for number, strip in enumerate(road.right, 1):
        _add_lane(right, -number, strip, line.length_m)
    return element


def _add_line(road: Element, line: Curve) -> None:
    view, profile = _add(road, "planView"), _add(road, "elevationProfile")
    for (start, length_m, curvature, rise_m), s_m in zip(line.pieces, line.starts_m, strict=False):
        # The seam is put where no street is likely to point, so that rounding cannot cross it.
        heading_rad = (3 - start.yaw_rad) % math.tau - 3
        place = {"x": round(start.x_m, 4), "y": round(-start.y_m, 4), "hdg": heading_rad}
        geometry = _add(view, "geometry", s=s_m, **place, length=length_m)
        if abs(curvature) > 1e-6:
            _add(geometry, "arc", curvature=-curvature)
        else:
            _add(geometry, "line")
        _add(profile, "elevation", s=s_m, a=round(start.z_m, 4), b=rise_m / length_m, c=0, d=0)


def _add_lane(side: Element, number: int, strip: Strip, length_m: float) -> None:
    lane = _add(side, "lane", id=number, type=strip.kind, level="false")
    links = _add(lane, "link")
    for tag, other in (("predecessor", strip.before), ("successor", strip.after)):
        if other:
            _add(links, tag, id=other)
    widening = (strip.end_width_m - strip.width_m) / length_m
    _add(lane, "width", sOffset=0, a=strip.width_m, b=widening, c=0, d=0)
    _add_mark(lane, strip.mark)


def _add_mark(lane: Element, mark: Mark) -> None:
    width_m = {"none": None, "curb": 0.15}.get(mark.kind, 0.125)
    look = {"type": mark.kind, "material": "standard", "color": mark.colour, "width": width_m}
    _add(lane, "roadMark", sOffset=0, **look, laneChange=mark.lane_change)


def _add_sign(signals: Element, sign: Sign, road: Road) -> None:
    at_end = sign.road.contact == "end"
    signal = _add(
        signals,
        "signal",
        name="Signal_3Light_Post01" if sign.is_light else "Sign_Stop",
        id=sign.id,
        s=road.line.length_m - 1 if at_end else 1,
        t=-sign.aside_m if at_end else sign.aside_m,
        zOffset=0,
        hOffset=0 if at_end else math.pi,
        orientation="+" if at_end else "-",
        dynamic="yes" if sign.is_light else "no",
        country="OpenDRIVE",
        type=1000001 if sign.is_light else 206,
        subtype=-1,
    )
    # It holds for no lane here: the junction's own roads refer to it.
    _add(signal, "validity", fromLane=0, toLane=0)


def _add_junction(root: Element, junction: Junction) -> None:
    element = _add(root, "junction", id=junction.id, name=f"junction{junction.id}")
    for road in junction.roads:
        if road.before:
            ends = {"incomingRoad": road.before.id, "connectingRoad": road.id}
            connection = _add(element, "connection", id=len(element), **ends, contactPoint="start")
            for number, strip in enumerate(road.right, 1):
                _add(connection, "laneLink", **{"from": strip.before, "to": -number})
    for turn, sign in enumerate(junction.signs):
        if sign.is_light:
            _add(element, "controller", id=sign.id, type=0, sequence=turn)
