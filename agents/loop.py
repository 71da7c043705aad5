"""The one loop that steps a world with a driver. Collecting and evaluating both use it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from agents.expert import expert_steer
from agents.navigator import Guidance, Navigator
from agents.speed import SignalKeeper, SpeedController
from scenarios.vehicle import CRUISE_MPS
from simulator.world import Control, Scene, State, World


class Moment(NamedTuple):
    """All that is known when a driver is asked to steer."""

    world: World
    state: State
    guidance: Guidance
    expert_steer: float


Driver = Callable[[Moment], float]


class Tick(NamedTuple):
    state: State
    guidance: Guidance
    expert_steer: float
    control: Control
    waiting: bool  # the harness is slowing or holding the car for a light or sign


def drive(
    world: World, scene: Scene, navigator: Navigator, driver: Driver, obey_signals: bool = True
) -> Iterator[Tick]:
    """Ticks without end. Each comes before its control acts, so `world.images()` is its picture."""
    state = world.start(scene)
    speed, signals = SpeedController(state.holding_throttle), SignalKeeper(world)
    while True:
        guidance = navigator.update(state.pose)
        label = expert_steer(navigator.path, guidance.index, state.pose, state.speed_mps)
        steer = driver(Moment(world, state, guidance, label))
        target_mps = CRUISE_MPS
        if obey_signals:
            target_mps = signals.target_mps(navigator.path, guidance.s_m, state.speed_mps)
        control = Control(steer, *speed.pedals(state.speed_mps, target_mps))
        yield Tick(state, guidance, label, control, target_mps < CRUISE_MPS)
        state = world.step(control)
