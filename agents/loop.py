"""The one loop under collecting, evaluating and Gymnasium: `reset`, then `step` by `step`."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from agents.expert import expert_steer
from agents.navigator import Guidance, Navigator
from agents.speed import Pace, SignalKeeper, SpeedController
from simulator.actors import Actors, Car
from simulator.world import Control, Scene, State, World


class Action(NamedTuple):
    """What a driver does. With neither pedal given, the harness works both."""

    steer: float
    throttle: float | None = None
    brake: float | None = None


class Moment(NamedTuple):
    """All that is known when a driver is asked to act. `world.images()` is its picture."""

    world: World
    state: State
    guidance: Guidance
    expert_steer: float
    pedals: tuple[float, float]  # the harness's throttle and brake
    waiting: bool  # the expert would slow or hold the car for a light, a sign or traffic
    target_mps: float  # the expert's
    actors: Actors | None

    def control(self, action: Action | Control | float) -> Control:
        if not isinstance(action, tuple):
            return Control(action, *self.pedals)
        if action.throttle is None and action.brake is None:
            return Control(action.steer, *self.pedals)
        return Control(action.steer, action.throttle or 0.0, action.brake or 0.0)


Driver = Callable[[Moment], float | Control]
"""Gives the steering alone, or the pedals too."""


class Simulation:
    """A car in a scene, with its navigator, the traffic, the expert's labels and the pedals."""

    def __init__(self, world: World, obey_signals: bool = True, late_m: float = 0.0) -> None:
        """The harness's pedals stop the car `late_m` past where the expert would."""
        self._world, self._obey_signals, self._late_m = world, obey_signals, late_m

    def reset(self, scene: Scene, navigator: Navigator) -> Moment:
        """A car that starts rolling does so as fast as the expert would go there."""
        path = navigator.path
        self._navigator, self._before_s = navigator, 0.0
        self._pace = pace = Pace(scene.cruise_mps)
        self._signals = SignalKeeper(self._world, scene.cruise_mps, pace.sight_m)
        self._traffic, room_m = None, math.inf
        if not scene.is_empty:
            from simulator.traffic.hazards import with_hazard  # slow to load, and seldom needed
            from simulator.traffic.model import Traffic

            scene = with_hazard(scene, path)
            self._traffic = Traffic(scene, path, pace.sight_m)
            scene, room_m = replace(scene, actors=self._traffic.actors), self._traffic.stop_m
        self._scene = replace(scene, speed_mps=scene.speed_mps and pace.starting_mps(path, room_m))
        return self._start(self._scene)

    def step(self, action: Action | Control | float) -> Moment:
        control = self._moment.control(action)
        if self._traffic:
            return self._observe(self._world.step(control, self._traffic.moved()))
        return self._observe(self._world.step(control))

    def put_back(self) -> Moment:
        """Stand the car on its lane's centre, as far along as it is. The clock goes on."""
        self._before_s = self._moment.state.time_s
        path, index = self._navigator.path, self._moment.guidance.index
        speed_mps = self._pace.free_mps(path, index)
        return self._start(replace(self._scene, start=path.pose(index), speed_mps=speed_mps))

    def _start(self, scene: Scene) -> Moment:
        state = self._world.start(scene)
        self._speed = SpeedController(state.holding_throttle, scene.cruise_mps)
        return self._observe(state)

    def _observe(self, state: State) -> Moment:
        if self._before_s:
            state = state._replace(time_s=state.time_s + self._before_s)
        guidance, path = self._navigator.update(state.pose), self._navigator.path
        label = expert_steer(path, guidance.index, state.pose, state.speed_mps)
        pace, traffic, stop_m = self._pace, self._traffic, math.inf
        if self._obey_signals:
            stop_m = self._signals.stop_m(path, guidance.s_m, state.speed_mps)
        if traffic:
            car = Car(state.pose, state.speed_mps, path, guidance.s_m, stop_m)
            traffic.notice(car, self._world.light)
            stop_m = min(stop_m, self._signals.clear_of_line_m(traffic.stop_m))
        target_mps = harness_mps = free_mps = pace.free_mps(path, guidance.index)
        if stop_m < math.inf:
            room_m = stop_m - guidance.s_m
            target_mps = min(pace.stopping_mps(room_m), free_mps)
            harness_mps = min(pace.stopping_mps(room_m + self._late_m), free_mps)
        self._moment: Moment = Moment(
            self._world,
            state,
            guidance,
            label,
            self._speed.pedals(state.speed_mps, harness_mps),
            target_mps < free_mps,
            target_mps,
            traffic.actors if traffic else None,
        )
        return self._moment


class Tick(NamedTuple):
    """A moment, with what the driver made of it."""

    state: State
    guidance: Guidance
    expert_steer: float
    control: Control
    waiting: bool
    put_back: bool = False  # the car had strayed, and is on its lane's centre again
    target_mps: float = math.nan
    actors: Actors | None = None


def drive(
    world: World,
    scene: Scene,
    navigator: Navigator,
    driver: Driver,
    obey_signals: bool = True,
    stray_m: float | None = None,
    late_m: float = 0.0,
) -> Iterator[Tick]:
    """Ticks without end. Each comes before its control acts, so `world.images()` is its picture.

    A car that is more than `stray_m` from every lane that it may be in is put back.
    """
    simulation = Simulation(world, obey_signals, late_m)
    now = simulation.reset(scene, navigator)
    while True:
        if strayed := bool(stray_m and navigator.strays(now.state.pose, now.guidance, stray_m)):
            now = simulation.put_back()
        control = now.control(driver(now))
        told = now.waiting, strayed, now.target_mps, now.actors
        yield Tick(now.state, now.guidance, now.expert_steer, control, *told)
        now = simulation.step(control)
