"""Traffic lights as actors, which take turns by junction until a client says otherwise."""

from collections import defaultdict
from collections.abc import Iterator

from scenarios.geometry import Pose
from scenarios.roads.lanes import Light, Signal
from scenarios.roads.network import RoadNetwork
from simulator.serve import wire
from simulator.serve.actors import LIGHT_CODES, Actor
from simulator.serve.wire import STILL, Box, Transform

_DEFAULT_TIMES_S = {Light.GREEN: 10.0, Light.YELLOW: 3.0, Light.RED: 2.0}
_REACH_M = 6.0  # a car this near a stop line is "at" its light
_SHORTEST_S = 0.01
_STAGGER_S = 7  # between one junction and the next


class TrafficLight(Actor):
    semantic_tag = bytes([7])

    def __init__(self, actor_id: int, signal: Signal, roads: RoadNetwork) -> None:
        self.signal = signal
        self._lines = [roads.pose(line) for line in signal.stop_lines]
        first = self._lines[0].moved(-_REACH_M / 2)
        foot = Pose(*signal.position, first.yaw_rad)
        super().__init__(actor_id, "traffic.traffic_light", {}, Transform.of(foot))
        # The client finds a light's stop waypoints from this box, laid across the lanes.
        rights_m = [foot.locate(line.x_m, line.y_m)[1] for line in self._lines]
        ahead_m = foot.locate(first.x_m, first.y_m)[0]
        centre = (ahead_m, (min(rights_m) + max(rights_m)) / 2, first.z_m - foot.z_m)
        extent = ((max(rights_m) - min(rights_m)) / 2 + 1, _REACH_M / 2, 1.0)
        self.box = Box(centre, extent, (0.0, 90.0, 0.0))
        self.shows = Light.RED
        self.times_s = dict(_DEFAULT_TIMES_S)
        self.elapsed_s = 0.0
        self.frozen = False

    def governs(self, car: Pose) -> bool:
        offsets = (line.locate(car.x_m, car.y_m) for line in self._lines)
        return any(-_REACH_M < ahead_m <= 0 and abs(right_m) < 2 for ahead_m, right_m in offsets)

    def state(self) -> bytes:
        detail = wire.TRAFFIC_LIGHT.pack(
            self.signal.id.encode(),
            *self.times_s.values(),
            self.elapsed_s,
            self.signal.phase,
            self.frozen,
            LIGHT_CODES[self.shows],
        )
        return wire.actor_state(self.id, self._place, STILL * 3, detail)


class Junction:
    """Each turn is green, yellow, then red for all. Untouched, this is `Signal.light_at`."""

    def __init__(self, lights: list[TrafficLight]) -> None:
        self.lights = lights
        self.reset()

    def reset(self) -> None:
        self._stages = self._cycle()
        self._turn, self._colour = next(self._stages)
        self._elapsed_s = 0.0
        self._run(_STAGGER_S * (self.lights[0].signal.junction or 0))

    def advance(self, seconds: float) -> None:
        if not self.lights[0].frozen:
            self._run(seconds)

    def _run(self, seconds: float) -> None:
        self._elapsed_s += seconds
        while self._elapsed_s >= (lasts_s := self._stage_s()):
            self._elapsed_s -= lasts_s
            self._turn, self._colour = next(self._stages)
        for light in self.lights:
            light.elapsed_s = self._elapsed_s if light in self._turn else 0.0

    def _stage_s(self) -> float:
        times_s = self._turn[0].times_s if self._turn else _DEFAULT_TIMES_S
        return max(times_s[self._colour], _SHORTEST_S)

    def _cycle(self) -> Iterator[tuple[list[TrafficLight], Light]]:
        """Sets the lights as it enters each stage, so a client's colour lasts until the next."""
        for light in self.lights:
            light.shows = Light.RED
        while True:
            for phase in range(max(self.lights[0].signal.phases, 2)):
                turn = [light for light in self.lights if light.signal.phase == phase]
                for colour in _DEFAULT_TIMES_S:
                    for light in turn:
                        light.shows = colour
                    yield turn, colour


def junctions_of(lights: list[TrafficLight]) -> list[Junction]:
    groups = defaultdict(list)
    for light in lights:
        groups[light.signal.junction].append(light)
    return [Junction(group) for group in groups.values()]
