"""Compose reads its files with no engine, which is as far as they can be checked here."""

import json
import select
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support import missing

ROOT = Path(__file__).parents[2]


def services(file, **variables):
    if (compose := shutil.which("docker-compose")) is None:
        missing("docker-compose is not on PATH")
    line = [compose, "-f", file, "config", "--format", "json"]
    done = subprocess.run(line, env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("file", sorted(ROOT.glob("compose*.yaml")), ids=lambda file: file.name)
def test_the_harness_waits_for_a_server_that_only_this_machine_can_reach(file):
    found = services(file)
    host, port = found["harness"]["environment"]["CARLA_SERVER"].split(":")
    assert found["harness"]["depends_on"][host]["condition"] == "service_healthy"
    assert found["harness"]["volumes"][0]["source"] == str(ROOT)
    assert f":{int(port):04X} " in found[host]["healthcheck"]["test"][-2]
    assert found[host]["restart"] == "unless-stopped"
    published = [one["host_ip"] for service in found.values() for one in service.get("ports", ())]
    assert published == ["127.0.0.1"] * 2
    for service in found.values():
        assert Path(service["build"]["context"], service["build"]["dockerfile"]).is_file()


@pytest.mark.parametrize("variables", [{}, {"ADDITIONAL_MAPS": "true"}])
def test_one_switch_chooses_the_stage_with_more_towns(variables):
    carla = services(ROOT / "compose.yaml", **variables)["carla"]
    choice = carla["build"]["args"]["ADDITIONAL_MAPS"]
    assert choice == variables.get("ADDITIONAL_MAPS", "false")
    assert f" AS additional-maps-{choice}\n" in (ROOT / "docker/carla.Dockerfile").read_text()
    assert carla["user"] == "carla"


def test_only_the_carla_file_asks_for_a_gpu():
    assert "nvidia" in str(services(ROOT / "compose.yaml")["carla"]["deploy"])
    assert "nvidia" not in str(services(ROOT / "compose.embedded.yaml"))
    assert services(ROOT / "compose.yaml")["carla"]["runtime"] == "nvidia"


@pytest.mark.parametrize("file", sorted(ROOT.glob("compose*.yaml")), ids=lambda file: file.name)
def test_the_health_check_finds_a_listener_without_connecting_to_it(file):
    (check,) = (one["healthcheck"]["test"] for one in services(file).values() if "ports" in one)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        line = [word.replace("07D0", f"{server.getsockname()[1]:04X}") for word in check[1:]]
        assert line != check[1:] and subprocess.run(line).returncode == 1
        server.listen()
        assert subprocess.run(line).returncode == 0
        assert select.select([server], [], [], 0)[0] == []
