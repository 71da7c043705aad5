"""However a run reaches a dataset, validation shares no picture or neighbour with training."""

import hashlib
import shutil

import cv2
import numpy as np
import pandas as pd
import pytest

from recordings.episode import EpisodeInfo, decode_image
from recordings.exports import export_dataset
from recordings.imports import import_logs
from recordings.mix import draw_sample
from recordings.store import list_episodes, write_episode
from steerlab_common.errors import UserError

COUNT = 1100
NUMBERS = np.arange(COUNT)
STEER = np.round(0.4 * np.sin(NUMBERS / 17) * np.sin(NUMBERS / 90), 6)
SHUFFLED = np.random.default_rng(0).permutation(COUNT)


@pytest.fixture(autouse=True)
def tidy(tmp_path):
    """Thousands of small files are quickest to delete before they have reached the disk."""
    yield
    shutil.rmtree(tmp_path)


def picture(number, shade=0):
    """Its colour spells its number, at any size."""
    return cv2.imencode(".png", np.full((4, 6, 3), (shade, *divmod(number, 256)), np.uint8))[1]


def write_log(path, numbers, name="{}.png", steer=STEER, shade=0, **columns):
    names = [name(n) if callable(name) else name.format(n) for n in numbers]
    for number, file in zip(numbers, names, strict=True):
        (path.parent / file).parent.mkdir(parents=True, exist_ok=True)
        (path.parent / file).write_bytes(picture(number, shade))
    table = pd.DataFrame({"image": names, "steer": steer[numbers], **columns})
    table.to_csv(path, index=False)
    return path


def assert_apart(*data, gap=15, at_least=40):
    episodes = list_episodes(*data)
    numbers = {
        e.info.name: [decode_image(i)[0, 0] @ (1, 256, 0) for i in e.read()["image"].to_pylist()]
        for e in episodes
    }
    for seed, size in enumerate([None, None, 500]):
        sample = draw_sample(episodes, None, size, seed)
        number = np.array([numbers[row.episode][row.frame] for row in sample.itertuples()])
        held = (sample.split == "validation").to_numpy()
        assert held.sum() >= at_least
        assert size in (None, (~held).sum())
        assert np.abs(number[held, None] - number[~held]).min(initial=COUNT) > gap


def smoothed(run):
    return write_log(run / "a.csv", NUMBERS), write_log(run / "b.csv", NUMBERS, steer=STEER * 0.9)


def shuffled(run):
    return write_log(run / "a.csv", SHUFFLED[110:]), write_log(run / "b.csv", SHUFFLED[:110])


def shuffled_into_folders(run):
    train = write_log(run / "a.csv", SHUFFLED[220:], "train/{}.png")
    return train, write_log(run / "b.csv", SHUFFLED[:220], "val/{}.png")


def cut_in_two(run):
    return write_log(run / "a.csv", NUMBERS[:1000]), write_log(run / "b.csv", NUMBERS[1000:])


def renamed_and_thinned(run):
    copy = write_log(run / "b.csv", NUMBERS[::3], lambda n: f"copy/x{n // 3}.png", STEER / 2)
    return write_log(run / "a.csv", NUMBERS), copy


def saved_again_and_mirrored(run):
    copy = write_log(run / "b.csv", NUMBERS, "copy/{}.png", -STEER, shade=9)
    return write_log(run / "a.csv", NUMBERS), copy


def a_side_camera_by_name(run):
    left = write_log(run / "b.csv", NUMBERS, "left_{}.png", STEER + 0.2, shade=1)
    return write_log(run / "a.csv", NUMBERS, "center_{}.png"), left


def a_side_camera_by_folder(run):
    left = write_log(run / "b.csv", NUMBERS, "rgb_left/{}.png", STEER + 0.2, shade=1)
    return write_log(run / "a.csv", NUMBERS, "rgb/{}.png"), left


def random_names_with_times(run):
    def name(number):
        return f"{hashlib.sha256(str(number).encode()).hexdigest()}.png"

    parts = {"a.csv": SHUFFLED[220:], "b.csv": SHUFFLED[:220]}
    return [write_log(run / log, part, name, time=part / 20) for log, part in parts.items()]


@pytest.mark.parametrize(
    "logs",
    [
        *(smoothed, shuffled, shuffled_into_folders, cut_in_two, renamed_and_thinned),
        *(saved_again_and_mirrored, a_side_camera_by_name, a_side_camera_by_folder),
        random_names_with_times,
    ],
)
def test_two_logs_of_one_run(tmp_path, logs):
    first, second = logs(tmp_path / "run")
    import_logs(tmp_path / "run", out=tmp_path / "both")
    assert_apart(tmp_path / "both")
    import_logs(first, out=tmp_path / "first")
    moved = (tmp_path / "run").rename(tmp_path / "moved") if logs in (smoothed, shuffled) else None
    import_logs(moved / second.name if moved else second, out=tmp_path / "second")
    assert_apart(tmp_path / "first", tmp_path / "second")


def test_one_drive_whose_numbers_start_again_in_each_folder(tmp_path):
    write_log(tmp_path / "a.csv", NUMBERS, lambda n: f"{n // 100}/{n % 100}.png", time=NUMBERS / 20)
    import_logs(tmp_path / "a.csv", out=tmp_path / "data")
    assert_apart(tmp_path / "data", gap=20)


def test_a_centre_picture_that_is_another_frames_side_picture(tmp_path):
    left = write_log(tmp_path / "run/b.csv", NUMBERS, "other/{}.png", STEER / 2, shade=1)
    sides = dict.fromkeys(("image_left", "image_right"), pd.read_csv(left).image)
    write_log(tmp_path / "run/a.csv", NUMBERS, "own/{}.png", **sides)
    import_logs(tmp_path / "run", out=tmp_path / "data")
    assert_apart(tmp_path / "data")


@pytest.mark.parametrize("numbers", [(NUMBERS, NUMBERS), (NUMBERS[::2], NUMBERS[1::2])])
def test_other_runs_with_like_numbers_cost_training_nothing(tmp_path, numbers):
    write_log(tmp_path / "runs/a.csv", numbers[0], "one/{}.png")
    write_log(tmp_path / "runs/b.csv", numbers[1], "two/{}.png", np.roll(STEER, 300), shade=1)
    episodes = import_logs(tmp_path / "runs", out=tmp_path / "data").episodes
    sample = draw_sample(episodes, None, None, 0)
    held = set(sample[sample.split == "validation"].episode)
    assert (sample.split == "train").sum() == sum(
        episode.info.frames for episode in episodes if episode.info.name not in held
    )


def test_a_copy_under_another_name_counts_once(tmp_path):
    write_log(tmp_path / "run/data.csv", NUMBERS[:200])
    shutil.copytree(tmp_path / "run", tmp_path / "copy")
    (tmp_path / "copy/data.csv").rename(tmp_path / "copy/log.csv")
    for name in ("run", "copy"):
        import_logs(tmp_path / name, out=tmp_path / f"{name}-data")
    episodes = list_episodes(tmp_path / "run-data", tmp_path / "copy-data")
    assert sum(episode.info.frames for episode in episodes) == 200


def store(data, name, numbers, shade=0, **fields):
    info = EpisodeInfo(name=name, maneuver="forward", town="Town01", image_size=(6, 4), **fields)
    images = [picture(number, shade).tobytes() for number in numbers]
    write_episode(data, info, {"image": images, "steer": STEER[numbers] + shade / 1000})


@pytest.fixture
def recorded(tmp_path):
    """Eleven drives, which lie far apart."""
    for number, part in enumerate(np.split(NUMBERS, 11)):
        store(tmp_path / "data", f"first-{number}", part[:80], seed=0, number=number)
    return tmp_path / "data"


def test_the_same_drives_through_another_camera_or_release(recorded):
    for number, part in enumerate(np.split(NUMBERS, 11)):
        store(recorded, f"second-{number}", part[:78], shade=1, seed=0, number=number)
    assert_apart(recorded)


def test_an_export_adds_nothing_to_its_own_dataset(tmp_path, recorded):
    log = export_dataset(recorded, tmp_path / "export")
    assert import_logs(log, out=recorded, town="town01").already_there == 880
    table = pd.read_csv(log, dtype=str)
    table.loc[5, "steer"] = "0.9"
    table.drop(index=100).to_csv(log, index=False)
    (tmp_path / "export/images/first-2/000000.png").unlink()
    again = import_logs(log, out=recorded, town="Town01")
    assert (again.episodes, again.already_there) == ([], 877)
    with pytest.raises(UserError, match="imported before with other"):
        import_logs(log, out=recorded, town="Town04")


def test_an_export_imported_elsewhere_under_other_labels(tmp_path, recorded):
    import_logs(export_dataset(recorded, tmp_path / "export"), out=tmp_path / "b", weather="Dry")
    assert_apart(recorded, tmp_path / "b")


def test_an_edited_export_of_a_shuffled_split(tmp_path):
    shuffled(tmp_path / "run")
    import_logs(tmp_path / "run", out=tmp_path / "data")
    import_logs(export_dataset(tmp_path / "data", tmp_path / "e"), out=tmp_path / "b", town="X")
    assert_apart(tmp_path / "b")


def store_as_format_1(data, log, numbers, steer_shift=0):
    for block, part in enumerate(np.array_split(np.sort(numbers), len(numbers) // 100)):
        marks = " ".join(f"{number:014d}{steer_shift:06d}" for number in part)
        settings = {"imported_from": f"run/{log}", "fingerprints": marks}
        store(data, f"{log}-{block}", part, format_version=1, margins=(15, 15), settings=settings)


def test_two_logs_that_format_1_imported(tmp_path, caplog):
    store_as_format_1(tmp_path / "twice", "data.csv", NUMBERS)
    store_as_format_1(tmp_path / "twice", "smoothed.csv", NUMBERS, 1)
    assert_apart(tmp_path / "twice")
    store_as_format_1(tmp_path / "split", "train.csv", SHUFFLED[110:])
    store_as_format_1(tmp_path / "split", "val.csv", SHUFFLED[:110])
    assert set(draw_sample(list_episodes(tmp_path / "split"), None, None, 0).split) == {"train"}
    assert "gives up validation frames" in caplog.text


def test_a_fine_tuned_model_is_not_validated_next_to_its_parents_frames(tmp_path):
    from types import SimpleNamespace

    from training.networks import NETWORKS
    from training.parent import Parent
    from training.samples.selection import select_frames
    from training.settings import SampleSettings

    import_logs(write_log(tmp_path / "run/log.csv", NUMBERS), out=tmp_path / "data")
    import_logs(
        write_log(tmp_path / "run/other.csv", NUMBERS[::2], steer=STEER / 2), out=tmp_path / "data"
    )
    selection = select_frames(SampleSettings(data=tmp_path / "data"), NETWORKS["pilotnet"])
    held = selection.split("validation")["episode"].iloc[0]
    parent = SimpleNamespace(folder="parent", trained_on=pd.DataFrame({"episode": [held]}))
    kept = Parent.without_its_frames(parent, selection).split("validation")

    def numbers(name):
        images = selection.episodes[name].read()["image"].to_pylist()
        return np.array([decode_image(image)[0, 0] @ (1, 256, 0) for image in images])

    learnt = numbers(held)
    for name, rows in kept.groupby("episode"):
        assert np.abs(numbers(name)[rows["frame"], None] - learnt).min() > 15
    assert len(kept) < len(selection.split("validation"))
