"""The commands themselves, through --carla."""

import pytest

from collect.run import collect
from evaluate.run import evaluate
from recordings.store import list_episodes
from simulator.choice import EMBEDDED
from tests.support import run
from training.fit import fit


@pytest.fixture
def carlas_agents(tmp_path):
    """The layout of PythonAPI/carla in a CARLA install."""
    package = tmp_path / "PythonAPI/carla/agents"
    (package / "navigation").mkdir(parents=True)
    (package / "__init__.py").touch()
    return str(package.parent)


def test_an_episode_has_the_same_look_and_body_through_a_server(carla_simulator, tmp_path):
    def first_picture(name, simulator):
        camera = {"width": 64, "height": 48, "x_m": 0.6}
        goal = {"frames": 1, "weather": "CloudyNoon", "camera": camera, "out": tmp_path / name}
        episode, *_ = collect(
            "Town01", "junction_approach", workers=1, **goal, **simulator.settings
        )
        return episode.decode(episode.read(["image"])["image"][0].as_py()).astype(int)

    served, in_process = first_picture("served", carla_simulator), first_picture("own", EMBEDDED)
    assert abs(served - in_process).mean() < 3


def test_a_model_from_served_data_scores_as_it_does_in_process(
    server, carla_simulator, carlas_agents, tmp_path
):
    flags = ("--town", "Town01", "--weather", "ClearNoon", "--camera", "64x48", "--frames", 400)
    flags += ("--maneuver", "drunk_dagger_soft", "--carla", server.address)
    done = run("collect", *flags, cwd=tmp_path, PYTHONPATH=carlas_agents)
    assert done.returncode == 0, done.stderr
    assert f"embedded (not CARLA), served at {server.address}" in done.stdout
    episodes = list_episodes(tmp_path / "data")
    assert {(episode.info.simulator, episode.info.map) for episode in episodes} == {
        ("embedded", "plan")
    }

    model = fit(tmp_path / "data", network="nvidia-64", steps=40, out=tmp_path / "model")
    options = {"route_count": 1, "route_length_m": 30, "baseline": False, "report": False}
    served, in_process = (
        evaluate(["Town01"], model=model, out=tmp_path / name, workers=1, **one.settings, **options)
        .routes[["driving_score", "lane_score", "mean_offset_m"]]
        .iloc[0]
        for name, one in (("served", carla_simulator), ("in process", EMBEDDED))
    )
    assert served.driving_score > 20
    assert (served - in_process).abs().max() < 1
    assert served.mean_offset_m == pytest.approx(in_process.mean_offset_m, abs=0.02)


def test_workers_too_are_safe_from_carlas_agents_package(carlas_agents, tmp_path):
    flags = ("--town", "Town01", "--maneuver", "forward", "--frames", 2, "--camera", "32x32")
    flags += ("--weather", "ClearNoon", "--workers", 2)
    done = run("collect", *flags, cwd=tmp_path, PYTHONPATH=carlas_agents)
    assert done.returncode == 0, done.stderr
