"""`simulator.serve` with what real servers do wrong. A test chooses the faults by an extra call.

python -m tests.servers.faulty_server PORT
"""

import asyncio
import math
import os
import signal
import sys
from collections import Counter
from dataclasses import replace

import numpy as np

from simulator.embedded import car as cars
from simulator.serve import blueprints, loaded_town, wire
from simulator.serve.actors import Vehicle
from simulator.serve.calls import Calls
from simulator.serve.engine import Engine
from simulator.serve.lights import TrafficLight
from simulator.serve.rpc import call
from simulator.serve.server import listen
from simulator.serve.streams import Streams
from steerlab_common import cli
from steerlab_common.executor import follow_parent

FAULTS = {}
COUNTS = Counter()
PULL_MPS2, ROLLING_MPS2, CURVATURE = (
    cars.FULL_THROTTLE_MPS2,
    cars.ROLLING_MPS2,
    cars.curvature_per_m,
)


def once(fault, count):
    """Whether a fault that is set to strike at this count strikes now."""
    return FAULTS.get(fault) == count and FAULTS.pop(fault) is not None


class FaultyStreams(Streams):
    def __init__(self):
        super().__init__()
        self.sent = Counter()
        self.earlier = {}

    def send(self, stream_id, *parts):
        if len(parts) != 3 or stream_id == wire.WORLD_STREAM:
            super().send(stream_id, *parts)
            if FAULTS.get("unreal"):
                self._latest_world = b""  # A client that joins sees nothing until the next tick.
            return
        self.sent[stream_id] += 1
        number = self.sent[stream_id]
        for fault, signal_number in (("die_at", signal.SIGKILL), ("hang_at", signal.SIGSTOP)):
            if once(fault, number):
                os.kill(os.getpid(), signal_number)
        if number <= FAULTS.get("lost_first_images", 0) or once("lost_image", number):
            return
        parts = (*parts[:2], self.spoil(stream_id, number, np.array(parts[2]).reshape(-1, 4)))
        if FAULTS.get("late_images") and number % 5 == 0:
            asyncio.get_running_loop().call_later(0.03, super().send, stream_id, *parts)
        else:
            super().send(stream_id, *parts)

    def spoil(self, stream_id, number, pixels):
        if FAULTS.get("adapting_exposure"):
            pixels = (pixels * min(number / 20, 1)).astype(np.uint8)
        if FAULTS.get("swapped_colours"):
            pixels = pixels[:, [2, 1, 0, 3]]
        if FAULTS.get("stale_images"):
            pixels, self.earlier[stream_id] = self.earlier.get(stream_id, pixels), pixels
        if number >= FAULTS.get("frozen_from", math.inf):
            pixels = self.earlier.setdefault(stream_id, pixels)
        return pixels.tobytes()


class FaultyVehicle(Vehicle):
    def __init__(self, actor_id, attributes, place, stage):
        super().__init__(actor_id, attributes, place, stage)
        self.age_s = 0.0
        self.held_back = self.control
        self.afloat_m = 0.0
        self.drop_m = place.location[2] - self.body.car.pose.z_m if FAULTS.get("drop") else 0

    def move(self, place):
        super().move(place)
        if FAULTS.get("springs"):
            self.afloat_m = place.location[2] - self.body.car.pose.z_m

    def advance(self, seconds, others):
        self.age_s += seconds
        # A car that is put above or below its springs' rest gets back no faster than it falls.
        fall_m = 9.81 * seconds**2 / 2
        self.afloat_m -= min(max(self.afloat_m, -fall_m), fall_m)
        sent = self.control
        COUNTS["steered"] += bool(sent.steer)
        if FAULTS.get("late_controls") or once("late_control", COUNTS["steered"]):
            self.control = self.held_back
        cars.FULL_THROTTLE_MPS2 = PULL_MPS2 * FAULTS.get("pull", 1)
        if self.age_s < FAULTS.get("dead_throttle_s", 0):
            cars.FULL_THROTTLE_MPS2 = 0
        cars.ROLLING_MPS2 = ROLLING_MPS2 * FAULTS.get("resistance", 1)
        cars.curvature_per_m = lambda *both: CURVATURE(*both) * FAULTS.get("steering", 1)
        super().advance(seconds, others)
        self.control = self.held_back = sent

    def place(self):
        (x_m, y_m, z_m), rotation = super().place()
        falling_m = max(self.drop_m - 9.81 * self.age_s**2 / 2, 0)
        return wire.Transform((x_m, y_m, z_m + falling_m + self.afloat_m), rotation)

    def state(self):
        state = super().state()
        return state[:4] + b"\x02" + state[5:] if FAULTS.get("dormant") else state


class FaultyLight(TrafficLight):
    def state(self):
        signal, place = self.signal, self._place
        if FAULTS.get("renamed_lights"):
            self.signal = replace(signal, id=f"x{signal.id}")
        x_m, y_m, z_m = place.location
        self._place = place._replace(location=(x_m, y_m, z_m + FAULTS.get("lights_off_m", 0)))
        state = b"" if FAULTS.get("no_lights") else super().state()
        self.signal, self._place = signal, place
        return state


class FaultyCalls(Calls):
    @call
    def set_faults(self, faults: list) -> None:
        FAULTS.clear()
        FAULTS.update(faults)
        COUNTS.clear()

    @call
    def count(self, what: str) -> int:
        return COUNTS[what]

    @call
    def version(self) -> str:
        return FAULTS.get("version", super().version())

    @call
    def get_spectator(self) -> list:
        spectator = super().get_spectator()
        if FAULTS.get("unreal"):
            spectator[2] = blueprints.description("spectator", {})
        return spectator

    @call
    def get_available_maps(self) -> list:
        missing = FAULTS.get("missing_town", "none")
        return [path for path in super().get_available_maps() if not path.endswith(missing)]

    @call
    def request_file(self, name: str) -> bytes:
        return b"" if FAULTS.get("no_map_files") else super().request_file(name)

    @call
    def load_new_episode(self, *arguments: object) -> None:
        COUNTS["loads"] += 1
        super().load_new_episode(*arguments)

    @call
    def spawn_actor(self, description: list, place: list) -> list:
        COUNTS["cars"] += description[1] == blueprints.CAR
        if description[1] == blueprints.CAR and COUNTS["cars"] <= FAULTS.get("failed_spawns", 0):
            raise wire.Refusal("Spawn failed because of collision at spawn position")
        return super().spawn_actor(description, place)


def main():
    follow_parent(os.getppid())
    loaded_town.Vehicle, loaded_town.TrafficLight = FaultyVehicle, FaultyLight
    calls = FaultyCalls(Engine(FaultyStreams(), None, None))
    asyncio.run(listen(calls, "127.0.0.1", int(sys.argv[1])))


if __name__ == "__main__":
    cli.run(main)
