"""Finding where a camera repeated one picture while the car moved on."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from recordings.episode import IMAGES, Episode
from scenarios.camera import Camera
from scenarios.geometry import Floats

FROZEN_M = 0.15
"""How far a car may go on one picture. Even 16 × 16 pixels at night change within 9 cm."""

FROZEN_PIXEL_M = 160
"""The same for segmentation, times its width: its flat colours change only where an edge moves."""

FROZEN_FRAMES = 10
"""Where a log does not say how far the car went, so many labels for one picture are a fault."""

_MOTION = ("speed_kmh", "time_s", "x_m", "y_m")


def frozen_in(episode: Episode, table: pa.Table) -> str | None:
    """The fault and its cure, for a stored episode with all its columns."""
    columns = table.select([*IMAGES, "steer", *_MOTION]).to_pydict()
    fault = frozen_camera(columns, episode.info.camera)
    return fault and f"{episode.path}: the camera froze: {fault}. Delete the file to leave it out."


def frozen_camera(columns: Mapping[str, Any], camera: Camera | None) -> str | None:
    """Says where a camera froze, if one did. `columns` holds a list for each dataset column."""
    travelled_m, limit_m = _travelled_m(columns), FROZEN_M
    if camera and camera.kind == "segmentation":
        limit_m += FROZEN_PIXEL_M / camera.width
    for name in filter(columns.get, IMAGES):
        for picture, group in groupby(range(len(travelled_m)), columns[name].__getitem__):
            first, *repeats = group
            if picture is None or not repeats:
                continue
            last = repeats[-1]
            fault = f"frames {first} to {last} of {name} are one picture, though the car"
            if (moved_m := travelled_m[last] - travelled_m[first]) > limit_m:
                return f"{fault} moved {moved_m:.1f} m"
            if np.isnan(moved_m) and len(set(columns["steer"][first : last + 1])) >= FROZEN_FRAMES:
                return f"{fault} was being steered"
    return None


def _travelled_m(columns: Mapping[str, Any]) -> Floats:
    """By speed where that is known, since a pose from GNSS wanders while the car stands."""
    unknown = [None] * len(columns["steer"])
    speed_kmh, time_s, x_m, y_m = (np.array(columns.get(name, unknown), float) for name in _MOTION)
    # A log with speeds and no times is taken to run at the fastest usual rate.
    steps_m = np.abs(speed_kmh[:-1]) / 3.6 * np.nan_to_num(np.diff(time_s), nan=1 / 60)
    steps_m = np.where(np.isnan(steps_m), np.hypot(np.diff(x_m), np.diff(y_m)), steps_m)
    return np.cumsum(np.r_[0, steps_m])
