"""Users' own networks and trainers, and fine-tuning."""

import pickle
import re
import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from agents.model import NetworkAgent
from agents.model_card import load_card
from recordings.episode import encode_image
from scenarios.camera import Camera
from scenarios.commands import Command
from steerlab_common.errors import UserError
from tests.support import run
from tests.training.drawn import job_for, record, record_bends, road
from tests.training.test_export import exported, write_onnx
from training import networks
from training.fit import fit, samples

QUICK = {"base": "default", "resize": [32, 24], "steps": 60, "epochs": 2, "batch_size": 16}
QUICK |= {"learning_rate": 0.01, "batch_norm_momentum": 0.5}

RESIDUAL = """
import keras
from keras import layers

class Halve(layers.Layer):
    def call(self, values):
        return values / 2

def residual(shape):
    image = keras.Input(shape)
    values = layers.Conv2D(8, 3, 2, activation="relu")(layers.Rescaling(1 / 255)(image))
    branch = layers.Conv2D(8, 3, padding="same", kernel_regularizer="l2")(values)
    values = layers.ReLU()(values + Halve()(layers.BatchNormalization()(branch)))
    values = layers.Dropout(0.1)(layers.Flatten()(layers.AveragePooling2D(3)(values)))
    return keras.Model(image, layers.Dense(1, kernel_initializer="zeros")(values))
"""

# Least squares on the pixels, and ONNX with its channels first, as PyTorch writes it.
TRAINER = """
import sys
import numpy as np, onnx, onnx.parser

def train(samples, seed, folder):
    assert "tensorflow" not in sys.modules
    images, _, steer = map(np.array, zip(*samples))
    pixels = images.transpose(0, 3, 1, 2).reshape(len(images), -1).astype(np.float32)
    weights = np.linalg.lstsq(pixels, steer, rcond=1e-3)[0]
    height, width, _ = samples.shape
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 18]>'
        f"net (float[1, 3, {height}, {width}] image) => (float[1] steer)"
        "{ flat = Flatten(image) steer = MatMul(flat, weights) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
    onnx.save(model, folder / "net.onnx", save_as_external_data=True)
    (folder / "seed.txt").write_text(str(seed))
    return folder / "net.onnx"
"""


def follows_the_road(folder):
    left, right = (NetworkAgent(folder).steer(road(x), Command.FOLLOW) for x in (-0.3, 0.3))
    return left < -0.1 and right > 0.1


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_residual_network_trains_and_an_edit_trains_it_again(keras, bends, lab):
    (lab / "nets.py").write_text(RESIDUAL)
    flags = {"data": bends, "network": "nets:residual", "recipe": QUICK}
    folder = fit(**flags)
    assert follows_the_road(folder)
    assert load_card(folder).network == "nets:residual"
    assert load_card(folder).settings["dropout_scale"] == 1, "it is trained as it was built"

    with pytest.raises(UserError, match=r"never runs code.*--network"):
        fit(bends, start_from=folder, steps=1)
    assert follows_the_road(fit(**flags | {"recipe": "reference"}, start_from=folder, steps=1))

    before = job_for(episodes := record_bends(lab, 2), "nets:residual").identity
    (lab / "nets.py").write_text(RESIDUAL.replace("/ 2", "/ 3"))
    assert job_for(episodes, "nets:residual").identity != before


def test_a_subclassed_model_with_commands_trains(keras, tmp_path):
    class Net(keras.Model):
        def __init__(self, **settings):
            super().__init__(**settings)
            self.steer = keras.layers.Dense(1, kernel_constraint=keras.constraints.NonNeg())

        def call(self, inputs):
            return self.steer(inputs[1])[:, 0]

    def network(shape):
        return Net()

    network.uses_command, network.size = True, (8, 8)
    for name, turn in (("left", -0.01), ("right", 0.01)):
        record(tmp_path, name, [turn] * 10, {"command": [name] * 10})
    recipe = {"steps": 150, "learning_rate": 0.05, "schedule": "cosine", "batch_size": 4}
    agent = NetworkAgent(fit(tmp_path, size=20, network=network, recipe=recipe, out=tmp_path / "m"))
    steering = [agent.steer(road(0), command) for command in (Command.LEFT, Command.RIGHT)]
    assert steering == pytest.approx([-0.01, 0.01], abs=0.004)
    assert agent.card.preprocessing.width == 8


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("None", "must return a Keras model, got None"),
        ("1 / 0", "ZeroDivisionError"),
        ("keras.Sequential([L.GlobalAvgPool2D(), L.Dense(2)])", "puts out 2 values"),
        ("keras.Sequential([keras.Input((9, 9, 3)), L.Flatten(), L.Dense(1)])", "must take the"),
        (
            "keras.Model([keras.Input(shape), c := keras.Input((6,))], L.Dense(1)(c))",
            "uses_command = True|not connected",
        ),
    ],
)
def test_a_network_that_cannot_steer_is_refused_before_training(keras, bends, lab, body, message):
    (lab / "bad.py").write_text(f"import keras\nL = keras.layers\ndef net(shape): return {body}")
    with pytest.raises(UserError, match=message):
        fit(bends, network="bad:net", out="model")
    assert not list(lab.glob("model/.checkpoint-*"))


def test_a_table_that_is_added_as_the_architecture_page_says_trains(keras, bends, lab, monkeypatch):
    row = '"tiny": Architecture(size=(32, 24), convolutions=(Conv(8, 3, 2),), dense=(Dense(8),), '
    source = networks.__loader__.get_source(networks.__name__)
    exec(source.replace("TABLES = {", f'TABLES = {{{row}activation="elu"),'), edited := {})
    table = networks.Architecture(**dict(edited["TABLES"]["tiny"]))
    added = networks.Network.of(networks.UserCode("tiny", "1", "tiny", given=table))
    assert "tiny" in edited["NETWORKS"]
    monkeypatch.setattr(networks, "NETWORKS", networks.NETWORKS.plus({"tiny": added}))
    assert follows_the_road(fit(bends, network="Tiny", steps=200))


def test_samples_are_one_pass_that_holds_the_mix_and_can_be_pickled(bends):
    found = samples(bends, composition="turn_left=3,turn_right=1", size=120)
    assert len(found) == len(set(found.rows)) == len(list(found)) == 120
    assert Counter(found.maneuvers) == {"turn_left": 90, "turn_right": 30}
    image, command, steer = found[-1]
    assert (image.shape, image.dtype, steer.dtype) == (found.shape, np.uint8, np.float32)
    assert command.tolist() == [1, 0, 0, 0, 0, 0]
    assert (steer < 0) == (found.maneuvers[-1] == "turn_left")
    assert np.array_equal(pickle.loads(pickle.dumps(found))[119].image, image)


def test_draws_are_augmented_anew_and_validation_is_not(bends):
    found = samples(bends, size=100, steps=20)
    whole, held = found.draws(), found.validation
    assert (len(whole), len(found.draws(250)), len(held)) == (20 * 32, 250, 10)
    first, again = np.flatnonzero(whole.rows == whole.rows[0])[:2]
    assert whole[first].steer == whole[again].steer
    assert not np.array_equal(whole[first].image, whole[again].image)
    driven = held.frames.preprocessing.finished
    assert all(np.array_equal(held[n].image, driven(held.frames.picture(n))) for n in range(10))
    assert set(held.frames.table["picture"]).isdisjoint(found.frames.table["picture"])


def test_samples_need_no_tensorflow(bends):
    script = "import sys, steerlab; steerlab.samples(sys.argv[1])[0]; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, bends], text=True).split()
    assert "training.job" in loaded
    assert "tensorflow" not in loaded


def test_a_segmentation_cameras_colours_are_left_alone(tmp_path):
    record(tmp_path, "classes", [0.1] * 8, camera=Camera(kind="segmentation"))
    found = samples(tmp_path, size=8)
    assert all(
        np.array_equal(found[n].image, found.frames.picture(found.rows[n])) for n in range(8)
    )


def test_a_trainer_beside_its_recipe_makes_a_model_that_drives(bends, lab):
    (lab / "recipes").mkdir()
    (lab / "recipes/mine.py").write_text(TRAINER)
    (lab / "recipes/own.yaml").write_text("trainer: mine:train\nresize: [16, 12]")
    flags = "--data", bends, "--recipe", "recipes/own.yaml", "--seed", 7, "--out", "model"
    done = run("training.fit", *flags, cwd=lab)
    assert (done.returncode, done.stderr) == (0, "")
    assert follows_the_road("model")
    card = load_card(lab / "model")
    assert (card.network, card.settings["trainer"]) == ("mine:train", "mine:train")
    assert card.metrics["validation_mae"] < 0.3 * card.metrics["validation_zero_mae"]
    assert (lab / "model/trainer/seed.txt").read_text() == "7"
    (lab / "recipes/mine.py").write_text(TRAINER.replace("1e-3", "1e-2"))
    with pytest.raises(UserError, match="other settings"):
        fit(bends, recipe="recipes/own.yaml", seed=7, out="model")


def test_a_trainers_network_drives_on_pictures_as_it_was_given_them(lab):
    record_bends(lab / "data", camera=Camera(kind="segmentation"))
    (lab / "mine.py").write_text(TRAINER)
    card = load_card(fit(recipe={"trainer": "mine:train", "resize": [16, 12]}))
    assert (card.preprocessing.nearest, card.preprocessing.channels_first) == (True, True)


@pytest.mark.parametrize(
    ("body", "flags", "message"),
    [
        ("sys.exit(3)", {}, r"sys\.exit\(3\)"),
        ("os.kill(os.getpid(), 11)", {}, "signal 11"),
        ("return 'net.pt'", {}, r"must return the path of an \.onnx file"),
        ("pass", {"network": "comma"}, "--network comma has no effect"),
        ("pass", {"start_from": "other"}, "--start-from has no effect"),
    ],
)
def test_a_trainer_that_fails_is_one_message(bends, lab, body, flags, message):
    (lab / "broken.py").write_text(f"import os, sys\ndef train(samples, seed, folder): {body}")
    with pytest.raises(UserError, match=message):
        fit(bends, recipe={"trainer": "broken:train"}, out="model", **flags)
    assert not list(lab.glob("model/model.*"))


def test_a_trainer_is_never_sent_through_a_link_out_of_a_received_folder(bends, lab):
    (lab / "mine.py").write_text("def train(samples, seed, folder): (folder / 'log').touch()")
    settings = {"recipe": {"trainer": "mine:train"}, "out": "model"}
    with pytest.raises(UserError, match="must return the path"):
        fit(bends, **settings)
    (own,) = lab.glob("model/.checkpoint-*")
    own.symlink_to(outside := own.rename(lab / "outside"))
    (outside / "log").unlink()
    with pytest.raises(UserError, match="is a link to"):
        fit(bends, **settings)
    assert not any(outside.iterdir())


@pytest.fixture(scope="module")
def parent(keras, bends, tmp_path_factory):
    recipe = {"base": "default", "steps": 40, "batch_size": 16, "crop": {"top": 0.3}}
    out = tmp_path_factory.mktemp("models") / "parent"
    return fit(bends, size=200, network="nvidia-64", recipe=recipe, out=out)


def test_fine_tuning_goes_on_from_the_parent_and_has_seen_its_towns(parent, lab):
    record_bends(lab / "data", town="Town04")
    child = fit(start_from=parent, steps=1, recipe="reference")
    card, theirs = load_card(child), load_card(parent)
    assert follows_the_road(child), "which one step from new weights does not teach"
    assert (card.network, card.preprocessing) == (theirs.network, theirs.preprocessing)
    assert (card.data.parent.name, card.data.parent.data) == ("parent", theirs.data)
    assert [card.data.seen(f"Town0{n}") for n in (1, 2, 4)] == ["seen", "unseen", "seen"]


def test_what_the_parent_trained_on_never_validates_the_child(parent, bends):
    trained = set(pd.read_csv(parent / "frames.csv").query("split == 'train'")["picture"])
    for seed in range(1, 3):
        assert trained & set(samples(bends, size=200, seed=seed).held_out.table["picture"])
        child = samples(bends, size=200, seed=seed, start_from=parent)
        assert trained.isdisjoint(child.held_out.table["picture"])


def test_an_exported_network_is_fine_tuned_on_pictures_as_it_wants_them(keras, lab):
    layers = keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(1, use_bias=False)
    model = keras.Sequential([keras.Input((5, 8, 3)), *layers])
    model.set_weights([np.array([[1.0], [0], [0]])])
    model.save(lab / "net.keras")
    start, camera = exported(lab / "net.keras", full_lock_deg=35), Camera(width=32, height=20)
    steers = NetworkAgent(start).steer(road(0, camera), Command.FOLLOW)
    pictures = {"image": [encode_image(road(0, camera))] * 8}
    record(lab / "data", "a", [steers] * 8, pictures, camera=camera)
    card = load_card(fit(size=8, start_from=start, recipe="reference", steps=1))
    assert card.metrics["curve"][0]["train_loss"] < 1e-3, "the parent steers as labelled already"
    assert card.data.seen("Town02") == "unknown"


@pytest.mark.parametrize(
    ("flags", "info", "message"),
    [
        ({"network": "comma"}, {}, "--network comma has no effect"),
        ({"recipe": {"crop": {"top": 0.1}}}, {}, "crop has no effect with --start-from"),
        ({}, {"camera": Camera(fov_deg=60)}, re.escape("this data's is 160x120 fov_deg=60")),
    ],
)
def test_what_a_parent_has_settled_cannot_be_changed(parent, tmp_path, flags, info, message):
    record(tmp_path, "a", [0.1], **info)
    with pytest.raises(UserError, match=message):
        fit(tmp_path, start_from=parent, out=tmp_path / "model", **flags)


def test_a_model_with_no_keras_file_cannot_be_started_from(bends, tmp_path):
    with pytest.raises(UserError, match=r"no model\.keras"):
        fit(bends, start_from=exported(write_onnx(tmp_path)))
