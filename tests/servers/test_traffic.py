"""Traffic through the real client."""

from dataclasses import replace

import carla
import numpy as np
import pytest

from scenarios.camera import Camera
from scenarios.traffic import Hazard
from simulator.choice import EMBEDDED
from simulator.session import Session
from tests.traffic.staging import BAD_DRIVERS, collisions_of, route, scene_on, ticks_of


def in_world(simulator, work, *arguments):
    with Session(simulator, workers=1) as session, session.world() as world:
        (town,) = session.towns(["Town02"])
        return work(world, (town, *arguments))


def dense_drive(world, job):
    (town,) = job
    path, camera = route(town), Camera(width=96, height=64, kind="segmentation")
    scene = scene_on(town, path, traffic="dense", cycle_lights=True, cameras=(camera,))
    ticks = ticks_of(scene, path, 8, world=world)
    return ticks[-1], world.images()[0]


def light_turning_green(world, job):
    (town,) = job
    path = route(town)
    scene = replace(scene_on(town, path), hazard=Hazard.GREEN_LIGHT)
    signal = path.stops[0].signal
    shown = []
    ticks_of(scene, path, 3, lambda now: shown.append(world.light(signal.id)) or 0.0, world)
    return shown


@pytest.mark.parametrize("name", BAD_DRIVERS)
def test_scripted_drivers_earn_the_same_collisions_as_in_process(carla_simulator, name):
    served = in_world(carla_simulator, collisions_of, name)
    assert [kind for kind, *_ in served] == BAD_DRIVERS[name][2]
    assert served == in_world(EMBEDDED, collisions_of, name)


def test_a_server_shows_the_same_traffic_and_is_left_empty(server, carla_simulator):
    (served, picture), (here, own) = (
        in_world(one, dense_drive) for one in (carla_simulator, EMBEDDED)
    )
    assert np.median(np.abs(served.actors.poses - here.actors.poses)) < 0.01
    assert (picture == own).all(axis=2).mean() > 0.95
    world = server.client().get_world()
    world.wait_for_tick()
    assert not [*world.get_actors().filter("vehicle.*"), *world.get_actors().filter("walker.*")]


def test_a_staged_light_keeps_the_same_time_on_a_server(carla_simulator):
    served = in_world(carla_simulator, light_turning_green)
    assert served == in_world(EMBEDDED, light_turning_green)
    assert (served[0], served[-1]) == ("red", "green")


def test_another_vehicle_cannot_be_driven_and_says_so(server):
    client = server.client()
    world = client.get_world()
    model = world.get_blueprint_library().find("vehicle.audi.tt")
    other = world.spawn_actor(model, world.get_map().get_spawn_points()[0])
    try:
        order = carla.command.ApplyVehicleControl(other.id, carla.VehicleControl(throttle=1))
        assert "has no physics here" in client.apply_batch_sync([order])[0].error
    finally:
        other.destroy()
