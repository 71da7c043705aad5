"""The adapter, through the real client, on a server that misbehaves as real ones do."""

import re
import socket
from functools import partial

import carla
import numpy as np
import pytest

from scenarios.roads.lanes import Light
from scenarios.towns import load_town
from scenarios.weather import load_weather
from simulator.carla.link import Link
from simulator.choice import Simulator, SimulatorSettings
from simulator.session import Session
from simulator.world import Control, Scene, SimulatorError
from steerlab_common.errors import UserError
from tests.servers.support import Impatient, assert_same, expert_drive, run_once, turning_path


@pytest.mark.parametrize(
    "faults",
    [
        {},
        {"late_images": True, "lost_first_images": 2, "adapting_exposure": True},
        {"drop": True, "dead_throttle_s": 2, "failed_spawns": 2, "version": "294096e"},
    ],
    ids=str,
)
def test_a_drive_is_the_same_as_in_process(server, carla_simulator, in_process_drive, faults):
    server.set_faults(**faults)
    drive, retries = run_once(carla_simulator)
    assert_same(drive, in_process_drive)
    assert retries == 0


@pytest.mark.parametrize(
    ("faults", "kind"),
    [
        ({"lost_image": 20}, Impatient),
        ({"late_control": 10}, Simulator),
        ({"failed_spawns": 3}, Simulator),
    ],
    ids=["lost image", "late control", "failed spawn"],
)
def test_a_spoilt_drive_is_dropped_and_driven_again(server, in_process_drive, faults, kind):
    server.set_faults(**faults)
    drive, retries = run_once(kind(carla=(server.address,)))
    assert_same(drive, in_process_drive)
    assert retries == 1


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        ({"late_controls": True}, "applies controls late"),
        ({"failed_spawns": 99}, "could not be spawned: .*collision at spawn position"),
        ({"dead_throttle_s": 99}, "did not get moving"),
        ({"dormant": True}, "large maps"),
    ],
    ids=str,
)
def test_a_lasting_fault_comes_back_as_its_cause(server, carla_simulator, faults, cause):
    server.set_faults(**faults)
    error, _ = run_once(carla_simulator)
    assert isinstance(error, SimulatorError)
    assert re.search(cause, str(error))
    assert server.spawned() == []


def test_a_server_that_fails_every_job_ends_the_command(server, carla_simulator):
    server.set_faults(late_controls=True)
    with Session(carla_simulator) as session, pytest.raises(SimulatorError, match="5 jobs in a"):
        list(session.run(expert_drive, session.towns(["Town01"]) * 1000))


@pytest.mark.parametrize(
    "car", [{"steering": 1.2}, {"steering": 0.8}, {"pull": 2}, {"resistance": 5}], ids=str
)
def test_the_expert_keeps_its_lane_and_speed_in_another_car(server, carla_simulator, car):
    server.set_faults(**car, drop=True, dead_throttle_s=2)
    drive, _ = run_once(carla_simulator, partial(expert_drive, ticks=550, cameras=()))
    assert np.ptp(np.unwrap(drive.places[:, 3])) > 1.4, "the drive takes a turn"
    assert np.abs(drive.offsets_m).max() < 0.5
    assert np.abs(drive.speeds_kmh - 10).max() < 0.2


def test_served_towns_are_those_of_the_embedded_simulator(server, carla_simulator):
    with Session(carla_simulator) as session:
        assert session.label == "embedded"
        assert session.towns(["town02", "Town04"]) == (load_town("Town02"), load_town("Town04"))
    assert server.count("loads") == 0


@pytest.mark.parametrize("faults", [{}, {"no_map_files": True}], ids=str)
def test_unreal_is_labelled_carla_and_each_town_is_loaded_once(server, carla_simulator, faults):
    server.client().load_world("Town02")
    server.set_faults(unreal=True, **faults)
    for _ in range(2):
        with Session(carla_simulator) as session:
            (town,) = session.towns(["Town01"])
            results = [drive for _, drive in session.run(expert_drive, [town, town])]
    assert (session.label, town.map) == ("carla", "server")
    assert town.map_hash == load_town("Town01").map_hash
    assert np.array_equal(results[0].images, results[1].images)
    assert server.count("loads") == 1


def test_the_car_starts_on_the_road_on_the_slopes_of_a_users_own_map(
    server, carla_simulator, tmp_path
):
    def heights_off_m(world, town):
        (lane, *_) = town.roads.driving
        steepest = lane.pose(int(np.abs(np.diff(lane.points[:, 2])).argmax()))
        return [
            world.start(Scene(town, load_weather("ClearNoon"), start)).pose.z_m - start.z_m
            for start in (steepest, steepest.moved(turn_rad=np.pi))
        ]

    plan = tmp_path / "hill.yaml"
    plan.write_text("streets: [{points: [[0, 0, 0], [100, 0, 8]], dead_end: true}]")
    server.set_faults(springs=True)
    assert run_once(carla_simulator, heights_off_m, plan)[0] == pytest.approx([0, 0], abs=0.03)


def test_a_missing_town_is_named_before_any_driving(server, carla_simulator):
    server.set_faults(unreal=True, missing_town="Town06")
    with Session(carla_simulator) as session:
        with pytest.raises(UserError, match=r"no Town06.*AdditionalMaps.*ImportAssets"):
            session.towns(["Town01", "Town06"])
        with pytest.raises(UserError, match=r"no Atlantis. It has .*Town01, Town02"):
            session.towns(["Atlantis"])
    assert server.count("cars") == 0


@pytest.mark.parametrize("version", ["0.9.15", "1.0", "1.0-fe0178f89"])
def test_another_version_is_refused(server, carla_simulator, version):
    server.set_faults(version=version)
    with pytest.raises(UserError, match=rf"is CARLA {version}, and steerlab needs 0\.9\.16"):
        Session(carla_simulator)


def test_the_probe_of_the_port_stays_open_until_the_server_has_replied(server, monkeypatch):
    probes, open_at_reply = [], []
    connect, check = socket.create_connection, Link._check_version
    monkeypatch.setattr(
        socket, "create_connection", lambda *where: probes.append(connect(*where)) or probes[-1]
    )
    monkeypatch.setattr(
        Link, "_check_version", lambda link: (check(link), open_at_reply.append(probes[0].fileno()))
    )
    Link(server.address, 60)
    assert open_at_reply[0] != -1 and [probe.fileno() for probe in probes] == [-1]


def scene_in(town, weather="ClearNoon", **options):
    start = turning_path(town).pose(0)
    return Scene(town, load_weather(weather), start, **options)


def test_headlights_follow_the_weather(server, carla_simulator):
    def beams(world, town):
        world.start(scene_in(town, "ClearNight", speed_mps=0))
        at_night = server.call("get_vehicle_light_states")[1][0][1]
        world.set_weather(load_weather("ClearNoon"))
        return at_night, server.call("get_vehicle_light_states")[1][0][1]

    (at_night, by_day), _ = run_once(carla_simulator, beams)
    assert at_night & carla.VehicleLightState.LowBeam
    assert by_day == 0


@pytest.mark.parametrize("faults", [{}, {"renamed_lights": True, "lights_off_m": 4}], ids=str)
def test_cycling_lights_change_as_they_do_in_process(server, carla_simulator, faults):
    def colours(world, town):
        world.start(scene_in(town, cycle_lights=True, speed_mps=0))
        for tick in range(1, 480):
            state = world.step(Control(0, brake=1))
            for signal in town.roads.signals if tick % 30 == 15 else ():
                yield world.light(signal.id), signal.light_at(state.time_s)

    server.set_faults(**faults)
    pairs, _ = run_once(carla_simulator, lambda *both: list(colours(*both)))
    assert set(pairs) == {(colour, colour) for colour in Light}


def colours_at_the_start(world, town, cycle=True):
    world.start(scene_in(town, cycle_lights=cycle, speed_mps=0))
    return {world.light(signal.id) for signal in town.roads.signals}


def test_lights_that_cannot_be_matched_may_only_be_held_green(server, carla_simulator):
    server.set_faults(renamed_lights=True, lights_off_m=6)
    assert run_once(carla_simulator, partial(colours_at_the_start, cycle=False))[0] == {Light.GREEN}
    with pytest.raises(UserError, match=r"red lights cannot be judged.*--lights green"):
        run_once(carla_simulator, colours_at_the_start)
    assert server.spawned() == []


def test_lights_that_the_town_lacks_are_named_once(server, carla_simulator, caplog):
    server.set_faults(no_lights=True)
    for _ in range(2):
        assert run_once(carla_simulator, colours_at_the_start)[0] == {Light.GREEN}
    assert caplog.text.count("They stop nobody") == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"carla": ("localhost",)}, "not a server's address"),
        ({"carla": ("localhost:70000",)}, "not a server's address"),
        ({"carla": ("http://localhost:2000",)}, "not a server's address"),
        ({"carla": ("localhost:2000", "LOCALHOST:2000")}, "named twice"),
        ({"carla": ("localhost:2000",), "maps": "maps"}, "--maps is for the embedded"),
        ({"carla_restart": "true"}, "no effect without --carla"),
    ],
)
def test_flags_that_make_no_sense_are_refused(options, cause):
    with pytest.raises(UserError, match=cause):
        SimulatorSettings(**options)
