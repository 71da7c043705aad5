"""See-through tiles: plants, barriers, posts and signs. A prop's colour tints them."""

import cv2
import numpy as np
from numpy.random import Generator

from simulator.embedded.noise import Field, noise, ramp
from simulator.embedded.textures.canvas import (
    SIZE,
    Painter,
    blank,
    block,
    courses,
    grey,
    oval,
    plain,
    shape,
)

BARK = (0.58, 0.4, 0.62, 1.0)  # brown, once green has tinted it


def _trunk(half_width: float, height: float) -> Field:
    tile = blank()
    shape(tile, [(0.5 - half_width, 0), (0.5 + half_width, 0), (0.5, height)], BARK)
    return tile


def _conifer(rng: Generator) -> Field:
    tile = _trunk(0.025, 0.98)
    for up in np.sort(0.17 + 0.8 * rng.random(420) ** 1.25):
        out = rng.uniform(-1, 1)
        tip = (0.5 + out * 0.47 * (0.98 - up), up - 0.05 * rng.uniform(0.4, 1.2))
        shade = rng.uniform(0.3, 0.75) + 0.25 * up + 0.1 * abs(out)
        shape(tile, [(0.5, up + 0.02), tip, (0.5 + out * 0.1 * (1 - up), up - 0.025)], grey(shade))
    return tile


def _leafy(rng: Generator, tile: Field, middle: float, high: float, clumps: int) -> Field:
    """A crown of clumps, each lighter on top."""
    for _ in range(clumps):
        angle, out = rng.uniform(0, 2 * np.pi), rng.random() ** 0.5
        x, y = 0.5 + 0.35 * out * np.cos(angle), middle + high * out * np.sin(angle)
        for dx, dy in rng.normal(0, 0.042, (40, 2)).clip(-0.1, 0.1):
            shade = 0.68 + 3.2 * dy + 0.5 * (y - middle) + rng.normal(0, 0.08)
            shape(tile, oval(x + dx, y + dy, 0.02, 0.014, 5), grey(shade))
    return tile


def _palm(rng: Generator) -> Field:
    tile = _trunk(0.03, 1.6)
    block(tile, (0, 1), (0.78, 1), 0)
    along = np.linspace(0, 1, 10)
    for angle in rng.uniform(-0.3, np.pi + 0.3, 26):
        x = 0.5 + 0.46 * np.cos(angle) * along
        y = 0.76 + 0.34 * np.sin(angle) * along - 0.16 * along**2
        spine, fringe = np.column_stack([x, y]), np.column_stack([x, y - 0.04 * np.sin(along * 3)])
        shape(tile, np.concatenate([spine, fringe[::-1]]), grey(rng.uniform(0.5, 1)))
    return tile


def _rock(rng: Generator) -> Field:
    tile = blank()
    for y in np.linspace(0.62, 0.1, 14):
        x, shade = 0.5 + rng.uniform(-0.38, 0.38) * (0.8 - y), rng.uniform(0.7, 1)
        outline = oval(x, y, 0.2, 0.3, 7) + rng.normal(0, 0.02, (7, 2))
        shape(tile, outline, grey(shade * 0.55))
        shape(tile, outline * 0.9 + (0.1 * x - 0.015, 0.1 * y + 0.04), grey(shade))
    tile[..., :3] *= 1 + 0.08 * noise(rng, SIZE, 16, 3)[..., None]
    return tile


def _hedge(rng: Generator) -> Field:
    tile = plain(rng)
    up = np.linspace(1, 0, SIZE, dtype=np.float32)[:, None]
    tile[..., :3] = (0.5 + 0.35 * up + 0.14 * noise(rng, SIZE, 14, 3))[..., None]
    return tile * (up < 0.9 + 0.025 * noise(rng, SIZE, 8, 3))[..., None]


def _capped(tile: Field) -> Field:
    """Tiles repeat upwards too, so the top stays clear, or the foot would bleed into it."""
    block(tile, (0, 1), (0.88, 0.95), grey(1))
    block(tile, (0, 1), (0.95, 1), 0)
    return tile


def _planks(rng: Generator) -> Field:
    tile = blank()
    for left in np.arange(12) / 12:
        block(tile, (left, left + 0.072), (0, 0.95), grey(rng.normal(0.85, 0.08)))
    for up in (0.35, 0.75):
        block(tile, (0, 1), (up, up + 0.05), grey(0.62))
    return tile


def _railing(_: Generator) -> Field:
    tile = blank()
    for left in np.arange(12) / 12:
        block(tile, (left, left + (0.016 if left else 0.05)), (0, 0.95), grey(0.9))
    for up in (0.25, 0.86):
        block(tile, (0, 1), (up, up + 0.035), grey(0.9))
    return tile


def _guard_rail(_: Generator) -> Field:
    tile = blank()
    block(tile, (0.45, 0.53), (0, 0.9), grey(0.35))
    for up, shade in zip(np.arange(0.6, 0.9, 0.08), (0.45, 0.95, 0.5, 1), strict=False):
        block(tile, (0, 1), (up, up + 0.08), grey(shade))
    return tile


def _post(_: Generator) -> Field:
    """Wide margins let the mipmaps smooth a post that is thinner than a pixel."""
    tile = blank()
    shape(tile, [(0.39, 0), (0.61, 0), (0.565, 0.99), (0.435, 0.99)], grey(0.65))
    shape(tile, [(0.39, 0), (0.5, 0), (0.5, 0.99), (0.435, 0.99)], grey(1))
    block(tile, (0.33, 0.67), (0, 0.11), grey(0.85))
    return tile


def _lamp_arm(_: Generator) -> Field:
    tile, along = blank(), np.linspace(0, 0.85, 12)
    arc = np.column_stack([along, 0.36 + 0.44 * np.sin(along * 1.9)])
    shape(tile, np.concatenate([arc, arc[::-1] + np.array([0, 0.07])]), grey(0.8))
    shape(tile, oval(0.87, 0.8, 0.11, 0.08), grey(0.7))
    return tile


def _beam(_: Generator) -> Field:
    tile = blank()
    block(tile, (0, 1), (0.44, 0.56), grey(0.8))
    return tile


def _stop(_: Generator) -> Field:
    tile = blank()
    shape(tile, oval(0.5, 0.5, 0.5, 0.5, 8), grey(1))
    shape(tile, oval(0.5, 0.5, 0.46, 0.46, 8), (0.85, 0.08, 0.08, 1))
    letters = np.zeros((SIZE, SIZE), np.uint8)
    cv2.putText(letters, "STOP", (38, 154), cv2.FONT_HERSHEY_SIMPLEX, 2.3, 255, 9)
    tile[letters > 127] = 1
    return tile


def _bulb(_: Generator) -> Field:
    out = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, SIZE)] * 2))
    return (1 - ramp(out, 0.45, 0.95))[..., None].repeat(4, axis=2)


CUTOUTS: dict[str, Painter] = {
    "conifer": _conifer,
    "broadleaf": lambda rng: _leafy(rng, _trunk(0.028, 0.8), 0.6, 0.27, 46),
    "poplar": lambda rng: _leafy(rng, _trunk(0.05, 0.8), 0.53, 0.35, 70),
    "palm": _palm,
    "bush": lambda rng: _leafy(rng, blank(), 0.46, 0.36, 80),
    "rock": _rock,
    "hedge": _hedge,
    "brick": lambda rng: _capped(courses(rng, 14, 6, 1.0)),
    "stone": lambda rng: _capped(courses(rng, 6, 3, 0.45, 0.13)),
    "parapet": lambda rng: _capped(courses(rng, 1, 1, 0.5, 0)),
    "planks": _planks,
    "railing": _railing,
    "guard_rail": _guard_rail,
    "post": _post,
    "lamp_arm": _lamp_arm,
    "beam": _beam,
    "stop": _stop,
    "bulb": _bulb,
}
