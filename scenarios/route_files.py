"""Route files: the CARLA Leaderboard's XML, 1.0 and 2.x, and NoCrash's start and goal pairs."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from scenarios.geometry import wrap
from scenarios.roads.path import LANE_CHANGE_M, LanePath
from scenarios.roads.planner import Keypoint, NoRoute, path_through
from scenarios.routes import Route, Weathers
from scenarios.towns import Town, town_key
from scenarios.weather import PARAMETERS, Weather
from steerlab_common.errors import UserError
from steerlab_common.files import read_bytes, write_text
from steerlab_common.release import release_text

LIMIT_MB = 20
LIMIT_ROUTES = 10_000
LIMIT_WAYPOINTS = 2_000
_LIMIT_COORDINATE_M = 1_000_000

# More than a lane's width: the path does not go where the file says.
_ASTRAY_M = 5.0
_WAYPOINT_SPACING_M = 50.0
# A waypoint this soon after a lane change leaves the planner no room to begin it later.
_CHANGE_PINNED_M = 0.6 * LANE_CHANGE_M

# What the Leaderboard assumes for the values that a <weather> leaves out.
_WEATHER_1 = dict.fromkeys(PARAMETERS, 0.0) | {"rayleigh_scattering_scale": 0.0331}
_WEATHER_2 = _WEATHER_1 | {"sun_altitude_angle": 70.0, "cloudiness": 50.0}


class UndrivableRoute(NamedTuple):
    name: str
    town: str
    weathers: Weathers
    reason: str


class RouteFile(NamedTuple):
    routes: list[Route]
    undrivable: list[UndrivableRoute]
    notes: tuple[str, ...]  # a sentence for each route that cannot be driven or that strays


def read_routes(path: Path, town: Town) -> RouteFile:
    """One town's routes. Those that its map cannot carry are listed apart."""
    path = Path(path)
    routes, undrivable, notes = [], [], []
    for name, element in _of_town(path, town.name).items():
        source = f"{path}: route {name}"
        keypoints, weathers = _keypoints(element, source), _weathers(element, source)
        try:
            lanes = path_through(town.roads, keypoints)
        except NoRoute as reason:
            undrivable.append(UndrivableRoute(name, town.name, weathers, str(reason)))
            notes.append(f"Route {name} of {town.name} cannot be driven: {reason}.")
            continue
        notes += [f"Route {name} of {town.name} {fault}." for fault in _strays(lanes, keypoints)]
        hazards = len(element.findall("{*}scenarios/{*}scenario"))
        routes.append(Route(name, town.name, lanes, weathers, hazards))
    if notes and town.map == "sketch":
        notes.append(f"This {town.name} is a sketch. Routes made for CARLA's own need --maps.")
    if not routes:
        reasons = " ".join(dict.fromkeys([notes[0], notes[-1]]))
        raise NoRoute(f"{path}: the map can carry no route of {town.name}. {reasons}")
    return RouteFile(routes, undrivable, tuple(notes))


def _strays(path: LanePath, keypoints: Sequence[Keypoint]) -> Iterator[str]:
    """The ways in which a path is probably not the one that the file's author meant."""
    spots = np.array([keypoint[:2] for keypoint in keypoints])
    misses_m = [np.hypot(*(path.points[:, :2] - spot).T).min() for spot in spots]
    if max(misses_m) > _ASTRAY_M:
        yield f"misses its waypoint {np.argmax(misses_m) + 1} by {max(misses_m):.0f} m"
    # Waypoints so close together trace the whole way, so extra length is a detour.
    legs_m = np.hypot(*np.diff(spots, axis=0).T)
    traced = len(legs_m) > 1 and np.median(legs_m) < 100
    if traced and path.length_m > 1.15 * legs_m.sum() + 100:
        yield (
            f"is {path.length_m:.0f} m long where its waypoints span {legs_m.sum():.0f} m, "
            "because the lanes force a detour"
        )


def _of_town(path: Path, town: str) -> dict[str, Element]:
    """The town's <route> elements by id."""
    chosen: dict[str, Element] = {}
    towns = Counter[str]()
    for number, element in enumerate(_parse(path), start=1):
        name = element.get("id", "").strip()
        own = element.get("town", element.get("map", "")).strip()  # NoCrash says "map"
        if not (name and own):
            raise UserError(f"{path}: <route> number {number} needs both an id and a town.")
        towns[own] += 1
        if town_key(own) == town_key(town) and chosen.setdefault(name, element) is not element:
            raise UserError(f"{path}: two routes of {town} have the id {name}. Renumber one.")
    if not chosen:
        held = ", ".join(f"{name} ({count})" for name, count in towns.most_common(12))
        raise UserError(f"{path} has no route in {town}. Give --town one of its towns: {held}.")
    return chosen


def _parse(path: Path) -> list[Element]:
    try:
        root = ElementTree.fromstring(read_bytes(path, LIMIT_MB).lstrip())
    except DefusedXmlException:
        raise UserError(f"{path} declares XML entities, which are not read.") from None
    except (ParseError, LookupError, ValueError) as error:
        raise UserError(f"{path} is not well-formed XML: {error}.") from None
    routes: list[Element] = root.findall("{*}route")
    if not routes:
        raise UserError(f"{path} is not a route file: expected <route> elements inside <routes>.")
    if len(routes) > LIMIT_ROUTES:
        raise UserError(f"{path} has {len(routes):,} routes, and the limit is {LIMIT_ROUTES:,}.")
    return routes


def _keypoints(route: Element, source: str) -> list[Keypoint]:
    points = route.findall("{*}waypoint") or route.findall("{*}waypoints/{*}position")
    if not 2 <= len(points) <= LIMIT_WAYPOINTS:
        raise UserError(
            f"{source} needs 2 to {LIMIT_WAYPOINTS:,} waypoints, and has {len(points):,}."
        )
    keypoints: list[Keypoint] = []
    for number, point in enumerate(points, start=1):
        place = f"{source}, waypoint {number}"
        x, y, z = (
            _number(point, key, place, -_LIMIT_COORDINATE_M, _LIMIT_COORDINATE_M) for key in "xyz"
        )
        # The Leaderboard ignores a waypoint's yaw, so files may hold anything there.
        keypoints.append((x, y, z, None))
    return keypoints


def _number(element: Element, key: str, source: str, low: float, high: float) -> float:
    text = element.get(key)
    if text is None:
        raise UserError(f"{source} has no {key}.")
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not low <= value <= high:
        raise UserError(
            f"{source}: {key} must be a number from {low:,} to {high:,}, got {text!r:.40}."
        )
    return value


def _weathers(route: Element, source: str) -> Weathers:
    source += ", weather"
    given = [(0.0, _WEATHER_1, element) for element in route.findall("{*}weather")[:1]] or [
        (_number(element, "route_percentage", source, 0, 100), _WEATHER_2, element)
        for element in route.iterfind("{*}weathers/{*}weather")
    ]
    steps = []
    for percent, defaults, element in sorted(given, key=lambda step: step[0]):
        values = {key: element.get(key, default) for key, default in defaults.items()}
        steps.append((percent, Weather.checked({"name": "unnamed"} | values, source)))
    if not steps:
        return ()
    # Routes in the same weather share its name, so that their scores are grouped.
    # The name is a label in tables, so unlike an identity it must outlast a release.
    values_text = json.dumps([[(at, each.model_dump()) for at, each in steps]], sort_keys=True)
    first, code = steps[0][1], hashlib.sha256(values_text.encode()).hexdigest()[:6]
    name = f"sun{first.sun_altitude_angle:.0f}_cloud{first.cloudiness:.0f}_{code}"
    return tuple((at, weather.model_copy(update={"name": name})) for at, weather in steps)


def write_routes(path: Path, routes: Iterable[Route]) -> None:
    """The routes' paths as Leaderboard 1.0 XML, with enough waypoints to allow no other path."""
    root = Element("routes", made_by=release_text())
    for route in routes:
        element = SubElement(root, "route", id=route.name, town=route.town)
        for index in _telling_points(route.path):
            x, y, z, yaw_rad = route.path.pose(index)
            values = {
                "x": x,
                "y": y,
                "z": z,
                "pitch": 0,
                "roll": 0,
                "yaw": math.degrees(wrap(yaw_rad)),
            }
            SubElement(element, "waypoint", {key: f"{value:z.3f}" for key, value in values.items()})
    indent(root)
    write_text(Path(path), f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n')


def _telling_points(path: LanePath) -> list[int]:
    """Both ends, each side of every junction and lane change, and some along the open road."""
    steps = np.flatnonzero(np.diff(path.shift_m)).tolist()
    changes = [(step, path.index_at(path.s_m[step] + _CHANGE_PINNED_M)) for step in steps]
    wanted_m = [
        *np.arange(0, path.length_m, _WAYPOINT_SPACING_M),
        *(s_m for turn in path.turns for s_m in (turn.start_m - 2, turn.end_m + 2)),
    ]
    along = [
        index
        for index in map(path.index_at, wanted_m)
        if not path.in_junction[index] and not any(a < index < b for a, b in changes)
    ]
    return sorted({0, *along, *(index for change in changes for index in change), len(path) - 1})
