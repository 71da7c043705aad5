import json
from pathlib import Path

import pandas as pd
import pytest

from recordings.exports import export_dataset
from recordings.imports import import_logs
from recordings.store import list_episodes
from steerlab_common.errors import UserError
from steerlab_common.release import RELEASE


@pytest.fixture
def data(tmp_path, store, make_log):
    """Two recorded episodes, and an imported one with side cameras and no camera."""
    store(tmp_path / "data", "a", town="=1+1", map_hash="abc", seed=4)
    store(tmp_path / "data", "b", maneuver="turn_left", town='é, "x"', margins=(3, 0))
    pictures = ["c.png", "l.png", "r.png"]
    log = make_log(tmp_path / "run/driving_log.csv", "c.png,l.png,r.png,-0.3,1,0,9", pictures)
    import_logs(log, out=tmp_path / "data")
    return tmp_path / "data"


def checksums(data):
    return {episode.info.name: episode.checksum for episode in list_episodes(data)}


def test_import_reads_an_export_back_byte_for_byte(tmp_path, data):
    log = export_dataset(data, tmp_path / "out")
    table = pd.read_csv(log)
    assert table.town[0] == "'=1+1"
    pictures = [(log.parent / name).read_bytes() for name in table.image]
    assert pictures == pd.read_parquet(data / "episodes").image.tolist()
    import_logs(log.parent, out=tmp_path / "back")
    assert checksums(tmp_path / "back") == checksums(data)
    again = import_logs(log.parent, out=data)
    assert (again.episodes, again.already_there) == ([], 41)


def test_an_edited_episode_is_imported_as_edited_with_its_camera(tmp_path, data):
    log = export_dataset(data, tmp_path / "out")
    lines = log.read_text().splitlines()
    log.write_text("\n".join(lines[:1] + lines[6:]))
    episodes = import_logs(log, out=tmp_path / "back").episodes
    (edited,) = (episode for episode in episodes if episode.info.name not in checksums(data))
    original = list_episodes(data)[0]
    assert (edited.info.town, edited.info.camera) == ("=1+1", original.info.camera)
    kept = ["image", "steer", "command", "x_m"]
    assert edited.read(kept) == original.read(kept, range(5, 20))


def test_export_finishes_its_own_work_and_overwrites_nothing(tmp_path, data, store):
    log = export_dataset(data, tmp_path / "out")
    whole = log.read_bytes()
    log.unlink()
    assert export_dataset(data, tmp_path / "out").read_bytes() == whole
    log.write_text("edited")
    assert export_dataset(data, tmp_path / "out").read_text() == "edited"
    with pytest.raises(UserError, match="already holds other files"):
        export_dataset(data, tmp_path / "run")
    store(data, "c")
    with pytest.raises(UserError, match="export of other episodes"):
        export_dataset(data, tmp_path / "out")


def test_an_export_of_format_1_is_the_same_episodes(tmp_path):
    released = Path(__file__).parents[1] / "released/format1/data"
    log = export_dataset(released, tmp_path / "out")
    assert json.loads(log.with_name("episodes.json").read_text())["release"] == RELEASE
    import_logs(log, out=tmp_path / "back", town="Town02")
    assert [episode.info for episode in list_episodes(tmp_path / "back", released)] == [
        episode.info for episode in list_episodes(released)
    ]
