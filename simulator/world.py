"""What a simulator offers: a car in a town, stepped 30 times a simulated second."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from scenarios.camera import Camera, Image
from scenarios.geometry import Pose
from scenarios.roads.lanes import Light
from scenarios.towns import Town
from scenarios.traffic import EMPTY, Hazard
from scenarios.vehicle import CRUISE_MPS
from scenarios.weather import Weather
from simulator.actors import Actors

TICK_HZ = 30
TICK_S = 1 / TICK_HZ


class SimulatorError(OSError):
    """The simulator failed, through no fault of the driver's. The job in hand can be retried."""


class Control(NamedTuple):
    steer: float  # −1 to 1, right positive
    throttle: float = 0.0  # 0 to 1
    brake: float = 0.0  # 0 to 1


class Collision(NamedTuple):
    """What the car is touching, named as CARLA names it."""

    actor_id: int  # 0 for scenery
    type_id: str  # "static.building", "static.pole", "vehicle.parked", "walker.pedestrian", ...


def is_kerb(type_id: str) -> bool:
    """CARLA reports a kerb as a collision, but kerbs may be driven over."""
    return "sidewalk" in type_id


class State(NamedTuple):
    time_s: float  # 0 when the scene starts
    pose: Pose
    speed_mps: float
    collisions: tuple[Collision, ...] = ()
    holding_throttle: float | None = None  # what keeps the speed, where a start has measured it

    @property
    def hit(self) -> str | None:
        """What the car is touching, other than a kerb."""
        return next((one.type_id for one in self.collisions if not is_kerb(one.type_id)), None)


@dataclass(frozen=True)
class Scene:
    """How an episode or a drive begins."""

    town: Town
    weather: Weather
    start: Pose
    cameras: tuple[Camera, ...] = ()
    speed_mps: float = CRUISE_MPS
    cycle_lights: bool = False  # otherwise they are held green
    seed: int = 0  # for the rain and the traffic
    # Draws other kerbs, paint, surfaces and light in the embedded simulator, and moves nothing
    # solid. None is the town's one fixed look, in which every test drives.
    look_seed: int | None = None
    unseen_top: float = 0.0  # the share of each picture that nobody looks at, which may be left out
    # Where in steerlab's own cycle the lights begin. With None, a server runs its own cycle.
    lights_at_s: float | None = None
    actors: Actors | None = None  # the other vehicles and pedestrians, where they are at first

    # The rest is for whoever steps the world, and moves those actors.
    cruise_mps: float = CRUISE_MPS
    traffic: str = EMPTY
    hazard: Hazard | None = None

    @property
    def is_empty(self) -> bool:
        return self.traffic == EMPTY and not self.hazard


class World(Protocol):
    simulator: str
    """The label for data made here: "embedded" or "carla"."""

    def start(self, scene: Scene) -> State:
        """Put the car at the scene's start, already rolling at its speed."""

    def step(self, control: Control, actors: Actors | None = None) -> State:
        """Apply a control for one tick, in which the scene's actors move to where these are."""

    def images(self) -> tuple[Image, ...]:
        """What each camera sees in the latest state. Ticks that never ask cost less."""

    def light(self, signal_id: str) -> Light:
        """What a traffic light shows in the latest state."""

    def set_weather(self, weather: Weather) -> None:
        """Change the weather during a drive."""

    def close(self) -> None: ...
