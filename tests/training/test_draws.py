"""Which frames a fit draws, and how often. None of it needs TensorFlow."""

import numpy as np
import pytest

from recordings.episode import encode_image
from scenarios.camera import Camera
from steerlab_common.errors import UserError
from tests.training.drawn import job_for, record, record_bends, road
from training.recipes import load_recipe

MIX = {"forward": 0.6, "turn_left": 0.2, "turn_right": 0.15, "recuperations_lane": 0.05}
TINY = Camera(width=16, height=16)


@pytest.fixture(scope="module")
def junctions(tmp_path_factory):
    """Half of each turn is its start. Only one episode has side cameras."""
    data, picture = tmp_path_factory.mktemp("junctions"), [encode_image(road(0, TINY))] * 300
    kinds = [("forward", "straight", 0.0), ("forward", "follow", 0.0), ("turn_left", "left", -0.1)]
    kinds += [("turn_right", "right", 0.1), ("recuperations_lane", "follow", 0.2)]
    sides = {"image_left": picture, "image_right": picture}
    return [
        record(
            data,
            f"{maneuver}-{command}",
            [steer] * 300,
            {"command": ["follow"] * 150 + [command] * 150, "image": picture}
            | (sides if command == "straight" else {}),
            maneuver=maneuver,
            camera=TINY,
            side_cameras=command == "straight",
        )
        for maneuver, command, steer in kinds
    ]


def mixed(episodes, network="pilotnet", size=1000, **settings):
    job = job_for(
        episodes, network, MIX, size, **{"base": "default", "resize": [64, 64]} | settings
    )
    samples = job.samples().draws()
    return samples.frames.table.iloc[samples.rows], job.selection.provenance(samples.drawn())


@pytest.mark.parametrize("network", ["pilotnet", "pilotnet-command"])
@pytest.mark.parametrize("settings", [{}, {"steps": 10}, {"draws": "random"}, {"size": 33}])
def test_the_mix_asked_for_is_the_mix_drawn(junctions, network, settings):
    drawn, data = mixed(junctions, network, **settings)
    shares = drawn["maneuver"].value_counts(normalize=True).to_dict()
    assert shares == pytest.approx(MIX, abs=0.005)
    assert data.drawn_shares == pytest.approx(shares)
    assert (data.asked_shares, data.changed_shares()) == (MIX, {})


def test_every_batch_holds_the_mix(junctions):
    batches = mixed(junctions)[0]["maneuver"].to_numpy().reshape(-1, 32)
    for maneuver, share in MIX.items():
        assert np.abs((batches == maneuver).sum(axis=1) - 32 * share).max() < 1.5


def test_a_recipe_that_changes_the_mix_says_by_how_much(junctions):
    data = mixed(junctions, base="udacity", epochs=1)[1]
    assert data.changed_shares()["forward"] == pytest.approx((0.6, 0.3 / 0.7), abs=0.001)
    assert "forward 60.0% asked, 42.9% drawn" in next(data.notes())


@pytest.mark.parametrize("network", ["pilotnet", "pilotnet-command"])
def test_the_default_length_grows_until_every_picture_is_drawn(junctions, network):
    drawn, data = mixed(junctions, network, steps={"at_least": 1})
    assert data.train_pictures == data.drawn_pictures == drawn.index.nunique() == 1600
    assert (data.drawn_frames, list(data.notes())) == (1000, [])
    recipe = load_recipe("default").for_network(network)
    assert recipe.steps_for(59_400) == 3713
    assert recipe.steps_for(59_400, side_cameras=True) == 11_138


def test_too_few_steps_say_how_many_frames_are_used(junctions):
    drawn, data = mixed(junctions, steps=10, side_cameras="none")
    assert data.drawn_frames == drawn["frame"].nunique() <= 320
    assert f"uses {data.drawn_frames} of the 1,000 training frames" in next(data.notes())


def test_the_default_prefers_the_right_exit_within_true_shares(junctions):
    drawn = mixed(junctions)[0].query("decides")
    left, right = (drawn["command"].eq(place).sum() for place in (1, 2))
    assert right > 5 * left > 0


def test_an_endless_fit_is_refused(junctions):
    with pytest.raises(UserError, match="the limit is"):
        mixed(junctions, steps=100_000_000)


def drawn_rows(episodes, network="nvidia-64", **settings):
    return job_for(episodes, network, **{"batch_size": 10} | settings).samples().draws().rows


def test_a_pass_draws_each_frame_once_and_random_draws_do_not(tmp_path):
    episodes = record_bends(tmp_path, episodes=2)
    assert (np.bincount(drawn_rows(episodes, epochs=3)) == 3).all()
    random = drawn_rows(episodes, epochs=3, draws="random", draws_per_epoch=200)
    assert len(random) == 600
    assert len(set(np.bincount(random))) > 3


@pytest.mark.parametrize("draws", ["passes", "random"])
def test_half_the_straight_frames_are_dropped(tmp_path, draws):
    episodes = [record(tmp_path, "a", [0.0] * 20 + [0.3] * 20)]
    rows = drawn_rows(episodes, drop_near_zero=0.5, draws=draws, steps=300)
    assert (rows < 20).mean() == pytest.approx(1 / 3, abs=0.03)
    with pytest.raises(UserError, match="drops every frame"):
        drawn_rows([record(tmp_path, "b", [0.0] * 5)], drop_near_zero=1)


def test_a_command_network_draws_the_start_of_a_turn_on_purpose(tmp_path):
    steer, commands = [0.0] * 100 + [-0.5] * 100, ["follow"] * 90 + ["left"] * 110
    episodes = [record(tmp_path, "turn", steer, {"command": commands})]
    settings = {"networks": {"pilotnet-command": {"decision_share": 0.5}}, "steps": 200}
    for network, share in (("pilotnet-command", 0.5), ("pilotnet", 37 / 200)):
        rows = drawn_rows(episodes, network, **settings)
        # At this steering the car has turned 30° by frame 127.
        assert ((rows >= 90) & (rows < 127)).mean() == pytest.approx(share, abs=0.03)


def test_only_a_network_with_no_command_is_taught_to_prefer_an_exit(tmp_path):
    commands = ["follow"] * 20 + ["left"] * 20 + ["right"] * 20
    episodes = [record(tmp_path, "exits", [0.1] * 60, {"command": commands})]
    settings = {"networks": {"pilotnet": {"exit_weights": {"left": 0, "right": 3}}}, "steps": 300}
    for network, shares in (("pilotnet", [0.25, 0, 0.75]), ("pilotnet-command", [1 / 3] * 3)):
        rows = drawn_rows(episodes, network, **settings)
        assert np.bincount(rows // 20) / len(rows) == pytest.approx(shares, abs=0.01)
