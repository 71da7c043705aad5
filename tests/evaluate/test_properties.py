"""What must hold for any drive at all, and for any list of infractions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluate.driving.trace import Contact, LightChange, read_trace, write_trace
from evaluate.leaderboard.reading import read_results
from evaluate.leaderboard.writing import Entry, write_results
from evaluate.scoring.metrics import measure
from evaluate.scoring.rules import RULES, Infraction, Kind
from evaluate.scoring.score import score_drive
from evaluate.scoring.totals import least_mean, route_table, totals
from scenarios.roads.lanes import Light
from tests.evaluate.traces import route, through, trace_of

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=40)
rule_sets = st.sampled_from(list(RULES.values()))
things = st.sampled_from(["static.pole", "static.sidewalk", "vehicle.a", "walker.b", "other"])


@st.composite
def traces(draw):
    """A car that wanders about the crossing, into things and through its lights."""
    path = route((170, 2), (198, 40))
    corners = st.tuples(st.floats(165, 230), st.floats(-15, 45))
    way = through((170, 2), *draw(st.lists(corners, max_size=5)), step_m=0.25)
    ticks = st.integers(0, len(way) - 1)
    signals = st.sampled_from([signal.id for signal in path.roads.signals])
    contacts = st.builds(Contact, ticks, st.integers(0, 2), things)
    lights = st.builds(LightChange, ticks, signals, st.sampled_from(Light))
    events = {"contacts": contacts, "lights": lights}
    drawn = {name: tuple(sorted(draw(st.lists(one, max_size=6)))) for name, one in events.items()}
    return trace_of(path, way, **drawn), path.roads


@seeded
@given(traces(), rule_sets)
def test_figures_keep_to_their_ranges_and_agree_with_each_other(tmp_path_factory, drive, rules):
    scored = score_drive(*drive, rules)
    row = route_table([measure(scored) | {"driven": True}]).iloc[0]
    assert 0 <= row["penalty"] <= 1
    assert 0 <= row["driving_score"] <= row["completion_pct"] <= 100
    assert row["driving_score"] == pytest.approx(row["completion_pct"] * row["penalty"], abs=1e-4)
    assert pd.isna(row["in_lane_pct"]) or 0 <= row["lane_score"] <= row["in_lane_pct"] <= 100
    assert row["exits_taken"] + row["wrong_turns"] <= row["junctions_met"] <= 1
    assert row["collisions"] <= len(drive[0].contacts)
    assert row["infractions"] == len(scored.score.infractions)
    assert all(
        0 <= infraction.tick < len(scored.lanes.offset_m) for infraction in scored.score.infractions
    )
    # The result file alone gives the score that the trace gave.
    path = tmp_path_factory.getbasetemp() / "any.json"
    rest = {"planned": 1, "finished": True, "sensors": [], "provenance": {}}
    write_results(path, [Entry(scored.score, {"route_id": 0})], rules, **rest)
    (stored,) = read_results(path).checkpoint.records
    assert stored.scored(rules).driving_score == pytest.approx(scored.score.driving_score)


@seeded
@given(traces(), rule_sets, st.floats(0, 1))
def test_driving_on_never_lowers_completion_or_undoes_a_collision(drive, rules, share):
    trace, roads = drive
    early, late = (
        measure(score_drive(t, roads, rules)) for t in (trace.first(int(share * len(trace))), trace)
    )
    assert all(early[name] <= late[name] for name in ("completion_pct", "collisions", "red_lights"))


@seeded
@given(traces())
def test_a_saved_trace_is_judged_the_same(tmp_path_factory, drive):
    trace, roads = drive
    path = tmp_path_factory.getbasetemp() / "any.parquet"
    write_trace(path, trace)
    before, after = (score_drive(each, roads, RULES["2.0"]) for each in (trace, read_trace(path)))
    assert before.score == after.score
    np.testing.assert_array_equal(before.lanes.offset_m, after.lanes.offset_m)


@seeded
@given(st.lists(st.tuples(st.sampled_from(Kind), st.floats(0, 1)), max_size=12), rule_sets)
def test_one_more_infraction_never_helps(events, rules):
    infractions, penalty = [], 1.0
    for kind, share in events:
        infractions.append(Infraction(kind, share=share))
        penalty, before = rules.penalty(infractions), penalty
        assert 0 <= penalty <= before + 1e-12


def drives(scores):
    """routes.csv for scores by route and repeat."""
    return route_table(
        {"town": "T", "route": str(n), "driving_score": score, "driven": True}
        for n, repeats in enumerate(scores)
        for score in repeats
    )


def interval(scores):
    total = totals(drives(scores)).iloc[0]
    return total["driving_score_low"], total["driving_score_high"]


def test_repeating_a_drive_does_not_narrow_an_interval_and_one_route_has_none():
    assert interval([[40], [50], [60]]) == interval([[40] * 5, [50] * 5, [60] * 5])
    assert np.isnan(interval([[40, 60]])).all()


def test_equal_scores_leave_room_for_a_route_that_goes_otherwise():
    # Two routes miss, one time in 40, a disaster that meets 84% of all routes.
    assert interval([[100], [100]]) == pytest.approx((100 * 0.025**0.5, 100))
    low, high = interval([[60], [60]])
    assert low < 30 and high > 80


@pytest.mark.parametrize("disasters", [0.02, 0.1, 0.5])
def test_the_interval_covers_the_mean_of_good_scores_with_rare_disasters(disasters):
    rng = np.random.default_rng(0)
    shape = 2000, 10
    shares = np.where(rng.random(shape) < disasters, rng.random(shape), rng.uniform(0.97, 1, shape))
    truth = shares.mean()
    assert np.mean([least_mean(row) <= truth <= 1 - least_mean(1 - row) for row in shares]) >= 0.95


def test_rates_pool_the_kilometres_and_drives_not_done_count_for_nothing():
    done = {"town": "T", "driven": True, "driving_score": 50}
    rows = [done | {"driven_m": m, "lane_invasions": n} for m, n in ((100, 1), (1900, 0))]
    total = totals(route_table([*rows, {"town": "T", "driven": False}])).iloc[0]
    names = ["lane_invasions_per_km", "driving_score", "drives", "planned"]
    assert list(total[names]) == [0.5, 50, 2, 3]
    assert total[["in_lane_pct", "m_per_infraction"]].isna().all()


def test_ten_successes_in_ten_leave_room_for_failure():
    rows = [{"town": "T", "route": str(n), "success": True, "driven": True} for n in range(10)]
    total = totals(route_table(rows)).iloc[0]
    bounds = total["success_low"], total["success_high"]
    assert bounds == pytest.approx((0.6915, 1), abs=0.0001)
