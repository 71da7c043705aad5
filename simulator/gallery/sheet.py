"""Takes the gallery's pictures and lays them out."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from scenarios.camera import Camera, Image
from scenarios.geometry import Pose
from scenarios.towns import Town, describe_towns, load_town
from scenarios.weather import Weather, load_weathers
from simulator.embedded.world import EmbeddedWorld
from simulator.world import Scene, World
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.files import atomic
from steerlab_common.settings import command_line

CAMERA = Camera(width=400, height=260)
SUFFIXES = (".jpg", ".jpeg", ".png")
COLUMNS = 5  # further towns go below
LIMIT_PICTURES = 1_000  # a JPEG holds no taller a sheet


def write_gallery(
    towns: Sequence[str | Path],
    weather: Sequence[str | Path],
    out: Path,
    maps: Path | None = None,
    seed: int = 0,
    above: bool = False,
) -> None:
    """Each picture is taken at another place, drawn from `seed`."""
    if out.suffix.lower() not in SUFFIXES:
        raise UserError(f"--out {out} must end in one of {', '.join(SUFFIXES)}.")
    weathers = load_weathers(weather)
    if (count := len(towns) * (len(weathers) + above)) > LIMIT_PICTURES:
        raise UserError(
            f"That is {count:,} pictures, and the limit is {LIMIT_PICTURES:,}. "
            "Give fewer towns or weathers."
        )
    found = [load_town(name, maps) for name in towns]
    log.info("Simulator: embedded (not CARLA). Map: %s.", describe_towns(found))
    rng = np.random.default_rng(seed)
    with closing(EmbeddedWorld()) as world:
        columns = [
            np.vstack(
                ([_from_above(town)] if above else [])
                + [_picture(world, town, each, _place(town, rng)) for each in weathers]
            )
            for town in found
        ]
    _, encoded = cv2.imencode(out.suffix, cv2.cvtColor(_sheet(columns), cv2.COLOR_RGB2BGR))
    with atomic(out) as draft:
        draft.write_bytes(encoded.tobytes())
    log.info("Wrote %s.", out)
    record = command_line("collect", town=towns[0], maps=maps, composition=10, size=8000)
    log.info("Next, record frames to train a network on: %s", record)


def _sheet(columns: list[Image]) -> Image:
    if len(columns) > COLUMNS:
        columns = columns + [np.full_like(columns[0], 255)] * (-len(columns) % COLUMNS)
    return np.vstack([np.hstack(columns[i : i + COLUMNS]) for i in range(0, len(columns), COLUMNS)])


def _from_above(town: Town) -> Image:
    """With axes in metres, from which a plan's points can be read."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    from scenarios.drawing import draw_roads

    dpi = 128  # a power of two, so that the size in inches is exact
    figure = Figure((CAMERA.width / dpi, CAMERA.height / dpi), dpi)
    axes = figure.add_axes((0.1, 0.16, 0.88, 0.82))
    draw_roads(axes, town.roads)
    axes.tick_params(labelsize=5, length=2, pad=1)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return _captioned(np.array(canvas.buffer_rgba())[..., :3].copy(), town, "from above")


def _place(town: Town, rng: np.random.Generator) -> Pose:
    lanes = town.roads.driving
    lengths_m = np.array([lane.length_m for lane in lanes])
    lane = lanes[rng.choice(len(lanes), p=lengths_m / lengths_m.sum())]
    return lane.pose(int(rng.integers(len(lane.points))))


def _picture(world: World, town: Town, weather: Weather, place: Pose) -> Image:
    world.start(Scene(town, weather, place, (CAMERA,)))
    (image,) = world.images()
    return _captioned(image, town, weather.name)


def _captioned(image: Image, town: Town, words: str) -> Image:
    sketch = " (sketch)" if town.map == "sketch" else ""
    image[-20:] //= 3
    caption, corner = f"{town.name}{sketch}, {words}", (6, CAMERA.height - 6)
    cv2.putText(image, caption, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255,) * 3, 1, cv2.LINE_AA)
    return np.pad(image, ((1, 1), (1, 1), (0, 0)), constant_values=255)
