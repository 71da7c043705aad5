"""What must hold in every process, whatever it was started with."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["mypy"]["packages"]

# Notes the setting at the moment that a process first asks for ONNX Runtime, and only then
# switches telemetry off itself, so that a failing test sends nothing.
WITNESS = """
import os, sys

def witness(event, details):
    if event == "import" and details[0] == "onnxruntime":
        with open(os.path.join(os.path.dirname(__file__), f"{os.getpid()}.seen"), "a") as file:
            print(os.environ.get("ORT_DISABLE_TELEMETRY"), file=file)
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"

sys.addaudithook(witness)
"""
IN_WORKERS = """
import os
from distributed import LocalCluster

def load(_):
    import onnxruntime

if __name__ == "__main__":
    private = dict.fromkeys(("dashboard_address", "worker_dashboard_address"), "127.0.0.1:0")
    # The cluster starts first, so that it inherits nothing from steerlab.
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", **private) as cluster:
        from steerlab_common.executor import Cluster, Pool

        for workers in (2, Cluster(cluster.scheduler_address)):
            with Pool(workers) as pool:
                list(pool.run(load, [0]))
"""


def python(*arguments, without="ORT_DISABLE_TELEMETRY", path=ROOT):
    variables = {key: value for key, value in os.environ.items() if key != without}
    variables["PYTHONPATH"] = f"{path}{os.pathsep}{ROOT}"
    done = subprocess.run([sys.executable, *arguments], env=variables, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[-2000:]


@pytest.mark.parametrize("package", PACKAGES)
def test_importing_any_package_switches_telemetry_off(package):
    python("-c", f"import os, {package}; assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'")


@pytest.mark.parametrize(
    ("script", "processes"),
    [("from agents.model import NetworkAgent; import onnxruntime", 1), (IN_WORKERS, 2)],
    ids=["a notebook", "workers"],
)
def test_telemetry_is_off_before_onnx_runtime_loads(tmp_path, script, processes):
    (tmp_path / "sitecustomize.py").write_text(WITNESS)
    (tmp_path / "script.py").write_text(script)
    python(tmp_path / "script.py", path=tmp_path)
    assert [file.read_text().split()[0] for file in tmp_path.glob("*.seen")] == ["1"] * processes


def test_the_image_has_telemetry_off_for_every_program():
    assert "ORT_DISABLE_TELEMETRY=1" in (ROOT / "docker/harness.Dockerfile").read_text()


@pytest.mark.parametrize(
    "user", ["", "import os; os.getuid = lambda: 54321; "], ids=["known", "not"]
)
def test_carla_loads_with_no_home(user):
    python("-c", f"{user}import simulator.carla.link", without="HOME")
