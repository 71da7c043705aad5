"""The one loop under collecting, evaluating and Gymnasium: `reset`, then `step` by `step`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from agents.expert import expert_steer
from agents.navigator import Guidance, Navigator
from agents.speed import SignalKeeper, SpeedController
from scenarios.vehicle import CRUISE_MPS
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
    waiting: bool  # the harness would slow or hold the car for a light or sign

    def control(self, action: Action) -> Control:
        if action.throttle is None and action.brake is None:
            return Control(action.steer, *self.pedals)
        return Control(action.steer, action.throttle or 0.0, action.brake or 0.0)


Driver = Callable[[Moment], float]


class Simulation:
    """A car in a scene, with its navigator, the expert's label and the harness's pedals."""

    def __init__(self, world: World, obey_signals: bool = True) -> None:
        self._world, self._obey_signals = world, obey_signals

    def reset(self, scene: Scene, navigator: Navigator) -> Moment:
        self._scene, self._navigator, self._before_s = scene, navigator, 0.0
        self._signals = SignalKeeper(self._world)
        return self._start(scene)

    def step(self, action: Action | Control) -> Moment:
        control = self._moment.control(action) if isinstance(action, Action) else action
        return self._observe(self._world.step(control))

    def put_back(self) -> Moment:
        """Stand the car on its lane's centre, as far along as it is. The clock goes on."""
        self._before_s = self._moment.state.time_s
        centre = self._navigator.path.pose(self._moment.guidance.index)
        return self._start(replace(self._scene, start=centre))

    def _start(self, scene: Scene) -> Moment:
        state = self._world.start(scene)
        self._speed = SpeedController(state.holding_throttle)
        return self._observe(state)

    def _observe(self, state: State) -> Moment:
        if self._before_s:
            state = state._replace(time_s=state.time_s + self._before_s)
        guidance, path = self._navigator.update(state.pose), self._navigator.path
        label = expert_steer(path, guidance.index, state.pose, state.speed_mps)
        target_mps = CRUISE_MPS
        if self._obey_signals:
            target_mps = self._signals.target_mps(path, guidance.s_m, state.speed_mps)
        pedals = self._speed.pedals(state.speed_mps, target_mps)
        self._moment: Moment = Moment(
            self._world, state, guidance, label, pedals, target_mps < CRUISE_MPS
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


def drive(
    world: World,
    scene: Scene,
    navigator: Navigator,
    driver: Driver,
    obey_signals: bool = True,
    stray_m: float | None = None,
) -> Iterator[Tick]:
    """Ticks without end. Each comes before its control acts, so `world.images()` is its picture.

    A car that is more than `stray_m` from every lane that it may be in is put back.
    """
    simulation = Simulation(world, obey_signals)
    now = simulation.reset(scene, navigator)
    while True:
        if strayed := bool(stray_m and navigator.strays(now.state.pose, now.guidance, stray_m)):
            now = simulation.put_back()
        control = Control(driver(now), *now.pedals)
        yield Tick(now.state, now.guidance, now.expert_steer, control, now.waiting, strayed)
        now = simulation.step(control)
