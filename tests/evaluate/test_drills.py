"""Drills, comparisons of drivers, and the autonomy figure."""

import math
from dataclasses import replace
from itertools import permutations, product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import steerlab
from agents.drivers import expert, now_and_then
from agents.expert import expert_steer
from agents.loop import drive
from agents.navigator import Navigator
from evaluate.drills.diagnosis import collect_command
from evaluate.drills.folder import load_drills
from evaluate.drills.play import find_drill, judge, track
from scenarios.sites import SiteKind, find_sites
from scenarios.skills import SKILLS
from scenarios.towns import load_town
from scenarios.weather import load_weather
from simulator.embedded.world import EmbeddedWorld
from simulator.world import Scene
from tests.evaluate.test_models import write_model
from tests.support import open_page, run

STARTS = ["town", "drill", "skill", "weather", "start_offset_m", "start_heading_deg"]


@pytest.fixture(autouse=True)
def in_a_lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def drills(count=28, town="Town02", **settings):
    return steerlab.evaluate(town, drills=count, workers=1, **settings)


def drill(skill, number=0, any_exit=True, town=None):
    town, weather = town or load_town("Town02"), load_weather("ClearNoon")
    return find_drill(EmbeddedWorld(), town, weather, SKILLS[skill], number, 0, any_exit)


def try_it(found, driver, path=None, **scene):
    scene = replace(found.scene, **scene)
    path = path or found.start.path
    return judge(track(EmbeddedWorld(), scene, path, found.skill, lambda: driver), found)


def test_the_expert_scores_100_and_straight_fails_from_the_same_starts():
    best, floor = drills(agent="expert").drills, drills(agent="straight").drills
    assert list(best.columns[:7]) == [*STARTS[:4], "passed", "gap_m", "drill_score"]
    assert (len(best), best.skill.nunique(), best.weather.nunique()) == (28, 14, 8)
    assert best.passed.all() and (best.drill_score == 100).all()
    pd.testing.assert_frame_equal(best[STARTS], floor[STARTS])
    assert floor.drill_score.mean() < 25
    assert floor.drill_score.tolist() == best.straight_score.tolist()
    unhurt = floor[floor.hit.isna()]
    assert np.allclose(unhurt.drill_score, 100 * np.exp(-unhurt.gap_m / 0.3), atol=1e-3)
    assert len(unhurt) < 28 and (floor.drill_score[floor.hit.notna()] == 0).all()


def test_a_drill_keeps_its_start_among_more_drills_and_other_skills_but_not_another_seed():
    few = drills(3, agent="expert", skill="recover_heading").drills[STARTS]
    many = drills(56, agent="expert").drills[STARTS]
    assert len(few.merge(many)) == 3
    assert few.merge(drills(3, agent="expert", skill="recover_heading", seed=1).drills).empty


@pytest.mark.parametrize("name", ["Town01", "Town02", "Town04", "Town06"])
def test_no_drill_is_impossible_on_carlas_maps(name, carla_maps):
    result = drills(50, name, agent="expert", skill="all", maps=carla_maps, baseline=False)
    assert result.drills.driven.all() and result.drills.passed.all()
    assert ("lane_change_left" in set(result.drills.skill)) == (name in ("Town04", "Town06"))


def test_the_gap_is_the_mean_distance_across_the_lane():
    found = drill("keep_lane")
    aside = found.scene.start.moved(right_m=0.3)

    def beside(moment):
        return float(found.experts[0].steer[round(moment.state.time_s * 30)])

    judged = try_it(found, beside, start=aside)
    assert judged.gap_m == pytest.approx(0.3, abs=0.005)
    assert judged.drill_score == pytest.approx(100 / math.e, abs=0.5)


@pytest.mark.parametrize("on_carlas_map", [False, True])
def test_either_exit_of_a_t_junction_is_right_unless_one_is_commanded(on_carlas_map, request):
    town = load_town("Town02", request.getfixturevalue("carla_maps") if on_carlas_map else None)
    for number in range(6):
        free = drill("t_junction", number, town=town)
        (other,) = free.start.other_ways()
        assert try_it(free, expert, other).drill_score == pytest.approx(100)
        assert not try_it(drill("t_junction", number, False, town), expert, other).passed


def test_deciding_at_10_hz_keeps_close_to_30():
    asked = []

    def counted(moment):
        asked.append(moment)
        return moment.expert_steer

    assert try_it(drill("left_turn_badly"), now_and_then(counted, 3)).gap_m < 0.005
    assert len(asked) == 45


def test_a_users_agent_sees_every_tick_and_its_failure_scores_0():
    class Agent:
        camera, calls = steerlab.Camera(width=32, height=24), 0

        def steer(self, image, command):
            self.calls += 1
            return 0 if self.calls <= 135 else 1 / 0

    table = drills(2, agent=Agent(), skill="keep_lane").drills
    assert table.error.isna().tolist() == [True, False]
    assert table.drill_score[0] > table.drill_score[1] == 0


def test_drills_resume_and_refuse_another_evaluations_folder(tmp_path):
    model = write_model(tmp_path / "model", 0.05)
    first = drills(4, model=model, out="out", weather="ClearNoon")
    whole = first.drills
    gone, kept, *_ = sorted((tmp_path / "out/drills").iterdir())
    gone.unlink()
    written = kept.stat().st_mtime_ns
    pd.testing.assert_frame_equal(
        drills(4, model=model, out="out", weather="ClearNoon").drills, whole
    )
    assert kept.stat().st_mtime_ns == written
    assert load_drills(tmp_path / "out").finished
    with pytest.raises(steerlab.UserError, match="other settings"):
        drills(5, model=model, out="out", weather="ClearNoon")
    with pytest.raises(steerlab.UserError, match="another command's"):
        steerlab.evaluate("Town02", agent="expert", out="out", route_count=1)


def test_a_users_skill_and_metric(tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "Far_Left: {site: straight, offset_m: [-3, -2], seconds: 7}"
    )

    def worst_m(ticks):
        return ticks.lane_offset_m.abs().max()

    table = drills(3, agent="expert", skill="mine.yaml", metric=worst_m).drills
    assert set(table.skill) == {"far_left"}
    assert np.allclose(table.worst_m, -table.start_offset_m, atol=0.05)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"route_count": 3}, "--route-count has no effect with --drills"),
        ({"skill": "exit_left"}, "tests following a command"),
        ({"skill": "keep_lame"}, "Did you mean 'keep_lane'"),
        ({"agent": ["straight", "straight"]}, "given twice"),
    ],
)
def test_mistakes_are_refused(settings, message):
    with pytest.raises(steerlab.UserError, match=message):
        drills(**{"agent": "straight"} | settings)


def test_the_report_shows_skills_reach_the_worst_drills_and_what_to_record(tmp_path):
    result = drills(14, model=write_model(tmp_path / "<b>model", 0.05))
    with open_page(result.folder / "report.html") as page:
        assert page.locator("#skills tr").count() == 16
        assert "recover_heading" in page.inner_text("#reach")
        assert page.locator(".frames img").count() > 12
        assert page.inner_text("pre").startswith("steerlab collect --town Town01 --maneuver ")
        assert "<b>model" in page.inner_text("h1")
        assert steerlab.__version__ in page.inner_text("footer")


def test_several_drivers_get_paired_differences_and_a_verdict(tmp_path):
    twins = [write_model(tmp_path / name / "model", 0.0) for name in "ab"]
    flags = "--town Town02 --drills 28 --agent expert --weather ClearNoon --out out --workers 1"
    done = run("evaluate", *flags.split(), "--model", *twins, cwd=tmp_path)
    assert "not the ways in which they were trained" in done.stdout, done.stderr
    table = pd.read_csv("out/comparison.csv").set_index(["model", "against"])
    assert list(table.columns) == ["metric", "difference", "low", "high", "verdict"]
    floor = pd.read_csv("out/model_1/drills.csv").drill_score.mean()
    assert table.difference["model_1", "expert"] == pytest.approx(floor - 100)
    assert table.verdict["model_1", "expert"] == "contradicted"
    assert table.low["model_1", "model_2"] < 0 == table.difference["model_1", "model_2"]
    with open_page(tmp_path / "out/report.html") as page:
        page.click("text=model_2 >> nth=-1")
        assert "Drills of model" in page.inner_text("h1")


class Broken:
    camera = steerlab.Camera(width=16, height=16)

    def steer(self, image, command):
        raise ValueError("no weights")


def test_a_comparison_gives_the_floor_and_names_an_agent_that_failed():
    result = drills(2, agent=["expert", Broken()])
    page = (result.folder / "report.html").read_text()
    expert, broken = (each.drills for each in result.evaluations.values())
    assert "failed in 2 of the drills: ValueError: no weights" in page
    assert f"never steers has a mean drill_score of {expert.straight_score.mean():.1f}" in page
    assert broken.gap_m.min() > 5


def test_skills_that_nobody_could_pass_are_refused(tmp_path):
    (tmp_path / "far.yaml").write_text("far: {site: straight, offset_m: [-6, -5], seconds: 1}")
    with pytest.raises(steerlab.UserError, match="milder starts, or more seconds"):
        drills(1, agent="straight", skill="far.yaml")


def test_the_collect_command_keeps_a_segmentation_camera():
    driver = SimpleNamespace(agent=True, card=None, camera=steerlab.Camera(kind="segmentation"))
    assert collect_command([SKILLS["keep_lane"]], driver).endswith("--camera segmentation")


def test_drivers_are_compared_on_routes_too():
    routes = {"route_count": 8, "route_length": 100, "baseline": False, "workers": 1}
    result = steerlab.evaluate("Town02", agent=["expert", "straight"], **routes)
    assert result.differences.metric.tolist() == ["lane_score", "driving_score"]
    assert result.differences.difference.min() > 50


def test_autonomy_puts_the_car_back_and_charges_6_s_for_it():
    routes = {"route_count": 3, "route_length": 200, "autonomy": True, "workers": 1}
    result = steerlab.evaluate("Town02", agent="straight", **routes)
    table = result.routes
    assert (table.ending == "Completed").all() and (table.interventions > 1).all()
    assert table[["driving_score", "lane_score", "in_lane_pct", "success"]].isna().all(axis=None)
    assert not (result.folder / "results.json").exists()
    assert "Straight autonomy" not in (page := (result.folder / "report.html").read_text())
    assert "Expert autonomy" in page
    expected = (100 * (1 - 6 * table.interventions / table.duration_s)).clip(lower=0)
    assert np.allclose(table.autonomy_pct, expected)
    assert np.diff(result.trace(table.drive[0])["time_s"]) == pytest.approx(1 / 30)
    assert (result.expert.autonomy_pct == 100).all()
    assert (
        steerlab.evaluate("Town02", agent="expert", route_count=1).routes.autonomy_pct.isna().all()
    )


@pytest.mark.parametrize("on_carlas_map", [False, True])
def test_another_legal_exit_needs_no_intervention(on_carlas_map, request):
    town = load_town("Town02", request.getfixturevalue("carla_maps") if on_carlas_map else None)
    turns = find_sites(town.roads, SiteKind.COMMANDED_TURN)
    pairs = [(a, b) for a, b in permutations(turns, 2) if a.places[0] == b.places[0]]
    assert len(pairs) == 16
    for pair, any_exit in product(pairs[:6], (True, False)):
        planned, other = (site.path(town.roads, np.random.default_rng(0)) for site in pair)
        own = Navigator(other)

        def other_way(now, own=own, other=other):
            index = own.update(now.state.pose).index
            return expert_steer(other, index, now.state.pose, now.state.speed_mps)

        scene = Scene(town, load_weather("ClearNoon"), planned.pose(0))
        ticks = drive(EmbeddedWorld(), scene, Navigator(planned, any_exit), other_way, stray_m=1)
        assert any(next(ticks).put_back for _ in range(400)) != any_exit
