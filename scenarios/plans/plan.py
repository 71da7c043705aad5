"""The plan that a user writes: streets as lists of points. Junctions arise where they meet."""

from itertools import pairwise
from math import atan2, dist, radians
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from scenarios.geometry import wrap
from steerlab_common.records import Record

LIMIT_KM = 200
LIMIT_M = 20_000
LIMIT_POINTS = 2_000

Coordinate = Annotated[float, Field(ge=-LIMIT_M, le=LIMIT_M)]
Point = Annotated[tuple[Coordinate, ...], Field(min_length=2, max_length=3)]
"""x and y in CARLA's frame, then the height if it is not 0."""


class Style(Record):
    """What a street is like. Set at the top of a plan, it holds for every street."""

    lanes: int = Field(1, ge=1, le=8, description="each way")
    one_way: bool = False
    lane_width_m: float = Field(4.0, ge=2.5, le=8)
    median_m: float = Field(0.0, ge=0, le=100, description="open ground between the two ways")
    shoulder_m: float = Field(0.3, ge=0.1, le=5)
    sidewalk_m: float = Field(4.0, ge=0, le=10)
    radius_m: float = Field(10.0, ge=3, le=5000, description="of bends, or the most that fits")
    parking_m: float = Field(0.0, ge=0, le=5, description="a parking lane on the right of each way")
    centre_line: Literal["broken", "solid", "double", "none"] | None = None
    centre_colour: Literal["yellow", "white"] = "yellow"
    edge_lines: bool | None = Field(None, description="left out: where there is no sidewalk")

    @property
    def verge_m(self) -> float:
        """The pavement on the right of the driving lanes."""
        return self.parking_m + self.shoulder_m

    @property
    def half_width_m(self) -> float:
        """From the centre line to the right edge of the pavement."""
        way_m = self.lanes * self.lane_width_m
        if self.one_way:
            return way_m / 2 + self.verge_m
        return (self.median_m / 2 + self.shoulder_m if self.median_m else 0) + way_m + self.verge_m


class Street(Style):
    points: tuple[Point, ...] = Field(min_length=2, max_length=200)
    loop: bool = False
    dead_end: bool = Field(False, description="whether it may stop without meeting a street")

    @property
    def corners(self) -> list[tuple[float, float, float]]:
        """The points with their heights. A loop's last is its first again."""
        corners = [(x, y, z[0] if z else 0.0) for x, y, *z in self.points]
        return [*corners, corners[0]] if self.loop and corners[0] != corners[-1] else corners

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        for a, b in pairwise(self.corners):
            if (run_m := dist(a[:2], b[:2])) < 1:
                raise ValueError(
                    f"two points in a row are within 1 m of each other at {where(*a[:2])}. "
                    "Remove one."
                )
            if abs(a[2] - b[2]) > 0.15 * run_m:
                raise ValueError(
                    f"the slope after {where(*a[:2])} is steeper than 15%. A point's third number "
                    "is its height, and 0 if left out: bring the two heights closer."
                )
        sides = [*pairwise(self.corners), *[(self.corners[0], self.corners[1])] * self.loop]
        headings = [(a, atan2(b[1] - a[1], b[0] - a[0])) for a, b in sides]
        for (_, before_rad), (corner, after_rad) in pairwise(headings):
            if abs(wrap(after_rad - before_rad)) > radians(179):
                raise ValueError(
                    f"the street doubles back on itself at {where(*corner[:2])}. List its points "
                    "in their order along it, and give a loop three corners or more."
                )
        return self


class Roundabout(Record):
    """A one-way ring with no signals. A street that reaches or crosses it joins it there."""

    centre: Point
    radius_m: float = Field(20.0, ge=8, le=200, description="to the middle of the ring's lanes")
    lanes: int = Field(1, ge=1, le=4)
    lane_width_m: float | None = Field(None, ge=2.5, le=8)
    shoulder_m: float | None = Field(None, ge=0.1, le=5)
    sidewalk_m: float | None = Field(None, ge=0, le=10)

    @property
    def middle(self) -> tuple[float, float, float]:
        x, y, *z = self.centre
        return x, y, z[0] if z else 0.0

    def ring(self, style: Style) -> Street:
        """A square whose bends take up its whole sides. Traffic has the island on its left."""
        (x, y, z), r = self.middle, self.radius_m
        points = ((x + r, y + r, z), (x + r, y - r, z), (x - r, y - r, z), (x - r, y + r, z))
        shared = style.model_dump(include=set(Style.model_fields) - {"median_m", "parking_m"})
        own = self.model_dump(exclude={"centre"}, exclude_none=True)
        return Street(**shared | own | {"one_way": True}, points=points, loop=True)

    @model_validator(mode="after")
    def _check_place(self) -> Self:
        if max(map(abs, self.centre[:2])) + self.radius_m > LIMIT_M:
            raise ValueError(f"the ring reaches past ±{LIMIT_M:,} m. Move it towards the origin.")
        return self


class Plan(Style):
    streets: tuple[Street, ...] = Field(min_length=1, max_length=200)
    roundabouts: tuple[Roundabout, ...] = Field((), max_length=50)
    corner_m: float = Field(4.5, ge=2, le=30, description="the kerb's radius at junctions")
    stop_signs: tuple[Point, ...] = Field((), description="junctions that have these, not lights")
    no_signals: tuple[Point, ...] = Field((), description="junctions that have neither")
    look: str | None = Field(None, description="a look's name, or a YAML file beside the plan")
    sketch: bool = Field(False, description="whether it only suggests the town it is named after")

    def styled_streets(self) -> list[Street]:
        """The streets, with the plan's style wherever they set none of their own."""
        shared = self.model_dump(include=set(Style.model_fields))
        return [Street(**shared | own.model_dump(exclude_unset=True)) for own in self.streets]

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if (count := sum(len(street.points) for street in self.streets)) > LIMIT_POINTS:
            raise ValueError(f"{count:,} points, and the limit is {LIMIT_POINTS:,}")
        sides = (side for street in self.streets for side in pairwise(street.corners))
        if (length_km := sum(dist(*side) for side in sides) / 1000) > LIMIT_KM:
            raise ValueError(f"{length_km:.0f} km of streets, and the limit is {LIMIT_KM} km")
        return self


def where(x_m: float, y_m: float) -> str:
    """A place, written as in a plan."""
    return f"[{round(x_m)}, {round(y_m)}]"
