"""A command has its server to itself, and leaves it as it was, however it ends."""

import signal
import subprocess
from contextlib import contextmanager

import carla
import pytest

from simulator.carla import locks
from simulator.session import Session
from steerlab_common.errors import UserError
from tests.servers.support import Impatient, assert_same, expert_drive, run_once, wait_until
from tests.support import command, environment, run

STRANGER = ["vehicle.tesla.model3"]


@pytest.fixture
def as_found(server):
    """Gives the server settings, weather and a car of somebody else's. Says whether it has them."""
    client = server.client()
    client.load_world_if_different("Town01")
    world = client.get_world()
    world.apply_settings(carla.WorldSettings(no_rendering_mode=True, max_culling_distance=77))
    world.set_weather(carla.WeatherParameters.WetCloudySunset)
    model = world.get_blueprint_library().find(STRANGER[0])
    car = world.spawn_actor(model, world.get_map().get_spawn_points()[-1])

    def state():
        calls = ("get_episode_settings", "get_weather_parameters")
        return server.spawned(), *map(server.call, calls)

    before = state()
    assert before[0] == STRANGER
    yield lambda: state() == before
    car.destroy()
    world.apply_settings(carla.WorldSettings())


@pytest.fixture
def move_house(monkeypatch, tmp_path):
    """From then on, commands share no lock file with earlier ones, as on another machine."""
    return lambda: monkeypatch.setattr(locks, "cache_dir", lambda _: tmp_path)


@contextmanager
def driving(server, folder):
    """A long evaluation in a process of its own, once it is under way."""
    flags = ("--town", "Town01", "--agent", "expert", "--route-count", 5)
    line = command("evaluate", *flags)
    variables = environment(CARLA_SERVER=server.address)
    with subprocess.Popen(line, cwd=folder, env=variables, stderr=subprocess.PIPE) as process:
        try:
            wait_until(lambda: process.poll() is not None or server.count("steered") > 20)
            assert process.poll() is None, process.stderr.read()
            yield process
        finally:
            process.kill()


def test_a_command_whose_job_raises_leaves_the_server_as_it_was(carla_simulator, as_found):
    with pytest.raises(ZeroDivisionError):
        run_once(carla_simulator, lambda world, town: len(expert_drive(world, town)) / 0)
    assert as_found()


def test_so_does_one_that_is_stopped_by_ctrl_c(server, as_found, tmp_path):
    with driving(server, tmp_path) as process:
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 130
        assert b"Traceback" not in process.stderr.read()
    assert as_found()


def test_a_second_command_is_refused_and_the_first_drives_on_until_sigterm(
    server, carla_simulator, as_found, move_house, tmp_path
):
    server.set_faults(unreal=True)
    with driving(server, tmp_path) as first:
        with pytest.raises(UserError, match="in use by another steerlab command"):
            Session(carla_simulator)
        move_house()
        with pytest.raises(UserError, match="in use by a steerlab command on "):
            Session(carla_simulator)
        steered = server.count("steered")
        wait_until(lambda: server.count("steered") > steered + 50)
        first.terminate()
        assert b"Dropping" not in first.communicate()[1], "the first never noticed"
    assert as_found()


def test_a_reserved_server_is_kept_between_sessions(server, carla_simulator, tmp_path):
    with locks.reserved(carla_simulator):
        with Session(carla_simulator):
            pass
        other = run("collect.preflight", "--carla", server.address, cwd=tmp_path)
    assert other.returncode == 2
    assert "in use by another steerlab command" in other.stderr


@pytest.mark.parametrize("elsewhere", [False, True])
def test_the_next_command_tidies_up_after_a_killed_one(
    server, carla_simulator, as_found, in_process_drive, move_house, tmp_path, elsewhere
):
    server.set_faults(unreal=True)
    with driving(server, tmp_path):
        pass
    assert len(server.spawned()) > len(STRANGER)
    simulator = carla_simulator
    if elsewhere:
        move_house()
        simulator = Impatient(carla=(server.address,))
    server.set_faults()
    assert_same(run_once(simulator)[0], in_process_drive)
    assert as_found()


def test_a_tick_by_another_client_spoils_only_the_drive_in_hand(
    server, carla_simulator, in_process_drive
):
    intrusions = [lambda: None, lambda: server.call("tick_cue")]

    def intruded(world, town):
        expert_drive(world, town, ticks=2)
        intrusions.pop()()
        return expert_drive(world, town)

    drive, retries = run_once(carla_simulator, intruded)
    assert_same(drive, in_process_drive)
    assert retries == 1
