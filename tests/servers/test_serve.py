"""`python -m simulator.serve`, used as ordinary CARLA scripts use a server."""

import math
import queue
import socket
from contextlib import suppress

import carla
import msgpack
import numpy as np
import psutil
import pytest

from scenarios.segmentation import coloured
from simulator.serve.rpc import MESSAGE_LIMIT_BYTES
from tests.servers.support import Served, wait_until
from tests.support import run

PATIENCE_S = 60


@pytest.fixture(scope="module")
def served():
    with Served("--town", "Town02") as server:
        yield server


@pytest.fixture
def client(served):
    return served.client()


@pytest.fixture
def world(client):
    world = client.reload_world()
    world.apply_settings(carla.WorldSettings(synchronous_mode=True, fixed_delta_seconds=0.05))
    return world


def spawn_car(world, turn_deg=0):
    place = world.get_map().get_spawn_points()[0]
    place.rotation.yaw += turn_deg
    return world.spawn_actor(world.get_blueprint_library().filter("model3")[0], place)


@pytest.fixture
def attach(world):
    """Spawns a sensor, and gives the queue of its data."""
    sensors = []

    def spawn(car, type_id, **attributes):
        blueprint = world.get_blueprint_library().find(type_id)
        for key, value in attributes.items():
            blueprint.set_attribute(key, str(value))
        mount = carla.Transform(carla.Location(x=1.5, z=2))
        sensors.append(world.spawn_actor(blueprint, mount, attach_to=car))
        data = queue.SimpleQueue()
        sensors[-1].listen(data.put)
        return data

    yield spawn
    for sensor in sensors:
        sensor.stop()


def tick(world, count):
    return [world.tick(PATIENCE_S) for _ in range(count)]


def test_it_says_what_it_is_and_listens_only_on_loopback(served):
    assert "not Unreal" in served.banner
    sockets = psutil.Process(served.process.pid).net_connections()
    assert [one.laddr.ip for one in sockets if one.status == "LISTEN"] == ["127.0.0.1"] * 2


def test_maps_have_spawn_points_on_their_lanes(client, world):
    town = world.get_map()
    assert town.name == "Carla/Maps/Town02"
    assert "/Game/Carla/Maps/Town06" in client.get_available_maps()
    assert len(town.get_spawn_points()) > 40
    for place in town.get_spawn_points():
        lane = town.get_waypoint(place.location).transform
        assert lane.location.distance(place.location) < 0.5
        assert lane.get_forward_vector().dot(place.get_forward_vector()) > 0.99


@pytest.mark.parametrize("name", ["Town99", "../scenarios/data/plans/Town01.yaml"])
def test_only_maps_on_offer_are_loaded(client, name):
    with pytest.raises(RuntimeError, match="Unknown map"):
        client.load_world(name)


def test_a_car_drives_brakes_and_backs(world):
    car = spawn_car(world)
    tick(world, 1)
    start = car.get_transform()
    for control, sign in (
        (carla.VehicleControl(throttle=0.5), 1),
        (carla.VehicleControl(hand_brake=True), 0),
        (carla.VehicleControl(throttle=0.3, reverse=True), -1),
    ):
        car.apply_control(control)
        tick(world, 20)
        assert np.sign(round(car.get_velocity().dot(start.get_forward_vector()), 1)) == sign
    assert car.get_control().reverse
    assert car.get_physics_control().wheels[0].max_steer_angle == 70
    assert car.bounding_box.extent.x == pytest.approx(2.396)
    assert car.destroy()
    tick(world, 1)
    assert not world.get_actors().filter("vehicle.*")


def test_cameras_send_each_frame_or_keep_their_period(world, attach):
    car = spawn_car(world)
    size = {"image_size_x": 64, "image_size_y": 48}
    every, slow = (attach(car, "sensor.camera.rgb", **size, sensor_tick=s) for s in (0, 0.15))
    frames = tick(world, 7)
    images = [every.get(timeout=PATIENCE_S) for _ in frames]
    assert [image.frame for image in images] == frames
    assert [slow.get(timeout=PATIENCE_S).frame for _ in range(3)] == frames[::3]
    assert images[0].transform.location.z == pytest.approx(2, abs=0.05)

    world.set_weather(carla.WeatherParameters.ClearNight)
    tick(world, 1)
    day, night = (np.array(i.raw_data).reshape(48, 64, 4) for i in (images[0], every.get()))
    assert night[..., :3].mean() < day[..., :3].mean() / 2
    assert world.get_weather().sun_altitude_angle == -90


def test_leaving_the_road_crosses_a_line_and_hits_something(world, attach):
    car = spawn_car(world, turn_deg=-25)
    crossings, hits = (attach(car, f"sensor.other.{s}") for s in ("lane_invasion", "collision"))
    car.apply_control(carla.VehicleControl(throttle=0.4, steer=-0.05))
    tick(world, 200)
    assert crossings.get(timeout=PATIENCE_S).crossed_lane_markings
    hit = hits.get(timeout=PATIENCE_S)
    assert hit.actor.id == car.id
    assert hit.other_actor.type_id.startswith(("static.", "vehicle.", "traffic."))
    assert hit.normal_impulse.length() > 100


def test_traffic_lights_obey_their_clients(world):
    lights = world.get_actors().filter("traffic.traffic_light")
    light = lights[0]
    assert len(lights) == 24
    assert len(light.get_group_traffic_lights()) == 3
    (line,) = light.get_stop_waypoints()
    car = spawn_car(world)
    car.set_transform(line.transform)
    light.set_state(carla.TrafficLightState.Yellow)
    light.set_green_time(4)
    light.freeze(True)
    tick(world, 320)
    assert (light.is_frozen(), light.get_green_time()) == (True, 4)
    assert car.get_traffic_light().id == light.id
    assert car.get_traffic_light_state() == carla.TrafficLightState.Yellow


def test_a_batch_answers_each_command(client, world):
    commands, model = carla.command, world.get_blueprint_library().filter("model3")[0]
    place = world.get_map().get_spawn_points()[0]
    go = commands.ApplyVehicleControl(commands.FutureActor, carla.VehicleControl(throttle=1))
    batch = [commands.SpawnActor(model, place).then(go), commands.SpawnActor(model, place)]
    spawned, blocked = client.apply_batch_sync(batch, True)
    assert "collision at spawn position" in blocked.error
    assert world.get_actor(spawned.actor_id).get_control().throttle == 1
    (pushed,) = client.apply_batch_sync([commands.ApplyImpulse(spawned.actor_id, carla.Vector3D())])
    assert "add_actor_impulse is not supported" in pushed.error


def test_it_runs_by_itself_when_not_synchronous(world, attach):
    images = attach(spawn_car(world), "sensor.camera.rgb", image_size_x=32, image_size_y=32)
    world.apply_settings(carla.WorldSettings())
    first = world.wait_for_tick(PATIENCE_S).frame
    wait_until(lambda: images.get(timeout=PATIENCE_S).frame > first + 2)


def test_what_is_unsupported_or_absurd_raises_by_name(client, world, attach):
    with pytest.raises(RuntimeError, match="cast_ray"):
        world.cast_ray(carla.Location(), carla.Location(z=1))
    car = spawn_car(world)
    # The client does not wait for these two, so the call after each hears of it.
    car.add_impulse(carla.Vector3D(z=1))
    with pytest.raises(RuntimeError, match="add_actor_impulse is not supported"):
        world.tick()
    car.set_location(carla.Location(x=math.nan))
    with pytest.raises(RuntimeError, match="set_actor_location: expected numbers"):
        world.tick()
    with pytest.raises(RuntimeError, match=r"width.*4096"):
        attach(car, "sensor.camera.rgb", image_size_x=100_000)
    with pytest.raises(RuntimeError, match="not a usable OpenDRIVE map"):
        client.generate_opendrive_world("<OpenDRIVE/>")
    assert tick(world, 1)


@pytest.mark.parametrize(
    "pieces",
    [
        [b"GET / HTTP/1.1\r\n\r\n"],
        [b"\xc1"],
        [msgpack.packb([0, 1, "version"])],
        [b"\x91" * 5000],
        [b"\xdd\xff\xff\xff\xff"],
        [b"\xc6\xff\xff\xff\xff", *[bytes(MESSAGE_LIMIT_BYTES // 10)] * 11],
        [b"\xdc\x01\x00", *[msgpack.packb(bytes(MESSAGE_LIMIT_BYTES // 10))] * 11],
    ],
    ids=["text", "not msgpack", "not a request", "deep", "long list", "huge", "huge in parts"],
)
def test_a_bad_message_closes_only_its_own_connection(served, client, pieces):
    assert client.get_server_version() == "0.9.16"
    with served.connect() as connection, suppress(ConnectionError):
        for piece in pieces:
            connection.sendall(piece)
        assert connection.recv(1) == b""
    assert client.get_server_version() == "0.9.16"


def test_bad_arguments_and_unknown_streams_harm_nobody(served, world):
    assert served.call("spawn_actor", 1, "two")[1][0].startswith("spawn_actor: bad arguments")
    assert served.call("set_episode_settings", [True, False, [True, -1]])[0] == 0
    _, (token,) = served.call("get_episode_info")[1]
    with socket.create_connection(("127.0.0.1", int.from_bytes(token[4:6], "little"))) as stream:
        stream.sendall(b"nonsense")
    assert tick(world, 1)


def test_a_port_in_use_gets_one_message(served, tmp_path):
    done = run("simulator.serve", "--port", served.port, "--town", "Town02", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith("error: Cannot listen on 127.0.0.1:")


def test_a_mistyped_host_gets_one_message(tmp_path):
    flags = "--host", "127.0.0..1", "--port", 0, "--town", "Town02"
    done = run("simulator.serve", *flags, cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith("error: --host '127.0.0..1' is not an address")


def test_a_segmentation_camera_sends_tags_that_the_client_colours_as_we_do(world, attach):
    size = {"image_size_x": 96, "image_size_y": 72}
    images = attach(spawn_car(world), "sensor.camera.semantic_segmentation", **size)
    tick(world, 2)
    image = images.get(timeout=PATIENCE_S)
    pixels = np.frombuffer(image.raw_data, np.uint8).reshape(72, 96, 4)
    tags = pixels[..., 2].copy()
    assert tags[60, 48] == carla.CityObjectLabel.Roads and not pixels[..., :2].any()

    # Every tag, and one past the last, goes through the client's own palette.
    tags[0, :30] = np.arange(30)
    for tag in range(30):
        image[tag] = carla.Color(r=tag)
    image.convert(carla.ColorConverter.CityScapesPalette)
    converted = np.frombuffer(image.raw_data, np.uint8).reshape(72, 96, 4)[..., 2::-1]
    assert np.array_equal(converted, coloured(tags))
