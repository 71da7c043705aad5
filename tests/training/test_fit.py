import errno
import gc
import json
import multiprocessing
import random
import subprocess
import time

import numpy as np
import pandas as pd
import pytest

from agents.model import NetworkAgent
from agents.model_card import load_card
from recordings.episode import decode_image, encode_image
from recordings.imports import import_logs
from recordings.logs.labels import Source
from scenarios.camera import Camera
from scenarios.commands import Command
from steerlab_common.errors import UserError
from steerlab_common.files import claim
from tests.support import command, run
from tests.training.drawn import record, road
from training.fit import fit
from training.networks import NETWORKS
from training.recipes import load_recipe
from training.samples.frames import Frames

QUICK = {"batch_size": 16, "steps": 30, "epochs": 3, "loss": "huber", "schedule": "cosine"}
QUICK |= {"learning_rate": 0.001, "zero_last_layer": True}
QUICK |= {"crop": {"top": 0.35}, "augment": {"brightness": [0.9, 1.1], "noise": 4}}
NORMALISED = {"learning_rate": 0.01, "batch_norm_momentum": 0.7}
QUICK |= {"networks": dict.fromkeys(("pilotnet", "pilotnet-command", "pilotnet-drive"), NORMALISED)}


@pytest.fixture(scope="module")
def models(keras, bends, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return {
        network: fit(bends, size=200, network=network, recipe=QUICK, out=folder / network)
        for network in NETWORKS
    }


def weights(keras, folder):
    loaded = keras.saving.load_model(folder / "model.keras")
    return np.concatenate([values.ravel() for values in loaded.get_weights()])


@pytest.mark.parametrize("network", NETWORKS)
def test_each_network_learns_which_way_the_road_bends(models, network):
    metrics, agent = load_card(models[network]).metrics, NetworkAgent(models[network])
    assert metrics["validation_mae"] < 0.6 * metrics["validation_zero_mae"]
    assert agent.steer(road(-0.3), Command.FOLLOW) < -0.1
    assert agent.steer(road(0.3), Command.FOLLOW) > 0.1


@pytest.mark.parametrize("network", NETWORKS)
def test_keras_on_a_stored_frame_steers_as_onnx_on_a_live_one(keras, models, network):
    agent, live = NetworkAgent(models[network]), road(0.15)
    stored = decode_image(encode_image(live))
    preprocessing = agent.card.preprocessing
    picture = preprocessing.tensor(preprocessing.picture(stored))
    inputs = [picture, np.eye(6)[:1], np.full((1, 1), 10 / 3.6)][: 2 + agent.uses_pedals]
    inputs = inputs if agent.uses_command else picture
    from_keras = keras.saving.load_model(models[network] / "model.keras")(inputs).numpy()[0, 0]
    assert agent.steer(stored, Command.FOLLOW) == pytest.approx(from_keras, abs=1e-5)
    assert agent.steer(live, Command.FOLLOW) == pytest.approx(from_keras, abs=0.01)


def test_the_folder_says_what_the_model_was_made_from(models):
    folder = models["pilotnet"]
    card, frames = load_card(folder), pd.read_csv(folder / "frames.csv")
    training, validation = (frames[frames["split"] == name] for name in ("train", "validation"))
    assert card.metrics["parameters"] == 804_203
    assert [epoch["steps"] for epoch in card.metrics["curve"]] == [10, 20, 30]
    assert set(card.metrics["validation_by_maneuver"]) == {"turn_left", "turn_right"}
    assert (card.data.simulators, card.data.towns) == (("embedded",), ("Town01",))
    assert card.data.shares == {"turn_left": 0.5, "turn_right": 0.5}
    assert list(frames) == ["episode", "frame", "maneuver", "split", "picture"]
    assert len(training.drop_duplicates()) == 200
    assert set(validation["episode"]).isdisjoint(training["episode"])
    assert {path.name for path in folder.iterdir()} - {".lock"} == {
        *("model.keras", "model.onnx", "model.json", "frames.csv"),
        *("learning.png", "predictions.png", "samples.jpg"),
    }


def test_a_command_that_was_never_seen_still_keeps_the_lane(models):
    agent = NetworkAgent(models["pilotnet-command"])
    assert len({agent.steer(road(0.2), command) for command in Command}) == 1


def test_commands_choose_the_steering_where_the_picture_cannot(keras, tmp_path):
    bend = np.linspace(-0.1, 0.1, 30)
    for name, turn in (("left", -0.3), ("follow", 0.0), ("right", 0.3)):
        record(tmp_path, name, bend, {"steer": bend + turn, "command": [name] * 30})
    recipe = QUICK | {"resize": [64, 64], "steps": 60}
    agent = NetworkAgent(
        fit(tmp_path, size=90, network="pilotnet-command", recipe=recipe, out=tmp_path / "model")
    )
    steering = [agent.steer(road(0), Command(name)) for name in ("left", "follow", "right")]
    assert steering == pytest.approx([-0.3, 0, 0.3], abs=0.12)


def test_first_weights_do_not_depend_on_other_threads_random_numbers(keras, monkeypatch):
    """A Dask worker draws some while a job runs."""
    from training.learning import layers

    def first_weights():
        model = layers.build(NETWORKS["comma"], load_recipe("reference"), seed=0)
        return np.concatenate([values.ravel() for values in model.get_weights()])

    undisturbed, from_table = first_weights(), layers.from_table
    monkeypatch.setattr(
        layers, "from_table", lambda *given: (random.random(), from_table(*given))[1]
    )
    assert np.array_equal(first_weights(), undisturbed)


@pytest.mark.parametrize("network", ["pilotnet", "comma"])
def test_the_fast_convolutions_compute_what_keras_does(keras, network):
    from training.learning.backend import has_bfloat16, tf
    from training.learning.convolutions import convolutions_of, convolve
    from training.learning.layers import build

    model = build(NETWORKS[network], load_recipe({"dropout_scale": 0, "resize": [64, 64]}), seed=0)
    convolutions = convolutions_of(model)
    pictures = np.random.default_rng(0).integers(0, 256, (8, 64, 64, 3), np.uint8)
    stock = keras.Model(model.input, convolutions[-1].output)
    stock.set_weights([values + 0.01 for values in stock.get_weights()])

    def features_and_gradient(features_of):
        with tf.GradientTape() as tape:
            features = features_of(pictures)
            loss = tf.reduce_sum(features[:4] ** 2)
        return features.numpy(), tape.gradient(loss, convolutions[1].kernel).numpy()

    expected = features_and_gradient(lambda batch: stock(batch, training=True))
    for dtype, tolerance in ((tf.float32, 1e-3), (tf.bfloat16, 0.3))[: 1 + has_bfloat16()]:
        found = features_and_gradient(
            lambda batch, dtype=dtype: convolve(convolutions, batch, 0, 1, dtype)
        )
        for ours, theirs in zip(found, expected, strict=True):
            assert np.linalg.norm(ours - theirs) < tolerance * np.linalg.norm(theirs)


def test_filters_that_start_on_edges_ignore_flat_colour(keras):
    from training.learning.layers import build

    first = build(
        NETWORKS["nvidia-64"], load_recipe("default").for_network("nvidia-64"), seed=0
    ).layers[2]
    picture = np.full((1, 9, 9, 3), (0.9, -0.5, 0.2), np.float32)
    assert np.abs(first(picture)).max() < 1e-4
    picture[:, :, 4:] += 0.1
    assert np.abs(first(picture)).max() > 0.5


def test_pooled_dropout_drops_its_share_anew_at_each_step(keras):
    from training.learning.backend import tf
    from training.learning.convolutions import convolve

    dropout = keras.layers.Dropout(0.25, seed=1)
    dropout(keras.Input((40, 40, 3)))
    first, second = (
        convolve([dropout], tf.ones((4, 40, 40, 3)), tf.constant(step), 2, tf.float32).numpy()
        for step in range(2)
    )
    assert ((first == 0).mean(), first.mean()) == pytest.approx((0.25, 1), abs=0.02)
    for one, other in ((first, second), (first[:2], first[2:])):
        assert ((one == 0) & (other == 0)).mean() == pytest.approx(0.25**2, abs=0.02)


def test_muon_steps_as_far_in_faint_directions_as_in_strong_ones(keras):
    from training.learning.backend import tf
    from training.learning.optimisers import muon

    rng = np.random.default_rng(0)
    left, _, right = np.linalg.svd(rng.normal(size=(100, 4)), full_matrices=False)
    gradient = (left * [1, 0.3, 0.1, 0.02] @ right).astype(np.float32).reshape(5, 5, 4, 4)
    weights, mean = (tf.Variable(tf.zeros_like(gradient)) for _ in range(2))
    muon(weights, mean, tf.constant(gradient), tf.constant(0.5))
    along = left.T @ weights.numpy().reshape(100, 4) @ right.T
    assert along == pytest.approx(-np.eye(4), abs=0.35)


def test_a_network_learns_by_muon_too(keras, bends, models, tmp_path):
    fit(bends, size=200, recipe=QUICK | {"optimiser": "muon"}, out=tmp_path)
    metrics = load_card(tmp_path).metrics
    assert metrics["validation_mae"] < 0.6 * metrics["validation_zero_mae"]
    assert not np.array_equal(weights(keras, tmp_path), weights(keras, models["pilotnet"]))


def test_a_fit_that_filled_the_disk_resumes_to_the_same_weights(
    keras, bends, models, tmp_path, monkeypatch, caplog
):
    save = np.savez

    def save_only_the_first_epoch(path, curve, *state):
        if len(curve) > 1:
            path.write_bytes(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(path, curve, *state)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(np, "savez", save_only_the_first_epoch)
        fit(bends, size=200, recipe=QUICK, out=tmp_path)
    assert not (tmp_path / "model.json").exists()
    with caplog.at_level("INFO", "steerlab"):
        fit(bends, size=200, recipe=QUICK, out=tmp_path)
    assert "Resuming after epoch 1" in caplog.text
    assert np.array_equal(weights(keras, tmp_path), weights(keras, models["pilotnet"]))


def test_a_killed_command_on_other_threads_ends_on_the_same_weights(keras, bends, models, tmp_path):
    (tmp_path / "quick.yaml").write_text(json.dumps(QUICK))
    flags = ["--data", bends, "--size", 200, "--recipe", "quick.yaml", "--out", "model"]
    with subprocess.Popen(
        command("training.fit", *flags, "--workers", 3), cwd=tmp_path, stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None and not list(tmp_path.glob("model/.checkpoint-*")):
            time.sleep(0.02)
        process.kill()
    again = run("training.fit", *flags, "--workers", 1, cwd=tmp_path)
    assert (again.returncode, again.stderr) == (0, "")
    assert all(words in again.stdout for words in ("Resuming", "Device: ", "never steering"))
    assert again.stdout.endswith("steerlab evaluate --town Town02 --model model\n")
    assert np.array_equal(weights(keras, tmp_path / "model"), weights(keras, models["pilotnet"]))


def test_a_fit_killed_again_and_again_ends_on_the_same_model(keras, bends, tmp_path):
    flags = {"data": bends, "size": 200, "network": "nvidia-64", "recipe": QUICK}
    # Forks of a process that has only imported TensorFlow start at once.
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(["training.learning.run", "training.learning.learner", "tf2onnx"])
    out, rng = tmp_path / "killed", np.random.default_rng(0)

    def kill_after(pattern, wait_s):
        process = forks.Process(target=fit, kwargs=flags | {"out": out})
        process.start()
        while process.is_alive() and not any(out.glob(pattern)):
            time.sleep(0.002)
        time.sleep(wait_s)
        process.kill()
        process.join()

    for pattern in (".lock", ".checkpoint-*", "*.onnx", "model.onnx", "*.keras", "*.png", "*.jpg"):
        kill_after(pattern, rng.uniform(0, 0.03))
    assert (out / "model.onnx").exists(), "the killed fits got this far between them"
    killed, whole = fit(**flags, out=out), fit(**flags, out=tmp_path / "whole")
    # tf2onnx numbers its nodes differently in each process.
    one, other = (load_card(f).model_dump(exclude={"onnx_sha256"}) for f in (killed, whole))
    assert one == other
    assert np.array_equal(weights(keras, killed), weights(keras, whole))
    assert not list(out.glob(".draft-*"))


def test_a_udacity_log_trains_a_model_that_steers_our_car(keras, tmp_path, caplog):
    rows = ["center,left,right,steering"]
    for number, steer in enumerate(0.3 * np.sin(np.arange(150))):
        names = [f"{camera}{number}.jpg" for camera in "clr"]
        for name, shift in zip(names, (0, 0.1, -0.1), strict=True):
            (tmp_path / name).write_bytes(encode_image(road(steer + shift, label=number)))
        rows.append(",".join([*names, str(steer)]))
    (tmp_path / "driving_log.csv").write_text("\n".join(rows))
    episodes = import_logs(tmp_path, Source(camera=Camera()), tmp_path / "data").episodes
    flags = {"episodes": episodes, "network": "nvidia-64"}
    agent = NetworkAgent(fit(**flags, recipe=QUICK, out=tmp_path / "quick"))
    assert agent.steer(road(0.3), Command.FOLLOW) == pytest.approx(0.3 * 25 / 70, abs=0.04)
    assert "errs more" not in caplog.text
    barely = load_card(fit(**flags, recipe="udacity", steps=1, out=tmp_path / "barely"))
    assert barely.data.simulators == ("udacity",)
    assert "errs more than never steering" in caplog.text


def test_a_finished_model_is_kept(bends, models):
    folder = models["pilotnet"]
    written = (folder / "model.onnx").stat().st_mtime_ns
    assert fit(bends, size=200, recipe=QUICK, out=folder) == folder
    with pytest.raises(UserError, match="other settings"):
        fit(bends, size=200, recipe=QUICK, seed=1, out=folder)
    assert (folder / "model.onnx").stat().st_mtime_ns == written


def test_a_folder_in_use_or_with_a_users_model_is_refused(bends, tmp_path):
    with claim(tmp_path), pytest.raises(UserError, match="Another steerlab command"):
        fit(bends, out=tmp_path)
    (tmp_path / "model.keras").write_text("mine")
    with pytest.raises(UserError, match="would be overwritten"):
        fit(bends, out=tmp_path)


def test_a_constant_network_is_an_error_unless_its_labels_are_constant(keras, tmp_path):
    same_picture = {"image": [encode_image(road(0))] * 20}
    record(tmp_path / "turns", "turns", np.linspace(-0.4, 0.4, 20), same_picture)
    record(tmp_path / "forward", "forward", np.linspace(-0.004, 0.004, 20), same_picture)
    flags = {"network": "nvidia-64", "recipe": QUICK, "epochs": 2, "out": tmp_path / "model"}
    with pytest.raises(UserError, match="stale"):
        fit(tmp_path / "turns", **flags)
    assert not list(tmp_path.glob("model/model.*"))
    assert load_card(fit(tmp_path / "forward", **flags)).metrics["steps"] == 4


def test_a_fit_leaves_no_pictures_in_memory(keras, bends, tmp_path, monkeypatch):
    def held():
        gc.collect()
        return sum(type(thing) is Frames for thing in gc.get_objects())

    monkeypatch.chdir(tmp_path)
    before = held()
    folder = fit(bends, composition="turn_left=1", network="nvidia-64", recipe=QUICK, seed=3)
    assert held() <= before
    assert str(folder).startswith("models/nvidia-64-custom-mixturn_left_1-100-seed3-")


def test_a_mistake_is_one_message(bends, tmp_path):
    for flags, message in (
        ([], "no episodes in data"),
        (["--data", bends, "--composition", 10, "--size", 5000], "collect"),
        (["--epochs", 0], "--epochs"),
    ):
        result = run("training.fit", *flags, cwd=tmp_path)
        assert result.returncode == 2
        assert message in result.stderr
        assert "Traceback" not in result.stderr
