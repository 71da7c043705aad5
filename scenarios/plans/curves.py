"""Lines in space made of straights and circular arcs, which every OpenDRIVE reader gets right."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from scenarios.geometry import Pose, wrap

_TINY_M = 1e-3
_SLOPE_STEP_M = 8.0


class Piece(NamedTuple):
    """A straight or an arc, on an even slope. Curvature is right positive."""

    start: Pose
    length_m: float
    curvature: float = 0.0
    rise_m: float = 0.0

    def at(self, s_m: float) -> Pose:
        turn_rad = self.curvature * s_m
        chord_m = 2 * math.sin(turn_rad / 2) / self.curvature if self.curvature else s_m
        pose = self.start.moved(turn_rad=turn_rad / 2).moved(chord_m, turn_rad=turn_rad / 2)
        return pose._replace(z_m=self.start.z_m + self.rise_m * s_m / self.length_m)

    @property
    def end(self) -> Pose:
        return self.at(self.length_m)

    def distance_to(self, x_m: float, y_m: float) -> float:
        """How far along the piece a point beside it lies."""
        half_m = self.length_m / 2
        ahead_m, right_m = self.at(half_m).locate(x_m, y_m)
        if self.curvature:
            ahead_m = math.atan2(ahead_m * self.curvature, 1 - right_m * self.curvature)
            ahead_m /= self.curvature
        return half_m + ahead_m


@dataclass(frozen=True)
class Curve:
    pieces: tuple[Piece, ...]

    @cached_property
    def starts_m(self) -> list[float]:
        """Where each piece starts, then where the last one ends."""
        return [0.0, *accumulate(piece.length_m for piece in self.pieces)]

    @property
    def length_m(self) -> float:
        return self.starts_m[-1]

    @property
    def start(self) -> Pose:
        return self.pieces[0].start

    @property
    def end(self) -> Pose:
        return self.pieces[-1].end

    def at(self, s_m: float) -> Pose:
        index = bisect_right(self.starts_m, s_m, 1, len(self.pieces)) - 1
        return self.pieces[index].at(s_m - self.starts_m[index])

    def between(self, from_m: float, to_m: float) -> "Curve":
        pieces = []
        for piece, start_m in zip(self.pieces, self.starts_m, strict=False):
            first_m, last_m = max(from_m - start_m, 0), min(to_m - start_m, piece.length_m)
            if (length_m := last_m - first_m) > _TINY_M:
                rise_m = piece.rise_m * length_m / piece.length_m
                pieces.append(Piece(piece.at(first_m), length_m, piece.curvature, rise_m))
        return Curve(tuple(pieces))

    def shifted(self, right_m: float) -> "Curve":
        """The parallel curve."""
        pieces = []
        for start, length_m, curvature, rise_m in self.pieces:
            scale = 1 - curvature * right_m
            pieces.append(
                Piece(start.moved(right_m=right_m), length_m * scale, curvature / scale, rise_m)
            )
        return Curve(tuple(pieces))

    def reversed(self) -> "Curve":
        return Curve(
            tuple(
                Piece(p.end.moved(turn_rad=math.pi), p.length_m, -p.curvature, -p.rise_m)
                for p in self.pieces[::-1]
            )
        )

    def with_heights(self, at_m: Sequence[float], heights_m: Sequence[float]) -> "Curve":
        """The curve through these heights, level at each, with an eased slope between them."""

        def height_m(s_m: float) -> float:
            knot, share = divmod(float(np.interp(s_m, at_m, range(len(at_m)))), 1)
            eased = knot + share**2 * (3 - 2 * share)
            return float(np.interp(eased, range(len(at_m)), heights_m))

        cuts_m = [0.0]
        for (a_m, b_m), (low, high) in zip(pairwise(at_m), pairwise(heights_m), strict=True):
            if low != high:
                cuts_m += np.linspace(a_m, b_m, int((b_m - a_m) / _SLOPE_STEP_M) + 2).tolist()
        pieces, s_m = [], 0.0
        for a_m, b_m in pairwise([*cuts_m, self.length_m]):
            for start, length_m, curvature, _ in self.between(a_m, b_m).pieces:
                z_m, s_m = height_m(s_m), s_m + length_m
                pieces.append(
                    Piece(start._replace(z_m=z_m), length_m, curvature, height_m(s_m) - z_m)
                )
        return Curve(tuple(pieces))


def rounded(corners: Sequence[tuple[float, float, float]], radius_m: float, loop: bool) -> Curve:
    """The line through the corners, each cut by an arc of this radius or the largest that fits."""
    sides = list(pairwise(corners))
    lengths_m = [math.dist(a[:2], b[:2]) for a, b in sides]
    yaws_rad = [math.atan2(b[1] - a[1], b[0] - a[0]) for a, b in sides]
    closing_rad = wrap(yaws_rad[0] - yaws_rad[-1]) if loop else 0.0
    turns_rad = [closing_rad, *(wrap(b - a) for a, b in pairwise(yaws_rad)), closing_rad]
    # An arc takes the same length off both of its sides, and shares each with the next arc.
    wanted_m = [radius_m * math.tan(abs(turn_rad) / 2) for turn_rad in turns_rad]
    fits = [
        length_m / max(sum(both_m), length_m)
        for length_m, both_m in zip(lengths_m, pairwise(wanted_m), strict=True)
    ]
    fits = [fits[-1], *fits, fits[0]]
    shares = [min(both) for both in pairwise(fits)]
    cuts_m = [cut_m * share for cut_m, share in zip(wanted_m, shares, strict=True)]

    # Each side runs from the middle of one arc to the middle of the next.
    halves = [
        (radius_m * share * abs(turn_rad) / 2, turn_rad / 2)
        for share, turn_rad in zip(shares, turns_rad, strict=True)
    ]
    steps, at_m = [], [0.0]
    for side, length_m in enumerate(lengths_m):
        run = [halves[side], (length_m - cuts_m[side] - cuts_m[side + 1], 0.0), halves[side + 1]]
        steps += run
        at_m.append(at_m[-1] + sum(step_m for step_m, _ in run))
    start = Pose(*corners[0], yaws_rad[0]).moved(cuts_m[0])
    if closing_rad:
        start = Piece(start, 1.0, closing_rad / 2 / halves[0][0]).at(-halves[0][0])
    return _walk(start, steps).with_heights(at_m, [z_m for _, _, z_m in corners])


def joining(start: Pose, end: Pose) -> Curve | None:
    """A smooth way on from one pose to another: the widest single arc, or else two."""
    ahead_m, right_m = start.locate(end.x_m, end.y_m)
    turn_rad = wrap(end.yaw_rad - start.yaw_rad)
    distance_m, bearing_rad = math.hypot(ahead_m, right_m), math.atan2(right_m, ahead_m)
    if distance_m < 0.1 or abs(bearing_rad - turn_rad / 2) > math.radians(80):
        return None  # it would have to loop back
    # The two headings cross `before_m` after the start and `after_m` before the end.
    after_m = right_m / math.sin(turn_rad) if abs(turn_rad) > 0.02 else 0.0
    before_m = ahead_m - after_m * math.cos(turn_rad)
    if (cut_m := min(before_m, after_m)) > 1:
        arc_m = cut_m * turn_rad / math.tan(turn_rad / 2)
        steps = [(before_m - cut_m, 0.0), (arc_m, turn_rad), (after_m - cut_m, 0.0)]
    else:
        steps = _biarc(distance_m, bearing_rad, turn_rad)
    flat = _walk(start, steps)
    return flat.with_heights([0.0, flat.length_m], [round(start.z_m, 3), round(end.z_m, 3)])


def _biarc(distance_m: float, bearing_rad: float, turn_rad: float) -> list[tuple[float, float]]:
    """Two arcs with equal chords that reach a point and arrive with a given turn."""
    chord_m = distance_m / 2 / math.cos(turn_rad / 4)
    first_rad = 2 * bearing_rad - turn_rad / 2
    return [
        (chord_m / float(np.sinc(part_rad / math.tau)), part_rad)
        for part_rad in (first_rad, turn_rad - first_rad)
    ]


def _walk(start: Pose, steps: Sequence[tuple[float, float]]) -> Curve:
    """The level curve that takes these steps, each a length and the turn made along it."""
    pieces = []
    for length_m, turn_rad in steps:
        if length_m > _TINY_M:
            pieces.append(Piece(start, length_m, turn_rad / length_m * (abs(turn_rad) > 1e-6)))
            start = pieces[-1].end
        else:
            start = start.moved(turn_rad=turn_rad)
    return Curve(tuple(pieces))
