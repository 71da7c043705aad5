import json

import pandas as pd
import pytest

from evaluate.leaderboard.reading import RouteRecord
from evaluate.rescoring import rescore
from evaluate.scoring.rules import RULES, Kind
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.release import stamp
from tests.support import run

OFF_LANE = "Agent went outside its route lanes for about 38.0 meters (10.0% of the completed route)"
SLOW = "Average speed is 50.0% of the surrounding traffic's one"


def record(status="Completed", completion=100, **infractions):
    return {
        "route_id": "RouteScenario_0",
        "status": status,
        "infractions": infractions,
        "scores": {"score_route": completion, "score_penalty": 1, "score_composed": completion},
        "meta": {"route_length": 1000},
    }


def result_file(folder, *records, planned=None):
    path = folder / "stored.json"
    progress = [len(records), planned or len(records)]
    path.write_text(json.dumps({"_checkpoint": {"records": records, "progress": progress}}))
    return path


def written(folder):
    return json.loads((folder / "results.json").read_text())


@pytest.mark.parametrize(
    ("name", "rules", "count"),
    [("transfuser_sample_result", "1.0", 60), ("autopilot_longest6", "longest6", 36)],
)
def test_published_results_come_out_as_stored(shared_data, tmp_path, name, rules, count):
    path = shared_data / "leaderboard-results" / f"{name}.json"
    stored = json.loads(path.read_text())
    routes = rescore(path, tmp_path, rules)
    scores = pd.DataFrame(entry["scores"] for entry in stored["_checkpoint"]["records"])
    assert len(routes) == count
    assert list(routes["penalty"]) == pytest.approx(list(scores["score_penalty"]), abs=1e-4)
    assert list(routes["driving_score"]) == pytest.approx(list(scores["score_composed"]), abs=0.01)
    ours = written(tmp_path)
    means = (file["_checkpoint"]["global_record"]["scores"] for file in (ours, stored))
    assert next(means) == pytest.approx(next(means), abs=0.001)
    assert (ours["labels"], ours["entry_status"]) == (stored["labels"], stored["entry_status"])


def test_a_second_generation_file_is_written_back_as_it_was(shared_data, tmp_path):
    path = shared_data / "leaderboard-results" / "blocked_at_start_2x.json"
    routes = rescore(path, tmp_path, "2.1")
    assert (routes["route"][0], routes["repeat"][0]) == ("RouteScenario_0", 0)
    about = {"rules": "2.1", **stamp()}
    assert written(tmp_path) == json.loads(path.read_text()) | {"steerlab": about}


def test_the_command_names_the_rules_that_fit_better(shared_data, tmp_path):
    path = shared_data / "leaderboard-results" / "autopilot_longest6.json"
    done = run("evaluate.rescore", path, "--out", "again", cwd=tmp_path)
    assert "on 23 of 36 routes" in done.stdout
    assert "--rules longest6 gives it on 36" in done.stdout
    scores = pd.read_csv(tmp_path / "again/routes.csv")["driving_score"]
    assert scores.mean() == pytest.approx(68.019, abs=0.001)


@pytest.mark.parametrize(
    ("rules", "penalty"),
    [
        ("1.0", 0.9 * 0.6**2 * 0.8),
        ("longest6", 0.9 * 0.6**2),
        ("2.0", 0.9 * 0.6**2 * 0.8 * 0.7 * 0.85),
        ("bench2drive", 0.9 * 0.6**2 * 0.8 * 0.7),
        ("2.1", 0.9 / (1 + 2 * 0.7 + 0.25 + 0.4 + 0.2)),
    ],
)
def test_each_rule_set_prices_the_same_events_its_own_way(rules, penalty):
    infractions = {
        Kind.VEHICLE: ["", ""],
        Kind.STOP_SIGN: [""],
        Kind.NO_YIELD: [""],
        Kind.OUTSIDE_LANES: [OFF_LANE],
        Kind.MIN_SPEED: [SLOW, SLOW.replace("50.0", "130.2")],
    }
    assert RouteRecord(**record(**infractions)).scored(RULES[rules]).penalty == pytest.approx(
        penalty
    )


def test_rates_are_total_count_over_total_km(tmp_path):
    crashed = record("Failed - Agent got blocked", 25, collisions_layout=["a"])
    path = result_file(tmp_path, crashed, record(outside_route_lanes=[OFF_LANE]))
    rescore(path, tmp_path / "out", "2.0")
    rates = written(tmp_path / "out")["_checkpoint"]["global_record"]["infractions"]
    assert (rates["collisions_layout"], rates["outside_route_lanes"]) == (0.8, 0.038)


def test_second_generation_totals_are_rounded(tmp_path):
    path = result_file(tmp_path, record(), record("Failed", 0), record("Failed", 0))
    rescore(path, tmp_path / "out", "2.0")
    total = written(tmp_path / "out")["_checkpoint"]["global_record"]
    assert total["scores_mean"]["score_composed"] == 33.333333
    assert total["scores_std_dev"]["score_composed"] == 57.735


def test_a_rejected_entry_stays_rejected_and_a_duration_of_minus_1_is_not_measured(tmp_path):
    rejected = record("Failed - Agent's sensors were invalid", 0)
    rejected["meta"] |= {"duration_game": -1, "duration_system": -1}
    routes = rescore(result_file(tmp_path, rejected), tmp_path / "out")
    ours = written(tmp_path / "out")
    assert (ours["entry_status"], ours["eligible"]) == ("Rejected", False)
    assert routes["duration_s"].isna().all()


def test_a_merged_file_says_what_its_means_leave_out(tmp_path, monkeypatch):
    warnings = []
    monkeypatch.setattr(log, "warning", lambda text, *values: warnings.append(text % values))
    records = [record(), record("Failed - Simulation crashed", 0)]
    path = tmp_path / "merged.json"
    path.write_text(json.dumps({"_checkpoint": {"records": records}, "eval num": 2}))
    assert rescore(path, tmp_path / "out", "bench2drive")["driving_score"].mean() == 100
    assert written(tmp_path / "out")["values"][0] == "50.0"
    crashed, unplanned = warnings
    assert "1 of 2 routes have no score" in crashed
    assert "does not say how many routes were planned" in unplanned


@pytest.mark.parametrize("records", [(), (record(),), (record(), record("Started", 0))])
def test_an_unfinished_file_stays_unfinished(tmp_path, records):
    routes = rescore(result_file(tmp_path, *records, planned=2), tmp_path / "out")
    ours = written(tmp_path / "out")
    assert (ours["entry_status"], ours["eligible"], ours["values"]) == ("Started", False, [])
    assert ours["_checkpoint"]["global_record"] == {}
    assert ours["_checkpoint"]["progress"] == [min(len(records), 1), 2]
    assert (routes["driving_score"].count(), len(routes)) == (min(len(records), 1), 2)


def test_a_forks_own_keys_are_kept_and_what_it_did_not_measure_is_empty(tmp_path):
    fork = record(wrong_way=["x"]) | {"route_id": "=1+1", "town_name": "Town12", "weather_id": 3}
    path = tmp_path / "merged résumé.json"
    text = json.dumps({"_checkpoint": {"records": [fork]}}, indent=1)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    rescore(path, tmp_path / "out")
    (entry,) = written(tmp_path / "out")["_checkpoint"]["records"]
    assert (entry["town_name"], entry["infractions"]["wrong_way"]) == ("Town12", ["x"])
    row = pd.read_csv(tmp_path / "out/routes.csv").iloc[0]
    assert (row["route"], row["town"], row["driving_score"]) == ("'=1+1", "Town12", 100)
    assert row[["in_lane_pct", "lane_score", "lane_invasions"]].isna().all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "Expecting value"),
        ("[]", "expected keys with values"),
        ('{"records": []}', "_checkpoint"),
        ('{"_checkpoint": 1, "_checkpoint": 2}', "given twice"),
        ("[" * 100_000, "recursion"),
        (
            json.dumps({"_checkpoint": {"records": [record(completion=float("nan"))]}}),
            "score_route",
        ),
        (json.dumps({"_checkpoint": {"records": [record(completion=-5)]}}), "score_route"),
        (json.dumps({"_checkpoint": {"records": [record(outside_route_lanes=["?"])]}}), "in %"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(UserError, match=f"bad.json.*{cause}"):
        rescore(tmp_path / "bad.json", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_only_the_same_rescoring_writes_over_scores(tmp_path):
    path, out = result_file(tmp_path, record(stop_infraction=["a"])), tmp_path / "out"
    rescore(path, out)
    rescore(path, out)
    for source, rules in (path, "2.1"), (out / "results.json", "longest6"):
        with pytest.raises(UserError, match="already holds other scores"):
            rescore(source, out, rules)
    assert written(out)["values"][0] == "80.000"


def test_a_changed_map_is_refused_with_a_fix_that_works(quick, tmp_path):
    folder = quick().folder
    (saved,) = folder.glob("maps/*.xodr")
    saved.write_text("<OpenDRIVE/>")
    with pytest.raises(UserError, match=r"has been changed\. Delete it"):
        rescore(folder, tmp_path / "again")
    saved.unlink()
    quick()
    assert rescore(folder, tmp_path / "again")["driven"].all()


def test_drives_that_stricter_rules_ended_are_not_passed_off_as_whole(quick, caplog):
    class Circling:
        def steer(self, image, command):
            return -1

    folder = quick(agent=Circling, route_count=1, route_length=20, baseline=False).folder
    assert rescore(folder, "laxer", "2.0")["ending"][0].startswith("Cut short")
    assert "1 of the drives were ended sooner" in caplog.text
