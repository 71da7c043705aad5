"""The embedded simulator behind the World interface."""

from scenarios.camera import Image
from scenarios.roads.lanes import Light
from scenarios.weather import Weather
from simulator.embedded.car import Car
from simulator.world import TICK_HZ, TICK_S, Control, Scene, State


class EmbeddedWorld:
    simulator = "embedded"

    def start(self, scene: Scene) -> State:
        self._scene = scene
        self._weather = scene.weather
        self._car = Car.rolling(scene.start, scene.speed_mps)
        self._ticks = 0
        self._signals = {signal.id: signal for signal in scene.town.roads.signals}
        return State(0.0, self._car.pose, self._car.speed_mps)

    def step(self, control: Control) -> State:
        self._car.advance(control, TICK_S)
        self._ticks += 1
        return State(self._ticks / TICK_HZ, self._car.pose, self._car.speed_mps)

    def images(self) -> tuple[Image, ...]:
        raise NotImplementedError

    def light(self, signal_id: str) -> Light:
        if not self._scene.cycle_lights:
            return Light.GREEN
        return self._signals[signal_id].light_at(self._ticks / TICK_HZ)

    def set_weather(self, weather: Weather) -> None:
        self._weather = weather

    def close(self) -> None:
        pass
