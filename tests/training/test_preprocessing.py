"""The last steps before a network: the car's own body, classes, and the light."""

import numpy as np
import pytest

from agents.model import OnnxNetwork
from agents.model_card import Preprocessing, load_card
from collect.run import collect
from scenarios.camera import Camera
from scenarios.commands import Command
from scenarios.segmentation import COLOURS
from steerlab_common.errors import UserError
from tests.training.drawn import job_for, record
from training.fit import fit
from training.networks import find_network

OVER_THE_BONNET = {"x_m": 0.6, "z_m": 1.6, "width": 96, "height": 72, "kind": "segmentation"}


@pytest.fixture(scope="module")
def episodes(tmp_path_factory):
    out, camera = tmp_path_factory.mktemp("data"), OVER_THE_BONNET
    settings = {"camera": camera, "side_cameras": True, "weather": "ClearNoon", "workers": 1}
    return collect("Town01", "junction_approach", frames=1, **settings, out=out)


def bonnets(samples):
    """How much of the car each sample shows, below where parked cars can be."""
    return [(s.image[32:] == COLOURS["car"]).all(axis=2).sum() for s in samples]


@pytest.mark.parametrize(
    "recipe",
    [
        {"side_cameras": "auto"},
        {"side_cameras": "none", "augment": {"viewpoint": 1}},
        {"side_cameras": "auto", "augment": {"viewpoint": 1, "mirror": 0.5}},
    ],
)
def test_a_body_that_would_move_is_painted_over_in_training_and_in_driving(episodes, recipe):
    job = job_for(episodes, **recipe)
    samples = job.samples()
    assert not any(bonnets(samples))
    assert all(sample.image[:16].any(axis=2).all() for sample in samples)

    stored = Preprocessing.model_validate_json(job.preprocessing.model_dump_json())
    picture = samples.frames.picture(0)
    assert (picture == COLOURS["car"]).all(axis=2).sum() > 100
    driven = stored.tensor(picture)[0]
    assert np.array_equal(driven.any(axis=2), samples[0].image.any(axis=2))


def test_a_body_that_stays_in_its_place_is_left_in_the_picture(episodes):
    job = job_for(episodes, side_cameras="none", augment={"viewpoint": 0})
    assert job.preprocessing.blank == () and min(bonnets(job.samples())) > 100


def test_nothing_is_painted_over_for_a_camera_that_sees_no_body(tmp_path):
    episode = record(tmp_path, "plain", [0.1] * 4, side_cameras=True)
    assert job_for([episode], augment={"viewpoint": 1}).preprocessing.blank == ()


def test_carlas_side_cameras_are_painted_over_too(tmp_path):
    camera = Camera(x_m=0.6)
    episode = record(
        tmp_path, "real", [0.1] * 4, camera=camera, simulator="carla", side_cameras=True
    )
    assert job_for([episode], side_cameras="auto").preprocessing.blank


def test_a_camera_that_would_be_left_blind_is_refused(tmp_path):
    inside = Camera(x_m=-0.3, z_m=1.2, pitch_deg=0)
    episode = record(tmp_path, "cabin", [0.1] * 4, camera=inside, side_cameras=True)
    with pytest.raises(UserError, match=r"own body fills.*side_cameras: none"):
        job_for([episode], side_cameras="auto").samples()


def test_resizing_and_moving_a_segmentation_picture_invent_no_class(episodes):
    samples = job_for(episodes, augment={"viewpoint": 1}).samples()
    colours = {
        tuple(colour) for s in samples for colour in np.unique(s.image.reshape(-1, 3), axis=0)
    }
    assert len(colours) > 5 and colours <= set(COLOURS.values())


def test_even_light_shows_a_dark_picture_and_a_bright_one_alike(tmp_path):
    episode = record(tmp_path, "plain", [0.1] * 4)
    job = job_for([episode], "pilotnet", base="default")
    bright = job.samples().frames.picture(0)
    dark = (bright * 0.4).astype(np.uint8)
    first, second = (job.preprocessing.tensor(picture) for picture in (bright, dark))
    assert np.abs(first - second).mean() < 5 < 50 < np.abs(bright.astype(int) - dark).mean()

    assert np.mean(job.samples()[0].image[30:]) == pytest.approx(128, abs=3)


def test_even_light_leaves_classes_alone(episodes):
    assert not job_for(episodes, "pilotnet", base="default").preprocessing.even_light


@pytest.mark.parametrize("network", ["pilotnet", "pilotnet-command"])
def test_the_saved_network_evens_the_light_itself(keras, tmp_path, network):
    """So a program that crops, resizes and feeds model.onnx or model.keras still steers right."""
    from training.learning import backend, layers

    episode = record(tmp_path, "plain", [0.1] * 4)
    job = job_for([episode], "pilotnet", base="default")
    picture = job.samples().frames.picture(0)
    random = job.recipe.changed({"zero_last_layer": False, "last_relu_shift": 0})
    model = layers.build(find_network(network), random, 0)
    command = [np.eye(6, dtype=np.float32)[:1]] * (network != "pilotnet")

    def steer(of, image):
        return float(of([image, *command] if command else image)[0, 0])

    evened, plain = job.preprocessing.tensor(picture), picture[None].astype(np.float32)
    layers.with_even_light(model).save(tmp_path / "model.keras")
    saved = backend.keras.saving.load_model(tmp_path / "model.keras")
    backend.write_onnx(saved, tmp_path / "model.onnx")
    onnx = OnnxNetwork(
        tmp_path / "model.onnx", job.preprocessing.model_copy(update={"even_light": False})
    )
    assert onnx.output(picture, Command.FOLLOW) == pytest.approx(steer(saved, plain), abs=1e-4)
    assert steer(saved, plain) == pytest.approx(steer(model, evened), abs=0.001)
    assert steer(layers.without_even_light(saved), evened) == pytest.approx(steer(model, evened))
    assert abs(steer(model, plain) - steer(model, evened)) > 0.02


@pytest.mark.parametrize("network", ["pilotnet", "pilotnet-command"])
def test_a_network_needs_no_evening_from_outside_and_can_be_fine_tuned(tmp_path, network):
    episodes = [record(tmp_path, "plain", [0.1] * 4)]
    recipe = {"base": "default", "resize": [64, 64], "even_light": True}
    quick = {"episodes": episodes, "recipe": recipe, "network": network, "workers": 1}
    parent = fit(**quick, steps=2, out=tmp_path / "parent")
    child = fit(episodes=episodes, start_from=parent, steps=2, workers=1, out=tmp_path / "child")
    cards = [load_card(folder) for folder in (parent, child)]
    assert [(c.settings["even_light"], c.preprocessing.even_light) for c in cards] == [
        (True, False)
    ] * 2
    assert cards[0].metrics["parameters"] == cards[1].metrics["parameters"]
