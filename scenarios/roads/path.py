"""A way along lane centres, and where a moving car is on it."""

import hashlib
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from scenarios.commands import Command
from scenarios.geometry import Floats, Pose
from scenarios.roads.lanes import Place, Signal
from scenarios.roads.network import Indices, RoadNetwork

COMMAND_NOTICE_M = 15.0
"""How long before a junction its command is given."""

LANE_CHANGE_M = 20.0
"""The distance allowed for a planned lane change."""


class Turn(NamedTuple):
    """The stretch of a path that is inside one junction."""

    start_m: float
    end_m: float
    command: Command


class Stop(NamedTuple):
    s_m: float
    signal: Signal


class LanePath:
    """Lane points about 0.5 m apart. A lane change is a step sideways, as in the Leaderboard."""

    def __init__(self, roads: RoadNetwork, places: ArrayLike) -> None:
        self.roads = roads
        self.places: Indices = np.asarray(places, np.intp)  # (n, 2): lane, point
        indices = roads.first_index[self.places[:, 0]] + self.places[:, 1]
        self.points: Floats = roads.points[indices]
        self.yaw_rad: Floats = np.unwrap(roads.yaw_rad[indices])
        self.width_m: Floats = roads.width_m[indices]

        dx, dy = np.diff(self.points[:, :2], axis=0, prepend=self.points[:1, :2]).T
        cos, sin = np.cos(self.yaw_rad), np.sin(self.yaw_rad)
        stepped = np.zeros(len(indices), bool)
        for index in np.flatnonzero(np.diff(self.places[:, 0])) + 1:
            before = roads.lanes[self.places[index - 1, 0]]
            stepped[index] = self.places[index, 0] in (before.left, before.right)
        self.s_m: Floats = np.cumsum(np.where(stepped, abs(dx * cos + dy * sin), np.hypot(dx, dy)))
        self.length_m = float(self.s_m[-1])

        steps_m = np.where(stepped, dy * cos - dx * sin, 0)
        self.shift_m: Floats = np.cumsum(steps_m)
        """How far right the lane changes so far have taken the path."""
        self.change_side = np.zeros(len(indices), int)
        """−1 during a lane change to the left, 1 to the right, and otherwise 0."""
        for index in np.flatnonzero(stepped):
            end = self.index_at(self.s_m[index] + LANE_CHANGE_M)
            self.change_side[index : end + 1] = np.sign(steps_m[index])
        self.changing = self.change_side != 0

    def __reduce__(self) -> tuple[Any, ...]:
        return LanePath, (self.roads, self.places)

    def __len__(self) -> int:
        return len(self.places)

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.places.astype("<i4").tobytes()).hexdigest()

    def pose(self, index: int) -> Pose:
        x, y, z = self.points[index].tolist()
        return Pose(x, y, z, float(self.yaw_rad[index]))

    def place(self, index: int) -> Place:
        return Place(*self.places[index].tolist())

    def index_at(self, s_m: float) -> int:
        """The first point at or past a distance, or the last point."""
        return min(int(self.s_m.searchsorted(s_m)), len(self) - 1)

    def cut(self, length_m: float) -> "LanePath":
        return LanePath(self.roads, self.places[: self.index_at(length_m) + 1])

    @cached_property
    def _junctions(self) -> list[int | None]:
        return [self.roads.lanes[lane].junction for lane in self.places[:, 0].tolist()]

    @cached_property
    def in_junction(self) -> np.ndarray:
        return np.array([junction is not None for junction in self._junctions])

    @cached_property
    def turns(self) -> tuple[Turn, ...]:
        turns = []
        for junction, run in groupby(range(len(self)), self._junctions.__getitem__):
            if junction is not None:
                inside = list(run)
                command = self.roads.commands.get(self.place(inside[-1]).lane, Command.STRAIGHT)
                turns.append(Turn(float(self.s_m[inside[0]]), float(self.s_m[inside[-1]]), command))
        return tuple(turns)

    @cached_property
    def commands(self) -> list[Command]:
        """At each point, the junction's command from shortly before it to its end."""
        commands = [Command.FOLLOW] * len(self)
        # Backwards, so that a junction in hand outranks the notice of the next.
        for turn in reversed(self.turns):
            first, last = self.index_at(turn.start_m - COMMAND_NOTICE_M), self.index_at(turn.end_m)
            commands[first : last + 1] = [turn.command] * (last + 1 - first)
        return commands

    @cached_property
    def stops(self) -> tuple[Stop, ...]:
        signals = (self.roads.signal_at.get(Place(*place)) for place in self.places.tolist())
        return tuple(
            Stop(s_m, signal)
            for s_m, signal in zip(self.s_m.tolist(), signals, strict=True)
            if signal
        )

    @cached_property
    def rows(self) -> list[list[float]]:
        """x, y, the heading's cosine and sine, and s: plain floats are quicker tick by tick."""
        columns = [self.points[:, :2], np.cos(self.yaw_rad), np.sin(self.yaw_rad), self.s_m]
        rows: list[list[float]] = np.column_stack(columns).tolist()
        return rows


class Fix(NamedTuple):
    index: int  # type: ignore[assignment]
    s_m: float
    offset_m: float  # right positive


class PathTracker:
    """Follows a car along a path. It never goes back, so a path may cross or repeat itself."""

    def __init__(self, path: LanePath, index: int = 0) -> None:
        self._rows = path.rows
        self._index = index

    def update(self, x_m: float, y_m: float) -> Fix:
        rows, index = self._rows, self._index
        # Two points a tick outrun any car, yet do not race after one that has left the path.
        for _ in range(2):
            if index + 1 < len(rows):
                x, y, cos, sin, s_m = rows[index + 1]
                index += (x_m - x) * cos + (y_m - y) * sin >= (rows[index][4] - s_m) / 2
        self._index = index
        x, y, cos, sin, s_m = rows[index]
        ahead_m = (x_m - x) * cos + (y_m - y) * sin
        return Fix(index, s_m + max(-0.5, min(ahead_m, 0.5)), (y_m - y) * cos - (x_m - x) * sin)
