"""What moving vehicles and pedestrians are made of: a few boxes each, in a box of size 1."""

from collections.abc import Iterator, Sequence

import numpy as np

from simulator.embedded.mesh import QUAD, Point
from simulator.embedded.noise import Field

# What a face is made of, as in shaders/actor.glsl.
OWN_COLOUR, PAINT, TROUSERS, TAIL_LAMP, HEAD_LAMP = range(5)

_GLASS, _RUBBER, _HUB = (0.12, 0.15, 0.19), (0.05, 0.05, 0.06), (0.5, 0.5, 0.52)
_SKIN, _HAIR, _PLATE = (0.78, 0.58, 0.46), (0.17, 0.12, 0.09), (0.85, 0.85, 0.8)
_WHITE = (1, 1, 1)

Span = tuple[float, float]
Face = tuple[Sequence[Point], Point, int, float]
"""Corners, colour, material, and how far its lowest corners swing at each stride."""


def actor_mesh(build: str) -> Field:
    """(n, 12) vertices: position, colour, material and swing, and the normal. x points ahead."""
    faces = _walker() if build == "walker" else _vehicle(*_VEHICLES[build])
    rows = []
    for corners, colour, material, swing in faces:
        points = np.array(corners, float)
        normal = np.cross(points[2] - points[0], points[3] - points[1])
        low = points[:, 2] == points[:, 2].min()
        rows += [
            (*points[n], *colour, material, swing * low[n], 0, *normal / np.linalg.norm(normal))
            for n in QUAD
        ]
    return np.array(rows, np.float32)


# The height of the bonnet, where the cabin's foot and its roof begin and end, and how much of the
# cabin's length is glass.
_VEHICLES: dict[str, tuple[float, Span, Span, float]] = {
    "saloon": (0.6, (-0.37, 0.24), (-0.22, 0.07), 1),
    "hatchback": (0.58, (-0.49, 0.24), (-0.42, 0.08), 1),
    "van": (0.48, (-0.5, 0.38), (-0.5, 0.25), 0.25),
}


def _vehicle(waist: float, foot: Span, roof: Span, glazed: float) -> Iterator[Face]:
    sill = 0.28 * waist
    yield from _box((-0.5, 0.5), (-0.47, 0.47), (sill, waist), _WHITE, PAINT)
    cabin = list(_box(foot, (-0.46, 0.46), (waist, 1), _WHITE, PAINT, roof, (-0.38, 0.38)))
    yield from cabin
    for side, (corners, *_) in enumerate(cabin[:4]):
        if side == 0 or glazed == 1:
            yield _inset(corners, (0.06, 0.94), (0.1, 0.88)), _GLASS, OWN_COLOUR, 0
        elif side != 2:
            along = (0.03, glazed) if side == 1 else (1 - glazed, 0.97)
            yield _inset(corners, along, (0.15, 0.7)), _GLASS, OWN_COLOUR, 0
    for axle in (-0.3, 0.31):
        span, top = (axle - 0.065, axle + 0.065), 0.68 * waist
        wheels = list(_box(span, (-0.485, 0.485), (0, top), _RUBBER))
        yield from wheels[:4]
        for corners, *_ in wheels[1:4:2]:
            yield _inset(corners, (0.28, 0.72), (0.26, 0.72)), _HUB, OWN_COLOUR, 0
    front, _, back, *_ = _box((-0.5, 0.5), (-0.47, 0.47), (sill, waist), _WHITE)
    for (corners, *_), lamp in ((front, HEAD_LAMP), (back, TAIL_LAMP)):
        for across in ((0.02, 0.25), (0.75, 0.98)):
            yield _inset(corners, across, (0.6, 0.88)), _WHITE, lamp, 0
        yield _inset(corners, (0, 1), (0, 0.22)), _RUBBER, OWN_COLOUR, 0
        yield _inset(corners, (0.37, 0.63), (0.3, 0.5)), _PLATE, OWN_COLOUR, 0


def _walker() -> Iterator[Face]:
    for side in (-1, 1):
        leg, arm = (sorted((side * a, side * b)) for a, b in ((0.03, 0.36), (0.36, 0.5)))
        for span, up, material, swing in (
            (leg, (0, 0.48), TROUSERS, 1),
            (arm, (0.45, 0.8), PAINT, -0.6),
        ):
            limb = _box((-0.2, 0.2), (span[0], span[1]), up, _WHITE, material)
            yield from ((*face[:3], side * swing) for face in list(limb)[:4])
    yield from _box((-0.3, 0.3), (-0.37, 0.37), (0.47, 0.84), _WHITE, PAINT)
    yield from list(_box((-0.24, 0.24), (-0.19, 0.19), (0.84, 0.94), _SKIN))[:4]
    yield from _box((-0.28, 0.24), (-0.21, 0.21), (0.94, 1), _HAIR)


def _box(
    along: Span,
    across: Span,
    up: Span,
    colour: Point,
    material: int = OWN_COLOUR,
    top_along: Span | None = None,
    top_across: Span | None = None,
) -> Iterator[Face]:
    """The front, the right, the back, the left and the top."""
    low, high = (
        [(x[a], y[b], z) for a, b in ((1, 0), (1, 1), (0, 1), (0, 0))]
        for x, y, z in ((along, across, up[0]), (top_along or along, top_across or across, up[1]))
    )
    for n in range(4):
        yield [low[n], low[(n + 1) % 4], high[(n + 1) % 4], high[n]], colour, material, 0
    yield high, colour, material, 0


def _inset(corners: Sequence[Point], across: Span, up: Span) -> list[Point]:
    """Part of a face, standing just proud of it."""
    a, b, c, d = np.array(corners, float)
    normal = np.cross(c - a, d - b)
    proud = 0.006 * normal / np.linalg.norm(normal)
    shares = ((across[i], up[j]) for i, j in ((0, 0), (1, 0), (1, 1), (0, 1)))
    return [(a + (b - a) * u) * (1 - v) + (d + (c - d) * u) * v + proud for u, v in shares]
