"""Each rule, just either side of its threshold."""

import math
from dataclasses import replace

import numpy as np
import pytest

from evaluate.driving.trace import Contact, LightChange
from evaluate.leaderboard.writing import message
from evaluate.scoring.infractions import outside_lanes
from evaluate.scoring.metrics import measure
from evaluate.scoring.progress import Progress
from evaluate.scoring.rules import RULES, Kind, Status
from evaluate.scoring.score import score_drive
from scenarios.roads.lanes import Light
from tests.evaluate.traces import (
    AVENUE,
    CROSSING,
    STOP_SIGN,
    earned,
    route,
    score_of,
    standing,
    through,
    trace_of,
)


@pytest.fixture(scope="module")
def street():
    return route((10, 2), (110, 2))


def test_a_faultless_drive_scores_100(street):
    scored = score_of(street, through((10, 2), (111, 2)))
    assert earned(scored) == {}
    scores = ("driving_score", "in_lane_pct", "lane_score", "success")
    assert [measure(scored)[name] for name in scores] == [100, 100, 100, True]
    assert scored.score.status == "Completed"
    assert math.isnan(measure(scored)["m_per_infraction"])
    assert score_of(street, through((10, 2), (111, 2)), rules="2.0").score.status == "Perfect"


@pytest.mark.parametrize(("end_m", "completion"), [(108.6, 98.5), (109.6, 100)])
def test_more_than_99_percent_is_the_whole_route(street, end_m, completion):
    scored = score_of(street, through((10, 2), (end_m, 2)))
    assert measure(scored)["completion_pct"] == pytest.approx(completion, abs=0.4)
    assert scored.score.completed == (completion == 100)


def test_only_rules_2_round_completion():
    path, way = route((10, 2), (107, 2)), through((10, 2), (50, 2))
    exact, rounded = (score_of(path, way, rules=r).score.completion_pct for r in ("1.0", "2.0"))
    assert exact != rounded == round(exact, 2)


@pytest.mark.parametrize(("wide_m", "arrives"), [(9.8, True), (10.2, False)])
def test_the_goal_must_be_within_10_m(street, wide_m, arrives):
    scored = score_of(street, through((10, 2), (90, 2), (100, 2 + wide_m), (115, 2 + wide_m)))
    assert scored.score.completed == arrives


@pytest.mark.parametrize(("wide_m", "deviates"), [(29.8, False), (30.2, True)])
def test_30_m_from_the_route_is_a_deviation(street, wide_m, deviates):
    way = through((10, 2), (50, 2), (50, 2 + wide_m), (50, 2), (111, 2))
    scored = score_of(street, way)
    assert (scored.score.status == Status.DEVIATED) == deviates
    assert measure(scored)["completion_pct"] == pytest.approx(40 if deviates else 100, abs=0.6)


@pytest.mark.parametrize(
    ("wide_m", "along_m", "deviates"), [(15.2, 29, False), (15.2, 31, True), (14.8, 60, False)]
)
def test_30_percent_of_the_route_from_15_m_away_is_a_deviation(street, wide_m, along_m, deviates):
    y, x = 2 + wide_m, 20 + along_m
    scored = score_of(street, through((10, 2), (20, 2), (20, y), (x, y), (x, 2), (111, 2)))
    assert (Kind.DEVIATION in earned(scored)) == deviates


@pytest.mark.parametrize(("seconds", "blocked"), [(179.5, False), (180.5, True)])
def test_standing_for_180_s_is_being_blocked(street, seconds, blocked):
    way = through((10, 2), (50, 2)), standing((50, 2), seconds), through((50, 2), (111, 2))
    scored = score_of(street, *way, rules="2.0")
    assert earned(scored) == ({Kind.BLOCKED: 1} if blocked else {})
    assert measure(scored)["penalty"] == 1


@pytest.mark.parametrize(("speed_mps", "status"), [(0.09, Status.BLOCKED), (0.11, "Perfect")])
def test_under_a_tenth_of_a_metre_a_second_is_standing(street, speed_mps, status):
    creep = through((10, 2), (32, 2), step_m=speed_mps / 30)
    scored = score_of(street, creep, through((32, 2), (111, 2)), rules="2.0")
    assert scored.score.status == status


@pytest.mark.parametrize(("late_s", "times_out"), [(-1.2, False), (0.5, True)])
def test_rules_1_allow_08_s_a_metre_and_5_s(street, late_s, times_out):
    wait = standing((10, 2), 0.8 * street.length_m + 5 - 33.1 + late_s)
    scored = score_of(street, wait, through((10, 2), (111, 2)))
    assert earned(scored) == ({Kind.TIMEOUT: 1} if times_out else {})


@pytest.mark.parametrize(("seconds", "times_out"), [(345, False), (350, True)])
def test_rules_2_allow_300_s_and_what_was_earned(street, seconds, times_out):
    # 40 m earn 48 s. The car then shuffles, so as not to be blocked.
    shuffle = np.tile([(49.9, 2), (49.8, 2)], (round(15 * (seconds - 13.3)), 1))
    way = through((10, 2), (50, 2)), shuffle, through((50, 2), (111, 2))
    assert (Kind.TIMEOUT in earned(score_of(street, *way, rules="2.0"))) == times_out


@pytest.mark.parametrize("rules", ["1.0", "2.0"])
def test_a_crash_and_a_stall_read_as_a_crash_at_its_place(street, rules):
    way = through((10, 2), (50, 2)), standing((50, 2), 200)
    touches = tuple(Contact(tick, 0, "static.pole") for tick in range(400, 6400))
    pinned = score_of(street, *way, contacts=touches, rules=rules)
    # The same crash, but with its contact reported only at the blow, waits to the end.
    waited = score_of(street, *way, contacts=(Contact(399, 0, "static.pole"),), rules=rules)
    assert pinned.score.duration_s < 25 < 80 < waited.score.duration_s
    assert pinned.ending == waited.ending == "Crashed (pole) at x=50, y=2"
    assert pinned.score.status == waited.score.status == Status.BLOCKED
    assert pinned.score.driving_score == waited.score.driving_score


@pytest.mark.parametrize(("tick", "type_id"), [(300, "static.pole"), (399, "static.sidewalk")])
def test_a_stall_far_from_a_blow_or_on_a_kerb_is_no_crash(street, tick, type_id):
    way = through((10, 2), (50, 2)), standing((50, 2), 200)
    scored = score_of(street, *way, contacts=(Contact(tick, 0, type_id),))
    assert scored.ending == "Ran out of time at x=50, y=2"


@pytest.mark.parametrize(("seconds", "status"), [(59.5, "Perfect"), (60.5, Status.BLOCKED)])
def test_bench2drive_lets_a_car_stand_for_60_s(street, seconds, status):
    way = through((10, 2), (50, 2)), standing((50, 2), seconds), through((50, 2), (111, 2))
    assert score_of(street, *way, rules="bench2drive").score.status == status


@pytest.mark.parametrize(("seconds", "status"), [(198, "Perfect"), (204, "Failed - TickRuntime")])
def test_bench2drive_ends_a_drive_after_200_s(street, seconds, status):
    way = through((10, 2), (111, 2), step_m=100 / (30 * seconds))
    assert score_of(street, way, rules="bench2drive").score.status == status
    assert score_of(street, way, rules="2.0").score.status == "Perfect"


def hits(street, *contacts, rules="1.0", step_m=0.1):
    way = through((10, 2), (111, 2), step_m=step_m)
    return score_of(street, way, contacts=tuple(Contact(*c) for c in contacts), rules=rules)


@pytest.mark.parametrize(
    ("type_id", "kind", "penalty"),
    [
        ("static.building", Kind.LAYOUT, 0.65),
        ("traffic.traffic_light", Kind.LAYOUT, 0.65),
        ("vehicle.parked", Kind.VEHICLE, 0.6),
        ("walker.pedestrian.0001", Kind.PEDESTRIAN, 0.5),
        ("static.sidewalk", None, 1),
    ],
)
def test_a_collision_is_priced_by_what_was_hit(street, type_id, kind, penalty):
    scored = hits(street, (100, 7, type_id))
    assert earned(scored) == ({kind: 1} if kind else {})
    assert measure(scored)["driving_score"] == pytest.approx(100 * penalty)
    assert measure(scored)["success"] == (kind is None)
    if kind:
        place = "(x=20.0, y=2.0, z=0.0)"
        words = f"Agent collided against object with type={type_id} and id=7 at {place}"
        assert list(map(message, scored.score.infractions)) == [words]


@pytest.mark.parametrize(
    ("rules", "apart_m", "count"),
    [("1.0", 2.9, 1), ("1.0", 3.1, 2), ("2.0", 4.9, 1), ("2.0", 5.1, 2)],
)
def test_collisions_close_together_count_once(street, rules, apart_m, count):
    contacts = (100, 0, "static.wall"), (100 + round(10 * apart_m), 0, "static.wall")
    assert measure(hits(street, *contacts, rules=rules))["collisions"] == count


@pytest.mark.parametrize(("actor", "apart_s", "count"), [(7, 4.9, 1), (7, 5.1, 2), (8, 4.9, 2)])
def test_the_same_actor_counts_once_in_5_s(street, actor, apart_s, count):
    contacts = (100, 7, "vehicle.a"), (100 + round(30 * apart_s), actor, "vehicle.a")
    assert measure(hits(street, *contacts))["collisions"] == count


@pytest.mark.parametrize(("away_m", "count"), [(4.9, 1), (5.1, 2)])
def test_a_spot_is_forgotten_once_the_car_has_been_5_m_away(street, away_m, count):
    way = through((10, 2), (20 + away_m, 2), (20, 2), (111, 2))
    contacts = Contact(100, 0, "static.wall"), Contact(100 + round(20 * away_m), 0, "static.wall")
    assert measure(score_of(street, way, contacts=contacts))["collisions"] == count


@pytest.mark.parametrize(("rules", "count"), [("1.0", 1), ("2.0", 0)])
def test_only_rules_2_excuse_a_hit_beside_a_kerb_or_at_a_standstill(street, rules, count):
    kerb_first = hits(street, (100, 0, "static.sidewalk"), (110, 0, "static.pole"), rules=rules)
    way = through((10, 2), (20, 2)), standing((20, 2), 1), through((20, 2), (111, 2))
    struck = score_of(street, *way, contacts=(Contact(115, 7, "vehicle.a"),), rules=rules)
    assert measure(kerb_first)["collisions"] == measure(struck)["collisions"] == count


@pytest.mark.parametrize(
    ("rules", "right_m", "outside"),
    [("1.0", 3.25, False), ("1.0", 3.35, True), ("2.0", 2.45, False), ("2.0", 2.55, True)],
)
def test_past_the_margin_is_outside_the_lanes(street, rules, right_m, outside):
    y = 2 + right_m
    scored = score_of(
        street, through((10, 2), (40, 2), (40, y), (60, y), (60, 2), (111, 2)), rules=rules
    )
    assert earned(scored) == ({Kind.OUTSIDE_LANES: 1} if outside else {})
    assert measure(scored)["penalty"] == pytest.approx(0.8 if outside else 1, abs=0.006)


@pytest.mark.parametrize(("y", "outside"), [(0.1, False), (-0.1, True)])
def test_the_oncoming_lane_is_outside_the_lanes(street, y, outside):
    scored = score_of(street, through((10, 2), (40, 2), (40, y), (70, y), (70, 2), (111, 2)))
    assert measure(scored)["outside_lanes_m"] == pytest.approx(30 if outside else 0, abs=0.6)


@pytest.mark.parametrize(("heading_deg", "wrong_way"), [(119, False), (121, True), (-121, True)])
def test_leaving_a_junction_120_degrees_off_the_lane_is_the_wrong_way(heading_deg, wrong_way):
    path = route((150, 2), (250, 2))
    trace = trace_of(path, through((150, 2), (251, 2)))
    trace.ticks.loc[trace["x_m"] > 200, "yaw_rad"] = math.radians(heading_deg)
    outside_m = measure(score_drive(trace, path.roads, RULES["1.0"]))["outside_lanes_m"]
    assert outside_m == pytest.approx((path.length_m - path.turns[0].end_m) * wrong_way, abs=2)


@pytest.mark.parametrize(("turned_deg", "wrong_way"), [(149, False), (151, True)])
def test_changing_to_a_lane_turned_150_degrees_is_the_wrong_way(
    street, monkeypatch, turned_deg, wrong_way
):
    roads = street.roads
    oncoming = roads.lane_of == roads.nearest(50, -2).lane
    turned_rad = np.where(oncoming, math.radians(turned_deg), roads.yaw_rad)
    trace = trace_of(street, through((10, 2), (40, 2), (40, -1), (70, -1), (70, 2), (111, 2)))
    progress = Progress.replay(trace, street, street.length_m, RULES["1.0"])
    monkeypatch.setattr(roads, "yaw_rad", turned_rad)
    found = outside_lanes(trace.first(len(progress.passed)), progress, RULES["1.0"])
    assert sum(each.metres for each in found) == pytest.approx(30 * wrong_way, abs=0.6)


@pytest.mark.parametrize(("rules", "outside_m"), [("1.0", 10), ("2.0", 70)])
def test_only_rules_1_forget_the_wrong_way_in_the_next_oncoming_lane(rules, outside_m):
    path = route((10, 2), (110, 2), plan=AVENUE)
    way = through((10, 2), (40, 2), (40, -2), (50, -2), (50, -5), (111, -5))
    columns = measure(score_of(path, way, rules=rules))
    assert columns["outside_lanes_m"] == pytest.approx(outside_m, abs=1.5)


def test_the_next_lane_in_the_same_direction_is_free_but_not_in_lane():
    path = route((10, 2), (110, 2), plan=AVENUE)
    scored = score_of(path, through((10, 2), (55, 2), (65, 6), (111, 6)))
    assert earned(scored) == {}
    assert measure(scored)["lane_score"] == pytest.approx(47, abs=1)


def test_a_planned_lane_change_is_left_out_of_the_lane_figures():
    path = route((10, 2), (110, 6), plan=AVENUE)
    x = path.points[path.changing.argmax(), 0]
    scored = score_of(path, through((10, 2), (x, 2), (x + 15, 6), (111, 6)))
    assert np.isnan(scored.lanes.offset_m).sum() == pytest.approx(200, abs=50)
    assert (measure(scored)["in_lane_pct"], measure(scored)["lane_invasions"]) == (100, 0)


def test_a_lane_change_that_only_a_new_plan_holds_is_not_left_out():
    asked, taken = (route((10, 2), (110, y), plan=AVENUE) for y in (2, 6))
    x = taken.points[taken.changing.argmax(), 0]
    trace = trace_of(asked, through((10, 2), (x, 2), (x + 15, 6), (111, 6)))
    trace = replace(trace, plans=(asked.places, taken.places), replanned_at=(900,))
    assert measure(score_drive(trace, asked.roads, RULES["1.0"]))["lane_invasions"] == 1


@pytest.mark.parametrize(("offset_m", "in_lane"), [(0.9, 100), (0.94, 0), (-0.9, 100), (-0.94, 0)])
def test_in_lane_means_that_the_whole_width_of_the_car_is(street, offset_m, in_lane):
    scored = score_of(street, through((10, 2 + offset_m), (111, 2 + offset_m)))
    assert measure(scored)["in_lane_pct"] == measure(scored)["lane_score"] == in_lane
    assert measure(scored)["mean_offset_m"] == pytest.approx(abs(offset_m), abs=0.001)
    assert scored.lanes.offset_m == pytest.approx(offset_m, abs=0.001)


@pytest.mark.parametrize(("back_m", "invasions"), [(0.5, 1), (1.5, 2)])
def test_an_invasion_ends_after_a_metre_back_in_lane(street, back_m, invasions):
    way = through((10, 2.9), (111, 2.9))
    x = way[:, 0]
    way[((x > 30) & (x < 40)) | ((x > 40 + back_m) & (x < 50)), 1] = 2.94
    columns = measure(score_of(street, way))
    assert columns["lane_invasions"] == invasions
    assert columns["lane_invasions_per_km"] == pytest.approx(10 * invasions, rel=0.02)


def test_a_car_that_never_moves_has_no_lane_figures(street):
    columns = measure(score_of(street, standing((10, 2), 90)))
    assert (columns["driving_score"], columns["lane_score"]) == (0, 0)
    assert np.isnan([columns[n] for n in ("in_lane_pct", "mean_offset_m", "lane_invasions")]).all()


def crossing(plan):
    """A route over the crossing, its signal, and the x of its stop line."""
    path = route((150, 2), (250, 2), plan=plan)
    (stop,) = path.stops
    return path, stop.signal, path.points[path.index_at(stop.s_m), 0]


@pytest.mark.parametrize(
    ("red_from_m", "red_until_m", "runs"),
    [(3.2, 99, True), (3.6, 99, False), (-9, 2.1, True), (-9, 1.7, False)],
)
def test_a_light_is_run_if_red_while_the_tail_cuts_its_line(red_from_m, red_until_m, runs):
    path, signal, line_x = crossing(CROSSING)
    changes = (-12, Light.YELLOW), (red_from_m, Light.RED), (red_until_m, Light.GREEN)
    lights = tuple(LightChange(round(10 * (line_x + m - 150)), signal.id, c) for m, c in changes)
    scored = score_of(path, through((150, 2), (251, 2)), lights=lights)
    assert earned(scored) == ({Kind.RED_LIGHT: 1} if runs else {})
    assert measure(scored)["driving_score"] == pytest.approx(70 if runs else 100)


@pytest.mark.parametrize(
    ("rules", "right_m", "runs"),
    [
        ("1.0", 1.55, 1),
        ("1.0", 1.65, 0),
        ("2.0", 2.35, 1),
        ("2.0", 2.45, 0),
        # On the left the line reaches as far, but the tail is in the oncoming lane first.
        ("2.0", -1.95, 1),
        ("2.0", -2.05, 0),
    ],
)
def test_a_stop_line_reaches_only_so_far_across_the_lane(rules, right_m, runs):
    path, signal, _ = crossing(CROSSING)
    way = through((150, 2 + right_m), (251, 2 + right_m))
    scored = score_of(path, way, lights=(LightChange(0, signal.id, Light.RED),), rules=rules)
    assert measure(scored)["red_lights"] == runs


def test_other_lights_and_the_same_one_again_do_not_count():
    path, signal, line_x = crossing(CROSSING)
    all_red = tuple(LightChange(0, each.id, Light.RED) for each in path.roads.signals)
    way = through((150, 2), (line_x + 5, 2), (line_x - 5, 2), (251, 2))
    (run,) = score_of(path, way, lights=all_red).score.infractions
    assert message(run).startswith(f"Agent ran a red light {signal.id} at (x=")


@pytest.mark.parametrize(
    ("rules", "short_m", "runs"),
    [
        ("1.0", 22.2, False),
        ("1.0", 22.6, True),
        ("2.0", 6.2, False),
        ("2.0", 6.6, True),
        ("1.0", 0.2, False),
        ("1.0", -0.2, True),
    ],
)
def test_a_halt_counts_only_shortly_before_a_stop_sign(rules, short_m, runs):
    path, _, line_x = crossing(STOP_SIGN)
    halt = (line_x - short_m, 2)
    way = through((150, 2), halt), standing(halt, 0.2), through(halt, (251, 2))
    scored = score_of(path, *way, rules=rules)
    assert earned(scored) == ({Kind.STOP_SIGN: 1} if runs else {})
    assert measure(scored)["penalty"] == pytest.approx(0.8 if runs else 1)


@pytest.mark.parametrize(("speed_mps", "runs"), [(0.09, 0), (0.11, 1)])
def test_a_rolling_stop_is_no_stop(speed_mps, runs):
    path, _, line_x = crossing(STOP_SIGN)
    way = through((150, 2), (251, 2))
    slow = np.searchsorted(way[:, 0], line_x - 3)
    way[slow + 1 :, 0] -= 0.1 - speed_mps / 30
    assert measure(score_of(path, way))["stop_signs"] == runs


def test_a_wrong_way_car_is_exempt_from_a_stop_sign():
    path, *_ = crossing(STOP_SIGN)
    scored = score_of(path, through((150, 2), (160, -2), (251, -2)))
    assert earned(scored) == {Kind.OUTSIDE_LANES: 1}


@pytest.mark.parametrize("past_m", [-1, 3])
def test_another_exit_is_a_wrong_turn_even_if_foreseen_before_the_junction(past_m):
    asked, taken = route((150, 2), (250, 2)), route((150, 2), (198, 60))
    trace = replace(
        trace_of(asked, through(*taken.points[:, :2], (198, 61))),
        plans=(asked.places, taken.places),
        replanned_at=(round(10 * (taken.turns[0].start_m + past_m)),),
    )
    columns = measure(score_drive(trace, asked.roads, RULES["1.0"]))
    assert (columns["wrong_turns"], columns["exits_taken"]) == (1, 0)
