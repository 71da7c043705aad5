"""Puts a picture on a log scale, with the road's mean and spread made standard.

A kerb is then as plain in a storm or a deep shadow as at noon, and glare does not drown it. The
arithmetic is written once for `xp`, which is NumPy on a table of levels or Keras on a tensor.
"""

import math
from typing import Any

import cv2
import numpy as np

from scenarios.camera import Image


def log_scale(levels: Any, xp: Any) -> Any:
    return xp.log(levels / 24 + 1) * (255 / math.log1p(255 / 24))


def road_of(height: int) -> tuple[slice, slice]:
    """Every fourth pixel of the lower three quarters."""
    return slice(height // 4, None, 4), slice(None, None, 4)


def standard(logs: Any, mean: Any, spread: Any, xp: Any) -> Any:
    return xp.round(xp.clip((logs - mean) * (40 / (spread + 6)) + 128, 0, 255))


_LOGS = log_scale(np.arange(256), np)


def evened(picture: Image) -> Image:
    road = _LOGS.take(picture[road_of(len(picture))])
    mean, spread = (value.item() for value in cv2.meanStdDev(road.ravel()))
    return np.asarray(cv2.LUT(picture, standard(_LOGS, mean, spread, np).astype(np.uint8)))
