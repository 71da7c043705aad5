"""Whole evaluations: their folder, their goal, and the ways that they fail."""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evaluate.driving.schedule import make_schedule
from evaluate.rescoring import rescore
from evaluate.run import evaluate
from evaluate.scoring.lead_up import lead_ups
from evaluate.settings import DriveSettings, EvaluateSettings
from recordings.episode import decode_image
from scenarios.camera import Camera
from scenarios.towns import load_town
from simulator.embedded.world import EmbeddedWorld
from simulator.session import Session
from simulator.world import SimulatorError
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from tests.evaluate.traces import AVENUE
from tests.support import run

CHANGING = """<routes><route id="&lt;script&gt;" town="Block">
  <weathers>
    <weather route_percentage="0" fog_density="0"/><weather route_percentage="50" fog_density="80"/>
  </weathers>
  <waypoints><position x="15" y="2" z="0"/><position x="45" y="2" z="0"/></waypoints>
  <scenarios><scenario name="a" type="Accident"/><scenario name="b" type="Accident"/></scenarios>
</route></routes>"""


class Faulty:
    """Steers straight until its tenth frame, and then does as `fault` says."""

    camera = Camera(width=32, height=24)

    def reset(self):
        self.frames = 0

    def steer(self, image, command):
        assert (image.shape, command) == ((24, 32, 3), "follow")
        self.frames += 1
        return 0.0 if self.frames < 10 else type(self).fault()


def results(folder):
    return json.loads((folder / "results.json").read_text())


def test_the_command_scores_the_expert_without_tensorflow(tmp_path):
    flags = "--town", "town02", "--agent", "Expert", "--route-count", 2, "--workers", 1
    done = run("evaluate", *flags, cwd=tmp_path, PYTHONPROFILEIMPORTTIME="1")
    assert done.returncode == 0, done.stderr[-2000:]
    assert "tensorflow" not in done.stderr
    assert done.stdout.startswith("Simulator: embedded")
    (folder,) = (tmp_path / "results").iterdir()
    routes = pd.read_csv(folder / "routes.csv")
    assert list(routes["driving_score"]) == [100, 100]
    assert routes["in_lane_pct"].min() >= 99
    assert routes[["left_turns", "right_turns"]].min().min() >= 1
    assert results(folder)["entry_status"] == "Finished"
    assert (folder / "report.html").exists()
    assert len(pd.read_parquet(next(folder.glob("traces/*")))) > 4000


def test_a_usage_error_loads_nothing_heavy(tmp_path):
    flags = "--town", "Town02", "--routes", "a.xml", "--route-count", 3
    done = run("evaluate", *flags, cwd=tmp_path, PYTHONPROFILEIMPORTTIME="1")
    assert done.returncode == 2
    assert "--route-count has no effect with --routes" in done.stderr
    assert " numpy\n" not in done.stderr


def test_each_town_route_weather_and_repeat_is_a_drive(quick, block):
    other = shutil.copy(block, "Other.yaml")
    evaluation = quick([block, other], weather=["clearnoon", "WetNoon"], repeats=2, rules="2.1")
    keys = evaluation.routes[["town", "route", "weather", "repeat"]]
    assert len(keys.drop_duplicates()) == len(keys) == 16
    record = results(evaluation.folder)["_checkpoint"]["records"][1]
    assert (record["route_id"], record["status"]) == ("RouteScenario_0_rep1", "Perfect")


def test_dealt_weathers_go_round_the_routes_of_each_town(quick, block):
    other = shutil.copy(block, "Other.yaml")
    weathers = ["ClearNoon", "WetNoon"]
    routes = quick([block, other], weather=weathers, deal_weather=True, route_count=3).routes
    assert list(routes["weather"]) == [*weathers, "ClearNoon"] * 2
    with pytest.raises(UserError, match="3 weathers cannot be dealt to Block's 2 routes"):
        quick([block], weather=["new"], deal_weather=True, route_count=2)


def test_saved_routes_can_be_driven_again_from_their_file(quick):
    first = quick()
    again = quick(routes=first.folder / "routes.xml")
    assert again.info.junctions == "planned"
    assert list(again.routes["route_length_m"]) == list(first.routes["route_length_m"])


class Swerving:
    """Holds a straight road for 5 s, and then drifts off it."""

    camera = Camera(width=32, height=24)

    def reset(self):
        self.frames = 0

    def steer(self, image, command):
        self.frames += 1
        return 0.0 if self.frames <= 150 else 0.03


def test_a_drivers_frames_start_where_its_steering_parted_from_the_experts(quick):
    Path("Avenue.yaml").write_text(AVENUE)
    evaluation = quick(["Avenue.yaml"], agent=Swerving, route_count=1, route_length=100)
    drive = evaluation.scored(evaluation.routes["drive"][0])
    first = next(lead_ups(drive, drive.trace.frames))
    assert 150 < first.parted < 195 and first.tick - first.parted > 90
    assert 0 <= first.parted - min(drive.trace.frames) < 15
    assert first.tick - first.frames[-1] < 15 and len(first.frames) == 6
    assert decode_image(drive.trace.frames[first.frames[0]]).shape == (24, 32, 3)


def test_a_score_stands_between_the_expert_and_straight_with_its_turns(quick, caplog):
    caplog.set_level("INFO", log.name)
    evaluation = quick(agent=Swerving, route_length=100, junctions="planned", report=True)
    expert, straight = (evaluation.references[name] for name in ("expert", "straight"))
    assert list(expert["lane_score"]) == [100, 100] and straight["lane_score"].max() < 35
    assert (list(expert["corners"]), list(straight["corners"])) == ([2, 2], [0, 0])
    assert not evaluation.trace("straight-0000").frames
    assert re.search(
        r"expert 2 of 2 100.0 \(15.8-100.0\).* 0 left, 0 right, 4 corners", caplog.text
    )
    floor = f"{straight['lane_score'].mean():.1f} "
    page = (evaluation.folder / "report.html").read_text()
    assert floor in page and re.search(f"straight 2 of 2 .*{floor}", caplog.text)
    assert "cannot know which way" in caplog.text
    assert caplog.messages[-1].endswith("steerlab study compositions --dry-run")


def test_a_crash_is_never_called_a_timeout(quick, caplog):
    caplog.set_level("INFO", log.name)
    evaluation = quick(["Town02"], agent="straight", route_count=6, route_length=100, report=True)
    crashed = evaluation.routes.query("collisions > 0")
    assert len(crashed) and crashed["ending"].str.match(r"Crashed \(\w+\) at x=").all()
    files = [evaluation.folder / name for name in ("routes.csv", "results.json", "report.html")]
    assert "timed out" not in caplog.text + "".join(file.read_text() for file in files)


def test_a_route_that_cannot_be_driven_is_in_every_table(quick, caplog):
    caplog.set_level("INFO", log.name)
    lost = '<route id="far" town="Block">' + '<waypoint x="900" y="0" z="0"/>' * 2 + "</route>"
    Path("two.xml").write_text(CHANGING.replace("</routes>", f"{lost}</routes>"))
    evaluation = quick(routes="two.xml", report=True)
    folder = evaluation.folder
    again = [rescore(folder, "traces"), rescore(folder / "results.json", "file")]
    assert evaluation.finished
    for table in *evaluation.tables.values(), *again:
        assert list(table["status"]) == ["Completed", "Not driven"]
        assert "from any lane" in table["error"][1]
    for stored in map(results, [folder, Path("traces"), Path("file")]):
        assert (stored["entry_status"], stored["eligible"]) == ("Finished with missing data", False)
        assert stored["_checkpoint"]["progress"] == [1, 2]
        assert [r["status"] for r in stored["_checkpoint"]["records"]] == ["Completed", "Failed"]
    page = (folder / "report.html").read_text()
    assert "1 of 2" in page and "Cannot be driven" in page and "Unfinished" not in page
    assert caplog.text.count("1 of 2 ") >= 5


def test_cycling_lights_on_a_map_with_none_says_so(quick):
    notes = quick(lights="cycle").info.notes
    assert notes == ("Block has no traffic lights, so --lights cycle changes nothing there.",)


def test_a_report_and_a_clip_never_outlive_their_scores(quick):
    options = {"route_count": 1, "route_length": 20, "baseline": False, "video": True}
    evaluation = quick(**options, report=True)
    clip, page = next(evaluation.folder.glob("videos/*")), evaluation.folder / "report.html"
    clip.unlink()
    quick(**options)
    assert clip.exists() and not page.exists()
    quick(**options, report=True)
    (evaluation.folder / "routes.csv").write_text("as;a;spreadsheet;saved;it")
    assert quick(**options).finished and not page.exists()


def test_an_agent_that_does_not_declare_its_files_is_told_how_to_resume(quick):
    folder = quick(agent=Swerving, baseline=False).folder
    with pytest.raises(UserError, match=r"resumes only if .* lists the files"):
        quick(agent=Swerving, baseline=False, out=folder)


def test_a_study_can_count_and_name_drives_before_it_has_a_model(quick, block):
    test = DriveSettings(town=block, weather="new", route_count=2, route_length=30, repeats=2)
    schedule = make_schedule(test, [load_town(block)], "embedded")
    assert (len(schedule.drives), schedule.metres) == (12, pytest.approx(360, abs=6))
    other = make_schedule(test.model_copy(update={"lights": "cycle"}), schedule.towns, "embedded")
    assert other.identity != schedule.identity
    once = evaluate(EvaluateSettings.of(test.for_references(), agent=("expert",), workers=1))
    assert {name: len(t) for name, t in once.references.items()} == {"expert": 2, "straight": 2}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: np.nan, "got nan"), (lambda: -1.5, "got -1.5")],
)
def test_an_agents_failure_is_a_result_with_its_cause(quick, monkeypatch, fault, cause):
    monkeypatch.setattr(Faulty, "fault", fault, raising=False)
    evaluation = quick(agent=Faulty)
    assert evaluation.finished
    assert list(evaluation.routes["status"]) == ["Failed - Agent crashed"] * 2
    assert evaluation.routes["error"].str.contains(cause).all()
    assert evaluation.routes["driving_score"].between(0.1, 5).all()
    assert results(evaluation.folder)["entry_status"] == "Finished with agent errors"


def test_an_agent_that_fails_before_its_first_frame_scores_0(quick, monkeypatch):
    monkeypatch.setattr(Faulty, "reset", lambda _: [][0])
    routes = quick(agent=Faulty, report=True, video=True).routes
    assert list(routes["lane_score"]) == list(routes["driving_score"]) == [0, 0]
    assert routes["error"][0] == "IndexError: list index out of range (in reset)"
    assert routes["in_lane_pct"].isna().all()


def test_a_simulators_failure_is_no_score_and_a_rerun_mends_it(quick, monkeypatch, caplog):
    caplog.set_level("INFO", log.name)

    def failing_once(self, work, jobs):
        yield jobs[0], SimulatorError("the server went away")
        yield from whole(self, work, jobs[1:])

    whole = Session.run
    with monkeypatch.context() as patch:
        patch.setattr(Session, "run", failing_once)
        broken = quick()
    assert not broken.finished and "expert 1 of 2 " in caplog.text
    row = broken.routes.iloc[0]
    assert (row["status"], row["error"]) == ("Failed - Simulation crashed", "the server went away")
    assert np.isnan(row["driving_score"])
    stored = results(broken.folder)
    assert (stored["entry_status"], stored["values"]) == ("Crashed", [])
    assert stored["_checkpoint"]["progress"] == [1, 2]
    rescore(broken.folder / "results.json", Path("again"))
    assert results(Path("again")) == stored
    assert list(quick().routes["driving_score"]) == [100, 100]


def test_other_settings_get_another_folder_and_never_overwrite_one(quick):
    first = quick()
    assert quick().folder == first.folder != quick(route_seed=1).folder
    with pytest.raises(UserError, match=r"other settings \(lights\)"):
        quick(lights="cycle", out=first.folder)


@pytest.mark.parametrize("name", ["routes.csv", "expert.csv", "routes.xml"])
def test_a_users_own_file_is_never_overwritten(quick, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match=f"another command's {name}"):
        quick(out=tmp_path)
    assert (tmp_path / name).read_text() == "mine"


def test_an_agent_in_the_current_folder_drives_in_two_workers(block, tmp_path):
    (tmp_path / "mine.py").write_text("class Mine:\n def steer(self, *_): raise KeyError('mine')")
    flags = "--agent", "mine:Mine", "--route-count", 2, "--route-length", 20, "--workers", 2
    done = run("evaluate", "--town", block, *flags, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "The agent failed in 2 of the drives: KeyError: 'mine'" in done.stdout


def test_an_edited_agent_is_not_taken_for_the_old_one(quick, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    folders = set()
    for steer in "2", "None":
        (tmp_path / "mine.py").write_text(f"class Mine:\n def steer(self, *_): return {steer}")
        monkeypatch.delitem(sys.modules, "mine", raising=False)
        folders.add(quick(agent="mine:Mine", route_count=1, baseline=False).folder)
    assert len(folders) == 2


def test_a_folder_can_be_rescored_anywhere_without_its_town(quick, block, tmp_path):
    plan = shutil.copy(block, tmp_path / "Gone.yaml")
    evaluation = quick([plan], agent="straight", route_count=1, route_length=100)
    plan.unlink()
    moved = evaluation.folder.rename(tmp_path / "moved")
    rescore(moved, tmp_path / "same")
    for name in "routes.csv", "results.json", "expert.csv":
        assert (tmp_path / "same" / name).read_text() == (moved / name).read_text()
    before, after = pd.read_csv(moved / "routes.csv"), rescore(moved, tmp_path / "new", "2.1")
    assert after["completion_pct"][0] == round(before["completion_pct"][0], 2)
    assert after["penalty"][0] != before["penalty"][0]
    from_file = rescore(moved / "results.json", tmp_path / "file")
    assert from_file["driving_score"][0] == before["driving_score"][0]


def test_damaged_and_newer_files_are_refused_by_name(quick, tmp_path, monkeypatch):
    folder = quick().folder
    trace = next(folder.glob("traces/*"))
    trace.write_bytes(trace.read_bytes()[:-100])
    with pytest.raises(UserError, match=f"{trace.name} is damaged"):
        quick()
    trace.unlink()
    with monkeypatch.context() as patch:
        patch.setattr("evaluate.driving.trace.FORMAT_VERSION", 3)
        quick()
    with pytest.raises(UserError, match=f"{trace.name} has format version 3"):
        rescore(folder, tmp_path / "out")
    (folder / "evaluation.json").write_text('{"format_version": 3}')
    with pytest.raises(UserError, match=r"evaluation\.json has format version 3"):
        quick()


def test_a_route_files_weather_changes_along_the_route_unless_one_is_given(quick, monkeypatch):
    fogs = []
    monkeypatch.setattr(EmbeddedWorld, "set_weather", lambda _, new: fogs.append(new.fog_density))
    Path("changing.xml").write_text(CHANGING)
    evaluation = quick(routes="changing.xml")
    assert fogs[:98] == pytest.approx([min(1.6 * percent, 80) for percent in range(1, 99)])
    assert any("2 scripted hazards were left out" in note for note in evaluation.info.notes)
    fogs.clear()
    routes = quick(routes="changing.xml", weather=["WetNoon"]).routes
    assert (fogs, routes["weather"][0], routes["route"][0]) == ([], "WetNoon", "<script>")


@pytest.mark.parametrize("name", ["=1+1", "007", "NA"])
def test_a_routes_name_stays_text(quick, name):
    Path("named.xml").write_text(CHANGING.replace("&lt;script&gt;", name))
    evaluation = quick(routes="named.xml")
    assert evaluation.routes["route"][0] == name
    assert ",=" not in (evaluation.folder / "routes.csv").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"agent": None}, "no model in models/"),
        ({"agent": "exprt"}, "Unknown agent"),
        ({"model": "m"}, "m is not a finished model"),
        ({"rules": "3.0"}, "Unknown rules"),
        ({"junctions": "all"}, "junctions"),
        ({"repeats": 0}, "repeats"),
        ({"route_count": 0}, "route_count"),
        ({"route_count": 10**4, "repeats": 21}, "the limit is 200,000"),
        ({"relied_on": True}, "needs a --model"),
        ({"cross_simulator": True}, "--cross-simulator has no effect"),
        ({"deal_weather": True}, "--deal-weather has no effect"),
        ({"routes": "a.xml", "route_seed": 1}, "--route-seed has no effect"),
        ({"seed": 1}, "--seed has no effect.*--route-seed"),
        ({"maps": "."}, "--maps has no effect"),
        ({"show": True, "workers": 2}, "--workers has no effect"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(quick, tmp_path, options, cause):
    with pytest.raises(UserError, match=cause):
        quick(**options)
    assert not list(tmp_path.iterdir())
