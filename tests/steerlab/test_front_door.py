"""The `steerlab` command and `import steerlab`, in a folder that a lab has filled."""

import inspect
import re
import subprocess
import sys

import pytest

import steerlab
from steerlab.__main__ import COMMANDS
from tests.support import environment, run

COLLECT = "--town Town02 --maneuver forward --weather ClearNoon --frames 200 --camera 32x24"


def python(*words, cwd, first=None):
    """`first` goes ahead of steerlab on the path."""
    path = [str(first)] * bool(first) + [steerlab.__path__[0] + "/.."]
    variables = environment(PYTHONPATH=":".join(path))
    done = subprocess.run(
        [sys.executable, *words], cwd=cwd, env=variables, capture_output=True, text=True
    )
    return done.returncode, done.stdout + done.stderr


def command(line, cwd, first=None):
    """As the installed script runs, with the current folder left off the path."""
    return python("-P", "-m", "steerlab", *line.split(), cwd=cwd, first=first)


@pytest.fixture
def carlas_agents(tmp_path):
    """The layout of PythonAPI/carla in a CARLA install."""
    package = tmp_path / "PythonAPI/agents"
    (package / "navigation").mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "navigation/__init__.py").touch()
    (package / "navigation/controller.py").write_text("GAIN = 0.0")
    return package.parent


def test_the_command_lists_its_commands_and_gives_its_release(tmp_path):
    assert set(COMMANDS) <= set(run("steerlab", cwd=tmp_path).stdout.split())
    assert run("steerlab", "--version", cwd=tmp_path).stdout.split()[1] == steerlab.__version__
    assert "Did you mean 'evaluate'" in run("steerlab", "evalute", cwd=tmp_path).stderr


@pytest.mark.parametrize("name", sorted(set(COMMANDS) & set(dir(steerlab))))
def test_each_flag_is_a_documented_keyword(name, tmp_path):
    listed = run("steerlab", name, "--help", cwd=tmp_path).stdout
    flags = {flag.replace("-", "_") for flag in re.findall(r"^. --([a-z-]+)", listed, re.M)}
    function = getattr(steerlab, name)
    keywords = inspect.signature(function).parameters
    assert flags and flags <= set(keywords)
    assert all(re.search(rf"^ +{keyword}: \S", function.__doc__, re.M) for keyword in keywords)


def test_the_command_works_beside_a_labs_own_files_and_carlas_agents(tmp_path, carlas_agents):
    for name in ("common", "utils", "evaluate", "training", "collect"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the lab file ran')")
    (tmp_path / "mine.py").write_text(
        "from agents.navigation.controller import GAIN\n"
        "class Agent:\n    def steer(self, image, command): return GAIN"
    )
    status, output = command(f"collect {COLLECT} --workers 2", tmp_path, carlas_agents)
    assert status == 0, output
    assert output.splitlines()[-1].endswith("steerlab fit")
    drive = "evaluate --town Town02 --agent mine:Agent --route-count 2 --route-length 30"
    status, output = command(f"{drive} --workers 2", tmp_path, carlas_agents)
    assert status == 0, output
    assert "Agent crashed" not in output


@pytest.mark.parametrize(
    "opening",
    [
        "import agents.navigation; import steerlab",
        "import steerlab",
        "import evaluate",
        "import sys; carla = sys.path.pop(1); import steerlab; sys.path.append(carla)",
    ],
)
def test_carlas_agents_import_beside_ours_in_any_order(tmp_path, carlas_agents, opening):
    (tmp_path / "common.py").write_text("raise SystemExit('the lab file ran')")
    script = f"{opening}; import agents.loop, agents.navigation.controller"
    assert python("-c", script, cwd=tmp_path, first=carlas_agents) == (0, "")


def test_python_names_a_file_that_hides_one_of_our_packages(tmp_path):
    (tmp_path / "evaluate.py").touch()
    _, output = python("-c", "import steerlab; steerlab.evaluate", cwd=tmp_path)
    assert "evaluate.py hides steerlab's own package evaluate" in output
