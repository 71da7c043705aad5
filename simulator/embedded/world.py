"""The embedded simulator behind the World interface."""

from scenarios.camera import Camera, Image
from scenarios.roads.lanes import Light
from scenarios.segmentation import coloured
from scenarios.weather import Weather
from simulator.actors import Actors
from simulator.embedded.body import Body
from simulator.embedded.car import Car
from simulator.embedded.renderer import Renderer
from simulator.embedded.stage import stage_for
from simulator.embedded.variation import variation_of
from simulator.embedded.view import View
from simulator.world import TICK_HZ, TICK_S, Control, Scene, State


class EmbeddedWorld:
    simulator = "embedded"

    def __init__(self) -> None:
        self._renderer: Renderer | None = None
        self._images: tuple[Image, ...] | None = None  # of the latest state, once asked for

    def start(self, scene: Scene) -> State:
        self._scene, self._weather, self._ticks = scene, scene.weather, 0
        self._images, self._actors = None, scene.actors
        self._stage = stage_for(scene.town)
        self._variation = variation_of(self._stage.look, scene.look_seed)
        self._body = Body(self._stage, Car.rolling(scene.start, scene.speed_mps))
        cycling = scene.town.roads.signals if scene.cycle_lights else ()
        self._cycling = {signal.id: signal for signal in cycling if signal.is_light}
        return State(0.0, self._body.car.pose, scene.speed_mps)

    def step(self, control: Control, actors: Actors | None = None) -> State:
        self._actors = actors or self._actors
        collisions = self._body.advance(control, TICK_S, actors=self._actors)
        self._ticks, self._images = self._ticks + 1, None
        car = self._body.car
        return State(self._ticks / TICK_HZ, car.pose, car.speed_mps, collisions)

    def images(self) -> tuple[Image, ...]:
        if self._images is None:
            self._images = tuple(map(self._picture, self._scene.cameras))
        # Copies, so that a driver who draws on its picture does not change the next asker's.
        return tuple(image.copy() for image in self._images)

    def _picture(self, camera: Camera) -> Image:
        if self._renderer is None:
            self._renderer = Renderer()
        pose, weather = self._body.car.pose, self._weather
        view, mount = View.mounted(camera, pose, self._body.pitch_rad), View.from_car(camera)
        if camera.kind == "segmentation":
            tags = self._renderer.segment(self._stage, view, self._variation, mount, self._actors)
            return coloured(tags)
        return self._renderer.render(
            self._stage,
            view,
            weather,
            time_s=self._ticks / TICK_HZ,
            lights={signal_id: self.light(signal_id) for signal_id in self._cycling},
            headlights=pose if weather.is_dark else None,
            seed=self._scene.seed,
            variation=self._variation,
            mount=mount,
            first_row=round(self._scene.unseen_top * camera.height),
            actors=self._actors,
        )

    def light(self, signal_id: str) -> Light:
        signal = self._cycling.get(signal_id)
        time_s = self._ticks / TICK_HZ + (self._scene.lights_at_s or 0)
        return signal.light_at(time_s) if signal else Light.GREEN

    def set_weather(self, weather: Weather) -> None:
        self._weather, self._images = weather, None

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()
            self._renderer = None
