"""A model or an agent on recorded frames."""

import json
import math

import numpy as np
import pandas as pd
import pytest

import steerlab
from evaluate.recorded.steering import turning
from recordings.episode import EpisodeInfo, encode_image, picture_id
from recordings.imports import import_logs
from recordings.store import write_episode
from scenarios.camera import Camera
from steerlab_common.errors import UserError
from steerlab_common.release import RELEASE
from tests.evaluate.test_models import write_model
from tests.support import open_page, run

CAMERA = Camera(width=32, height=24)
WIDE = Camera(width=200, height=100, pitch_deg=0, x_m=2, y_m=0.5)


def store(data, name, images, steer, camera=CAMERA, maneuver="forward", command=None, **fields):
    info = EpisodeInfo(name=name, maneuver=maneuver, camera=camera, **fields)
    columns = {"image": [encode_image(image, "segmentation") for image in images], "steer": steer}
    return write_episode(data, info, columns | {"command": [command] * len(steer)})


def grey(*shares):
    return [np.full((24, 32, 3), 255 * share, np.uint8) for share in shares]


def stripe(column):
    image = np.zeros((100, 200, 3), np.uint8)
    image[:, column - 1 : column + 1] = 255
    return image


class Aiming:
    """Steers towards a stripe, by `gain` for every 100 pixels."""

    camera = WIDE

    def __init__(self, gain=1.0, only_right=False):
        self.gain, self.least = gain, 0 if only_right else -1

    def steer(self, image, command):
        column = np.average(np.arange(200) + 0.5, weights=image[50, :, 0])
        return max(self.gain * (column - 100) / 100, self.least)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def data(tmp_path):
    store(tmp_path / "data", "a", grey(0, 0.2, 0.6), [0.02, -0.02, 0.021], town="Town01")
    store(tmp_path / "data", "b", grey(0.4, 1), [0.05, 1], maneuver="=<b>", full_lock_deg=25)
    return tmp_path / "data"


def test_errors_by_maneuver_in_one_steering_lock(tmp_path, data):
    result = steerlab.evaluate(on=data, model=write_model(tmp_path / "m", 1, towns=["Town01"]))
    lock = 25 / 70
    assert result.frames.steer.tolist() == pytest.approx([0.02, -0.02, 0.021, 0.05 * lock, lock])
    table = result.maneuvers.set_index("maneuver")
    assert table.mae["forward"] == pytest.approx((0.02 + 0.22 + 0.579) / 3)
    assert table.mae["=<b>"] == pytest.approx((1.4 - 1.05 * lock) / 2)
    assert table.zero_mae["all"] == pytest.approx((0.061 + 1.05 * lock) / 5)
    assert table.straight_frames.tolist() == [1, 2, 3]
    assert (result.holds_pct, result.answers_pct) == (pytest.approx(100 / 3), 0)
    assert "Labels were converted from a full lock of 25° to 70°." in result.notes
    assert pd.read_csv(result.folder / "maneuvers.csv").maneuver[0] == "'=<b>"
    assert json.loads((result.folder / "recorded.json").read_text())["release"] == RELEASE
    with open_page(result.folder / "report.html") as page:
        text = page.inner_text("body")
        assert "Nothing was driven" in text
        assert text.index("Label +0.36, steered +1.00") < text.index("Label +0.02, steered +0.60")
        assert page.get_by_alt_text("The pixels that the network relied on").count() == 6
        assert "=<b>" in text


def test_the_picture_turns_about_the_vertical_through_the_camera():
    """A point on the horizon keeps its row, and one on the ground moves as one in the sky."""
    shift = 100 * math.tan(math.radians(8))
    turned = turning(WIDE, 8)(stripe(100))[..., 0].astype(float)
    columns = (turned * (np.arange(200) + 0.5)).sum(axis=1) / turned.sum(axis=1)
    assert columns == pytest.approx(100 - shift, abs=0.1)
    horizon = np.zeros((100, 200, 3), np.uint8)
    horizon[:14] = 255
    turned = turning(WIDE.model_copy(update={"pitch_deg": -20}), -8)(horizon)
    assert (turned[:13, 30:170] == 255).all() and not turned[15:, 30:170].any()


@pytest.mark.parametrize(
    ("agent", "holds", "answers"),
    [
        (Aiming(), [True, True, False], True),
        (Aiming(0.22), [True] * 3, True),
        (Aiming(0.2), [True] * 3, False),
        (Aiming(-1), [True, True, False], False),
        (Aiming(only_right=True), [True] * 3, False),
        ("straight", [True] * 3, False),
    ],
)
def test_holds_and_answers_either_side_of_their_limits(tmp_path, agent, holds, answers):
    """A turn of 8° moves a stripe near the middle by 14 pixels."""
    store(tmp_path / "data", "a", map(stripe, (100, 91, 89, 100)), [0, 0, 0, 0.5], WIDE)
    frames = steerlab.evaluate(on="data", agent=agent, report=False).frames
    assert frames.holds[:3].tolist() == holds
    assert frames.answers[:3].tolist() == [answers] * 3
    assert frames.loc[3, ["holds", "answers"]].isna().all()


class Obedient:
    camera, uses_command = CAMERA, True

    def reset(self):
        self.seen = 0

    def steer(self, image, command):
        self.seen += 1
        return self.seen / 100 - (command == "left")


def test_an_agent_gets_the_recorded_command_but_holds_on_follow(tmp_path):
    store(tmp_path / "data", "a", grey(0, 0), [-0.5, 0], command="left")
    store(tmp_path / "data", "b", grey(0), [0.5])
    result = steerlab.evaluate(on="data", agent=Obedient)
    assert result.frames.predicted.tolist() == pytest.approx([-0.99, -0.98, 0.01])
    assert result.frames.loc[1, ["ahead", "turned_left", "turned_right"]].tolist() == [0.02] * 3
    assert result.holds_pct == 100
    assert "Whether it was trained on these frames is unknown." in result.notes


def test_without_straight_frames_nothing_is_made_up(tmp_path):
    store(tmp_path / "data", "a", grey(0), [0.5])
    result = steerlab.evaluate(on="data", agent="straight")
    assert (result.holds_pct, result.answers_pct) == (None, None)
    assert "are not measured" in (result.folder / "report.html").read_text()


def test_it_says_which_frames_trained_the_model(tmp_path, data):
    model = write_model(tmp_path / "m", 1)
    renamed = picture_id(encode_image(grey(0.2)[0], "segmentation"))
    header = "episode,frame,split,picture\n"
    for listing, expected in (
        (f"{header}other,7,train,{renamed}\nb,0,validation,x\n", "nearby yes nearby no no"),
        ("episode,frame,split\nb,0,parent\n", "no no no yes nearby"),
        ("episode,frame,split\nimport-run-0-1,0,train\n", " ".join(["unknown"] * 5)),
    ):
        (model / "frames.csv").write_text(listing)
        result = steerlab.evaluate(on=data, model=model, report=False)
        assert " ".join(result.frames.in_training) == expected
        assert ("trained on 1 of these frames" in result.notes[0]) == ("yes" in expected)


@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        (None, "is unknown"),
        (Camera(width=32, height=24, z_m=2), "z_m is 2.0 and not 1.6"),
        (Camera(width=32, height=24, kind="segmentation"), "kind is segmentation and not rgb"),
    ],
)
def test_another_camera_is_refused(tmp_path, data, camera, cause):
    store(data, "c", grey(0), [0], Camera(width=32, height=24, side_offset_m=2))
    store(data, "d", grey(0), [0], camera)
    with pytest.raises(UserError, match=cause):
        steerlab.evaluate(on=data, model=write_model(tmp_path / "m", 1))
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    "flag", [{"town": "Town01"}, {"weather": "new"}, {"video": True}, {"seed": 0}, {"maps": "."}]
)
def test_a_flag_for_driving_is_refused(data, flag):
    with pytest.raises(UserError, match=f"--{next(iter(flag))} has no effect with --on"):
        steerlab.evaluate(on=data, agent="straight", **flag)


def test_another_result_is_never_overwritten(tmp_path, data):
    for _ in range(2):
        steerlab.evaluate(on=data, agent="straight", out="result", report=False)
    model = write_model(tmp_path / "m", 1)
    (model / "frames.csv").touch()
    for out in ("result", model):
        with pytest.raises(UserError, match="already holds"):
            steerlab.evaluate(on=data, model=model, out=out)


def test_an_agent_that_fails_is_named_with_its_frame(tmp_path, data):
    (tmp_path / "mine.py").write_text(
        "import sys\nfrom scenarios.camera import Camera\n"
        "class Agent:\n    camera = Camera(width=32, height=24)\n"
        "    def steer(self, image, command):\n        return sys.exit(3) if image.any() else 0\n"
    )
    done = run("evaluate", "--on", "data", "--agent", "mine:Agent", cwd=tmp_path)
    assert done.returncode == 2
    assert "mine:Agent failed on frame 1 of data/episodes/a.parquet" in done.stderr


def test_the_real_frames_have_119_straight_ones(tmp_path, shared_data):
    posed = shared_data / "carla-frames/posed"
    import_logs(posed, camera=posed / "camera.yaml")
    done = run("evaluate", "--on", "data", "--agent", "straight", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Holds: 100%. That is the share of the 119 straight frames" in done.stdout
    assert "Answers: 0%" in done.stdout
