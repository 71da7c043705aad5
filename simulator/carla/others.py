"""Other vehicles and pedestrians on a server: spawned with no physics, and placed every tick.

CARLA's own co-simulation with SUMO works the same way, and no traffic manager is started.
"""

import math
from collections.abc import Iterator
from typing import Any

import carla

from scenarios.traffic import SHAPES
from simulator.actors import IS_WALKER, SIZES_M, Actors
from simulator.carla.link import Link
from simulator.carla.sensors import blueprint
from simulator.world import Collision, SimulatorError

# A server refuses to spawn where anything is in the way, such as a kerb or a tree's crown.
_SPAWN_HEIGHT_M = 40.0


class Others:
    def __init__(self, link: Link, actors: Actors) -> None:
        self._link = link
        replies = link.client.apply_batch_sync(list(self._spawns(actors)), False)
        self.ids = [reply.actor_id for reply in replies if not reply.error]
        """The server's."""
        if error := next((reply.error for reply in replies if reply.error), None):
            link.remove(self.ids)
            raise SimulatorError(f"{link.address} could not spawn the traffic: {error}")
        self._own_ids = dict(zip(self.ids, actors.ids.tolist(), strict=True))
        self._lamps: dict[int, int] = {}

    def placing(self, actors: Actors, is_dark: bool) -> Iterator[Any]:
        """The commands that bring the server's actors to where these are."""
        yield from map(carla.command.ApplyTransform, self.ids, _transforms(actors))
        bits = carla.VehicleLightState
        usual = bits.Position | bits.LowBeam if is_dark else bits.NONE
        for row in (~IS_WALKER[actors.shapes]).nonzero()[0].tolist():
            lamps = int(usual | (bits.Brake if actors.braking[row] else bits.NONE))
            if self._lamps.get(row) != lamps:
                self._lamps[row] = lamps
                yield carla.command.SetVehicleLightState(self.ids[row], bits(lamps))

    def named(self, hit: Collision) -> Collision:
        """By the id that the traffic gave it, which is the same on every simulator."""
        return hit._replace(actor_id=self._own_ids.get(hit.actor_id, hit.actor_id))

    def _spawns(self, actors: Actors) -> Iterator[Any]:
        models = {n: blueprint(self._link, SHAPES[n].type_id) for n in set(actors.shapes.tolist())}
        still = carla.command.SetSimulatePhysics(carla.command.FutureActor, False)
        places = _transforms(actors, _SPAWN_HEIGHT_M)
        for shape, colour, place in zip(actors.shapes, actors.colours, places, strict=True):
            if models[shape].has_attribute("color"):
                models[shape].set_attribute("color", ",".join(map(str, colour)))
            yield carla.command.SpawnActor(models[shape], place).then(still)


def _transforms(actors: Actors, raised_m: float = 0.0) -> Iterator[Any]:
    # A walker's origin is half-way up, and a vehicle's on the ground.
    origins_m = raised_m + IS_WALKER[actors.shapes] * SIZES_M[actors.shapes, 2] / 2
    for (x, y, z, yaw, pitch), up_m in zip(actors.poses.tolist(), origins_m.tolist(), strict=True):
        rotation = carla.Rotation(math.degrees(pitch), math.degrees(yaw))
        yield carla.Transform(carla.Location(x, y, z + up_m), rotation)
