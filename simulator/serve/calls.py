"""CARLA's calls, each a method under its own name."""

import json
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from scenarios.roads.lanes import Light
from scenarios.towns import Town
from scenarios.weather import PARAMETERS, Weather
from simulator.serve import blueprints, wire
from simulator.serve.actors import LIGHT_CODES, Actor, RoadUser, Vehicle
from simulator.serve.engine import Engine
from simulator.serve.lights import Junction, TrafficLight
from simulator.serve.rpc import call, outcome, refusal, unsupported
from simulator.serve.wire import Refusal, Transform

Sent = Sequence[Any]

_SENT_MAP = "OpenDriveMap"
# The batch commands, in the order of CARLA's numbering, as the calls that do the same.
_COMMANDS = (
    "spawn_actor",
    "destroy_actor",
    "apply_control_to_vehicle",
    "apply_ackermann_control_to_vehicle",
    "apply_control_to_walker",
    "apply_physics_control",
    "set_actor_transform",
    "set_walker_state",
    "set_actor_target_velocity",
    "set_actor_target_angular_velocity",
    "add_actor_impulse",
    "add_actor_force",
    "add_actor_angular_impulse",
    "add_actor_torque",
    "set_actor_simulate_physics",
    "set_actor_enable_gravity",
    "set_actor_autopilot",
    "show_vehicle_debug_telemetry",
    "set_vehicle_light_state",
)


class Calls:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._sent_map: Town | None = None

    # The server, its maps and its clock

    @call
    def version(self) -> str:
        return wire.VERSION

    @call
    def get_episode_info(self) -> Sent:
        return [self.engine.episode.id, [self.engine.streams.open(wire.WORLD_STREAM)]]

    @call
    def get_sensor_token(self, stream_id: int) -> Sent:
        return [self.engine.streams.expect(stream_id)]

    @call
    def get_available_maps(self) -> Sent:
        return [f"/Game/Carla/Maps/{name}" for name in self.engine.town_names]

    @call
    def get_required_files(self, folder: str) -> Sent:
        return []

    @call
    def request_file(self, name: str) -> bytes:
        """A town's OpenDRIVE or, as `.json`, what kind of map that is and how it looks here."""
        path = PurePosixPath(name)
        if path.suffix not in (".xodr", ".json"):
            raise Refusal(unsupported(f"the file {name!r}"))
        town = self.engine.town(path.stem)
        about = json.dumps({"map": town.map, "look": town.look})
        return (town.opendrive if path.suffix == ".xodr" else about).encode()

    @call
    def copy_opendrive_to_file(self, opendrive: str, mesh_options: Sent) -> None:
        town = Town(_SENT_MAP, "opendrive", opendrive, "the map that was sent")
        _ = town.roads  # A broken map is refused now, while the client is listening.
        self._sent_map = town

    @call
    def load_new_episode(self, name: str, reset_settings: bool, layers: int) -> None:
        if name == _SENT_MAP and self._sent_map:
            town = self._sent_map
        else:
            town = self.engine.town(name) if name else self.engine.episode.town
        self.engine.load(town, reset_settings)

    @call
    def get_map_info(self) -> Sent:
        episode = self.engine.episode
        return [f"Carla/Maps/{episode.town.name}", episode.spawn_points()]

    @call
    def get_map_data(self) -> str:
        return self.engine.episode.town.opendrive

    @call
    def get_episode_settings(self) -> Sent:
        return self.engine.settings.written()

    @call
    def set_episode_settings(self, settings: Sent) -> int:
        self.engine.settings = wire.Settings.read(settings)
        return self.engine.frame

    @call
    async def tick_cue(self) -> int:
        await self.engine.streams.subscribed()
        self.engine.tick()
        return self.engine.frame

    @call
    def get_weather_parameters(self) -> Sent:
        return [getattr(self.engine.episode.weather, key) for key in PARAMETERS]

    @call
    def set_weather_parameters(self, values: Sent) -> None:
        """Scripts run past the ends of each scale, and CARLA lets them, so values are clipped."""
        weather = {}
        for key, value in zip(PARAMETERS, wire.numbers(values), strict=True):
            low, high = Weather.model_fields[key].metadata
            weather[key] = min(max(round(value, 4), low.ge), high.le)
        self.engine.episode.weather = Weather(name="served", **weather)

    @call
    def query_lights_state(self, client: str) -> Sent:
        """There are no street lamps for a client to switch, but each one asks."""
        return []

    @call
    def update_lights_state(self, client: str, changes: Sent, is_leaving: bool) -> None:
        """Each client sends this as it leaves."""

    @call
    def draw_debug_shape(self, shape: Sent) -> None:
        """These are for a window, and there is none."""

    # Actors

    @call
    def get_actor_definitions(self) -> Sent:
        return blueprints.definitions()

    @call
    def get_spectator(self) -> Sent:
        return self.engine.episode.spectator.written()

    @call
    def get_actors_by_id(self, ids: Sent) -> Sent:
        actors = self.engine.episode.actors
        return [actors[actor_id].written() for actor_id in ids if actor_id in actors]

    @call
    def spawn_actor(self, description: Sent, place: Sent) -> Sent:
        return self.engine.episode.spawn(description, Transform.read(place), None).written()

    @call
    def spawn_actor_with_parent(
        self, description: Sent, place: Sent, parent_id: int, *attachment: object
    ) -> Sent:
        parent = self._actor(parent_id)
        return self.engine.episode.spawn(description, Transform.read(place), parent).written()

    @call
    def destroy_actor(self, actor_id: int) -> bool:
        self.engine.episode.destroy(self._actor(actor_id))
        return True

    @call
    def get_actor_bounding_box(self, actor_id: int) -> Sent:
        return self._actor(actor_id).box

    @call
    def set_actor_transform(self, actor_id: int, place: Sent) -> None:
        self._actor(actor_id).move(Transform.read(place))

    @call
    def set_actor_location(self, actor_id: int, location: Sent) -> None:
        self.set_actor_transform(actor_id, (location, self._actor(actor_id).place().rotation))

    @call
    def set_actor_simulate_physics(self, actor_id: int, enabled: bool) -> None:
        if isinstance(car := self._actor(actor_id), Vehicle):
            car.has_physics = bool(enabled)

    # Cars

    @call
    def apply_control_to_vehicle(self, actor_id: int, control: Sent) -> None:
        self._car(actor_id).control = wire.Control.read(control)

    @call
    def set_actor_target_velocity(self, actor_id: int, velocity: Sent) -> None:
        self._car(actor_id).set_velocity(wire.vector(velocity))

    @call
    def set_actor_target_angular_velocity(self, actor_id: int, degrees_per_s: Sent) -> None:
        """The car turns only as it steers, so it has no spin to stop."""
        self._car(actor_id)
        if any(degrees_per_s):
            raise Refusal(unsupported("an angular velocity other than zero"))

    @call
    def enable_actor_constant_velocity(self, actor_id: int, own_frame_velocity: Sent) -> None:
        self._car(actor_id).constant_speed_mps = wire.vector(own_frame_velocity)[0]

    @call
    def disable_actor_constant_velocity(self, actor_id: int) -> None:
        self._car(actor_id).constant_speed_mps = None

    @call
    def get_physics_control(self, actor_id: int) -> Sent:
        return self._car(actor_id).physics()

    @call
    def get_vehicle_light_state(self, actor_id: int) -> Sent:
        return [self.engine.episode.find(actor_id, RoadUser).light_bits]

    @call
    def get_vehicle_light_states(self) -> Sent:
        users = self.engine.episode.every(RoadUser)
        return [[car.id, car.light_bits] for car in users if car.type_id.startswith("vehicle.")]

    @call
    def set_vehicle_light_state(self, actor_id: int, bits: Sent | int) -> None:
        """A batch sends the bits bare, and a call sends them in a list."""
        car = self.engine.episode.find(actor_id, RoadUser)
        car.light_bits = int(bits if isinstance(bits, int) else bits[0])

    # Traffic lights

    @call
    def set_traffic_light_state(self, actor_id: int, state: int) -> None:
        colours = {code: colour for colour, code in LIGHT_CODES.items()}
        if state not in colours:
            raise Refusal(unsupported("a light that is off or unknown"))
        self._light(actor_id).shows = colours[state]

    @call
    def set_traffic_light_green_time(self, actor_id: int, seconds: float) -> None:
        self._set_time(actor_id, Light.GREEN, seconds)

    @call
    def set_traffic_light_yellow_time(self, actor_id: int, seconds: float) -> None:
        self._set_time(actor_id, Light.YELLOW, seconds)

    @call
    def set_traffic_light_red_time(self, actor_id: int, seconds: float) -> None:
        self._set_time(actor_id, Light.RED, seconds)

    @call
    def freeze_all_traffic_lights(self, frozen: bool) -> None:
        for light in self.engine.episode.lights:
            light.frozen = bool(frozen)

    @call
    def reset_all_traffic_lights(self) -> None:
        for junction in self.engine.episode.junctions:
            junction.reset()

    @call
    def reset_traffic_light_group(self, actor_id: int) -> None:
        self._junction(actor_id).reset()

    @call
    def get_group_traffic_lights(self, actor_id: int) -> Sent:
        return [light.id for light in self._junction(actor_id).lights]

    # Batches

    @call
    async def apply_batch(self, commands: Sent, then_tick: bool) -> Sent:
        outcomes = [self._obey(*command) for (command,) in commands]
        if then_tick:
            await self.tick_cue()
        return outcomes

    def _obey(self, number: int, fields: Sent) -> Sent:
        name = _COMMANDS[number] if 0 <= number < len(_COMMANDS) else f"batch command {number}"
        if not hasattr(self, name):
            return outcome(None, unsupported(name))
        try:
            if name == "spawn_actor":
                return outcome(self._spawn_and_follow_up(*fields), None)
            getattr(self, name)(*fields)
        except Exception as error:
            return outcome(None, refusal(name, error))
        return outcome(fields[0], None)

    def _spawn_and_follow_up(self, description: Sent, place: Sent, parent: Sent, *rest: Any) -> int:
        if (parent_id := wire.optional(parent)) is None:
            actor_id, *_ = self.spawn_actor(description, place)
        else:
            actor_id, *_ = self.spawn_actor_with_parent(description, place, parent_id)
        for ((number, (_, *fields)),) in rest[-1]:
            ((done, detail),) = self._obey(number, [actor_id, *fields])
            if not done:
                # The client never learns this id, so it could not remove the actor.
                self.destroy_actor(actor_id)
                raise Refusal(detail[0])
        return actor_id

    def _actor(self, actor_id: int) -> Actor:
        return self.engine.episode.find(actor_id, Actor)

    def _car(self, actor_id: int) -> Vehicle:
        if type(other := self._actor(actor_id)) is RoadUser:
            raise Refusal(
                f"a {other.type_id} has no physics here. Move it with set_transform, or drive a "
                f"{blueprints.CAR}"
            )
        return self.engine.episode.find(actor_id, Vehicle)

    def _light(self, actor_id: int) -> TrafficLight:
        return self.engine.episode.find(actor_id, TrafficLight)

    def _junction(self, actor_id: int) -> Junction:
        light = self._light(actor_id)
        return next(one for one in self.engine.episode.junctions if light in one.lights)

    def _set_time(self, actor_id: int, colour: Light, seconds: float) -> None:
        (self._light(actor_id).times_s[colour],) = wire.numbers([min(seconds, 1e6)])
