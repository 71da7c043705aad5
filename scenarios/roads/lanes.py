"""The records that a road network is made of."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scenarios.geometry import Floats, Pose

SPACING_M = 0.5
"""About how far apart a lane's points are."""

GREEN_S, YELLOW_S, _TURN_S = 10, 3, 15


class Marking(NamedTuple):
    """A line along a lane's edge, in OpenDRIVE's words, from one point of the lane to another."""

    first: int
    last: int
    kind: str  # "solid", "broken", "solid solid", "curb", ...
    colour: str  # "white", "yellow", ...
    width_m: float


class Place(NamedTuple):
    """One point of one lane."""

    lane: int
    point: int


@dataclass(frozen=True, eq=False)
class Lane:
    """One lane of one OpenDRIVE lane section. Points, left and right follow the traffic."""

    id: int  # its index in the network's lanes
    road: int
    section: int
    number: int  # OpenDRIVE's lane id: negative lanes run along the road's reference line
    kind: str  # OpenDRIVE's type in lower case: "driving", "shoulder", "sidewalk", "none", ...
    junction: int | None
    points: Floats  # (n, 3) along the centre; lanes of one section have the same n
    yaw_rad: Floats  # (n,), unwrapped
    width_m: Floats  # (n,)
    s_m: Floats  # (n,), distance from the first point
    left_marks: tuple[Marking, ...]
    right_marks: tuple[Marking, ...]
    left: int | None  # the lane beside it, of any kind or direction
    right: int | None
    may_leave_left: NDArray[np.bool_]  # (n,), whether the marking allows a lane change
    may_leave_right: NDArray[np.bool_]
    successors: tuple[int, ...]  # driving lanes only

    @property
    def is_driving(self) -> bool:
        return self.kind == "driving"

    @property
    def length_m(self) -> float:
        return float(self.s_m[-1])

    @property
    def turn_rad(self) -> float:
        """The change of heading from end to end, right positive."""
        return float(self.yaw_rad[-1] - self.yaw_rad[0])

    def pose(self, point: int) -> Pose:
        x, y, z = self.points[point].tolist()
        return Pose(x, y, z, float(self.yaw_rad[point]))

    def edge(self, side: float) -> Floats:
        """(n, 3) points along the left edge for −1, the right edge for 1, or between."""
        right = np.column_stack([-np.sin(self.yaw_rad), np.cos(self.yaw_rad), 0 * self.yaw_rad])
        return self.points + right * (side * self.width_m / 2)[:, None]

    def runs_with(self, other: "Lane") -> bool:
        """Whether a lane of the same section carries traffic the same way."""
        return (self.number < 0) == (other.number < 0)


def predecessors_of(lanes: tuple[Lane, ...]) -> dict[int, list[Lane]]:
    """For each lane's id, the lanes that lead into it."""
    predecessors: dict[int, list[Lane]] = {lane.id: [] for lane in lanes}
    for lane in lanes:
        for successor in lane.successors:
            predecessors[successor].append(lane)
    return predecessors


class Light(StrEnum):
    GREEN = "green"
    YELLOW = "yellow"
    RED = "red"


@dataclass(frozen=True)
class Signal:
    """A traffic light or stop sign, with the place in each lane where it stops traffic."""

    id: str  # OpenDRIVE's signal id
    is_light: bool
    position: tuple[float, float, float]  # where the map puts its foot, which may be anywhere
    stop_lines: tuple[Place, ...]  # each lane's last point before the junction
    junction: int | None
    phase: int  # the lights of a junction take turns: this one's turn, of `phases`
    phases: int

    def light_at(self, time_s: float) -> Light:
        """CARLA's default cycle: 10 s green, 3 s yellow, then 2 s with all red."""
        since_green_s = (time_s - self.green_at_s) % self.cycle_s
        if since_green_s < GREEN_S:
            return Light.GREEN
        return Light.YELLOW if since_green_s < GREEN_S + YELLOW_S else Light.RED

    @property
    def cycle_s(self) -> float:
        return _TURN_S * max(self.phases, 2)

    @property
    def green_at_s(self) -> float:
        """A time at which it turns green. Junctions are out of step, so drives meet all colours."""
        return _TURN_S * self.phase - 7 * (self.junction or 0)


class Survey(NamedTuple):
    """All that is read from a map."""

    lanes: tuple[Lane, ...]
    signals: tuple[Signal, ...]
    jumps: tuple[str, ...]  # the lanes that end because the map steps sideways there
