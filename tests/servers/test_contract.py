"""One contract for every World. With $CARLA_SERVER set, the adapter meets it on that server."""

import os

from collect.contract import measure
from simulator.choice import EMBEDDED, Simulator
from tests.servers.support import run_once
from tests.support import run


def failures(simulator):
    readings, _ = run_once(simulator, measure)
    assert isinstance(readings, list), readings
    assert len(readings) == 26
    return [reading for reading in readings if not reading.passed]


def test_the_embedded_world_meets_the_contract():
    assert failures(EMBEDDED) == []


def test_the_adapter_meets_the_contract(request):
    real = os.environ.get("CARLA_SERVER", "").replace(",", " ").split()
    address = real[0] if real else request.getfixturevalue("server").address
    assert failures(Simulator(carla=(address,))) == []


def test_preflight_names_what_is_wrong_with_a_server(server, tmp_path):
    server.set_faults(swapped_colours=True, stale_images=True, steering=1.4)
    done = run("collect.preflight", "--carla", server.address, cwd=tmp_path)
    failed = [line[7:].split(":")[0] for line in done.stdout.splitlines() if "FAILED" in line]
    assert done.returncode == 1
    assert set(failed) == {"steering", "frame sync", "colour order", "segmentation", "traffic"}
    assert "0.154 1/m    expected 0.0878 to 0.132" in done.stdout


def test_preflight_gives_its_other_readings_when_one_ends_in_an_error(server, tmp_path):
    server.set_faults(renamed_lights=True, lights_off_m=50)
    done = run("collect.preflight", "--carla", server.address, cwd=tmp_path)
    lines = done.stdout.splitlines()
    (failed,) = (line for line in lines if line.startswith("FAILED"))
    assert "red lights cannot be judged" in failed and done.returncode == 1
    assert sum(line.startswith("ok ") for line in lines) == 25
