"""Vehicles on rails. Each brakes for what is ahead, and waits for its turn at a junction."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scenarios.geometry import Floats
from scenarios.roads.network import Indices
from simulator.traffic.rails import BRAKING_MPS2, STEP_M, Rails

GO, YELLOW, RED, SIGN = range(4)
"""What a signal tells a vehicle."""

PARKING_M = 8.5
"""How far apart vehicles may stand at first."""

_ACCELERATION_MPS2 = 2.5
_HARDEST_MPS2 = 5.0  # a vehicle that would need more to stop for a yellow light goes on
_GAP_M = 2.0
_SHORT_OF_LINE_M = 0.8
_ASKING_M = 3.0  # how long before it would have to brake a vehicle asks for its turn
_PATIENCE_S = 1.0  # with a full street, before it takes another exit
# One that has missed a whole green keeps others out during its red too, or it might miss them all.
_PASSED_OVER_S = 15.0
_AXLES = np.array([[0.6], [-0.6]])  # as shares of half the length

Taken = NDArray[np.bool_]


class Turn(NamedTuple):
    """The part that the car under test takes in a junction."""

    way: int
    past_entry_m: float  # its middle
    waited_s: float
    has_it: bool


def parking_places(rails: Rails) -> tuple[Indices, Indices]:
    """A way and a point of its track, for each place in which a vehicle can begin."""
    ways, points = [np.empty(0, int)], [np.empty(0, int)]
    for street_m, onward in zip(rails.street_m, rails.ways_from, strict=True):
        along_m = np.arange(street_m - PARKING_M / 2 - 1, PARKING_M / 2, -PARKING_M)
        ways.append(np.full(len(along_m), onward[0]))
        points.append(rails.begin[onward[0]] + (along_m / STEP_M).astype(int))
    return np.concatenate(ways), np.concatenate(points)


class Vehicles:
    """Places and lengths are counted in the rails' points."""

    def __init__(
        self,
        rails: Rails,
        ways: Indices,
        points: Indices,
        lengths_m: Floats,
        cruise_mps: Floats,
        rng: np.random.Generator,
    ) -> None:
        self._rails, self._cruise_mps, self._rng = rails, cruise_mps, rng
        self._way, self._at = ways.copy(), points.astype(float)
        self._half, self._needs_m = lengths_m / 2 / STEP_M, lengths_m + _GAP_M + STEP_M
        count = len(ways)
        self.speeds_mps, self.braking = np.zeros(count), np.zeros(count, bool)
        self._has_turn, self._waited_s = np.zeros(count, bool), np.zeros(count)
        self._halted_at = np.zeros(count, int)  # the last stop sign
        self._load_m = np.zeros(len(rails.street_m))  # of those on a street, or bound for it
        np.add.at(self._load_m, rails.entry_street[ways], self._needs_m)
        self._body = np.linspace(-1, 1, math.ceil(2 * self._half.max(initial=0)) + 2)
        sight_m = cruise_mps.max(initial=0) ** 2 / (2 * BRAKING_MPS2) + _GAP_M + _ASKING_M
        self._sight = np.arange(1, round(sight_m / STEP_M))
        for number, way in enumerate(ways):
            self._choose(number, rails.entry_street[way], rails.begin[way])

    def poses(self) -> Floats:
        """Both axles are on the rail."""
        axles = self._at + _AXLES * self._half
        whole, points = axles.astype(int), self._rails.points
        before = points[whole]
        front, rear = before + (points[whole + 1] - before) * (axles - whole)[..., None]
        poses, (dx, dy, dz) = np.empty((len(front), 5)), (front - rear).T
        poses[:, :3] = (front + rear) / 2
        poses[:, 3], poses[:, 4] = np.arctan2(dy, dx), np.arctan2(dz, np.hypot(dx, dy))
        return poses

    def claimed_slots(self) -> Indices:
        """Those that they are on, and those that they could not gently stop short of."""
        reach = self._half + (self.speeds_mps**2 / BRAKING_MPS2 + _ASKING_M) / STEP_M
        steps = np.arange(-self._half.max(initial=0), reach.max(initial=0))
        points = self._at[:, None] + steps.clip(-self._half[:, None], reach[:, None])
        return self._rails.slot.take(points.astype(int).ravel(), mode="clip")

    def advance(self, seconds: float, taken: Taken, signals: Indices, car: Turn | None) -> bool:
        """`taken` has the slots that others are on. Says whether the car has its turn."""
        rails, at, half, speeds_mps = self._rails, self._at, self._half, self.speeds_mps
        taken[rails.slot[(at[:, None] + half[:, None] * self._body).astype(int)]] = True
        nose = at + half
        tip = nose.astype(int)
        ahead = taken[rails.slot[tip[:, None] + self._sight]]
        ahead[:, -1] = True
        clear_m = (tip + 1 + ahead.argmax(axis=1) - nose) * STEP_M
        signal_m = self._signal_m(nose, tip, signals)

        entry_m = (rails.entry[self._way] - nose) * STEP_M
        is_held = signal_m <= entry_m
        self._give_back(self._has_turn & is_held)
        is_near = entry_m < speeds_mps**2 / (2 * BRAKING_MPS2) + _ASKING_M
        asking = is_near & (clear_m >= entry_m) & ~(self._has_turn | is_held)
        self._waited_s = (self._waited_s + seconds * asking) * ~self._has_turn
        car_has_turn = self._take_turns(asking, car)

        line_m = np.where(self._has_turn, (rails.end[self._way] - nose) * STEP_M, entry_m)
        room_m = np.minimum(clear_m - _GAP_M, np.minimum(line_m, signal_m) - _SHORT_OF_LINE_M)
        room_m = np.maximum(room_m, 0)
        wanted_mps = np.minimum(self._cruise_mps, rails.limit_mps[at.astype(int)])
        safe_mps = np.minimum(np.sqrt(2 * BRAKING_MPS2 * room_m), room_m / seconds)
        self.speeds_mps = np.minimum(
            np.minimum(wanted_mps, safe_mps), speeds_mps + _ACCELERATION_MPS2 * seconds
        )
        self.braking = (self.speeds_mps < speeds_mps - seconds) | (self.speeds_mps < 0.1)
        at += self.speeds_mps * (seconds / STEP_M)
        for number in (at - half > rails.exit[self._way]).nonzero()[0].tolist():
            way = self._way[number]
            self._has_turn[number] = False
            self._choose(number, rails.exit_street[way], rails.exit[way])
        return car_has_turn

    def _signal_m(self, nose: Floats, tip: Indices, signals: Indices) -> Floats:
        """How far ahead of each is the line that it must stop at."""
        stop = self._rails.next_stop[np.maximum(tip, self._halted_at) + 1]
        told, line_m = signals[self._rails.signal[stop]], (stop - nose) * STEP_M
        has_halted = (told == SIGN) & (line_m < 2 * _SHORT_OF_LINE_M) & (self.speeds_mps < 0.05)
        self._halted_at[has_halted] = stop[has_halted]
        too_late = (told == YELLOW) & (self.speeds_mps**2 > 2 * _HARDEST_MPS2 * line_m)
        return np.where((told == GO) | too_late, np.inf, line_m)

    def _take_turns(self, asking: Taken, car: Turn | None) -> bool:
        """The longest waiting goes first, and nobody enters a junction that it could not leave."""
        rails, has_it = self._rails, bool(car and car.has_it)
        waiting = asking | (self._waited_s > _PASSED_OVER_S)
        queue = [(self._waited_s[number], number) for number in waiting.nonzero()[0].tolist()]
        queue += [(car.waited_s, -1)] if car and not has_it else []
        if not queue:
            return has_it
        ways = self._way[self._has_turn]
        past = self._at[self._has_turn] - rails.entry[ways]
        barred = (rails.clear_at[ways] > past[:, None]).any(axis=0)
        if car and has_it:
            barred |= rails.clear_at[car.way] > car.past_entry_m / STEP_M
        for waited_s, number in sorted(queue, reverse=True):
            way = car.way if car and number < 0 else self._way[number]
            if number >= 0 and not self._has_room(number, rails.exit_street[way]):
                if waited_s > _PATIENCE_S:
                    self._choose(number, rails.entry_street[way], rails.begin[way])
                continue
            if number < 0:
                has_it = not barred[way]
            elif asking[number] and not barred[way]:
                self._has_turn[number] = True
                self._move_load(number, rails.entry_street[way], rails.exit_street[way])
            barred |= rails.clear_at[way] > -np.inf
        return has_it

    def _give_back(self, whose: Taken) -> None:
        for number in whose.nonzero()[0].tolist():
            way, self._has_turn[number] = self._way[number], False
            self._move_load(number, self._rails.exit_street[way], self._rails.entry_street[way])

    def _move_load(self, number: int, before: int, after: int) -> None:
        self._load_m[before] -= self._needs_m[number]
        self._load_m[after] += self._needs_m[number]

    def _has_room(self, number: int, street: int) -> bool:
        return bool(self._load_m[street] + self._needs_m[number] <= self._rails.street_m[street])

    def _choose(self, number: int, street: int, street_begins: int) -> None:
        """Put a vehicle on a track from its street. An emptier exit is the likelier."""
        rails = self._rails
        ways = rails.ways_from[street]
        exits = rails.exit_street[ways]
        free = np.maximum(1 - self._load_m[exits] / rails.street_m[exits], 0.01) ** 2
        way = ways[free.cumsum().searchsorted(self._rng.random() * free.sum())]
        shift = rails.begin[way] - street_begins
        halted = self._halted_at[number] > street_begins
        self._way[number] = way
        self._at[number] += shift
        self._halted_at[number] = self._halted_at[number] + shift if halted else 0
