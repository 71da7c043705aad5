from pathlib import Path

import cv2
import numpy as np
import pytest

from recordings.episode import Episode, EpisodeInfo, encode_image
from recordings.store import write_episode
from scenarios.camera import Camera


def _picture(number):
    return np.random.default_rng(number).integers(0, 256, (16, 24, 3), np.uint8)


@pytest.fixture(scope="session")
def store():
    """Writes a small episode as collect would."""

    def write(data, name, frames=20, maneuver="forward", **fields):
        fields = {"town": "Town01", "weather": "ClearNoon", "simulator": "embedded"} | fields
        camera = Camera(width=24, height=16)
        info = EpisodeInfo(name=name, maneuver=maneuver, camera=camera, has_commands=True, **fields)
        columns = {
            "image": [encode_image(_picture(frame)) for frame in range(frames)],
            "time_s": np.arange(frames) / 30,
            "steer": np.linspace(-1, 1, frames) / 3,
            "x_m": np.linspace(0, 50, frames),
            "y_m": np.full(frames, 2.0),
            "command": ["follow"] * frames,
        }
        return write_episode(data, info, columns)

    return write


@pytest.fixture(scope="session")
def describe():
    """Episodes without files, which is all that the sampler needs."""

    def episodes(maneuver, lengths, town="Town01", weather="ClearNoon", **fields):
        fields |= {"maneuver": maneuver, "town": town, "weather": weather}
        infos = (
            EpisodeInfo(name=f"{town}-{maneuver}-{weather}-{number}", frames=frames, **fields)
            for number, frames in enumerate(lengths)
        )
        return [Episode(Path(f"data/episodes/{info.name}.parquet"), info, "") for info in infos]

    return episodes


@pytest.fixture(scope="session")
def make_log():
    """Writes a log's text, and beside it a different picture under each name."""

    def write(path, text, pictures=()):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        for name in pictures:
            file = path.parent / name
            file.parent.mkdir(parents=True, exist_ok=True)
            pixels = _picture(list(f"{path.parent.name}/{name}".encode()))
            file.write_bytes(cv2.imencode(file.suffix, pixels)[1].tobytes())
        return path

    return write
