"""What steerlab 0.1.0 wrote must open, whole, in every later release.

`format1/` holds that release's own output, less the plots and pages, which nothing reads back.
Never write it again with newer code: a new format gets a folder and a test file of its own.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import steerlab
from agents.model import NetworkAgent
from collect.run import collect
from evaluate.folder import load_evaluation
from evaluate.leaderboard.reading import read_results
from evaluate.report.page import write_report
from evaluate.rescoring import rescore
from recordings.episode import IMAGES, decode_image
from recordings.imports import import_logs
from recordings.logs.labels import Source
from recordings.store import list_episodes
from recordings.verify import verify
from scenarios.camera import Camera
from scenarios.commands import Command
from study.analysis.rows import Rows
from study.report import redraw

RELEASED = Path(__file__).with_name("format1")
RECORDED = "Town02-junction_approach-ClearNoon-a73d6ef6-00000"
IMPORTED = "import-log-0000000-9da4176ebbfa"
CAMERA = Camera(width=16, height=16, fov_deg=90, x_m=1.6, z_m=1.6, pitch_deg=-10)


@pytest.fixture
def copy_of(tmp_path):
    """For commands that write beside what they read."""
    return lambda name: shutil.copytree(RELEASED / name, tmp_path / name)


def assert_keeps(now, stored):
    """Later releases may add keys, but not drop or change one."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_keeps(now[key], value)
    elif isinstance(stored, list):
        for pair in zip(now, stored, strict=True):
            assert_keeps(*pair)
    else:
        assert now == (pytest.approx(stored, abs=1e-3) if isinstance(stored, float) else stored)


def read_json(path):
    return json.loads(path.read_text("utf-8"))


def colour_ramps():
    """Mirroring it, or swapping red and blue, turns the stored network the other way."""
    row, column = np.indices((16, 16))
    return np.dstack([16 * column, 16 * row, 255 - 8 * (row + column)]).astype(np.uint8)


def test_the_dataset_is_intact_and_pandas_reads_it():
    assert verify(RELEASED / "data") == 2
    table = pd.read_parquet(RELEASED / "data/episodes")
    assert table["episode"].value_counts().to_dict() == {RECORDED: 83, IMPORTED: 3}


def test_frames_of_the_old_look_still_train(copy_of):
    data = copy_of("data")
    (data / f"episodes/{IMPORTED}.parquet").unlink()
    image, _, steer = steerlab.samples(data=data, size=83, steps=2)[0]
    assert image.ndim == 3
    assert abs(steer) <= 1


def test_a_recorded_episode_gives_its_values():
    episode, _ = list_episodes(RELEASED / "data")
    info = episode.info
    assert (info.camera, info.side_cameras, info.full_lock_deg) == (CAMERA, True, 70)
    assert (info.map, info.map_hash, info.seed, info.number) == ("plan", "93bd1202774a", 0, 0)
    assert (info.frames, info.has_commands, info.flags) == (83, True, {"camera": "16x16"})
    rows = episode.read().to_pylist()
    assert {decode_image(row[name]).shape for row in rows for name in IMAGES} == {(16, 16, 3)}
    colours = [decode_image(rows[40][name]).mean(axis=(0, 1)) for name in IMAGES]
    known = [[129.0, 128.5, 131.1], [130.2, 130.1, 133.0], [130.6, 130.8, 134.0]]
    assert np.array(colours) == pytest.approx(np.array(known), abs=0.5)
    assert_keeps(
        rows[40],
        {"episode": RECORDED, "frame": 40, "time_s": 1.3333, "command": "right"}
        | {"steer": 0.1145, "steer_left": 0.4167, "steer_right": -0.1944}
        | {"applied_steer": 0.1145, "throttle": 0.1166, "brake": 0.0, "speed_kmh": 10.0026}
        | {"x_m": 41.8711, "y_m": 296.0379, "yaw_deg": 86.4542, "lane_offset_m": 0.0289}
        | {"maneuver": "junction_approach", "town": "Town02", "weather": "ClearNoon"}
        | {"simulator": "embedded"},
    )


def test_an_imported_episode_gives_its_values():
    _, episode = list_episodes(RELEASED / "data")
    info = episode.info
    assert (info.imported, info.maneuver, info.camera) == (True, "unlabelled", None)
    assert_keeps(
        episode.read().to_pydict(),
        {
            "image": [(RELEASED / f"log/{number}.jpg").read_bytes() for number in range(3)],
            "steer": [-0.25, 0.0, 0.5],
            "time_s": [0.0, 0.1, 0.2],
            "speed_kmh": [7.2, 9.0, 10.8],
            "command": [None] * 3,
        },
    )


def test_frames_of_the_old_look_are_kept_but_do_not_count_towards_a_new_goal(copy_of):
    data = copy_of("data")
    settings = {"weather": ["ClearNoon"], "camera": "16x16", "side_cameras": True}
    found = collect(["Town02"], ["junction_approach"], frames=1, **settings, out=data, workers=1)
    (new,) = (episode.info.name for episode in found)
    assert new != RECORDED
    assert {episode.info.name for episode in list_episodes(data)} == {RECORDED, IMPORTED, new}


def test_the_same_import_adds_nothing(copy_of):
    again = import_logs(RELEASED / "log", Source(town="Town02"), copy_of("data"))
    assert (again.episodes, again.already_there) == ([], 3)


def test_the_model_keeps_its_card_and_steers_as_it_did():
    agent = NetworkAgent(RELEASED / "model")
    assert_keeps(agent.card.model_dump(mode="json"), read_json(RELEASED / "model/model.json"))
    assert agent.camera == CAMERA
    # Processors may round a resized pixel differently.
    assert agent.steer(colour_ramps(), Command.FOLLOW) == pytest.approx(-0.561, abs=0.01)


def test_keras_loads_the_model_and_steers_alike(keras):

    # As a fit would start it, so that test order cannot change a fit's weights.
    model = keras.saving.load_model(RELEASED / "model/model.keras")
    preprocessing = NetworkAgent(RELEASED / "model").card.preprocessing
    steer = model(preprocessing.tensor(preprocessing.picture(colour_ramps())))
    assert steer.numpy().item() == pytest.approx(-0.561, abs=0.01)


def test_the_evaluation_loads():
    folder = RELEASED / "evaluation"
    evaluation = load_evaluation(folder)
    assert evaluation.finished
    assert_keeps(evaluation.info.model_dump(mode="json"), read_json(folder / "evaluation.json"))
    assert evaluation.routes["driving_score"].tolist() == [23.378104, 6.382315]
    assert evaluation.expert["lane_score"].tolist() == [100, 100]
    records = read_results(folder / "results.json").checkpoint.records
    scores = [record.scores.score_composed for record in records]
    assert scores == pytest.approx([23.378, 6.382], abs=1e-3)
    trace = evaluation.trace("0000-Town02-0-ClearNoon")
    assert trace.contacts
    assert {decode_image(jpeg).shape[2] for jpeg in trace.frames.values()} == {3}


def test_rescoring_gives_the_stored_scores(tmp_path):
    folder = RELEASED / "evaluation"
    rescore(folder, tmp_path)
    for name in ("routes.csv", "expert.csv"):
        stored = pd.read_csv(folder / name)
        now = pd.read_csv(tmp_path / name)[stored.columns]
        pd.testing.assert_frame_equal(now, stored, atol=1e-3)
    assert_keeps(read_json(tmp_path / "results.json"), read_json(folder / "results.json"))


def test_the_evaluations_report_is_drawn(copy_of):
    page = write_report(copy_of("evaluation")).read_text("utf-8")
    for shown in ("recorded-100-seed0-a2552a0af6b9", "Agent timed out", "23.4", "data:image/jpeg"):
        assert shown in page


def test_the_study_redraws(copy_of):
    folder = copy_of("study")
    rows = Rows.read(folder)
    assert rows.finished
    assert rows.drives["lane_score"].tolist() == [12.1133, 1.7047, 6.8319, 28.2903]
    page = redraw(folder / "as_run.yaml", folder).read_text("utf-8")
    assert "The smallest study" in page
    ranking = pd.read_csv(folder / "ranking.csv")
    assert ranking["size"].tolist() == [150, 100]
    assert ranking["mean"].tolist() == pytest.approx([17.5611, 6.909])
