"""What makes each maneuver that maneuver, read from its recording."""

import numpy as np
import pandas as pd
import pytest

from collect.run import collect
from scenarios.maneuvers import MANEUVERS
from scenarios.vehicle import curvature_per_m
from steerlab_common.errors import UserError


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    settings = {
        "frames": 300,
        "weather": ["ClearNoon"],
        "camera": "32x24",
        "out": data,
        "workers": 1,
    }
    weaves = ["weave_road", "weave_turn", "weave_junction"]
    collect(["Town01"], ["all", "junction_approach", "junction_late", *weaves], **settings)
    collect(["Town04"], ["weave_highway_junction"], **settings)
    collect(["Practice"], ["lane_change_left", "lane_change_right"], **settings)
    rows = pd.read_parquet(data / "episodes")
    return {
        name: [e for _, e in part.groupby("episode")] for name, part in rows.groupby("maneuver")
    }


def turned_deg(episode):
    yaw = np.degrees(np.unwrap(np.radians(episode.yaw_deg)))
    return yaw[-1] - yaw[0]


def settled(episode):
    return (episode.lane_offset_m.tail(10).abs() < 0.15).all()


@pytest.mark.parametrize(
    "name", [m.name for m in MANEUVERS.values() if not (m.driven_m or m.hazard)]
)
def test_rows_come_30_a_second_at_10_kmh(recorded, name):
    assert sum(map(len, recorded[name])) >= 300
    for episode in recorded[name]:
        assert list(episode.frame) == list(range(len(episode)))
        assert np.allclose(np.diff(episode.time_s), 1 / 30)
        assert episode.speed_kmh.between(9.5, 10.5).all()
        assert np.allclose(np.hypot(np.diff(episode.x_m), np.diff(episode.y_m)), 0.1, atol=0.025)


@pytest.mark.parametrize(
    ("name", "steer", "degrees"), [("hard", 0.6, 36), ("medium", 0.45, 26), ("soft", 0.3, 17)]
)
def test_a_drunk_second_is_applied_while_the_label_steers_back(recorded, name, steer, degrees):
    episodes = recorded[f"drunk_dagger_{name}"]
    sides = [np.sign(episode.applied_steer.iloc[0]) for episode in episodes]
    assert sum(sides) == 0
    for episode, side in zip(episodes, sides, strict=True):
        assert list(episode.frame[episode.applied_steer == side * steer]) == list(range(30))
        assert (side * episode.steer.iloc[8:31] < 0).all()
        assert side * turned_deg(episode.head(32)) == pytest.approx(degrees, abs=3)
        assert (episode.steer == episode.applied_steer).iloc[30:].all()
        assert settled(episode)


def test_forward_needs_next_to_no_steering(recorded):
    for episode in recorded["forward"]:
        assert episode.steer.abs().max() < 0.08
        assert abs(turned_deg(episode)) < 3


@pytest.mark.parametrize(("name", "side"), [("turn_left", -1), ("turn_right", 1)])
def test_a_turn_is_driven_cleanly(recorded, name, side):
    for episode in recorded[name]:
        assert side * turned_deg(episode) == pytest.approx(90, abs=15)
        assert episode.lane_offset_m.abs().max() < 0.35
        assert side * curvature_per_m(episode.steer.median(), 2.8) > 1 / 30


@pytest.mark.parametrize("name", ["recuperations_lane", "recuperations_turn_right_departure"])
def test_a_return_starts_in_the_oncoming_lane(recorded, name):
    for episode in recorded[name]:
        assert episode.lane_offset_m.iloc[0] < -2
        assert episode.steer.iloc[0] > 0.1
        assert settled(episode)


def test_a_departure_follows_a_right_turn(recorded):
    def off_square_deg(episode):
        return (episode.yaw_deg.iloc[-1] + 45) % 90 - 45

    # The streets of Town01 are square to the axes, and a wide turn has not yet come round.
    for episode in recorded["recuperations_turn_right_departure"]:
        assert abs(off_square_deg(episode)) < 5 < turned_deg(episode) < 60


@pytest.mark.parametrize(("name", "turn"), [("left", -1), ("right", 1)])
def test_a_bad_turn_is_wide_and_tight_equally_often_and_only_its_cure_is_kept(recorded, name, turn):
    episodes = recorded[f"recuperations_turn_{name}"]
    assert sum(np.sign(episode.lane_offset_m.iloc[0]) for episode in episodes) == 0
    assert turn * np.mean([turned_deg(episode) for episode in episodes]) > 10
    for episode in episodes:
        assert 0.8 < abs(episode.lane_offset_m.iloc[0]) < 2.3
        assert (episode.steer == episode.applied_steer).all()
        assert settled(episode)


def test_an_approach_carries_its_command_from_before_the_turn_shows(recorded):
    for episode in recorded["junction_approach"]:
        (command,) = set(episode.command)
        steer = episode.steer.iloc[-1]
        assert {"left": steer < -0.1, "right": steer > 0.1, "straight": abs(steer) < 0.1}[command]


def test_a_late_turn_is_labelled_by_its_command_while_the_car_goes_straight(recorded):
    for episode in recorded["junction_late"]:
        last = episode.iloc[95]
        assert (episode.applied_steer.head(96) == 0).all()
        assert {"left": last.steer < -0.3, "right": last.steer > 0.3}.get(last.command, True)
        assert settled(episode)
    assert {episode.command.iloc[0] for episode in recorded["junction_late"]} - {"straight"}


def test_a_weave_stays_in_its_lane_while_the_label_steers_to_the_centre(recorded):
    rows = pd.concat(recorded["weave_road"])
    assert rows.lane_offset_m.std() > 0.2
    assert rows.lane_offset_m.abs().max() < 1.5
    # The label answers where the car is heading, as well as where it is.
    assert rows.groupby("episode").lane_offset_m.shift(-15).corr(rows.steer) < -0.7
    assert (rows.steer - rows.applied_steer).abs().mean() > 0.05


@pytest.mark.parametrize("name", ["weave_junction", "weave_highway_junction"])
def test_a_junction_is_woven_from_where_its_command_is_given(recorded, name):
    for episode in recorded[name]:
        command = episode.command.iloc[20]
        assert command in ("left", "right")
        assert (episode.command == command).sum() > 15 / 0.1


def test_only_a_town_with_several_lanes_has_highway_junctions(tmp_path):
    with pytest.raises(UserError, match="Town01 offers no place for weave_highway_junction"):
        collect(["Town01"], ["weave_highway_junction"], out=tmp_path, workers=1)


@pytest.mark.parametrize(("name", "side"), [("left", -1), ("right", 1)])
def test_a_lane_change_is_commanded_from_its_first_frame(recorded, name, side):
    for episode in recorded[f"lane_change_{name}"]:
        first = episode.iloc[0]
        assert first.command == f"lane_{name}"
        assert side * first.steer > 0.2
        assert -side * first.lane_offset_m > 2.5
        assert abs(episode.lane_offset_m.iloc[-1]) < 0.3
