"""Random changes to a training picture, so that a network learns the road and not its look.

They work on bytes with OpenCV, which costs a small part of what the same changes cost on floats.
"""

import math
from functools import cache

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.random import Generator
from numpy.typing import NDArray

from scenarios.commands import Command
from training.recipes import Augmentation

MIRRORED = {
    Command.LEFT: Command.RIGHT,
    Command.RIGHT: Command.LEFT,
    Command.LANE_LEFT: Command.LANE_RIGHT,
    Command.LANE_RIGHT: Command.LANE_LEFT,
}

_TURNS = (Command.LEFT, Command.RIGHT, Command.STRAIGHT)
_TO_GREY = np.full((3, 3), 1 / 3)
_TO_COLOUR = np.eye(3) - _TO_GREY
_QUARTER_TURN_OF_HUE = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / math.sqrt(3)
_WIDER_THAN_A_LINE = np.ones((5, 5), np.uint8)
_LEVELS = np.linspace(0, 1, 256)
_GLARE_GRID = np.linspace(0, 1, 16)
_PUDDLE_SHEETS = 24
_PUDDLE_SHEET_WIDTHS = 6
_NOISE_STRENGTHS = 4
_NOISE_STARTS = 2**16


def augment(
    picture: MatLike, steer: float, command: Command, settings: Augmentation, rng: Generator
) -> tuple[MatLike, float, Command]:
    """A changed copy of a sample. Only mirroring changes its label."""
    if settings.early_command and rng.random() < settings.early_command:
        # With no junction near, any turn command means what `follow` means.
        command = _TURNS[rng.integers(len(_TURNS))] if command is Command.FOLLOW else command
    if rng.random() < settings.mirror:
        picture, steer, command = cv2.flip(picture, 1), -steer, MIRRORED.get(command, command)
        picture = _whiten_yellow_lines(picture) if settings.mirror_whitens else picture
    if rng.random() < settings.tint:
        colour = rng.uniform(0, 255, 3).tolist()
        picture = _blend_rectangle(picture, colour, rng.uniform(0.15, 0.5), settings, rng)
    if rng.random() < settings.shadow:
        picture = _blend_rectangle(picture, [0, 0, 0], rng.uniform(0.3, 0.7), settings, rng)
    if rng.random() < settings.glare:
        picture = _glare(picture, rng)
    if settings.puddles and rng.random() < settings.puddles:
        picture = _puddles(picture, rng)
    if settings.clutter and rng.random() < settings.clutter:
        picture = _clutter(picture, rng)
    picture = _recolour(picture, settings, rng)
    if settings.gamma != (1, 1):
        curve = 255 * _LEVELS ** rng.uniform(*settings.gamma)
        picture = cv2.LUT(picture, curve.round().astype(np.uint8))
    if rng.random() < settings.blur:
        picture = cv2.GaussianBlur(picture, (5, 5), rng.uniform(0.5, 1.5))
    if settings.noise:
        picture = _noise(picture, settings.noise, rng)
    return picture, steer, command


def _whiten_yellow_lines(picture: MatLike) -> MatLike:
    """With a white centre line, a mirrored street is the left lane of a one-way road.

    Only what is thin and yellower than its surroundings changes, so grass and sunsets stay.
    """
    red, green, blue = cv2.split(picture)
    # Raised, so that a bluish road does not clip at 0.
    yellowness = cv2.addWeighted(cv2.min(red, green), 1, blue, -1, 64)
    lines = cv2.morphologyEx(yellowness, cv2.MORPH_TOPHAT, _WIDER_THAN_A_LINE)
    # Paint is a warm yellow, with less green than red.
    green, blue = (
        cv2.addWeighted(green, 1, lines, 0.25, 0),
        cv2.addWeighted(blue, 1, lines, 1.25, 0),
    )
    return cv2.merge([red, green, blue])


def _blend_rectangle(
    picture: MatLike, colour: list[float], opacity: float, settings: Augmentation, rng: Generator
) -> MatLike:
    height, width = picture.shape[:2]
    x, y, across, along, tilt = rng.random(5)
    corners = cv2.boxPoints(
        (
            (x * width, y * height),
            ((0.2 + 1.2 * across) * width, (0.1 + 0.7 * along) * height),
            (2 * tilt - 1) * settings.tilt_deg,
        )
    )
    painted = cv2.fillConvexPoly(picture.copy(), corners.astype(np.int32), colour)
    return cv2.addWeighted(painted, opacity, picture, 1 - opacity, 0)


def _glare(picture: MatLike, rng: Generator) -> MatLike:
    """A soft upright streak, as a low sun leaves on a wet road."""
    x, y, across, along, strength = rng.random(5)
    columns = np.exp(-(((_GLARE_GRID - x) / (0.05 + 0.2 * across)) ** 2))
    rows = np.exp(-(((_GLARE_GRID - y) / (0.2 + 0.6 * along)) ** 2))
    light = np.outer(rows, columns)[..., np.newaxis] * (0.3 + 0.7 * strength) * (190, 170, 140)
    return cv2.add(picture, cv2.resize(light.astype(np.uint8), picture.shape[1::-1]))


def _puddles(picture: MatLike, rng: Generator) -> MatLike:
    """A wet road's bright patches have sharper edges than any kerb, and mean nothing."""
    height, width = picture.shape[:2]
    sheet = _puddle_sheet(height, width, int(rng.integers(_PUDDLE_SHEETS)))
    left = rng.integers(sheet.shape[1] - width)
    kept, strength = rng.uniform((0.7, 0.2), (1, 0.6))
    return cv2.addWeighted(picture, kept, sheet[:, left : left + width], strength, 0)


@cache
def _puddle_sheet(height: int, width: int, number: int) -> MatLike:
    """Blobs that flatten towards the top, as they would on a road, and are gone before it."""
    rng, size = np.random.default_rng(number), (_PUDDLE_SHEET_WIDTHS * width, height)
    blobs, ripples = (
        cv2.resize(
            rng.standard_normal((down, across * _PUDDLE_SHEET_WIDTHS), np.float32),
            size,
            interpolation=cv2.INTER_CUBIC,
        )
        for down, across in ((9, 4), (60, 50))
    )
    down = np.linspace(0, 1, height)
    depth = blobs[(np.sqrt(down) * (height - 1)).astype(int)] + rng.uniform(0, 0.3) * ripples
    wet = (4 * (depth - rng.uniform(0.3, 1.1))).clip(0, 1) * (8 * (down[:, np.newaxis] - 0.2)).clip(
        0, 1
    )
    sheet = (wet * (200 + rng.uniform(0, 40) * ripples)).clip(0, 255).astype(np.uint8)
    return cv2.cvtColor(sheet, cv2.COLOR_GRAY2RGB)


def _clutter(picture: MatLike, rng: Generator) -> MatLike:
    """Each box is pale or dark, with a dark foot, and is larger the lower it stands."""
    height, width = picture.shape[:2]
    cluttered = picture.copy()
    for x, foot, across, up, shade, *cast in rng.random((rng.integers(1, 5), 8)).tolist():
        size = 0.25 + 0.75 * foot
        left, right = (
            round(width * (x + side * size * (0.01 + 0.12 * across))) for side in (-1, 1)
        )
        bottom = round(height * (0.25 + 0.35 * foot))
        top = bottom - round(height * size * (0.12 + 0.3 * up))
        colour = [255 * shade * (0.5 + 0.5 * part) for part in cast]
        cv2.rectangle(cluttered, (left, top), (right, bottom), colour, cv2.FILLED)
        foot_top = bottom - (bottom - top) // 5
        cv2.rectangle(cluttered, (left, foot_top), (right, bottom), (15, 15, 15), cv2.FILLED)
    return cluttered


def _recolour(picture: MatLike, settings: Augmentation, rng: Generator) -> MatLike:
    """Hue, saturation, contrast, colour cast and brightness are all linear: one pass does them."""
    hue_rad = math.radians(rng.uniform(-settings.hue_deg, settings.hue_deg))
    hue = math.cos(hue_rad) * _TO_COLOUR + math.sin(hue_rad) * _QUARTER_TURN_OF_HUE
    contrast = rng.uniform(*settings.contrast)
    change = np.empty((3, 4))
    change[:, :3] = contrast * (_TO_GREY + rng.uniform(*settings.saturation) * hue)
    change[:, 3] = (1 - contrast) * picture[::8, ::8].mean()
    cast = 1 + settings.colour_cast * rng.uniform(-1, 1, (3, 1))
    return cv2.transform(picture, change * cast * rng.uniform(*settings.brightness))


def _noise(picture: MatLike, largest_deviation: float, rng: Generator) -> MatLike:
    """Fresh random numbers for every pixel would cost more than all the other changes together."""
    pool = _noise_pool(picture.size, largest_deviation)[rng.integers(_NOISE_STRENGTHS)]
    start = rng.integers(_NOISE_STARTS)
    return cv2.addWeighted(
        picture, 1, pool[start : start + picture.size].reshape(picture.shape), 1, -128
    )


@cache
def _noise_pool(size: int, largest_deviation: float) -> NDArray[np.uint8]:
    """Noise around 128, with a row for each strength from none to the largest."""
    noise = np.random.default_rng(0).standard_normal(size + _NOISE_STARTS)
    deviations = np.linspace(0, largest_deviation, _NOISE_STRENGTHS)
    return (128 + np.outer(deviations, noise)).round().clip(0, 255).astype(np.uint8)
