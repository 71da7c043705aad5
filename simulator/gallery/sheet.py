"""Takes the gallery's pictures and lays them out."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from scenarios.camera import Camera, Image
from scenarios.geometry import Pose
from scenarios.towns import Town, load_town
from scenarios.weather import Weather, load_weathers
from simulator.embedded.world import EmbeddedWorld
from simulator.world import Scene, World
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.files import atomic
from steerlab_common.settings import command_line

CAMERA = Camera(width=400, height=260)
SUFFIXES = (".jpg", ".jpeg", ".png")


def write_gallery(
    towns: Sequence[str | Path],
    weather: Sequence[str | Path],
    out: Path,
    maps: Path | None = None,
    seed: int = 0,
) -> None:
    """Each picture is taken at another place, drawn from `seed`."""
    if out.suffix.lower() not in SUFFIXES:
        raise UserError(f"--out {out} must end in one of {', '.join(SUFFIXES)}.")
    found, weathers = [load_town(name, maps) for name in towns], load_weathers(weather)
    log.info("Simulator: embedded (not CARLA). Map: %s.", ", ".join(map(str, found)))
    rng = np.random.default_rng(seed)
    with closing(EmbeddedWorld()) as world:
        columns = [
            np.vstack([_picture(world, town, each, _place(town, rng)) for each in weathers])
            for town in found
        ]
    _, encoded = cv2.imencode(out.suffix, cv2.cvtColor(np.hstack(columns), cv2.COLOR_RGB2BGR))
    with atomic(out) as draft:
        draft.write_bytes(encoded.tobytes())
    log.info("Wrote %s.", out)
    record = command_line("collect", town=towns[0], maps=maps, composition=10, size=8000)
    log.info("Next, record frames to train a network on: %s", record)


def _place(town: Town, rng: np.random.Generator) -> Pose:
    lanes = town.roads.driving
    lengths_m = np.array([lane.length_m for lane in lanes])
    lane = lanes[rng.choice(len(lanes), p=lengths_m / lengths_m.sum())]
    return lane.pose(int(rng.integers(len(lane.points))))


def _picture(world: World, town: Town, weather: Weather, place: Pose) -> Image:
    world.start(Scene(town, weather, place, (CAMERA,)))
    (image,) = world.images()
    sketch = " (sketch)" if town.map == "sketch" else ""
    image[-20:] //= 3
    caption, corner = f"{town.name}{sketch}, {weather.name}", (6, CAMERA.height - 6)
    cv2.putText(image, caption, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255,) * 3, 1, cv2.LINE_AA)
    return np.pad(image, ((1, 1), (1, 1), (0, 0)), constant_values=255)
