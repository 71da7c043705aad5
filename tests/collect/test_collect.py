import errno
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest

from collect.run import collect
from recordings.mix import draw_sample
from recordings.store import list_episodes
from scenarios.compositions import load_composition
from steerlab_common.errors import UserError
from tests.support import command, environment, run

SMALL = {"camera": "32x24", "workers": 1}


def contents(data):
    return {episode.info.name: episode.checksum for episode in list_episodes(data)}


def test_a_goal_is_met_once_and_more_frames_only_add_episodes(tmp_path):
    def record(frames):
        settings = {"frames": frames, "weather": ["ClearNoon"], "out": tmp_path}
        return collect(["town01"], ["FORWARD"], **settings, **SMALL)

    few, more = record(200), record(600)
    assert more[: len(few)] == few
    written = {episode.path: episode.path.stat().st_mtime_ns for episode in more}
    assert record(200) == few
    assert {path: path.stat().st_mtime_ns for path in tmp_path.glob("episodes/*")} == written


def test_a_composition_is_filled_evenly_over_weathers_and_the_towns_that_have_a_place(tmp_path):
    mix = "forward=50,recuperations_lane=50"
    settings = {"composition": mix, "size": 300, "weather": ["ClearNoon", "WetSunset"]}
    episodes = collect(["Town02", "Town06"], **settings, out=tmp_path, **SMALL)
    frames = pd.read_parquet(tmp_path / "episodes").groupby(["maneuver", "town", "weather"]).size()
    assert len(frames["forward"]) == 4
    assert list(frames["recuperations_lane"].index.unique("town")) == ["Town02"]
    assert frames["forward"].max() < 1.1 * frames["forward"].min()
    splits = draw_sample(episodes, load_composition(mix), 300, 0).split.value_counts()
    assert (splits.train, splits.validation) == (300, 30)


def test_a_larger_surplus_adds_episodes_and_spreads_the_same_size_over_them(tmp_path):
    settings = {"composition": "forward=1", "size": 100, "weather": ["ClearNoon"], "out": tmp_path}
    usual = collect(["Town02"], **settings, **SMALL)
    more = collect(["Town02"], **settings, surplus=10, **SMALL)
    assert more[: len(usual)] == usual
    assert 1100 <= sum(episode.info.frames for episode in more) < 1300
    assert draw_sample(more, None, 100, 0).episode.nunique() == len(more)
    with pytest.raises(UserError, match="--surplus has no effect without"):
        collect(["Town02"], ["forward"], surplus=10, out=tmp_path, **SMALL)


def test_a_town_with_no_place_is_refused_before_anything_is_recorded(tmp_path):
    with pytest.raises(UserError, match="Town06 offers no place for recuperations_lane"):
        collect(["Town06"], ["all"], out=tmp_path, **SMALL)
    assert not contents(tmp_path)


def test_side_cameras_are_labelled_to_steer_back_to_the_centre(tmp_path):
    settings = {"frames": 1, "weather": ["ClearNoon"], "side_cameras": True}
    collect(["Town01"], ["forward"], **settings, out=tmp_path, **SMALL)
    rows = pd.read_parquet(tmp_path / "episodes")
    assert (rows.steer_left > rows.steer + 0.1).all()
    assert (rows.steer_right < rows.steer - 0.1).all()
    assert (rows.image_left != rows.image_right).all()


def test_a_try_that_hits_something_is_dropped_counted_and_made_again(tmp_path, monkeypatch, caplog):
    from simulator.embedded.world import EmbeddedWorld
    from simulator.world import Collision

    step, hits = EmbeddedWorld.step, [Collision(0, "static.pole")] * 3

    def unlucky(world, control):
        state = step(world, control)
        return state._replace(collisions=(hits.pop(),)) if hits and control.steer == 0.3 else state

    monkeypatch.setattr(EmbeddedWorld, "step", unlucky)
    with caplog.at_level("INFO", "steerlab"):
        settings = {"frames": 1, "weather": ["ClearNoon"], "out": tmp_path}
        episodes = collect(["Town01"], ["drunk_dagger_soft"], **settings, **SMALL)
    assert [e.read(["applied_steer"], [0])[0][0].as_py() for e in episodes] == [-0.3, 0.3]
    assert caplog.messages[-2].splitlines()[-2].split()[-1] == "3"


def test_a_full_disk_loses_only_the_episode_in_hand(tmp_path, monkeypatch):
    def record(frames):
        settings = {"frames": frames, "weather": ["ClearNoon"], "out": tmp_path}
        return collect(["Town01"], ["forward"], **settings, **SMALL)

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    (first,) = record(1)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(OSError, match="No space left"):
            record(200)
    assert list((tmp_path / "episodes").iterdir()) == [first.path]
    assert len(record(200)) == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--town Town1", "Did you mean 'Town01'"),
        ("--town Town01 --maneuver froward", "Did you mean 'forward'"),
        ("--town Town01 --frames 0", "--frames: Input should be greater than or equal to 1"),
        ("--town Town01 --size 10", "--composition with --size"),
        ("--town Town01 --maneuver dagger", "--driver MODEL"),
        ("--town Town01 --weather fog", "Unknown weather 'fog'"),
        ("--town Town01 --out taken", "taken is a file"),
    ],
)
def test_a_mistake_gets_one_message_and_status_2(tmp_path, flags, message):
    (tmp_path / "taken").touch()
    result = run("collect", *flags.split(), cwd=tmp_path)
    assert result.returncode == 2
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux names its display")
@pytest.mark.parametrize("display", ["", ":none"])
def test_show_with_no_working_display_is_refused(tmp_path, monkeypatch, display):
    monkeypatch.setenv("DISPLAY", display)
    with pytest.raises(UserError, match=r"--show .*\$DISPLAY"):
        collect(["Town01"], show=True, out=tmp_path)


def test_kills_at_random_moments_leave_no_orphan_and_end_in_the_unbroken_dataset(tmp_path):
    flags = ["--town", "Town02", "--frames", 300, "--weather", "WetNoon", "--camera", "32x24"]
    collect(["Town02"], frames=300, weather=["WetNoon"], out=tmp_path / "unbroken", **SMALL)
    whole, data, rng = contents(tmp_path / "unbroken"), tmp_path / "data", np.random.default_rng(0)
    # Workers are slow to start, so most kills fall on a command that does the work itself.
    for victim, workers in (*[("parent", 1)] * 3, ("parent", 2), ("interrupt", 2), ("worker", 2)):
        stored = len(list(data.glob("episodes/[!.]*")))
        process = subprocess.Popen(
            command("collect", *flags, "--workers", workers),
            cwd=tmp_path,
            env=environment(),
            start_new_session=True,
        )
        while len(list(data.glob("episodes/[!.]*"))) == stored and process.poll() is None:
            time.sleep(0.005)
        time.sleep(rng.uniform(0, 0.05))
        family = psutil.Process(process.pid).children(recursive=True)
        if victim == "worker":
            next(child for child in family if "LokyProcess" in " ".join(child.cmdline())).kill()
        elif victim == "interrupt":
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.kill()
        assert process.wait(120) == {"parent": -9, "interrupt": 130, "worker": 0}[victim]
        _, alive = psutil.wait_procs(family, timeout=0.1)
        deadline = time.monotonic() + 30
        while alive and time.monotonic() < deadline:
            _, alive = psutil.wait_procs(alive, timeout=0.1)
            alive = [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]
        assert not alive
        assert contents(data).items() <= whole.items()
    assert contents(data) == whole
    assert not list(data.glob("episodes/.*"))
