"""Collection through --carla, beside the usual script, on one `simulator.serve`.

The usual script saves each image with `save_to_disk` in the camera's callback, on as many threads
as the client starts by itself, and writes a CSV row a tick. Its clock stops when the last image is
on disk. Ours is a whole `collect` call, with its connecting, warm-ups and clean-up.
"""

import csv
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import carla

from collect.run import collect
from scenarios.camera import Camera
from simulator.choice import host_and_port
from simulator.world import TICK_S

CAMERA = Camera(width=640, height=480)
_BACKLOG = 30


class Comparison(NamedTuple):
    ours_frames_per_s: float
    usual_frames_per_s: float


def measure_serving(frames: int = 600) -> Comparison:
    """Record about that many frames of lane following in Town01, each way."""
    with _server() as address, TemporaryDirectory() as scratch:
        # Once unmeasured, so that neither pays for the server's first look at the town.
        _ours(address, 1, Path(scratch, "first"))
        return Comparison(
            _ours(address, frames, Path(scratch, "ours")),
            _usual(address, frames, Path(scratch)),
        )


@contextmanager
def _server() -> Iterator[str]:
    line = [sys.executable, "-m", "simulator.serve", "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout is not None
        try:
            yield next(said for said in server.stdout if said.startswith("Serving")).split()[-1]
        finally:
            server.terminate()


def _ours(address: str, frames: int, out: Path) -> float:
    began = time.perf_counter()
    episodes = collect(
        ["Town01"],
        ["forward"],
        frames=frames,
        weather=["ClearNoon"],
        camera=CAMERA,
        out=out,
        carla=address,
    )
    return sum(episode.info.frames for episode in episodes) / (time.perf_counter() - began)


def _usual(address: str, frames: int, out: Path) -> float:
    client = carla.Client(*host_and_port(address))
    client.set_timeout(120)
    world = client.get_world()
    world.apply_settings(carla.WorldSettings(synchronous_mode=True, fixed_delta_seconds=TICK_S))
    town, library = world.get_map(), world.get_blueprint_library()
    car = world.spawn_actor(library.find("vehicle.tesla.model3"), town.get_spawn_points()[0])
    lens = library.find("sensor.camera.rgb")
    lens.set_attribute("image_size_x", str(CAMERA.width))
    lens.set_attribute("image_size_y", str(CAMERA.height))
    mount = carla.Transform(
        carla.Location(CAMERA.x_m, 0, CAMERA.z_m), carla.Rotation(pitch=CAMERA.pitch_deg)
    )
    camera = world.spawn_actor(lens, mount, attach_to=car)
    # Unchecked, the ticks would run ahead of the saving until the server dropped images.
    backlog = threading.Semaphore(_BACKLOG)

    def save(image: Any) -> None:
        image.save_to_disk(str(out / f"{image.frame:06d}.png"))
        backlog.release()

    camera.listen(save)
    began = time.perf_counter()
    with (out / "log.csv").open("w", newline="") as file:
        log = csv.writer(file)
        for _ in range(frames):
            backlog.acquire()
            frame = world.tick()
            control = _follow_lane(town, car)
            car.apply_control(control)
            log.writerow([f"{frame:06d}.png", control.steer, control.throttle, control.brake])
    for _ in range(_BACKLOG):
        backlog.acquire()
    seconds = time.perf_counter() - began
    camera.stop()
    return frames / seconds


def _follow_lane(town: Any, car: Any) -> Any:
    place = car.get_transform()
    ahead = town.get_waypoint(place.location).next(4)[0].transform.location - place.location
    return carla.VehicleControl(
        throttle=0.3 if car.get_velocity().length() < 2.8 else 0.0,
        steer=0.25 * ahead.dot(place.get_right_vector()),
    )
