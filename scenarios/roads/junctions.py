"""Names each way through a junction as left, right or straight."""

import math
from collections.abc import Iterator

from scenarios.commands import Command
from scenarios.roads.lanes import Lane

TURN_RAD = math.radians(35)
# A highway may bend through a junction. With no choice of way, so gentle a bend is no turn.
_GENTLE_RADIUS_M = 40.0

_Way = tuple[Lane, ...]


def junction_commands(lanes: tuple[Lane, ...]) -> dict[int, Command]:
    commands: dict[int, Command] = {}
    for entry in lanes:
        ways = [
            way
            for successor in entry.successors
            if lanes[successor].junction not in (None, entry.junction)
            for way in _ways(lanes, (lanes[successor],))
        ]
        for way, command in zip(ways, _named(ways), strict=True):
            commands |= dict.fromkeys((lane.id for lane in way), command)
    return commands


def _ways(lanes: tuple[Lane, ...], begun: _Way) -> Iterator[_Way]:
    onward = [
        lanes[i]
        for i in begun[-1].successors
        if lanes[i].junction == begun[0].junction and lanes[i] not in begun
    ]
    for lane in onward:
        yield from _ways(lanes, (*begun, lane))
    if not onward:
        yield begun


def _named(ways: list[_Way]) -> Iterator[Command]:
    turns_rad = [sum(lane.turn_rad for lane in way) for way in ways]
    straightest_rad = min(turns_rad, key=abs, default=0.0)
    for way, turn_rad in zip(ways, turns_rad, strict=True):
        length_m = sum(lane.length_m for lane in way)
        gentle = len(ways) == 1 and length_m > _GENTLE_RADIUS_M * abs(turn_rad)
        if abs(turn_rad) > TURN_RAD and not gentle:
            yield Command.RIGHT if turn_rad > 0 else Command.LEFT
        elif abs(turn_rad - straightest_rad) > math.radians(3):
            # A slip road parts from the way ahead at a shallow angle.
            yield Command.RIGHT if turn_rad > straightest_rad else Command.LEFT
        else:
            yield Command.STRAIGHT
