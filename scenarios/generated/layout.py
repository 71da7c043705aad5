"""A town while it is being laid out: its streets so far, and the room that they take."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import shapely

from scenarios.generated.dice import Dice
from scenarios.geometry import Pose
from scenarios.plans.carriageways import carriageways
from scenarios.plans.curves import Curve, rounded
from scenarios.plans.plan import Plan, Roundabout, Street, Style
from steerlab_common.errors import UserError

OFF_THE_TIE_M = 1e-6
"""Widths are round numbers, so a sum of them may fall exactly on a limit, or half way between two
roundings. The last bit of a sine, in which machines differ, would then decide."""

# A car is told of a junction 15 m before it, and should have left the last one by then.
_BETWEEN_JUNCTIONS_M = 20 + OFF_THE_TIE_M
_CHORD_RAD = 0.1
_SAMPLE_M = 4.0


class Misfit(UserError):
    """What was drawn does not fit, so it is drawn again."""


class Track:
    """A curve that shapely can measure against."""

    def __init__(self, curve: Curve) -> None:
        self.curve = curve
        spots = [
            piece.at(piece.length_m * step / steps)[:2]
            for piece in curve.pieces
            for steps in [int(abs(piece.curvature) * piece.length_m / _CHORD_RAD) + 1]
            for step in range(steps)
        ]
        self.line = shapely.LineString([*spots, curve.end[:2]])

    def along_m(self, spot: shapely.Point) -> float:
        return float(self.line.project(spot, normalized=True)) * self.curve.length_m

    def radius_m(self, s_m: float, reach_m: float) -> float:
        """That of the sharpest bend near a place."""
        pieces = self.curve.between(s_m - reach_m, s_m + reach_m).pieces
        return 1 / max(1e-9, *(abs(piece.curvature) for piece in pieces))

    def crossings(self, line: shapely.LineString) -> list[shapely.Point]:
        parts = shapely.get_parts(self.line & line)
        return [part for part in parts if part.geom_type == "Point" and not part.is_empty]


class Laid(Track):
    """A street along its centre line."""

    def __init__(self, style: Style, corners: Iterable[Sequence[float]], loop: bool = False):
        # Whole centimetres read well in a saved plan, and are the same on every machine.
        places = ([round(value + OFF_THE_TIE_M, 2) for value in corner[:3]] for corner in corners)
        points = tuple(tuple(place if any(place[2:]) else place[:2]) for place in places)
        self.street = Street.checked({**style.model_dump(), "points": points, "loop": loop}, "draw")
        self.ways = carriageways(self.street)
        self.half_m = style.half_width_m
        super().__init__(rounded(self.street.corners, style.radius_m, loop))


class Meeting(NamedTuple):
    """Where a new street meets an older one."""

    new: Laid
    old: Laid
    pose: Pose  # on the older street
    angle_rad: float  # up to a right angle
    area: shapely.Polygon
    is_crossing: bool


@dataclass
class Layout:
    dice: Dice
    corner_m: float
    gap_m: float  # the least open ground between two streets
    height_m: Callable[[float, float], float] = lambda x_m, y_m: 0.0
    streets: list[Laid] = field(default_factory=list)
    closed: list[Laid] = field(default_factory=list)  # highways and ramps, which no street joins
    meetings: list[Meeting] = field(default_factory=list)
    taken: list[shapely.Geometry] = field(default_factory=list)  # by junctions of any kind
    roundabouts: list[Roundabout] = field(default_factory=list)

    def on_the_ground(self, corners: Iterable[Sequence[float]]) -> list[tuple[float, float, float]]:
        return [(x_m, y_m, self.height_m(x_m, y_m)) for x_m, y_m, *_ in corners]

    def somewhere(self, tracks: Sequence[Track]) -> tuple[int, float]:
        """Which of the tracks, and how far along it. Every metre is as likely as any other."""
        ends_m = list(accumulate(track.curve.length_m for track in tracks))
        s_m = self.dice.between(0, ends_m[-1])
        index = int(np.searchsorted(ends_m, s_m))
        return index, ends_m[index] - s_m

    def need_room(self, area: shapely.Geometry, others: Iterable[shapely.Geometry] = ()) -> None:
        """For a junction, apart from the town's and from any others that come with it."""
        if any(shapely.distance(area, [*self.taken, *others]) < _BETWEEN_JUNCTIONS_M):
            raise Misfit("a junction lies too near another")

    def need_clearance(self, new: Laid, meetings: Sequence[Meeting]) -> None:
        """For a street, apart from all others except where it comes up to them."""
        spots = shapely.get_coordinates(new.line.segmentize(_SAMPLE_M))
        points = shapely.points(spots)
        for old in (*self.streets, *self.closed):
            apart_m = new.half_m + old.half_m + self.gap_m + OFF_THE_TIE_M
            near = shapely.distance(old.line, points) < apart_m
            for meeting in (meeting for meeting in meetings if meeting.old is old):
                reach_m = 1.2 * apart_m / math.sin(meeting.angle_rad)
                near &= np.hypot(*(spots - meeting.pose[:2]).T) > reach_m
            if near.any():
                raise Misfit("a street runs too near another")
        for each in self.roundabouts:
            if new.line.distance(shapely.Point(each.centre)) < each.radius_m + self.gap_m:
                raise Misfit("a street runs too near a roundabout")

    def plan(self) -> Plan:
        """With no key that is at its default, so that it reads well when saved."""
        streets = (laid.street for laid in (*self.streets, *self.closed))
        return Plan(
            corner_m=self.corner_m,
            streets=tuple(Street(**street.model_dump(exclude_defaults=True)) for street in streets),
            roundabouts=tuple(self.roundabouts),
        )


def attempt(draw: Callable[[], object], tries: int) -> bool:
    """Draw until it fits, and say whether it did."""
    for _ in range(tries):
        try:
            draw()
        except UserError:
            continue
        return True
    return False
