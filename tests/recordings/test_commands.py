import logging
import shutil

import numpy as np
import pandas as pd
import pytest

from recordings.episode import EpisodeInfo
from recordings.exports import export_dataset
from recordings.imports import import_logs
from recordings.overview import show
from recordings.store import write_episode
from recordings.verify import verify
from scenarios.towns import load_town
from steerlab_common.errors import UserError
from tests.support import open_page, run


def test_show_counts_the_frames_and_writes_a_page(tmp_path, store, caplog):
    plan = tmp_path / "Lane.yaml"
    plan.write_text("streets: [{points: [[0, 0], [60, 0]], dead_end: true}]")
    drawn = {"map_hash": load_town(plan).map_hash, "settings": {"flags": {"town": str(plan)}}}
    store(tmp_path / "data", "a", 30, town="Lane", **drawn)
    store(tmp_path / "data", "b", 12, "<script>$_{$", town="total", weather=None, map_hash="0")
    with caplog.at_level(logging.INFO, "steerlab"):
        path = show(tmp_path / "data")
    lines = [line.split() for line in caplog.text.splitlines()]
    assert ["forward", "30", "0", "30"] in lines
    assert ["total", "30", "12", "42"] in lines
    assert ["15", "0", "drunk_dagger_hard", "and", "8", "more"] in lines
    with open_page(path) as page:
        assert page.locator("h3").all_inner_texts() == ["<script>$_{$", "forward"]
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == 1 + 2 + 8
        assert min(widths) > 0
        assert page.get_by_text("Lane (street plan)").count() == 1
        assert page.get_by_text("Its map was not found").count() == 1


def test_import_and_verify_as_a_user_types_them(tmp_path, make_log):
    make_log(tmp_path / "my run/data.csv", "image,steer\n1.png,0.1\n2.png,0\n", ["1.png"])
    done = run("recordings", "import", "my run", "--town", "Town01", cwd=tmp_path)
    assert done.returncode == 0
    assert "data.csv, line 3: left out" in done.stdout
    (path,) = (tmp_path / "data/episodes").iterdir()
    path.write_bytes(path.read_bytes()[1:])
    done = run("recordings", "verify", cwd=tmp_path)
    assert done.returncode == 2
    assert f"{path.name} is damaged" in done.stderr
    assert "Traceback" not in done.stderr


def test_import_does_not_guess_the_rest_of_a_camera(tmp_path, make_log):
    make_log(tmp_path / "run/data.csv", "image,steer\n1.png,0.1\n", ["1.png"])
    done = run("recordings", "import", "run", "--camera", "24x16", cwd=tmp_path)
    assert done.returncode == 2
    assert "give its fov_deg, x_m, z_m, pitch_deg" in done.stderr


def test_a_notebook_may_give_paths_as_text(tmp_path, make_log, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_log(tmp_path / "run/data.csv", "image,steer,x,y\n1.png,0.1,3,4\n", ["1.png"])
    import_logs("run", out="data")
    assert verify("data") == 1
    assert export_dataset("data", "out").is_file()
    page = show("data", "page.html").read_text()
    assert "do not identify their map" in page, "no --maps could find it"


def test_a_file_is_refused_as_a_folder_to_write_in(tmp_path, store, make_log):
    log = make_log(tmp_path / "run/data.csv", "image,steer\n1.png,0.1\n", ["1.png"])
    store(tmp_path / "data", "a", 1)
    with pytest.raises(UserError, match=r"data\.csv is a file"):
        import_logs(log, out=log)
    with pytest.raises(UserError, match=r"data\.csv is a file"):
        export_dataset(tmp_path / "data", log)


def test_a_folder_of_other_tables_is_refused_for_what_it_lacks(tmp_path, make_log):
    for name in ("a", "b"):
        make_log(tmp_path / f"run/{name}.csv", "picture,wheel\n1.png,0.1\n")
    with pytest.raises(UserError, match=r"no 'image' and no 'steer' column.*None of the other 1"):
        import_logs(tmp_path / "run", out=tmp_path / "data")


def test_show_names_an_episode_whose_picture_cannot_be_decoded(tmp_path):
    info = EpisodeInfo(name="a", maneuver="forward")
    write_episode(tmp_path, info, {"image": [b"no picture"], "steer": [0.1]})
    with pytest.raises(UserError, match=r"a\.parquet is damaged: one of its pictures"):
        show(tmp_path)
    with pytest.raises(UserError, match="--maps has no effect"):
        show(tmp_path, maps=tmp_path)


@pytest.mark.parametrize(
    ("columns", "fault"),
    [
        ({"speed_kmh": 10, "time_s": np.arange(30) / 30}, "moved 1.8 m"),
        ({"x": np.arange(30) / 10, "y": 0}, "moved 1.9 m"),
        ({}, "was being steered"),
        ({"speed_kmh": 0, "x": np.arange(30) % 2, "y": 0}, None),
    ],
)
def test_verify_and_show_flag_an_imported_camera_that_froze(tmp_path, make_log, columns, fault):
    names = [f"{number}.png" for number in range(30)]
    table = pd.DataFrame({"image": names, "steer": np.arange(30) / 100} | columns)
    log = make_log(tmp_path / "run/data.csv", table.to_csv(index=False), names)
    for name in names[11:]:
        shutil.copy(log.with_name("10.png"), log.with_name(name))
    (remarks,) = import_logs(log, out=tmp_path / "data").remarks
    assert ("camera froze" in str(remarks.notes)) == bool(fault)
    if fault is None:
        assert verify(tmp_path / "data") == 1, "a car that stands may see one picture"
        return
    cause = f"frames 10 to 29 of image are one picture, though the car {fault}"
    assert cause in show(tmp_path / "data").read_text()
    with pytest.raises(UserError, match=cause):
        verify(tmp_path / "data")
