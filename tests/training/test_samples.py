"""From stored frames to batches: labels, draws and augmentation. None of it needs TensorFlow."""

from pathlib import Path

import numpy as np
import pytest

from recordings.episode import encode_image
from scenarios.camera import Camera
from scenarios.commands import Command
from steerlab_common.errors import UserError
from tests.training.drawn import job_for, record, record_bends, road
from training import networks
from training.fit import fit
from training.recipes import Augmentation
from training.samples import frames as frames_module
from training.samples.augment import augment
from training.samples.selection import select
from training.samples.side_labels import LEFT, RIGHT, by_geometry, fitted_line, outer_by_triangles


def with_side_cameras(data, steer, columns=None):
    """Each camera's picture is one grey level: 50 on the left and 200 on the right."""
    greys = {"image_left": 50, "image_right": 200}
    pictures = {k: [encode_image(np.full((120, 160, 3), v, np.uint8))] for k, v in greys.items()}
    columns = pictures | (columns or {})
    return record(data, "sides", [steer], columns, side_cameras=True, full_lock_deg=25)


def side_labels(episode, **settings):
    frames = job_for([episode], **settings).frames("train")
    by_grey = {frames.picture(row)[0, 0, 0]: frames.table["steer"][row] for row in range(3)}
    return by_grey[50], by_grey[200]


def test_triangle_labels_match_the_published_table():
    outer = outer_by_triangles(np.array([0, 0.1, 0.25, 0.5, 1]), 25)
    assert outer == pytest.approx([0.0985, 0.2082, 0.4089, 0.8296, 1.8447], abs=5e-5)
    assert fitted_line(25) == pytest.approx((1.618, 0.0985), abs=1e-3)


def test_the_fixed_correction_is_one_angle_whatever_the_full_lock():
    for side in (LEFT, RIGHT):
        label = by_geometry(np.zeros(1), side, 70, outer_by_triangles)
        assert np.radians(label * 70) == pytest.approx(-side * 0.043)


@pytest.mark.parametrize(
    ("rule", "steer", "left", "right"),
    [
        ("triangles", 0.0, 0.0985, -0.0985),
        ("triangles", 0.5, 0.8296, 0.4015),
        ("triangles", -0.5, -0.4015, -0.8296),
        ("triangles", 1.0, 1.0, 0.9015),
        ("line", 0.5, 0.9075, 0.4015),
        ("constant", 0.1, 0.3, -0.1),
        ("auto", -0.5, -0.4015, -0.8296),
    ],
)
def test_the_left_camera_steers_further_right(tmp_path, rule, steer, left, right):
    labels = side_labels(with_side_cameras(tmp_path, steer), side_cameras=rule)
    assert labels == pytest.approx((left, right), abs=1e-3)


def test_the_experts_side_labels_are_used_where_they_were_recorded(tmp_path):
    episode = with_side_cameras(tmp_path, 0.1, {"steer_left": [0.17], "steer_right": [0.04]})
    assert side_labels(episode, side_cameras="auto") == pytest.approx((0.17, 0.04))
    with pytest.raises(UserError, match="no expert's labels"):
        side_labels(with_side_cameras(tmp_path / "other", 0.1), side_cameras="expert")


def test_the_label_can_be_the_applied_steering(tmp_path):
    drunk = record(tmp_path, "drunk", [-0.2], {"applied_steer": [0.6]})
    assert job_for([drunk]).frames("train").table["steer"][0] == pytest.approx(-0.2)
    assert job_for([drunk], label="applied").frames("train").table["steer"][0] == 0.6
    with pytest.raises(UserError, match="no applied_steer"):
        job_for([record(tmp_path, "imported", [0.1])], label="applied").frames("train")


def test_mixed_full_locks_are_converted_to_the_widest(tmp_path):
    job = job_for([record(tmp_path, "a", [0.7], full_lock_deg=25), record(tmp_path, "b", [0.7])])
    assert job.full_lock_deg == 70
    assert job.frames("train").table["steer"].tolist() == pytest.approx([0.25, 0.7])


def test_a_mirrored_sample_is_labelled_as_its_picture_looks():
    mirror, rng = Augmentation(mirror=1), np.random.default_rng(0)
    picture, steer, command = augment(road(0.3), 0.3, Command.LANE_RIGHT, mirror, rng)
    misses = [np.abs(picture - road(label).astype(int)).mean() for label in (steer, -steer)]
    assert misses[0] < misses[1] / 4
    assert command == Command.LANE_LEFT
    assert augment(road(0), 0, Command.STRAIGHT, mirror, rng)[2] == Command.STRAIGHT


def test_mirroring_can_whiten_yellow_lines_and_leave_wide_colours():
    picture = np.full((40, 80, 3), 90, np.uint8)
    picture[:, 20:22], picture[:, 50:] = (200, 170, 60), (130, 150, 60)
    settings, rng = Augmentation(mirror=1, mirror_whitens=True), np.random.default_rng(0)
    seen = augment(picture, 0, Command.FOLLOW, settings, rng)[0][:, ::-1]
    assert (seen[:, 20:22] > 190).all()
    assert np.array_equal(seen[:, 22:], picture[:, 22:])


def test_a_maneuver_can_be_kept_from_mirroring(tmp_path):
    episodes = [record(tmp_path, name, [0.2], maneuver=name) for name in ("forward", "swerve")]

    def labels(kept):
        job = job_for(episodes, augment={"mirror": 1, "mirror_except": kept})
        samples = job.samples().draws()
        return dict(sorted(zip(samples.rows, samples.batch(0).steer, strict=False)))

    assert labels(["Swerve", "turn_left"]) == pytest.approx({0: -0.2, 1: 0.2})
    with pytest.raises(UserError, match="Did you mean 'swerve'"):
        labels(["swerv"])


def test_an_early_command_takes_the_place_of_follow_alone():
    settings, rng = Augmentation(early_command=0.5), np.random.default_rng(0)

    def given(command):
        return {augment(road(0.1), 0.1, command, settings, rng)[1:] for _ in range(60)}

    assert given(Command.FOLLOW) == {(0.1, c) for c in ("follow", "left", "right", "straight")}
    assert given(Command.LANE_LEFT) == {(0.1, "lane_left")}


CHANGES = {"shadow": 1, "tint": 1, "glare": 1, "blur": 1, "noise": 10, "hue_deg": 90}
CHANGES |= {"puddles": 1, "clutter": 1}
CHANGES |= {"colour_cast": 0.3} | dict.fromkeys(
    ("brightness", "contrast", "saturation", "gamma"), (0.5, 0.6)
)


@pytest.mark.parametrize("name", CHANGES)
def test_each_technique_changes_the_picture_and_nothing_else(name):
    stored, rng = road(0.2), np.random.default_rng(1)
    assert np.array_equal(augment(stored, 0.2, Command.LEFT, Augmentation(), rng)[0], stored)
    picture, *labels = augment(
        stored, 0.2, Command.LEFT, Augmentation(**{name: CHANGES[name]}), rng
    )
    assert not np.array_equal(picture, stored)
    assert labels == [0.2, Command.LEFT]
    assert np.array_equal(stored, road(0.2))


def test_brightness_scales_and_a_shadow_darkens_a_part():
    grey, rng = np.full((60, 80, 3), 100, np.uint8), np.random.default_rng(0)
    dim = augment(grey, 0, Command.FOLLOW, Augmentation(brightness=(0.25, 0.25)), rng)[0]
    shaded = augment(grey, 0, Command.FOLLOW, Augmentation(shadow=1), rng)[0]
    assert (dim == 25).all()
    assert shaded.min() <= 70 < shaded.max() == 100


def test_validation_frames_are_the_centre_cameras_unchanged(tmp_path):
    sides = {name: [encode_image(road(0))] * 10 for name in ("image_left", "image_right")}
    episodes = [record(tmp_path, f"e{n}", [0.1] * 10, sides, side_cameras=True) for n in range(11)]
    job = job_for(episodes, "comma", size=100, base="udacity")
    assert len(job.frames("train")) == 300
    assert job.frames("validation").table["steer"].tolist() == pytest.approx([0.1] * 10)


def test_frames_past_the_memory_limit_give_the_same_pictures(tmp_path, monkeypatch):
    job = job_for(record_bends(tmp_path, episodes=1), "pilotnet")
    decoded = job.frames("train")
    monkeypatch.setattr(frames_module, "DECODED_LIMIT_BYTES", 5 * 57_600)
    compressed = job.frames("train")
    assert sum(isinstance(stored, bytes) for stored in compressed.stored) == 15
    assert all(np.array_equal(decoded.picture(n), compressed.picture(n)) for n in range(20))


def test_town_and_weather_select_episodes(tmp_path):
    scenes = [("Town01", "WetNoon"), ("Town04", "WetNoon"), ("Town04", "WetSunset")]
    episodes = [record(tmp_path, t + w, [0.0], town=t, weather=w) for t, w in scenes]
    assert select(episodes, ["maps/town04_Opt.xodr"], ["TRAIN"]) == [episodes[1]]
    with pytest.raises(UserError, match=r"'Town02'.*Town01, Town04"):
        select(episodes, ["Town02"], None)


@pytest.mark.parametrize(
    ("other", "flags", "message"),
    [
        ({"camera": Camera(fov_deg=60)}, {}, "different cameras.*--allow-mixed"),
        ({"camera": None}, {}, "different cameras.*unknown"),
        ({"simulator": "carla"}, {}, "different simulators: carla; embedded"),
        ({"has_commands": False}, {"network": "pilotnet-command"}, "turn commands.*b.parquet"),
    ],
)
def test_data_that_does_not_belong_together_is_refused(tmp_path, other, flags, message):
    record(tmp_path, "a", [0.0])
    record(tmp_path, "b", [0.0], **other)
    with pytest.raises(UserError, match=message):
        fit(tmp_path, out=tmp_path / "model", **flags)
    assert not (tmp_path / "model").exists()


def test_a_mixed_model_drives_with_its_most_common_known_camera(tmp_path):
    cameras = [(Camera(), 1), (Camera(fov_deg=60), 2), (None, 3)]
    episodes = [record(tmp_path, f"e{n}", [0.0] * n, camera=camera) for camera, n in cameras]
    assert job_for(episodes).selection.camera() == Camera(fov_deg=60)
    assert job_for(episodes[2:]).selection.camera() is None


def test_a_damaged_episode_is_named_and_never_skipped(tmp_path):
    path = record_bends(tmp_path, episodes=2)[1].path
    content = bytearray(path.read_bytes())
    content[2000] ^= 1
    path.write_bytes(content)
    with pytest.raises(UserError, match=f"{path.name} is damaged"):
        fit(tmp_path, out=tmp_path / "model")


@pytest.mark.parametrize(
    ("towns", "verdicts"),
    [
        (["Town01"], ["seen", "seen", "unseen"]),
        (["Town01_Opt", None], ["seen", "seen", "unknown"]),
        ([None], ["unknown"] * 3),
    ],
)
def test_a_town_is_unseen_only_if_every_training_town_is_known(tmp_path, towns, verdicts):
    job = job_for([record(tmp_path, f"e{n}", [0.0], town=town) for n, town in enumerate(towns)])
    data = job.selection.provenance(job.samples().draws().drawn())
    assert [data.seen(town) for town in ("town01", "Carla/Maps/Town01", "Town02")] == verdicts


@pytest.mark.parametrize(
    ("weathers", "verdicts"),
    [
        (["clearnoon"], ["seen", "unseen"]),
        (["ClearNoon", None], ["seen", "unknown"]),
        ([None], ["unknown"] * 2),
    ],
)
def test_a_weather_is_unseen_only_if_every_training_weather_is_known(tmp_path, weathers, verdicts):
    job = job_for([record(tmp_path, f"e{n}", [0.0], weather=w) for n, w in enumerate(weathers)])
    data = job.selection.provenance(job.samples().draws().drawn())
    assert [data.seen_weather(weather) for weather in ("ClearNoon", "WetSunset")] == verdicts


def test_an_edited_network_table_is_another_model(tmp_path):
    episodes, source = record_bends(tmp_path, episodes=1), Path(networks.__file__).read_text()

    def fingerprint(text):
        exec(text, module := {"__name__": networks.__name__})
        code = module["NETWORKS"]["comma"].code
        return job_for(episodes, networks.Network.of(code)).identity

    edited = source.replace("Dense(512", "Dense(256")
    assert fingerprint(source) == job_for(episodes, "comma").identity != fingerprint(edited)


@pytest.mark.parametrize(
    ("settings", "info"),
    [
        ({"side_cameras": "expert"}, {}),
        ({"exit_weights": {"left": 3}}, {"has_commands": False}),
        ({"augment": {"viewpoint": 0.5}}, {"settings": {"imported_from": "log.csv"}}),
    ],
)
def test_a_key_with_no_effect_on_this_data_is_refused(tmp_path, settings, info):
    with pytest.raises(UserError, match="has no effect"):
        job_for([record(tmp_path, "a", [0.1], **info)], **settings)
