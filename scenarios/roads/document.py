"""An OpenDRIVE file as a checked XML tree."""

import math
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

ROAD_LIMIT_KM = 500


class MapFault(Exception):
    """What is wrong with the map, in words for its user."""


def parse(opendrive: str) -> Element:
    """The root, with no namespace on any tag."""
    if not opendrive.strip():
        raise MapFault("it is empty")
    try:
        root: Element = ElementTree.fromstring(opendrive.lstrip())
    except ParseError as error:
        raise MapFault(f"it is not well-formed XML ({error})") from None
    except DefusedXmlException:
        raise MapFault("it declares XML entities, which are not read") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != "OpenDRIVE":
        raise MapFault(f"its root is <{root.tag}>, not <OpenDRIVE>")
    if not (roads := root.findall("road")):
        raise MapFault("it has no roads")
    if sum(numeric(road, "length") for road in roads) > ROAD_LIMIT_KM * 1000:
        raise MapFault(f"its roads are longer than the limit of {ROAD_LIMIT_KM} km")
    for road in roads:
        if road.find("lanes/laneSection") is None or road.find("planView/geometry") is None:
            raise MapFault(f"road {road.get('id')} lacks its geometry or its lanes")
        if road.get("rule") == "LHT":
            raise MapFault(
                f"road {road.get('id')} has left-hand traffic, and the maneuvers keep right"
            )
    return root


def numeric(element: Element, name: str, default: float | None = None) -> float:
    text = element.get(name, "")
    if not text and default is not None:
        return default
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise MapFault(f"a <{element.tag}> has {name}={text!r}, which is not a number")
