"""The car on a server: spawned, woken, and held rolling at its start until the scene begins.

A new car falls from its spawn height and ignores the throttle for about 2 s. So it first runs as
if on a treadmill, put back at the start as it moves, and every wait is on a measured value.
"""

import math
from typing import Any

import carla

from scenarios.geometry import Pose, wrap
from scenarios.vehicle import CRUISE_MPS
from simulator.carla.link import Link
from simulator.carla.sensors import blueprint
from simulator.world import TICK_HZ, TICK_S, Control, SimulatorError

_SPAWN_HEIGHTS_M = (0.3, 0.6, 1.2)
_WAKING_THROTTLE = 0.5
_WAKING_LIMIT_S = 10
_LEASH_M = 0.2
# The throttle that holds the speed is found by feedback: a first guess, and its change per m/s².
_GUESSED_THROTTLE = 0.15
_LEARNING_RATE = 0.012
_LEARNING_S = 1.5


class CarlaCar:
    def __init__(self, link: Link, start: Pose, speed_mps: float) -> None:
        self._link = link
        self._start = start
        self._start_mps = speed_mps
        self.holding_throttle = _GUESSED_THROTTLE if speed_mps else 0.0
        self.actor = self._spawn()

    def warm_up(self) -> None:
        """Wait until the car has landed and has reached cruising speed under its own power."""
        self.drive(Control(0.0, _WAKING_THROTTLE))
        for _ in range(_WAKING_LIMIT_S * TICK_HZ):
            if self.speed_mps >= CRUISE_MPS:
                break
            strayed = math.dist(self.pose[:2], self._start[:2]) > _LEASH_M
            back = self._placed(self._start, self._velocity) if strayed else ()
            self.drive(Control(0.0, _WAKING_THROTTLE), *back)
        else:
            raise self._failure(f"did not get moving in {_WAKING_LIMIT_S} s of throttle")
        for _ in range(round(_LEARNING_S * TICK_HZ)):
            self.hold()

    def hold(self) -> None:
        """One tick that ends at the start, at the start's speed."""
        behind = self._start.moved(-self._start_mps * TICK_S)
        velocity = self._turned_to(behind).get_forward_vector() * self._start_mps
        control = Control(0.0, self.holding_throttle, 0.0 if self._start_mps else 1.0)
        self.drive(control, *self._placed(behind, velocity))
        if self._start_mps:
            gained_mps2 = (self.speed_mps - self._start_mps) * TICK_HZ
            eased = self.holding_throttle - _LEARNING_RATE * gained_mps2
            self.holding_throttle = min(max(eased, 0.0), 1.0)

    def check_at_start(self) -> None:
        off_m = math.dist(self.pose[:2], self._start[:2])
        if off_m > 0.2 or abs(self.pose.z_m - self._start.z_m) > 1.0:
            raise self._failure(f"came to rest at {_spot(self.pose)}")
        if abs(self.speed_mps - self._start_mps) > 0.3:
            raise self._failure(f"held {self.speed_mps:.1f} m/s for {self._start_mps:.1f}")

    def drive(self, control: Control, *commands: Any) -> None:
        """One tick under a control, which the server must be seen to have used."""
        sent = carla.VehicleControl(
            throttle=min(max(control.throttle, 0.0), 1.0),
            steer=min(max(control.steer, -1.0), 1.0),
            brake=min(max(control.brake, 0.0), 1.0),
        )
        self._link.obey(*commands, carla.command.ApplyVehicleControl(self.actor.id, sent))
        seen = self._link.tick().find(self.actor.id)
        if seen is None:
            raise self._failure("has been removed")
        if self.actor.is_dormant:
            raise self._failure(
                "was put to sleep, as CARLA's large maps (Town11 to Town13) do far from the "
                "spectator. They are not supported: choose another town"
            )
        used = self.actor.get_control()
        if math.dist(_pedals(used), _pedals(sent)) > 1e-4:
            raise self._failure(
                f"ran a tick on {_pedals(used)} where {_pedals(sent)} was sent (steer, throttle, "
                "brake). The server applies controls late, or another client is driving"
            )
        self._transform, self._velocity = seen.get_transform(), seen.get_velocity()
        location, yaw_deg = self._transform.location, self._transform.rotation.yaw
        self.pose = Pose(location.x, location.y, location.z, wrap(math.radians(yaw_deg)))
        self.speed_mps: float = self._velocity.dot(self._transform.get_forward_vector())

    def switch_headlights(self, on: bool) -> None:
        lights = carla.VehicleLightState
        state = lights(lights.Position | lights.LowBeam) if on else lights.NONE
        self._link.obey(carla.command.SetVehicleLightState(self.actor.id, state))

    def _spawn(self) -> Any:
        model = blueprint(self._link, "vehicle.tesla.model3")
        x_m, y_m, z_m, yaw_rad = self._start
        heading = carla.Rotation(yaw=math.degrees(yaw_rad))
        for height_m in _SPAWN_HEIGHTS_M:
            place = carla.Transform(carla.Location(x_m, y_m, z_m + height_m), heading)
            # try_spawn_actor would hide a dead server, and a batch gives the reason.
            (reply,) = self._link.client.apply_batch_sync([carla.command.SpawnActor(model, place)])
            if not reply.error:
                return self._link.world.get_actor(reply.actor_id)
            self._link.tick()
        raise self._failure(f"could not be spawned: {reply.error}")

    def _turned_to(self, pose: Pose) -> Any:
        """Moved along the slope that it stands on, so that its suspension feels nothing.

        Kept at one height, it would climb out of a hill's road a little more with every tick.
        """
        now = self._transform
        ahead_m, _ = self.pose.locate(pose.x_m, pose.y_m)
        rise_m = ahead_m * math.tan(math.radians(now.rotation.pitch))
        return carla.Transform(
            carla.Location(pose.x_m, pose.y_m, now.location.z + rise_m),
            carla.Rotation(now.rotation.pitch, math.degrees(pose.yaw_rad), now.rotation.roll),
        )

    def _placed(self, pose: Pose, velocity: Any) -> tuple[Any, Any]:
        return (
            carla.command.ApplyTransform(self.actor.id, self._turned_to(pose)),
            carla.command.ApplyTargetVelocity(self.actor.id, velocity),
        )

    def _failure(self, what: str) -> SimulatorError:
        return SimulatorError(f"{self._link.address}: the car for {_spot(self._start)} {what}")


def _pedals(control: Any) -> tuple[float, ...]:
    return tuple(round(value, 6) for value in (control.steer, control.throttle, control.brake))


def _spot(pose: Pose) -> str:
    return f"({pose.x_m:.1f}, {pose.y_m:.1f}, {pose.z_m:.1f})"
