"""How fast the car goes, and who else is on the road."""

import re
from enum import StrEnum
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator

from scenarios import vehicle
from steerlab_common.errors import suggestion
from steerlab_common.settings import Name, setting

VEHICLES_LIMIT, PEDESTRIANS_LIMIT = 300, 500
SPEEDS_KMH = 5, 50
CRUISE_KMH = 10.0
EMPTY = "empty"

# NoCrash's counts of vehicles and pedestrians. Other towns get Town01's for each metre of lane.
_NOCRASH = {
    "town01": {"regular": (20, 50), "dense": (100, 250)},
    "town02": {"regular": (15, 50), "dense": (70, 150)},
}
_TOWN01_LANE_M = 5000
_NAMES = (EMPTY, *_NOCRASH["town01"])


class Shape(NamedTuple):
    """One of CARLA's blueprints, with about the box of its body."""

    type_id: str
    length_m: float
    width_m: float
    height_m: float
    build: str  # how the embedded simulator draws it

    @property
    def is_walker(self) -> bool:
        return self.type_id.startswith("walker.")


SHAPES = (
    Shape("vehicle.lincoln.mkz_2020", 4.9, 2.1, 1.5, "saloon"),
    Shape("vehicle.nissan.micra", 3.65, 1.85, 1.5, "hatchback"),
    Shape("vehicle.audi.tt", 4.2, 2.0, 1.4, "saloon"),
    Shape("vehicle.nissan.patrol", 4.6, 1.95, 1.85, "hatchback"),
    Shape("vehicle.mercedes.sprinter", 5.9, 2.0, 2.55, "van"),
    Shape("walker.pedestrian.0001", 0.4, 0.5, 1.85, "walker"),
    Shape("walker.pedestrian.0002", 0.4, 0.5, 1.85, "walker"),
    Shape("walker.pedestrian.0010", 0.4, 0.4, 1.1, "walker"),
    # The car under test. Only another client's is ever seen from outside.
    Shape("vehicle.tesla.model3", vehicle.LENGTH_M, vehicle.WIDTH_M, vehicle.HEIGHT_M, "saloon"),
)
VEHICLE_SHAPES = [number for number, shape in enumerate(SHAPES[:-1]) if not shape.is_walker]
WALKER_SHAPES = [number for number, shape in enumerate(SHAPES) if shape.is_walker]


class Hazard(StrEnum):
    """What a maneuver or a drill stages on the car's own path."""

    SLOW_VEHICLE = "slow_vehicle"
    BRAKING_VEHICLE = "braking_vehicle"
    LEAVING_VEHICLE = "leaving_vehicle"
    PEDESTRIAN = "pedestrian"
    RED_LIGHT = "red_light"
    GREEN_LIGHT = "green_light"

    @property
    def needs_light(self) -> bool:
        return self in (Hazard.RED_LIGHT, Hazard.GREEN_LIGHT)


HazardName = Annotated[Hazard, BeforeValidator(lambda name: str(name).strip().lower())]


def _spelt(given: Any) -> str:
    parts = given if isinstance(given, list | tuple) else [given]
    text = ",".join(map(str, parts)).strip().lower()
    if text in _NAMES:
        return text
    if not (counts := re.fullmatch(r"([0-9]{1,9})\s*[,;]\s*([0-9]{1,9})", text)):
        raise ValueError(
            f"expected {', '.join(_NAMES)} or two counts such as 20,50, got {given!r:.60}. "
            + suggestion(text, _NAMES)
        )
    vehicles, pedestrians = map(int, counts.groups())
    if vehicles > VEHICLES_LIMIT or pedestrians > PEDESTRIANS_LIMIT:
        raise ValueError(
            f"the limits are {VEHICLES_LIMIT} vehicles and {PEDESTRIANS_LIMIT} pedestrians, "
            f"got {text}"
        )
    return f"{vehicles},{pedestrians}" if vehicles or pedestrians else EMPTY


Density = Annotated[Name, BeforeValidator(_spelt)]


def traffic_setting(**usage: Any) -> Any:
    return setting(
        EMPTY,
        "other vehicles and pedestrians: empty, NoCrash's regular or dense, or two counts",
        metavar="NAME|VEHICLES,PEDESTRIANS",
        **usage,
    )


def speed_setting(**usage: Any) -> Any:
    low, high = SPEEDS_KMH
    return setting(CRUISE_KMH, "the cruising speed", metavar="KMH", ge=low, le=high, **usage)


def is_named(density: str) -> bool:
    return density in _NAMES


def counts_of(density: str, town_key: str, lane_m: float) -> tuple[int, int]:
    """Vehicles and pedestrians, in a town with this length of lane between its junctions."""
    if not is_named(density):
        vehicles, pedestrians = map(int, density.split(","))
        return vehicles, pedestrians
    if own := _NOCRASH.get(town_key):
        return own[density]
    vehicles, pedestrians = (
        round(count * lane_m / _TOWN01_LANE_M) for count in _NOCRASH["town01"][density]
    )
    return min(vehicles, VEHICLES_LIMIT), min(pedestrians, PEDESTRIANS_LIMIT)
