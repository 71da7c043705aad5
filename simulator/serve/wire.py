"""CARLA 0.9.16's data as it travels: positional arrays in calls, packed structs in streams."""

import math
import struct
import time
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple, Self

from scenarios.geometry import Pose

VERSION = "0.9.16"
WORLD_STREAM = 1

Vector = tuple[float, float, float]
STILL: Vector = (0.0, 0.0, 0.0)

_TOKEN = struct.Struct("<IHBB16s")
_HEADER = struct.Struct("<QQd6f")
_WORLD = struct.Struct("<Qdf3iI")
_ACTOR = struct.Struct("<IB6f9f54s")
LENGTH = struct.Struct("<I")
IMAGE = struct.Struct("<IIf")
VEHICLE = struct.Struct("<3f3?ifB?IB")
TRAFFIC_LIGHT = struct.Struct("<32s4fI?B")

# Far past any town, and well inside what a float32 holds.
_LARGEST = 1e6


class Refusal(Exception):
    """A call that cannot be met. The client raises its message as a RuntimeError."""


class Message(IntEnum):
    COLLISION = 0
    RGB_IMAGE = 13
    SEGMENTATION_IMAGE = 14
    WORLD = 17


def numbers(values: Iterable[Any]) -> list[float]:
    checked = [float(value) for value in values]
    if not all(abs(value) <= _LARGEST for value in checked):
        raise Refusal(f"expected numbers within ±{_LARGEST:,.0f}, got {checked}")
    return checked


def vector(values: Iterable[Any]) -> Vector:
    x, y, z = numbers(values)
    return x, y, z


def optional(value: Sequence[Any]) -> Any:
    return value[1] if value[0] else None


class Transform(NamedTuple):
    location: Vector = STILL
    rotation: Vector = STILL  # pitch, yaw and roll, in degrees

    @classmethod
    def read(cls, sent: Sequence[Any]) -> Self:
        return cls(vector(sent[0]), vector(sent[1]))

    @classmethod
    def of(cls, pose: Pose, pitch_rad: float = 0.0, roll_rad: float = 0.0) -> Self:
        return cls(pose[:3], vector(map(math.degrees, (pitch_rad, pose.yaw_rad, roll_rad))))

    @property
    def pose(self) -> Pose:
        return Pose(*self.location, math.radians(self.rotation[1]))


class Box(NamedTuple):
    centre: Vector = STILL
    extent: Vector = STILL  # half of each side
    rotation: Vector = STILL
    actor_id: int = 0


class Control(NamedTuple):
    throttle: float = 0.0
    steer: float = 0.0
    brake: float = 0.0
    hand_brake: bool = False
    reverse: bool = False
    manual_gear_shift: bool = False
    gear: int = 0

    @classmethod
    def read(cls, sent: Sequence[Any]) -> Self:
        throttle, steer, brake, hand_brake, reverse, manual, gear = numbers(sent)
        return cls(throttle, steer, brake, bool(hand_brake), bool(reverse), bool(manual), int(gear))


class Settings(NamedTuple):
    synchronous: bool = False
    no_rendering: bool = False
    fixed_delta_s: float | None = None
    # Substeps, culling and large-map distances are kept for the client, and change nothing here.
    rest: Sequence[Any] = (True, 0.01, 10, 0.0, False, 3000.0, 2000.0, True)

    @classmethod
    def read(cls, sent: Sequence[Any]) -> Self:
        synchronous, no_rendering, fixed_delta, *rest = sent
        delta_s = optional(fixed_delta)
        if delta_s is not None and not 0 < delta_s <= 1:
            raise Refusal(f"fixed_delta_seconds must be above 0 and at most 1, got {delta_s}")
        kept = [type(like)(n) for like, n in zip(cls().rest, numbers(rest), strict=True)]
        return cls(bool(synchronous), bool(no_rendering), delta_s, kept)

    def written(self) -> list[Any]:
        delta = [False] if self.fixed_delta_s is None else [True, self.fixed_delta_s]
        return [self.synchronous, self.no_rendering, delta, *self.rest]


def token(stream_id: int, port: int) -> bytes:
    """Tells the client to connect by TCP to the host that it already calls."""
    return _TOKEN.pack(stream_id, port, 1, 0, b"")


def header(kind: Message, frame: int, elapsed_s: float, place: Transform) -> bytes:
    return _HEADER.pack(kind, frame, elapsed_s, *place.location, *place.rotation)


def world_state(episode_id: int, delta_s: float) -> bytes:
    """The start of a world message. An `actor_state` follows for each actor."""
    return _WORLD.pack(episode_id, time.time(), delta_s, 0, 0, 0, 0)


def with_map_changed(message: bytes) -> bytes:
    """A whole world message, flagged so that its reader fetches the map again."""
    flags = LENGTH.size + _HEADER.size + _WORLD.size - 4
    return message[:flags] + b"\x01" + message[flags + 1 :]


def actor_state(actor_id: int, place: Transform, motion: Sequence[float], detail: bytes) -> bytes:
    """`motion` is velocity, angular velocity and acceleration, three numbers each."""
    return _ACTOR.pack(actor_id, 1, *place.location, *place.rotation, *motion, detail)
