"""Drills as a study's test."""

import pandas as pd
import pytest
import yaml

from simulator.choice import EMBEDDED
from simulator.session import Session
from steerlab_common.errors import UserError
from study.execution.plan import make_plan
from study.run import run_study
from study.spec.file import Study
from tests.study.test_run import FILES, SETTINGS

DRILLS = {"name": "drills", "towns": "other.yaml", "weather": "ClearNoon", "drills": 4}
ROUTES = SETTINGS["evaluate"] | {"name": "routes", "autonomy": True}
OWN_SKILL = "nudged: {site: right_bend, offset_m: [0.5, 1], seconds: 1}\n"
OWN_METRIC = (
    "def ticks(drive): return drive['lane_offset_m'].count()\nticks.higher_is_better = True"
)


def write_study(folder, **changes):
    settings = SETTINGS | {"fit": {"steps": 5}, "evaluate": DRILLS} | changes
    for name, text in (FILES | {"own.yaml": OWN_SKILL, "s.yaml": yaml.safe_dump(settings)}).items():
        (folder / name).write_text(text)
    return folder / "s.yaml"


def plan(folder, **changes):
    with Session(EMBEDDED, 1) as session:
        return make_plan(Study.from_yaml(write_study(folder, **changes)), folder, session)


def test_drills_beside_routes(tmp_path, caplog):
    caplog.set_level("INFO", "steerlab")
    tests = [DRILLS | {"skill": ["own.yaml", "left_bend"]}, ROUTES]
    file, out = write_study(tmp_path, evaluate=tests), tmp_path / "out"
    run_study(file, out=out, dry_run=True)
    assert "drills: 8 " in caplog.text and "drives: 2 " in caplog.text
    other = write_study(tmp_path, sweep=SETTINGS["sweep"] | {"size": [100, 200]})
    run_study(other, out=out, dry_run=True)
    assert "With 2 seeds, the ranking can find a difference of" in caplog.text
    write_study(tmp_path, evaluate=tests)
    result = run_study(file, out=out, workers=1)
    assert result.finished
    assert set(result.runs["shares"]) == {"drunk_dagger_soft=75,forward=25"}
    drilled, driven = (result.runs[result.runs["test"] == name] for name in ("drills", "routes"))
    assert drilled["lane_score"].isna().all() and driven["drill_score"].isna().all()
    assert driven["interventions_per_km"].notna().all()
    for run in drilled.itertuples():
        own = pd.read_csv(out / run.evaluation / "drills.csv")
        means = own[["drill_score", "gap_m", "passed"]].mean()
        assert [run.drill_score, run.gap_m, run.passed] == pytest.approx(means.to_list(), abs=1e-5)
    skills = pd.read_csv(out / "drives.csv")["skill"].value_counts()
    assert skills.to_dict() == {"nudged": 4, "left_bend": 4}
    ranked = pd.read_csv(out / "ranking.csv")["mean"].item()
    assert ranked == pytest.approx(drilled["drill_score"].mean(), abs=0.01)
    floor = pd.read_csv(out / "references.csv").query("test == 'drills'")
    assert set(floor["driver"]) == {"straight"} and 0 < floor["drill_score"].mean() < 60
    assert run_study(file, out=out, dry_run=True).finished
    (tmp_path / "drill_metrics.py").write_text(OWN_METRIC)
    write_study(tmp_path, evaluate=tests, metric="drill_metrics:ticks", rank_on={"skill": "nudged"})
    assert run_study(file, out=out, workers=1).finished
    assert pd.read_csv(out / "ranking.csv")["mean"].item() == 30
    assert pd.read_csv(out / "skills.csv")["skill"].to_list() == ["nudged", "left_bend"]
    (tmp_path / "own.yaml").write_text(OWN_SKILL.replace("0.5", "0.6"))
    again = run_study(file, out=out, dry_run=True).runs
    assert again["status"].to_list() == ["waiting", "finished"] * 2


@pytest.mark.parametrize(
    ("networks", "commands"),
    [(["pilotnet-command"], True), (["pilotnet-command", "pilotnet"], False)],
)
def test_command_skills_need_every_network_to_take_commands(tmp_path, networks, commands):
    sweep = SETTINGS["sweep"] | {"network": networks}
    steps = plan(tmp_path, sweep=sweep, evaluate=DRILLS | {"towns": "Town01", "drills": 40})
    for step in steps.evaluations:
        assert ("exit_left" in step.town_test.skills) == commands
        assert ("exit_left" in step.town_test.settings.skill) == commands


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"metric": "lane_score"}, "no test measures lane_score, which needs one with routes"),
        ({"metric": "gap_m", "evaluate": ROUTES}, "needs one with 'drills: N'"),
        ({"metric": "autonomy_pct", "evaluate": SETTINGS["evaluate"]}, "'autonomy: true'"),
        ({"rank_on": {"skill": "left_bnd"}}, "no drill of the skill 'left_bnd'.*left_bend"),
        ({"rank_on": {"skill": "keep_lane"}, "evaluate": ROUTES}, "only drills have a skill"),
        (
            {"rank_on": {"test": "routes"}, "evaluate": [DRILLS, ROUTES]},
            "no test 'routes' with drill_score",
        ),
    ],
)
def test_what_no_test_measures_is_refused(tmp_path, changes, words):
    with pytest.raises(UserError, match=words):
        plan(tmp_path, **changes)


def test_a_study_never_ranks_by_a_score_that_the_help_earned(tmp_path):
    assert Study.from_yaml(write_study(tmp_path, evaluate=ROUTES)).scale.name == "autonomy_pct"
    with pytest.raises(UserError, match="no 'autonomy'"):
        Study.from_yaml(write_study(tmp_path, evaluate=ROUTES, metric="driving_score"))
