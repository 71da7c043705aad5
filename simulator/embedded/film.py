"""What is cheaper done to the finished picture: reflections, the car, rain and the lens."""

import math
from functools import lru_cache

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from scenarios.camera import Image
from scenarios.weather import Weather
from simulator.embedded.bodywork import bodywork
from simulator.embedded.lighting import Lighting
from simulator.embedded.variation import Gains, Variation
from simulator.embedded.view import View
from simulator.world import TICK_HZ

_SOFTEN = np.array([0.14, 0.72, 0.14], np.float32)


def develop(
    frame: NDArray[np.uint8],
    view: View,
    mount: View | None,
    weather: Weather,
    light: Lighting,
    variation: Variation,
    time_s: float,
    seed: int,
) -> Image:
    """`frame` is RGBA, and its alpha is how much of each pixel is a mirror."""
    image = cv2.cvtColor(frame, cv2.COLOR_RGBA2RGB)
    if light.is_wet:
        _reflect(image, frame[..., 3], view)
    if mount and (body := bodywork(mount)):
        painted = _painted(mount, variation.car, light.ground, light.sky)
        cv2.copyTo(painted, body.cover.view(np.uint8), image[body.top :])
    if weather.precipitation and variation.streaks:
        image = _rain(image, weather, variation.streaks, time_s, seed)
    image = cv2.sepFilter2D(image, -1, _SOFTEN, _SOFTEN)
    kept = _vignette(view.width, view.height, variation.vignette)
    image = cv2.multiply(image, kept, scale=1 / 255)
    return np.asarray(cv2.LUT(image, _tone_curve(variation.contrast)), np.uint8)


@lru_cache(8)
def _painted(mount: View, paint: Gains, light: Gains, sky: Gains) -> Image:
    body = bodywork(mount)
    assert body is not None
    shade = body.diffuse[..., None] * np.multiply(paint, light) + body.sheen[..., None] * sky
    return (255 * shade.clip(0, 1)).astype(np.uint8)


def _reflect(image: MatLike, mirror: NDArray[np.uint8], view: View) -> None:
    """Wet ground shows what lies as far above the horizon as it lies below."""
    sources = _mirrored_rows(view.height, view.focal_px, round(view.pitch_rad, 3))
    if not len(sources):
        return
    below = image[-len(sources) :]
    smear = (1, view.height // 50 * 2 + 1)
    reflected = cv2.GaussianBlur(image.take(sources, axis=0), smear, 0)
    share = cv2.cvtColor(mirror[-len(sources) :], cv2.COLOR_GRAY2RGB)
    kept = cv2.multiply(below, cv2.bitwise_not(share), scale=1 / 255)
    cv2.add(kept, cv2.multiply(reflected, share, scale=1 / 255), dst=below)


@lru_cache(256)
def _mirrored_rows(height: int, focal_px: float, pitch_rad: float) -> NDArray[np.intp]:
    """For each row below the horizon, the row that it reflects, or the top one."""
    dip = np.arctan((np.arange(height) + 0.5 - height / 2) / focal_px) - pitch_rad
    # What stands near meets its reflection below the horizon, so the mirror lies a little low.
    upward = np.minimum(dip[dip > 0] - 0.06 - pitch_rad, 1.5)
    return (height / 2 - focal_px * np.tan(upward)).clip(0, height - 1).astype(np.intp)


def _rain(image: MatLike, weather: Weather, strength: float, time_s: float, seed: int) -> MatLike:
    """Drops fall out of sight within a tick, so each tick shows another part of one sheet."""
    height, width = image.shape[:2]
    rain, wind = round(weather.precipitation), round(weather.wind_intensity)
    sheet = _streaks(width, height, rain, wind, weather.is_dark)
    spot = hash((seed, round(time_s * TICK_HZ)))
    top, left = spot % height, spot // height % width
    return cv2.addWeighted(image, 1, sheet[top : top + height, left : left + width], strength, 0)


@lru_cache(8)
def _streaks(width: int, height: int, rain: int, wind: int, is_dark: bool) -> MatLike:
    rng = np.random.default_rng(0)
    sheet = np.zeros((2 * height, 2 * width), np.uint8)
    for x, y, nearness, wobble in rng.random((14 * rain, 4)):
        slant = 0.005 * wind + 0.1 * (wobble - 0.5)
        start = np.array([x * width, y * height]) * 2
        end = start + height * (0.03 + 0.1 * nearness**2) * np.array([math.sin(slant), 1])
        shade = (8 + 24 * nearness**2) * (0.5 if is_dark else 1)
        top, bottom = np.array([start, end], int).tolist()
        cv2.line(sheet, top, bottom, shade, max(width // 400, 1), cv2.LINE_AA)
    return cv2.cvtColor(sheet, cv2.COLOR_GRAY2RGB)


@lru_cache(8)
def _vignette(width: int, height: int, lost: float) -> MatLike:
    """The share of the light, out of 255, that the lens lets through."""
    x, y = np.meshgrid(np.linspace(-width, width, width), np.linspace(-height, height, height))
    kept = 1 - lost * (x * x + y * y) / (width * width + height * height)
    return cv2.cvtColor((255 * kept).round().astype(np.uint8), cv2.COLOR_GRAY2RGB)


@lru_cache(32)
def _tone_curve(contrast: float) -> NDArray[np.uint8]:
    """An S, as Unreal's film curve is, that leaves a sunlit road's grey where it was."""
    level = np.linspace(0, 1, 256)
    curve = level + contrast * 2.2 * level * (1 - level) * (level - 0.62)
    return (255 * curve.clip(0, 1)).round().astype(np.uint8)
