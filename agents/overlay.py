"""Draws steering, and what a network relied on, on a picture."""

import math

import cv2
import numpy as np

from scenarios.camera import Image

GREEN = (40, 220, 90)
_MAGENTA = np.array([255, 0, 200])


def at_width(image: Image, width: int) -> Image:
    height = max(1, round(len(image) * width / image.shape[1]))
    return np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def draw_steering(
    image: Image, steer: float, colour: tuple[int, int, int] = GREEN, scale: int = 1
) -> Image:
    """An enlarged copy, with a needle that leans as the wheels do: flat at full lock."""
    picture = np.asarray(cv2.resize(image, None, fx=scale, fy=scale), np.uint8)
    height, width = picture.shape[:2]
    angle_rad, length = steer * math.pi / 2, 0.4 * height
    foot = (width // 2, height - 2)
    tip = (
        round(foot[0] + length * math.sin(angle_rad)),
        round(foot[1] - length * math.cos(angle_rad)),
    )
    thickness = max(1, height // 100)
    cv2.line(picture, foot, tip, (0, 0, 0), thickness + 2, cv2.LINE_AA)
    cv2.line(picture, foot, tip, colour, thickness, cv2.LINE_AA)
    return picture


def draw_relied_on(image: Image, weights: np.ndarray) -> Image:
    """A copy that is more magenta where a pixel's weight, from 0 to 1, is greater."""
    return (image + 0.75 * weights[..., None] * (_MAGENTA - image)).astype(np.uint8)
