"""Servers for tests, each in a process of its own on 127.0.0.1, and a job to give them."""

import socket
import subprocess
import time
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import carla
import msgpack
import numpy as np

from agents.drivers import expert
from agents.loop import drive
from agents.navigator import Navigator
from scenarios.camera import Camera
from scenarios.routes import generate_routes
from scenarios.weather import load_weather
from simulator.choice import Simulator
from simulator.session import Session
from simulator.world import Scene
from tests.support import command, environment

ROOT = Path(__file__).parents[2]
CAMERA = Camera(width=64, height=48)


class Served:
    """`python -m simulator.serve` with these flags or, with none, the server that takes faults."""

    def __init__(self, *flags, port=0):
        line = command("tests.servers.faulty_server", port)
        if flags:
            line = command("simulator.serve", "--port", port, *flags)
        self.process = subprocess.Popen(
            line, cwd=ROOT, env=environment(), stdout=subprocess.PIPE, text=True
        )

    def __enter__(self):
        self.banner = ""
        while "Serving" not in self.banner:
            self.banner += (line := self.process.stdout.readline())
            assert line, "the server did not start"
        self.address = line.split()[-1]
        self.port = int(self.address.partition(":")[2])
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def client(self):
        client = carla.Client("127.0.0.1", self.port, worker_threads=1)
        client.set_timeout(60)
        return client

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), 60)

    def call(self, name, *arguments):
        """One call made by hand, without the client. Returns CARLA's wrapped result."""
        with self.connect() as connection:
            connection.sendall(msgpack.packb([0, 1, name, [[False], *arguments]]))
            return next(msgpack.Unpacker(connection.makefile("rb", buffering=0)))[3][0]

    def set_faults(self, **faults):
        self.call("set_faults", list(faults.items()))

    def count(self, what):
        return self.call("count", what)[1]

    def spawned(self):
        """The types of the actors that clients have put in the world."""
        first = self.call("get_spectator")[1][0]
        ids = list(range(first, first + 5000))
        types = (actor[2][1] for actor in self.call("get_actors_by_id", ids)[1])
        return sorted(name for name in types if name.startswith(("vehicle", "sensor")))


class Impatient(Simulator):
    """Gives up on a tick quickly, yet leaves a loaded machine all its time to start a server."""

    patience_s = 1.5


class Drive(NamedTuple):
    places: np.ndarray
    speeds_kmh: np.ndarray
    offsets_m: np.ndarray
    images: np.ndarray


@cache
def turning_path(town):
    """60 m that are through a right angle after 45."""
    paths = (route.path for route in generate_routes(town, 12, length_m=60))
    return max(paths, key=lambda path: np.ptp(np.unwrap(path.yaw_rad[:90])))


def expert_drive(world, town, ticks=30, cameras=(CAMERA,)):
    path = turning_path(town)
    scene = Scene(town, load_weather("ClearNoon"), path.pose(0).moved(right_m=0.2), cameras)
    rows = [
        (tick.state.pose, tick.state.speed_mps * 3.6, tick.guidance.offset_m, world.images())
        for tick in islice(drive(world, scene, Navigator(path), expert), ticks)
    ]
    return Drive(*map(np.array, zip(*rows, strict=True)))


def run_once(simulator, work=expert_drive, town="Town01"):
    """A job's result, and whether it had to be run again."""
    with Session(simulator, workers=1) as session:
        ((_, result),) = session.run(work, session.towns([town]))
    return result, session.retries


def assert_same(drive, expected):
    """A picture from the tick before or after differs by several times as much."""
    assert isinstance(drive, Drive), drive
    np.testing.assert_allclose(drive.places, expected.places, atol=0.01)
    np.testing.assert_allclose(drive.speeds_kmh, expected.speeds_kmh, atol=0.05)
    pictures = expected.images.astype(int)
    apart = np.abs(drive.images - pictures).mean(axis=(1, 2, 3, 4))
    assert apart.max() < np.abs(np.diff(pictures, axis=0)).mean() / 3


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
