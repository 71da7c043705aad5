"""A user's maneuvers, and a user's agent as DAgger's driver."""

import shutil

import pandas as pd
import pytest

import scenarios
import steerlab
from recordings.store import list_episodes
from tests.support import run

ONE = {"town": "Town02", "weather": "ClearNoon", "workers": 1}
GENTLE = "Gentle:\n  sites: Road\n  swerve: {steer: %s, seconds: 0.5}\n"


@pytest.fixture(autouse=True)
def in_a_lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_text(GENTLE % 0.15)


def test_a_files_maneuver_is_recorded_alone_and_in_a_mix():
    steerlab.collect(maneuver="mine.yaml", frames=1, camera="32x24", **ONE)
    rows = pd.read_parquet("data/episodes")
    assert set(rows.maneuver) == {"gentle"}
    assert (rows.applied_steer.abs() == 0.15).sum() == 2 * 15
    mix = {"gentle": 1, "forward": 1}
    mixed = steerlab.collect(maneuver="mine.yaml", composition=mix, size=20, camera="32x24", **ONE)
    assert {episode.info.maneuver for episode in mixed} == set(mix)


def test_an_edited_maneuver_is_not_mixed_with_its_old_frames(tmp_path):
    steerlab.collect(maneuver="mine.yaml", frames=1, camera="32x24", **ONE)
    (tmp_path / "mine.yaml").write_text(GENTLE % 0.2)
    with pytest.raises(steerlab.UserError, match="holds gentle as it was defined before"):
        steerlab.collect(maneuver="mine.yaml", frames=1, camera="32x24", **ONE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("forward: {sites: [left_turn]}", "already a maneuver named forward"),
        ("sites: [road]", "expected each maneuver's name with its keys"),
        ("../up: {sites: [road]}", "name: String should match"),
        ("a: {sites: [rood]}", "sites: 0: Input should be 'road'"),
        ("a: {sites: road, weave: {aside_m: 1, every_m: [5, 2]}}", r"\[least, most\]"),
        ("a: {sites: road, swerve: {steer: 1}, driven_m: 3}", "swerve or driven_m, not both"),
    ],
)
def test_a_faulty_maneuver_is_refused(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(steerlab.UserError, match=message):
        steerlab.collect(maneuver="mine.yaml", **ONE)


def test_a_users_agent_drives_dagger_through_its_own_camera(tmp_path):
    (tmp_path / "puller.py").write_text(
        "from steerlab import Camera\n"
        "class Puller:\n"
        "    camera, files = Camera(width=40, height=20), []\n"
        "    def steer(self, image, command): return 0.0625"
    )
    first = steerlab.collect(driver="puller:Puller", frames=1, **ONE)
    assert steerlab.collect(driver="puller:Puller", frames=1, **ONE) == first
    rows = pd.read_parquet("data/episodes")
    assert (first[0].info.maneuver, first[0].info.camera.width) == ("dagger", 40)
    assert ((rows.applied_steer == 0.0625) | (rows.applied_steer == rows.steer)).all()
    assert rows.applied_steer[0] == 0.0625


def test_the_camera_does_not_move_the_car(tmp_path):
    places = []
    for camera in ("32x24", "48x24"):
        steerlab.collect(maneuver="weave_road", frames=1, camera=camera, out=camera, **ONE)
        places.append(list_episodes(tmp_path / camera)[0].read(["x_m", "y_m"]))
    assert places[0] == places[1]


def test_an_entry_in_the_shipped_file_is_a_maneuver_with_no_other_edit(tmp_path):
    """As the architecture page says, in a copy of the package that holds that file."""
    shutil.copytree(scenarios.__path__[0], tmp_path / "scenarios")
    with (tmp_path / "scenarios/data/maneuvers.yaml").open("a") as file:
        file.write(GENTLE % 0.15)
    flags = "--town Town02 --composition gentle=1 --size 5 --weather ClearNoon --camera 32x24"
    done = run("collect", *flags.split(), "--workers", 1, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert set(pd.read_parquet("data/episodes").maneuver) == {"gentle"}
