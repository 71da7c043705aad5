"""Recording, training and testing drivers that work the pedals."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env

import steerlab
from agents.drivers import Observation
from agents.model import NetworkAgent
from scenarios.commands import Command
from simulator.world import Control
from steerlab_common.errors import UserError
from tests.evaluate.test_models import write_model
from tests.support import open_page

HAZARDS = [
    *("follow_vehicle", "lead_brakes", "pedestrian_steps_out"),
    *("stop_at_red", "pull_away", "pull_away_behind"),
]
RECORDING = {"weather": "ClearNoon", "camera": "64x64", "speed": 20, "keep_every": 5, "workers": 1}


class Flat:
    """Straight on, at half throttle."""

    def act(self, observation):
        assert observation.image is observation["image"] and observation.speed_mps >= 0
        return Control(0.0, 0.2)


@pytest.fixture(autouse=True)
def in_a_lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    steerlab.collect("Town01", HAZARDS, frames=100, out=folder, **RECORDING)
    return folder


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    recipe = {"base": "default", "resize": [64, 64]}
    out = tmp_path_factory.mktemp("model")
    return steerlab.fit(data, network="pilotnet-drive", recipe=recipe, steps=150, out=out)


def short_route(**settings):
    usual = {"route_count": 1, "route_length": 120, "baseline": False, "workers": 1}
    return steerlab.evaluate("Town02", **usual | settings)


def test_each_hazard_has_the_labels_that_it_is_there_to_teach(data):
    frames = pd.read_parquet(data / "episodes")
    assert np.allclose(frames.groupby("episode").time_s.diff().dropna(), 5 / 30)
    wanted = frames.groupby(["maneuver", "episode"]).target_speed_kmh
    first, least, last = (
        getattr(wanted, how)().groupby("maneuver").mean() for how in ("first", "min", "last")
    )
    for name in ("lead_brakes", "stop_at_red"):
        assert first[name] > 15 and last[name] < 5
    assert first["pedestrian_steps_out"] > 15 and least["pedestrian_steps_out"] < 10
    assert 1 < last["follow_vehicle"] < 18
    for name in ("pull_away", "pull_away_behind"):
        assert first[name] + 5 < last[name]


def test_default_recordings_are_labelled_with_10_kmh():
    (episode,) = steerlab.collect("Town01", "forward", frames=1, weather="ClearNoon", workers=1)
    assert np.allclose(episode.read()["target_speed_kmh"], 10)
    assert (episode.info.speed, episode.info.traffic) == (10, "empty")


def test_a_recording_in_traffic_does_not_fill_up_with_waiting():
    episodes = steerlab.collect(
        "Town02", "weave_junction", frames=250, traffic="dense", **RECORDING
    )
    standing = [(episode.read()["speed_kmh"].to_numpy() < 0.3).sum() for episode in episodes]
    assert 0 < np.median(standing) <= 2 * 30 / 5 + 2


def test_frames_of_two_speeds_are_not_mixed_unasked(data):
    steerlab.collect("Town01", "forward", frames=1, **RECORDING | {"speed": 10})
    with pytest.raises(UserError, match="different speeds: 10 km/h; 20 km/h"):
        steerlab.fit([data, "data"])


def test_the_speed_that_a_network_is_told_seldom_gives_its_label_away(data):
    def agreement(share):
        recipe = {"base": "default", "resize": [64, 64], "augment": {"other_speed": share}}
        samples = steerlab.samples(data, network="pilotnet-drive", recipe=recipe)
        return np.corrcoef([samples[n][3:] for n in range(len(samples))], rowvar=False)[0, 1]

    assert agreement(0) > 0.8 and agreement(0.7) < 0.45


def test_pilotnet_drive_learns_a_speed_and_drives_by_it(model):
    card = json.loads((model / "model.json").read_text())
    assert card["uses_pedals"] and card["data"]["speeds_kmh"] == [20]
    assert (
        card["metrics"]["validation_speed_mae_kmh"]
        < card["metrics"]["validation_steady_speed_mae_kmh"]
    )
    agent, image = NetworkAgent(model), np.zeros((64, 64, 3), np.uint8)
    assert agent.act(Observation(image, Command.FOLLOW, 15.0)).brake > 0
    assert agent.relied_on(image).shape == (64, 64)
    result = short_route(model=model, route_length=20, lights="cycle")
    assert any("learnt at 20 km/h, and keeps to that" in note for note in result.info.notes)
    assert not any("harness stops" in note for note in result.info.notes)
    with pytest.raises(UserError, match="give --speed 20"):
        steerlab.evaluate("Town02", model=model, drills=5)


def test_pedal_drills_fail_a_driver_that_never_brakes_and_are_not_for_one_that_only_steers(
    tmp_path,
):
    settings = {"drills": 12, "speed": 20, "skill": HAZARDS, "workers": 1}
    best = steerlab.evaluate("Town02", agent="expert", **settings).drills
    assert (best.drill_score == 100).all() and best.straight_score.mean() < 25
    flat = steerlab.evaluate("Town02", agent=Flat(), **settings).drills.set_index("skill")
    assert flat.drill_score.mean() < 25
    assert flat.hit["stop_at_red"].tolist() == ["red light"] * 2
    assert flat.hit["lead_brakes"].str.startswith("vehicle.").all()
    with pytest.raises(UserError, match="tests the pedals"):
        steerlab.evaluate("Town02", model=write_model(tmp_path / "model", 0), **settings)


def test_an_agent_with_act_gets_no_help_and_one_with_steer_does():
    class Parked:
        def act(self, observation):
            return Control(0.0, brake=1.0)

    class Steering(Parked):
        def steer(self, image, command):
            return 0.0

    parked, steering = (
        short_route(agent=one(), route_length=20).routes for one in (Parked, Steering)
    )
    assert parked.driven_m[0] < 1 < 10 < steering.driven_m[0]


@pytest.mark.parametrize(
    ("answer", "message"),
    [(0.5, "must return a simulator.world.Control"), (Control(0, 2), "throttle must be a number")],
)
def test_a_wrong_answer_from_act_fails_the_drive_and_names_the_fault(answer, message):
    agent = type("Wrong", (), {"act": lambda *_: answer})
    assert message in short_route(agent=agent()).routes.error[0]


def test_a_trace_keeps_the_other_actors_for_scores_and_the_report():
    result = short_route(agent=Flat(), traffic="dense", lights="cycle", route_seed=3, video=True)
    trace = result.trace(result.routes.drive[0])
    assert {name.partition(".")[0] for name in trace.actors.type_id} == {"vehicle", "walker"}
    near = trace.actors.merge(trace.ticks, left_on="tick", right_index=True, suffixes=("", "_car"))
    assert np.hypot(near.x_m - near.x_m_car, near.y_m - near.y_m_car).max() < 50.01
    assert "Others are purple" in (result.folder / "report.html").read_text()
    assert open_page(result.folder / "report.html")
    steerlab.rescore(result.folder, out="again")
    assert (result.folder / "routes.csv").read_text() == Path("again/routes.csv").read_text()


def test_a_car_slower_than_the_traffic_pays_for_it_under_the_second_rules_only():
    first, second = (short_route(agent="expert", traffic="5,0", rules=r) for r in ("1.0", "2.0"))
    assert first.routes.driving_score[0] == 100
    (record,) = json.loads((second.folder / "results.json").read_text())["_checkpoint"]["records"]
    assert len(record["infractions"]["min_speed_infractions"]) == 4
    assert 35 < second.routes.driving_score[0] < 60


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"traffic": "dens"}, "Did you mean 'dense'"),
        ({"traffic": "5000,1"}, "the limits are 300 vehicles"),
        ({"traffic": "dense", "autonomy": True}, "Leave out --traffic"),
        ({"speed": 51}, "50"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(UserError, match=message):
        short_route(agent="expert", **settings)


def test_gymnasium_has_pedals_and_the_experts_action_drives_through_traffic():
    conditions = {"speed": 20, "traffic": "regular", "lights": "cycle", "route_length": 60}
    env = gymnasium.make(
        "steerlab/Drive-v0", town="Town02", pedals=True, camera="32x32", **conditions
    )
    check_env(env.unwrapped, skip_render_check=True)
    _, info = env.reset(seed=1)
    ended = False
    while not ended:
        *_, terminated, truncated, info = env.step(info["expert_action"])
        ended = terminated or truncated
    env.close()
    assert info["completion_pct"] == 100 and not info["collision"]


def test_a_study_records_and_tests_each_cell_at_its_own_speed(tmp_path):
    (tmp_path / "speeds.yaml").write_text(
        """
        collect: {towns: Town01, weather: ClearNoon, camera: 64x64, surplus: 1}
        sweep: {composition: {weave_road: 1}, size: 100, network: nvidia-64, speed: [10, 30]}
        fit: {steps: 20}
        evaluate: {towns: Town02, drills: 1}
        """
    )
    study = steerlab.study("speeds.yaml", out="out", workers=1)
    assert study.runs.speed.tolist() == ["10", "30"]
    for run in study.runs.itertuples():
        card = json.loads((tmp_path / "out" / run.model / "model.json").read_text())
        drills = json.loads((tmp_path / "out" / run.evaluation / "drills.json").read_text())
        assert card["data"]["speeds_kmh"] == [drills["speed"]] == [float(run.speed)]
