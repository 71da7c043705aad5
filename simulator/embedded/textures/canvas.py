"""What the painters of walls and cut-outs share."""

from collections.abc import Callable, Mapping

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from simulator.embedded.noise import Field, noise

SIZE = 256

Painter = Callable[[Generator], Field]
"""Makes a SIZE × SIZE × 4 tile of values from 0 to 1, with its top row first."""


def blank() -> Field:
    return np.zeros((SIZE, SIZE, 4), np.float32)


def plain(rng: Generator, shade: float = 0.9, roughness: float = 0.03) -> Field:
    tile = np.ones((SIZE, SIZE, 4), np.float32)
    tile[..., :3] = (shade + roughness * noise(rng, SIZE, 6, octaves=4))[..., None]
    return tile


def grey(shade: float, alpha: float = 1) -> tuple[float, float, float, float]:
    return shade, shade, shade, alpha


def block(
    tile: Field, across: tuple[float, float], up: tuple[float, float], colour: ArrayLike
) -> None:
    """Fill a rectangle, given in shares of the tile from its bottom left corner."""
    left, right, top, bottom = (round(SIZE * share) for share in (*across, 1 - up[1], 1 - up[0]))
    tile[max(top, 0) : bottom, max(left, 0) : right] = colour


def shape(tile: Field, points: ArrayLike, colour: tuple[float, ...]) -> None:
    """Fill a polygon, given as for `block`."""
    pixels = (np.multiply(points, (1, -1)) + np.array([0, 1])) * SIZE
    cv2.fillPoly(tile, [pixels.round().astype(np.int32)], colour)


def oval(x: float, y: float, wide: float, high: float, sides: int = 16) -> NDArray[np.float64]:
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    return np.column_stack([x + wide * np.cos(angles), y + high * np.sin(angles)])


def courses(rng: Generator, rows: int, columns: int, joint: float, variety: float = 0.08) -> Field:
    """Bricks, boards or tiles, each of its own shade, between joints of the shade `joint`."""
    tile = plain(rng, joint)
    for row in range(rows):
        shades = rng.normal(0.88, variety, columns)
        for column in range(-1, columns):
            left = (column + row % 2 / 2) / columns
            across, up = (left + 0.006, left + 1 / columns), (row / rows + 0.008, (row + 1) / rows)
            block(tile, across, up, grey(shades[column]))
    return tile


def paint(painters: Mapping[str, Painter]) -> NDArray[np.uint8]:
    """The tiles as layers of a texture, bottom row first."""
    rng = np.random.default_rng(0)
    tiles = np.stack([painter(rng)[::-1] for painter in painters.values()])
    return (tiles.clip(0, 1) * 255).round().astype(np.uint8)
