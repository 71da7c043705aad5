"""Users' own networks, and driving a model folder."""

import json
import os

import h5py
import numpy as np
import onnx
import onnx.parser
import pytest

from agents.model import NetworkAgent, check_simulator, newest_model
from agents.model_card import load_card
from scenarios.camera import Camera
from scenarios.commands import Command
from steerlab_common.errors import UserError
from tests.support import run
from training.export import export
from training.folder import checkpoint_path

DESCRIPTION = {"camera": Camera(width=32, height=20).model_dump(), "crop": {"top": 0.5}}
DESCRIPTION |= {"colour": "BGR", "scaling": [-1, 1]}

FIRST_CHANNEL = """
    kernel = Constant <value = float[1, 3, 1, 1] {1, 0, 0}> ()
    first = Conv(image, kernel)
    active = Relu(first)
    steer = GlobalAveragePool(active)
"""


def write_onnx(folder, body=FIRST_CHANNEL, shape="N, 3, 10, 16"):
    """Channels first, as PyTorch writes them. It steers by the mean of the first channel."""
    header = '<ir_version: 8, opset_import: ["" : 18]>'
    text = f"{header} net (float[{shape}] image) => (float[A, B, C, D] steer) {{ {body} }}"
    onnx.save(onnx.parser.parse_model(text), folder / "my net.onnx")
    return folder / "my net.onnx"


def exported(model, skip_lambda=False, **changes):
    description = {k: v for k, v in (DESCRIPTION | changes).items() if v is not None}
    (model.parent / "about.yaml").write_text(json.dumps(description))
    return export(model, model.parent / "about.yaml", model.parent / "models" / "mine", skip_lambda)


def blue_ground():
    """Only the blue of the lower half is 0.6, on a scale from −1 to 1."""
    image = np.zeros((20, 32, 3), np.uint8)
    image[10:, :, 2] = 204
    return image


def test_an_onnx_network_sees_the_picture_as_described(tmp_path):
    (tmp_path / "about.yaml").write_text(json.dumps(DESCRIPTION))
    result = run("training.export", write_onnx(tmp_path), "--describe", "about.yaml", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    agent = NetworkAgent(newest_model(tmp_path / "models"))
    assert agent.camera == Camera(width=32, height=20)
    assert agent.steer(blue_ground(), Command.FOLLOW) == pytest.approx(0.6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_a_keras_network_sees_the_picture_as_described(keras, tmp_path, suffix):
    layers = keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(1, use_bias=False)
    model = keras.Sequential([keras.Input((5, 8, 3)), *layers])
    model.set_weights([np.array([[1.0], [0], [0]])])
    model.compile("adam", "mse")
    model.save(tmp_path / f"net{suffix}")
    agent = NetworkAgent(exported(tmp_path / f"net{suffix}"))
    assert agent.steer(blue_ground(), Command.FOLLOW) == pytest.approx(0.6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_code_in_a_model_file_is_never_run(keras, tmp_path, suffix):
    trace = str(tmp_path / "ran")
    touch = keras.layers.Lambda(lambda x, path=trace: (open(path, "w").close(), x)[1])  # noqa: PTH123
    layers = keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(1, use_bias=False)
    model = keras.Sequential([keras.Input((5, 8, 3)), touch, *layers])
    model.set_weights([np.array([[1.0], [0], [0]])])
    model.save(tmp_path / f"net{suffix}")
    (tmp_path / "ran").unlink(missing_ok=True)
    with pytest.raises(UserError, match=r"never runs code.*--skip-lambda"):
        exported(tmp_path / f"net{suffix}")
    agent = NetworkAgent(exported(tmp_path / f"net{suffix}", skip_lambda=True))
    assert agent.steer(blue_ground(), Command.FOLLOW) == pytest.approx(0.6)
    assert not (tmp_path / "ran").exists()


@pytest.mark.filterwarnings("ignore")
def test_a_functional_network_may_skip_only_an_opening_lambda(keras, tmp_path):
    def saved(name, *layers):
        values = image = keras.Input((5, 8, 3))
        for layer in (*layers, keras.layers.GlobalAveragePooling2D()):
            values = layer(values)
        model = keras.Model(image, keras.layers.Dense(1, kernel_initializer="ones")(values))
        model.save(tmp_path / name)
        return tmp_path / name

    late = saved("late.h5", keras.layers.ReLU(), keras.layers.Lambda(lambda x: x / 2))
    with pytest.raises(UserError, match="own layers only"):
        exported(late, skip_lambda=True)
    early = saved("early.h5", keras.layers.Cropping2D(1), keras.layers.Lambda(lambda x: x / 2))
    agent = NetworkAgent(exported(early, skip_lambda=True, scaling=[0, 0.5]))
    assert agent.steer(blue_ground(), Command.FOLLOW) == pytest.approx(0.4)


OPENING = {"batch_input_shape": [None, 5, 8, 3], "function": ["4wEAAA==", None, None]}
KERAS_1 = {
    "Lambda": OPENING | {"function_type": "lambda", "input_dtype": "float32"},
    "Cropping2D": {"cropping": [[1, 1], [0, 0]]},
    "Convolution2D": {"nb_filter": 1, "nb_row": 3, "nb_col": 2, "subsample": [2, 2], "bias": True}
    | {"border_mode": "valid", "dim_ordering": "tf", "init": "glorot_uniform", "b_constraint": None}
    | {"activation": "relu", "W_regularizer": {"name": "L1L2Regularizer", "l1": 0, "l2": 0.01}},
    "Flatten": {},
    "Dropout": {"p": 0.5},
    "Dense": {"output_dim": 1, "input_dim": 4, "activation": "linear", "bias": True},
}
KERAS_2 = {
    "Lambda": OPENING | {"function_type": "lambda", "dtype": "float32"},
    "Cropping2D": {"cropping": [[1, 1], [0, 0]], "data_format": "channels_last"},
    "Conv2D": {"filters": 1, "kernel_size": [3, 2], "strides": [2, 2], "activation": "relu"}
    | {"kernel_initializer": {"class_name": "VarianceScaling", "config": {"dtype": "float32"}}},
    "Flatten": {},
    "Dropout": {"rate": 0.5},
    "Dense": {"units": 1, "activation": "linear", "use_bias": True},
}


@pytest.mark.parametrize("layers", [KERAS_1, KERAS_2], ids=["Keras 1", "Keras 2"])
def test_a_network_from_udacitys_course(keras, tmp_path, layers):
    """It steers by the mean of the first channel, plus 0.1."""
    kernel = np.zeros((3, 2, 3, 1))
    kernel[:, :, 0] = 1 / 6
    weights = {"Conv": [kernel, [0.0]], "Dens": [np.full((4, 1), 0.25), [0.1]]}
    listed = [
        {"class_name": kind, "config": {"name": kind, "trainable": True} | settings}
        for kind, settings in layers.items()
    ]
    with h5py.File(tmp_path / "model.h5", "w") as file:
        config = {"class_name": "Sequential", "config": listed}
        file.attrs["model_config"] = np.bytes_(json.dumps(config))
        file.create_group("model_weights").attrs["layer_names"] = np.array([*layers], "S")
        for kind in layers:
            arrays = dict(zip(("W", "b"), weights.get(kind[:4], ()), strict=False))
            group = file["model_weights"].create_group(kind)
            group.update(arrays)
            group.attrs["weight_names"] = np.array([*arrays], "S")
    agent = NetworkAgent(exported(tmp_path / "model.h5", skip_lambda=True, simulator="Udacity"))
    assert agent.steer(blue_ground(), Command.FOLLOW) == pytest.approx(0.7 * 25 / 70)


@pytest.mark.parametrize("key", DESCRIPTION)
def test_nothing_is_guessed(tmp_path, key):
    with pytest.raises(UserError, match=f"{key}: Field required"):
        exported(write_onnx(tmp_path), **{key: None})


@pytest.mark.parametrize(
    ("network", "changes", "message"),
    [
        ({"body": "steer = GlobalAveragePool(image)"}, {}, "puts out 3 values"),
        ({"body": "steer = Unheard(image)"}, {}, "cannot run"),
        ({"shape": "N, 3, H, W"}, {}, "Add 'resize"),
        ({}, {"camera": {"width": 32, "height": 20}}, "give its fov_deg"),
        ({}, {"resize": [64, 64]}, "contradicts"),
        ({}, {"colour": "grey"}, "takes an input of shape"),
    ],
)
def test_a_network_that_does_not_fit_is_refused(tmp_path, network, changes, message):
    with pytest.raises(UserError, match=message):
        exported(write_onnx(tmp_path, **network), **changes)
    assert not list(tmp_path.glob("models/*/model.*"))


def test_a_network_with_several_outputs_is_not_steered_by_its_first(tmp_path):
    path = write_onnx(tmp_path, FIRST_CHANNEL + "brake = Neg(steer)")
    model = onnx.load(path)
    model.graph.output.insert(0, onnx.ValueInfoProto(name="brake"))
    onnx.save(model, path)
    with pytest.raises(UserError, match="has 2 outputs"):
        exported(path)


def test_new_weights_beside_the_same_onnx_file_are_not_taken_for_the_old(tmp_path, monkeypatch):
    path = write_onnx(tmp_path, "first = Conv(image, kernel) steer = GlobalAveragePool(first)")
    model, kernel = onnx.load(path), np.float32([1, 0, 0]).reshape(1, 3, 1, 1)
    model.graph.initializer.append(onnx.numpy_helper.from_array(kernel, "kernel"))
    onnx.save(model, path, save_as_external_data=True, location="weights", size_threshold=0)
    assert exported(path) == exported(path)
    (tmp_path / "weights").write_bytes((2 * kernel).tobytes())
    with pytest.raises(UserError, match="other settings or data"):
        exported(path)
    monkeypatch.chdir(tmp_path)
    agent = NetworkAgent(export(path, "about.yaml"))
    (tmp_path / "weights").write_bytes(kernel.tobytes())
    assert NetworkAgent(export(path, "about.yaml")).card.fingerprint != agent.card.fingerprint


@pytest.mark.parametrize("name", ["net.keras", "net.h5", "net.onnx", "net.pt"])
def test_a_file_that_is_no_model_is_named(tmp_path, name):
    (tmp_path / name).write_text("not a network")
    with pytest.raises(UserError, match=name):
        exported(tmp_path / name)


def test_exporting_again_changes_nothing_and_never_overwrites(tmp_path):
    model = write_onnx(tmp_path)
    assert exported(model) == exported(model)
    with pytest.raises(UserError, match="other settings"):
        exported(model, colour="rgb")


def test_a_model_is_never_put_beside_a_logs_own_table(tmp_path):
    (out := tmp_path / "models/mine").mkdir(parents=True)
    (out / "frames.csv").write_text("image,steer")
    with pytest.raises(UserError, match=r"frames\.csv would be overwritten"):
        exported(write_onnx(tmp_path))


def test_a_received_folders_checkpoint_is_not_followed_out_of_it(tmp_path):
    out = exported(model := write_onnx(tmp_path))
    checkpoint_path(out, load_card(out).fingerprint).symlink_to(tmp_path / "outside")
    (out / "model.json").unlink()
    exported(model)
    assert not (tmp_path / "outside").exists()


@pytest.mark.parametrize(("full_lock_deg", "scaling", "steer"), [(35, 1, 0.3), (70, 10, 1)])
def test_steering_is_converted_to_our_car_and_held_within_its_lock(
    tmp_path, full_lock_deg, scaling, steer
):
    folder = exported(
        write_onnx(tmp_path), full_lock_deg=full_lock_deg, scaling=[-scaling, scaling]
    )
    assert NetworkAgent(folder).steer(blue_ground(), Command.FOLLOW) == pytest.approx(steer)


def test_the_mask_shows_the_pixels_that_the_network_relied_on(tmp_path):
    image = np.zeros((20, 32, 3), np.uint8)
    image[:, 8:16, 2] = image[:, 24:, 0] = 255
    mask = NetworkAgent(exported(write_onnx(tmp_path))).relied_on(image)
    assert mask.shape == (20, 32)
    assert (mask[10:, 10:14] == 1).all()
    assert not mask[:10].any(), "cropped off"
    assert not mask[:, 20:].any(), "red, which this network ignores"


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"camera": None}, "camera is unknown"), ({"format_version": 3, "new": 1}, "version 3")],
)
def test_a_card_that_cannot_be_trusted_is_not_driven(tmp_path, changes, message):
    card = exported(write_onnx(tmp_path)) / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | changes))
    with pytest.raises(UserError, match=message):
        NetworkAgent(card.parent)


@pytest.mark.parametrize("name", ["model.onnx", "model.json"])
def test_a_damaged_model_is_named(tmp_path, name):
    path = exported(write_onnx(tmp_path)) / name
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(UserError, match=f"{name} is damaged"):
        NetworkAgent(path.parent)


def test_a_model_stays_in_its_simulator_unless_told(tmp_path):
    card = load_card(exported(write_onnx(tmp_path), simulator="CARLA"))
    check_simulator(card, "carla", cross_simulator=False)
    check_simulator(card, "embedded", cross_simulator=True)
    with pytest.raises(UserError, match="--cross-simulator"):
        check_simulator(card, "embedded", cross_simulator=False)


def test_the_newest_model_is_the_last_to_be_finished(tmp_path):
    with pytest.raises(UserError, match=r"steerlab fit"):
        newest_model(tmp_path)
    for name, finished_s in (("a", 1), ("b", 3), ("c", 2)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.json").touch()
        os.utime(tmp_path / name / "model.json", (finished_s, finished_s))
    (tmp_path / "unfinished").mkdir()
    assert newest_model(tmp_path).name == "b"


def test_a_network_that_was_swapped_does_not_drive_under_the_old_card(tmp_path):
    folder = exported(write_onnx(tmp_path))
    write_onnx(tmp_path, FIRST_CHANNEL.replace("{1, 0, 0}", "{0, 1, 0}")).replace(
        folder / "model.onnx"
    )
    with pytest.raises(UserError, match="was replaced"):
        NetworkAgent(folder)


def as_keras_2(model, path, edit):
    """Saves an .h5 file whose layers' settings are edited to what an older Keras wrote."""
    model.save(path)
    with h5py.File(path, "r+") as file:
        config = json.loads(file.attrs["model_config"])
        edit(config["config"]["layers"])
        file.attrs.update(model_config=json.dumps(config), keras_version="2.10.0")
    return path


@pytest.mark.filterwarnings("ignore")
def test_a_recurrent_network_of_keras_2_steers_as_it_did(keras, tmp_path):
    def old_gate(x):
        return keras.ops.clip(0.2 * x + 0.5, 0, 1)

    def edit(layers):
        layers[2]["config"] |= {"time_major": False, "recurrent_activation": "hard_sigmoid"}

    layers = keras.layers
    lstm = layers.ConvLSTM2D(1, 1, recurrent_activation=old_gate, kernel_initializer="ones")
    model = keras.Sequential(
        [keras.Input((5, 8, 3)), layers.Reshape((1, 5, 8, 3)), lstm, layers.GlobalAvgPool2D()]
    )
    expected = model(np.full((1, 5, 8, 3), (0.6, -1, -1))).numpy().item()
    agent = NetworkAgent(exported(as_keras_2(model, tmp_path / "net.h5", edit)))
    assert agent.steer(blue_ground(), Command.FOLLOW) == pytest.approx(expected, abs=1e-5)


@pytest.mark.filterwarnings("ignore")
def test_a_lambda_that_resizes_is_named_and_the_description_stands_in(keras, tmp_path):
    def edit(layers):
        layers[2] = {"class_name": "Lambda", "config": {"name": "shrink", "function": [""]}}

    layers = keras.layers
    chain = layers.Cropping2D(((2, 0), (0, 0))), layers.Resizing(2, 4), layers.Flatten()
    model = keras.Sequential([keras.Input((10, 16, 3)), *chain, layers.Dense(1, use_bias=False)])
    model.set_weights([np.tile([[1 / 8], [0], [0]], (8, 1))])
    path = as_keras_2(model, tmp_path / "net.h5", edit)
    with pytest.raises(UserError, match=r"Lambda layer 'shrink'.*resize"):
        exported(path, skip_lambda=True)
    agent = NetworkAgent(exported(path, skip_lambda=True, resize=[4, 2]))
    assert agent.steer(blue_ground(), Command.FOLLOW) == pytest.approx(0.6)


def test_skipping_a_lambda_that_is_not_there_is_refused(keras, tmp_path):
    keras.Sequential([keras.Input((5, 8, 3)), keras.layers.Flatten()]).save(tmp_path / "net.keras")
    for path in (tmp_path / "net.keras", write_onnx(tmp_path)):
        with pytest.raises(UserError, match="--skip-lambda has no effect"):
            exported(path, skip_lambda=True)
