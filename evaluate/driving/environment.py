"""`steerlab/Drive-v0`: the loop that evaluates, as a Gymnasium environment."""

from contextlib import ExitStack
from typing import Annotated, Any, ClassVar
from weakref import WeakValueDictionary

import gymnasium
import numpy as np
from gymnasium import spaces

from agents.loop import Action, Moment, Simulation
from agents.navigator import Navigator
from evaluate.scoring.progress import Progress
from evaluate.scoring.rules import RULES, Status
from evaluate.settings import JunctionRule, Lights
from scenarios.camera import Camera, Image, load_camera
from scenarios.commands import Command
from scenarios.generated.names import Towns
from scenarios.routes import generate_routes
from scenarios.traffic import Density, speed_setting, traffic_setting
from scenarios.weather import load_weathers
from simulator.choice import Simulator, SimulatorSettings
from simulator.session import Session
from simulator.world import Scene
from steerlab_common.errors import UserError
from steerlab_common.settings import Many, Name, Switch, one_of, or_text, setting

COMMANDS = tuple(Command)
_TOP_SPEED_MPS = 60.0
Observation = dict[str, Any]


class EnvironmentSettings(SimulatorSettings):
    town: Towns = setting(("Town01",), "each episode is in one of these")
    weather: Many[Name] = setting(("ClearNoon",), "each episode is in one of these")
    camera: Annotated[Any, or_text(Camera)] = setting("160x120", "a size, a YAML file or a Camera")
    route_length: float = setting(400, "metres", ge=20, le=20_000)
    junctions: JunctionRule = setting("planned", "whether any legal exit will do")
    lane_guidance: Switch = setting("on", "whether a car in the wrong lane is told to change back")
    lights: Lights = setting("green", "hold lights green, or let them cycle")
    speed: float = speed_setting()
    traffic: Density = traffic_setting()
    pedals: bool = setting(False, "the action has a throttle and a brake, and nothing stops for it")
    vary_look: Switch = setting("off", "give each episode other kerbs, paint and light")
    render_mode: Annotated[Name, one_of(("rgb_array",), "render mode")] | None = None


# A server has one car's clock, so it belongs to the environment that was reset on it last.
_holders: WeakValueDictionary[Simulator, "DriveEnv"] = WeakValueDictionary()


class DriveEnv(gymnasium.Env[Observation, np.ndarray]):
    """Drive along a generated route. Without `pedals`, the harness works them.

    The reward is the metres of route gained, less the share of half a lane by which the car is off
    its centre. An episode terminates at the route's end, at a collision, or far off the route.
    """

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 30}  # type: ignore[misc]

    def __init__(self, **settings: Any) -> None:
        self._settings = chosen = EnvironmentSettings.checked(settings, "steerlab/Drive-v0")
        chosen.refuse(["workers"], "in an environment, which is one car")
        self._simulator = chosen.simulator
        if len(self._simulator.carla) > 1:
            raise UserError("An environment is one car on one server. Make one for each server.")
        self._weathers = load_weathers(chosen.weather)
        camera = chosen.camera
        self._camera = camera = camera if isinstance(camera, Camera) else load_camera(camera)
        self.render_mode = chosen.render_mode
        least = np.array([-1, 0, 0] if chosen.pedals else [-1], np.float32)
        self.action_space: spaces.Box = spaces.Box(least, np.ones_like(least))
        self.observation_space = spaces.Dict(
            image=spaces.Box(0, 255, (camera.height, camera.width, 3), np.uint8),
            command=spaces.Discrete(len(COMMANDS)),
            speed_mps=spaces.Box(-_TOP_SPEED_MPS, _TOP_SPEED_MPS, (1,), np.float32),
        )
        self._held: ExitStack | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        if self._held is None:
            self._open()
        settings, rng = self._settings, self.np_random
        town = self._towns[rng.integers(len(self._towns))]
        route_seed, scene_seed, look_seed = rng.integers(2**31, size=3).tolist()
        (route,) = generate_routes(town, 1, route_seed, settings.route_length)
        scene = Scene(
            town,
            self._weathers[rng.integers(len(self._weathers))],
            route.path.pose(0),
            (self._camera,),
            cycle_lights=settings.lights == "cycle",
            seed=scene_seed,
            look_seed=look_seed if settings.vary_look == "on" else None,
            cruise_mps=settings.speed / 3.6,
            traffic=settings.traffic,
        )
        self._navigator = Navigator(
            route.path, settings.junctions == "any", lane_guidance=settings.lane_guidance == "on"
        )
        self._progress = Progress(self._navigator.path, route.path.length_m, RULES["1.0"])
        self._now = self._simulation.reset(scene, self._navigator)
        self._advance(self._now)
        return self._observation(), self._info()

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._held is None:
            raise gymnasium.error.ResetNeeded(
                "This environment is closed, or another has been reset on its server since. "
                "Give each environment a server of its own."
            )
        space = self.action_space
        if np.size(action) != len(space.low) or not np.isfinite(action).all():
            wanted = "one steering value from -1 to 1"
            wanted += ", a throttle and a brake from 0 to 1" * self._settings.pedals
            raise ValueError(f"The action is {wanted}, got {action!r:.60}.")
        before_pct = self._progress.completion_pct
        values = np.clip(np.ravel(action), space.low, space.high).tolist()
        self._now = now = self._simulation.step(Action(*values))
        ending = self._advance(now)
        gained_m = (self._progress.completion_pct - before_pct) / 100 * self._progress.route_m
        half_lane_m = float(self._navigator.path.width_m[now.guidance.index]) / 2
        changing = self._navigator.path.changing[now.guidance.index]
        centred = 1.0 if changing else max(0.0, 1 - abs(now.guidance.offset_m) / half_lane_m)
        info = self._info()
        terminated = info["collision"] or ending in (Status.COMPLETED, Status.DEVIATED)
        truncated = ending is not None and not terminated
        return self._observation(), max(gained_m, 0.0) * centred, terminated, truncated, info

    def render(self) -> Image | None:
        return self._now.world.images()[0] if self.render_mode else None

    def close(self) -> None:
        if self._held is not None:
            held, self._held = self._held, None
            held.close()

    def _open(self) -> None:
        """Not before the first reset, since Gymnasium makes spare environments to look at."""
        if self._simulator.carla:
            if holder := _holders.get(self._simulator):
                holder.close()
            _holders[self._simulator] = self
        with ExitStack() as held:
            session = held.enter_context(Session(self._simulator, 1))
            self._towns = session.towns(self._settings.town)
            self._simulation = Simulation(held.enter_context(session.world()))
            self._label, self._held = session.label, held.pop_all()

    def _advance(self, now: Moment) -> Status | None:
        if self._navigator.path is not self._progress.path:
            self._progress = self._progress.along(self._navigator.path)
        state = now.state
        where = state.time_s, state.pose.x_m, state.pose.y_m, state.speed_mps
        return self._progress.update(*where, now.waiting, bool(state.collisions))

    def _observation(self) -> Observation:
        return {
            "image": self._now.world.images()[0],
            "command": np.int64(COMMANDS.index(self._now.guidance.command)),
            "speed_mps": np.array([self._now.state.speed_mps], np.float32),
        }

    def _info(self) -> dict[str, Any]:
        now = self._now
        control = now.control(now.expert_steer)
        return {
            "expert_action": np.array(control[: len(self.action_space.low)], np.float32),
            "expert_speed_mps": now.target_mps,
            "command": str(now.guidance.command),
            "lane_offset_m": now.guidance.offset_m,
            "completion_pct": self._progress.completion_pct,
            "collision": now.state.hit is not None,
            "simulator": self._label,
        }
