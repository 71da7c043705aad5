"""Smooth random fields, for hills, clouds and the grain of surfaces."""

import cv2
import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.float32]


def noise(rng: np.random.Generator, size: int, cells: int, octaves: int = 1) -> Field:
    """A square that tiles, with mean 0 and deviation 1, `cells` blobs across."""
    total = np.zeros((size, size), np.float32)
    for octave in range(octaves):
        across = min(cells << octave, size)
        coarse = rng.standard_normal((across, across), np.float32)
        stretch = np.eye(2, 3) * size / across
        total += 0.6**octave * cv2.warpAffine(
            coarse, stretch, (size, size), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP
        )
    return (total - total.mean()) / total.std()


def ramp(values: NDArray[np.floating | np.integer], low: float, high: float) -> Field:
    """0 up to `low`, 1 from `high`, and an S-curve between."""
    share = np.clip((values - low) / (high - low), 0, 1).astype(np.float32)
    return share * share * (3 - 2 * share)
