"""The textures of the ground and of the sky, which differ from look to look."""

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.random import Generator
from numpy.typing import NDArray

from scenarios.looks import Look
from simulator.embedded.noise import Field, noise, ramp

GROUND_PX = 1024
GROUND_M = 32.0  # the ground's texture repeats at this distance
SKY_PX = 768
SKY_RADIUS = 1.05  # the horizon lies at 1


def ground_texture(look: Look) -> NDArray[np.uint8]:
    """The lightness of asphalt, slabs and land about 0.5, then how high the road stands."""
    rng = np.random.default_rng(look.seed)
    fine, stains = noise(rng, GROUND_PX, 400, 2), noise(rng, GROUND_PX, 10, 5)
    asphalt = 1 + 0.045 * look.grain * fine + look.wear * (0.05 * stains + _repairs(rng))
    asphalt += 0.04 * look.grain * ramp(noise(rng, GROUND_PX, 220), 0.5, 1.5)  # pale chippings
    slabs = _slabs(rng, look.slab_m) + 0.02 * fine + 0.04 * stains
    land = 1 + 0.07 * fine + 0.09 * noise(rng, GROUND_PX, 7, 6)
    hollows = 0.5 + 0.16 * noise(rng, GROUND_PX, 9, 4)
    return _bytes([asphalt / 2, slabs / 2, land / 2, hollows])


def _repairs(rng: Generator) -> Field:
    marks = np.zeros((GROUND_PX, GROUND_PX), np.float32)
    for x, y, wide, high in rng.integers((0, 0, 25, 25), (900, 900, 120, 120), (7, 4)):
        marks[y : y + high, x : x + wide] = rng.uniform(-0.14, 0.06)
    for x, y in rng.integers(20, GROUND_PX - 20, (9, 2)).tolist():
        cv2.circle(marks, (x, y), 12, -1.2, cv2.FILLED)  # manhole covers
    for start in rng.uniform(0, GROUND_PX, (36, 2)):
        crack = start + np.cumsum(rng.normal(rng.normal(0, 4, 2), 4, (18, 2)), axis=0)
        cv2.polylines(marks, [crack.astype(np.int32)], False, -0.4)
    return marks


def _slabs(rng: Generator, slab_m: float) -> Field:
    count = round(GROUND_M / slab_m)
    slab = np.arange(GROUND_PX) * count // GROUND_PX
    is_joint = np.diff(slab, prepend=-1) > 0
    shades = rng.normal(1, 0.025, (count, count)).astype(np.float32)[slab[:, None], slab]
    shades[is_joint[:, None] | is_joint] -= 0.16
    return shades


def sky_texture(look: Look) -> NDArray[np.uint8]:
    """Cloud depth, the skyline's cover and its lightness, in stereographic projection."""
    rng = np.random.default_rng(look.seed)
    x, y = np.meshgrid(*[np.linspace(-SKY_RADIUS, SKY_RADIUS, SKY_PX, dtype=np.float32)] * 2)
    radius = np.hypot(x, y)
    elevation = np.pi / 2 - 2 * np.arctan(radius)

    def read(field: Field, stretch: Field | float) -> MatLike:
        places = (np.dstack([x, y]) * (stretch / radius)[..., None]).astype(np.float32)
        columns, rows = cv2.split(places)
        return cv2.remap(field, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

    # Clouds lie in a sheet overhead, so they crowd together towards the horizon.
    sheet = 110 * np.cos(elevation) / (np.sin(elevation).clip(0) + 0.22)
    clouds = 0.5 + 0.17 * read(noise(rng, 512, 7, 5), sheet)
    ridges, trees = read(noise(rng, 256, 5, 4), 110), read(noise(rng, 256, 128), 200)
    crest = np.radians(look.skyline_deg * (0.75 + 0.22 * ridges).clip(0.2) + 0.14 * trees)
    cover = ramp(crest - elevation, -0.003, 0.003)
    return _bytes([clouds, cover, 0.5 + 0.05 * noise(rng, SKY_PX, 70, 3), cover])


def _bytes(channels: list[NDArray[np.floating]]) -> NDArray[np.uint8]:
    return (np.stack(channels, axis=-1).clip(0, 1) * 255).round().astype(np.uint8)
