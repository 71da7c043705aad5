"""Recording speed. Our figures are for the whole call, with its start-up and its writing."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.limits import render_and
from benchmarks.timing import Row, alone, per_second
from collect.run import collect
from recordings.episode import encode_image
from scenarios.geometry import Pose
from scenarios.towns import load_town
from simulator.choice import Simulator
from simulator.world import TICK_HZ

FRAMES_EACH = 2000


def rows(scratch: Path, maps: Path | None) -> Iterator[Row]:
    data = scratch / "one-worker"
    ours = alone(_ours, "Town01", None, "ClearNoon", 1, data, one_thread=True)
    limit = alone(_limit, data, one_thread=True)
    yield Row("Collection, one worker, frames/s", ours, limit, "render + encode", 0.75)
    for town, source in [("Town01", None), ("Town04", maps)]:
        for weather in ("ClearNoon", "HardRainNoon"):
            ours = alone(_ours, town, source, weather, None, scratch / town / weather)
            name = f"CARLA's {town}" if source else f"our {town}"
            yield Row(f"Collection, {name}, {weather}, frames/s", ours, TICK_HZ, "real time", 30)


def _ours(town: str, maps: Path | None, weather: str, workers: int | None, out: Path) -> float:
    def frames() -> int:
        simulator = Simulator(maps)
        episodes = collect(
            [town],
            frames=FRAMES_EACH,
            weather=[weather],
            out=out,
            **simulator.settings,
            workers=workers,
        )
        return sum(episode.info.frames for episode in episodes)

    return per_second(frames)


def _limit(data: Path) -> float:
    frames = pd.read_parquet(data / "episodes", columns=["x_m", "y_m", "yaw_deg"])
    poses = [Pose(x, y, 0.0, np.radians(yaw)) for x, y, yaw in frames.itertuples(index=False)]
    return render_and(encode_image, load_town("Town01"), poses)
