"""Tiles for solid things. A facade's tile is one bay of one storey.

Alpha is 1 where the thing's own colour tints the tile, and 0 on glass and trim.
"""

from numpy.random import Generator

from simulator.embedded.noise import Field
from simulator.embedded.textures.canvas import Painter, block, courses, grey, oval, plain, shape

GLASS = (0.13, 0.17, 0.21, 0.0)
SKY_IN_GLASS = (0.24, 0.31, 0.38, 0.0)


def _window(tile: Field, half_width: float, low: float, high: float, frame: float = 1.0) -> Field:
    left, right = 0.5 - half_width, 0.5 + half_width
    block(tile, (left - 0.04, right + 0.04), (low - 0.06, low), grey(0.55))
    block(tile, (left - 0.03, right + 0.03), (low - 0.03, high + 0.03), grey(frame, 0.6))
    block(tile, (left, right), (low, high), GLASS)
    block(tile, (left, right), (high * 0.6 + low * 0.4, high - 0.03), SKY_IN_GLASS)
    block(tile, (0.49, 0.51), (low, high), grey(frame, 0.6))
    return tile


def _banded(tile: Field, shade: float) -> Field:
    block(tile, (0, 1), (0, 0.07), grey(shade))
    return tile


def _shop(rng: Generator) -> Field:
    tile = _window(plain(rng, 0.7), 0.38, 0.14, 0.7, frame=0.3)
    block(tile, (0, 1), (0.78, 0.96), grey(0.42))
    for left in rng.uniform(0.15, 0.8, 6):
        block(tile, (left, left + 0.06), (0.83, 0.91), grey(0.9, 0.5))
        block(tile, (left, left + 0.06), (0.14, rng.uniform(0.2, 0.4)), (*rng.random(3) * 0.6, 0))
    return tile


def _car_side(rng: Generator) -> Field:
    tile = plain(rng, 0.95, 0.01)
    block(tile, (0, 1), (0, 0.14), grey(0.3))
    for x in (0.2, 0.8):
        shape(tile, oval(x, 0.14, 0.085, 0.56), grey(0.05))
        shape(tile, oval(x, 0.16, 0.04, 0.26), grey(0.55, 0.5))
    return tile


def _car_end(rng: Generator) -> Field:
    tile = plain(rng, 0.9, 0.01)
    block(tile, (0, 1), (0, 0.22), grey(0.15))
    block(tile, (0.38, 0.62), (0.35, 0.55), grey(0.9, 0.5))
    for left in (0.04, 0.74):
        block(tile, (left, left + 0.22), (0.64, 0.86), (0.6, 0.08, 0.06, 0.5))
    return tile


def _cabin(rng: Generator) -> Field:
    tile = plain(rng, 0.95, 0.01)
    block(tile, (0.08, 0.92), (0.08, 0.88), (*GLASS[:3], 0.5))
    return tile


WALLS: dict[str, Painter] = {
    "plain": plain,
    "brick": lambda rng: _window(courses(rng, 24, 10, 1.0), 0.17, 0.3, 0.8),
    "plaster": lambda rng: _window(_banded(plain(rng, 0.95), 0.78), 0.2, 0.32, 0.76),
    "boards": lambda rng: _window(courses(rng, 14, 1, 0.55, 0.03), 0.19, 0.34, 0.74),
    "concrete": lambda rng: _window(_banded(plain(rng, 0.92), 0.65), 0.33, 0.38, 0.8, 0.6),
    "glass": lambda rng: _window(plain(rng), 0.46, 0.2, 0.95, 0.7),
    "shop": _shop,
    "tiles": lambda rng: courses(rng, 10, 10, 0.5),
    "car_side": _car_side,
    "car_end": _car_end,
    "cabin": _cabin,
}
