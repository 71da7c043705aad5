"""Scripted drivers in the embedded simulator get exactly the infractions that they earn."""

import math

import pytest

from agents.drivers import expert, straight
from agents.expert import expert_steer
from agents.navigator import Navigator
from evaluate.driving.drive import record_drive
from evaluate.scoring.metrics import measure
from evaluate.scoring.rules import RULES, Kind, Status
from evaluate.scoring.score import score_drive
from scenarios.roads.lanes import Light
from scenarios.routes import generate_routes
from scenarios.vehicle import steer_for
from scenarios.weather import load_weather
from simulator.embedded.stage import stage_for
from simulator.embedded.world import EmbeddedWorld
from simulator.world import Control, Scene
from tests.evaluate.traces import CROSSING, STOP_SIGN, earned, route, town

UNMARKED = CROSSING + "no_signals: [[200, 0]]"
STRAIGHT_ON, LEFT, RIGHT = (260, 2), (202, -60), (198, 60)


class NoBrakes(EmbeddedWorld):
    def step(self, control):
        return super().step(Control(control.steer, throttle=0.117))


class AlwaysRed(NoBrakes):
    def light(self, signal_id):
        return Light.RED


class Stalling(EmbeddedWorld):
    def step(self, control):
        self.ticks = getattr(self, "ticks", 0) + 1
        return super().step(control if self.ticks < 300 else Control(control.steer, brake=1))


def drive(driver, start, goal, plan=CROSSING, *, look="bare", world=EmbeddedWorld, **options):
    rules, any_exit = RULES[options.pop("rules", "1.0")], options.pop("any_exit", False)
    path = route(start, goal, plan=plan)
    scene = Scene(town(plan, look), load_weather("ClearNoon"), path.pose(0), **options)
    scored = record_drive(world(), scene, Navigator(path, any_exit), lambda: driver, rules)
    # Its trace alone ends the drive in the very same tick, and with the same score.
    again = score_drive(scored.trace, path.roads, rules)
    assert (len(again.trace), again.score) == (len(scored.trace), scored.score)
    return scored


def aiming(*targets):
    """Steers for each (x, y) in turn, and after the last as the expert does."""
    ahead = list(targets)

    def driver(moment):
        pose = moment.state.pose
        if ahead and math.dist(pose[:2], ahead[0]) < 2:
            del ahead[0]
        if not ahead:
            return moment.expert_steer
        forward_m, right_m = pose.locate(*ahead[0])
        return steer_for(math.atan2(right_m, forward_m) / 2, moment.state.speed_mps)

    return driver


def bound_for(goal, plan=CROSSING):
    """Drives well, but to a goal of its own."""
    navigator = Navigator(route((150, 2), goal, plan=plan))

    def driver(moment):
        pose, speed_mps = moment.state.pose, moment.state.speed_mps
        return expert_steer(navigator.path, navigator.update(pose).index, pose, speed_mps)

    return driver


@pytest.mark.parametrize("plan", [CROSSING, STOP_SIGN], ids=["lights", "stop sign"])
@pytest.mark.parametrize("rules", ["1.0", "2.1"])
def test_the_expert_earns_nothing(plan, rules):
    scored = drive(expert, (120, 2), LEFT, plan, cycle_lights=True, rules=rules)
    assert earned(scored) == {}
    names = ("lane_score", "left_turns", "right_turns", "junctions_met", "exits_taken")
    assert [measure(scored)[name] for name in names] == [100, 1, 0, 1, 1]


def test_cutting_a_corner_over_the_sidewalk():
    scored = drive(aiming((184, 2), (198, 17)), (150, 2), RIGHT, UNMARKED)
    assert earned(scored) == {Kind.OUTSIDE_LANES: 1}
    assert scored.score.completed
    assert measure(scored)["exits_taken"] == 1


def test_cutting_a_corner_within_the_junction_costs_only_lane_score():
    scored = drive(aiming((194, 2), (202, -8)), (150, 2), LEFT, UNMARKED)
    assert earned(scored) == {}
    assert measure(scored)["driving_score"] == 100 > measure(scored)["lane_score"] > 80


def test_driving_in_the_oncoming_lane():
    scored = drive(aiming((40, 2), (50, -2), (80, -2), (90, 2)), (20, 2), (120, 2))
    assert earned(scored) == {Kind.OUTSIDE_LANES: 1}
    assert measure(scored)["driving_score"] == pytest.approx(60, abs=2)
    assert measure(scored)["lane_invasions"] == 1


def test_mounting_the_sidewalk():
    scored = drive(aiming((40, 2), (50, 6), (80, 6), (90, 2)), (20, 2), (120, 2))
    assert earned(scored) == {Kind.OUTSIDE_LANES: 1}
    assert measure(scored)["outside_lanes_m"] == pytest.approx(33, abs=2)
    assert measure(scored)["success"]


@pytest.mark.parametrize(("prop", "kind"), [("pole", Kind.LAYOUT), ("car", Kind.VEHICLE)])
def test_hitting_something_by_the_road(prop, kind):
    props = stage_for(town(look="sparse")).scenery.of_kind(prop)
    x, y = next(p.pose[:2] for p in props if 40 < p.pose.x_m < 180 and 0 < p.pose.y_m < 20)
    driver = aiming((x - 8, 2), (x, y))
    scored = drive(driver, (x - 30, 2), (295, 2), look="sparse", rules="2.0")
    found = earned(scored)
    # Whether its centre leaves the road before its nose hits depends on where the thing stands.
    assert found.pop(Kind.OUTSIDE_LANES, 0) == (measure(scored)["max_offset_m"] > 2.5)
    assert found == {kind: 1, Kind.BLOCKED: 1}
    assert not measure(scored)["success"]
    assert measure(scored)["duration_s"] < 30


def test_running_a_red_light():
    scored = drive(expert, (150, 2), STRAIGHT_ON, world=AlwaysRed, cycle_lights=True)
    assert earned(scored) == {Kind.RED_LIGHT: 1}
    assert measure(scored)["driving_score"] == pytest.approx(70)


@pytest.mark.parametrize(("rules", "score"), [("1.0", 80), ("2.1", 80), ("longest6", 100)])
def test_running_a_stop_sign(rules, score):
    scored = drive(expert, (150, 2), STRAIGHT_ON, STOP_SIGN, world=NoBrakes, rules=rules)
    assert earned(scored) == {Kind.STOP_SIGN: 1}
    assert measure(scored)["driving_score"] == pytest.approx(score)


def test_stalling():
    scored = drive(expert, (10, 2), (290, 2), world=Stalling)
    assert earned(scored) == {Kind.BLOCKED: 1}
    assert measure(scored)["driving_score"] == pytest.approx(10, abs=0.5)
    assert measure(scored)["duration_s"] == pytest.approx(190.3, abs=0.5)


def test_circling():
    # At full lock the circle fits on the two lanes, and passes no new point of the route.
    scored = drive(lambda _: -1.0, (50, 2), (100, 2))
    assert earned(scored) == {Kind.TIMEOUT: 1}
    assert measure(scored)["completion_pct"] < 8


def test_another_exit_is_a_deviation_on_a_planned_route():
    scored = drive(straight, (150, 2), RIGHT)
    assert (earned(scored), scored.score.status) == ({Kind.DEVIATION: 1}, Status.DEVIATED)
    names = ("wrong_turns", "junctions_met", "exits_taken", "right_turns")
    assert [measure(scored)[name] for name in names] == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("goal", "left_turns", "wrong_turns"), [((202, -78), 1, 1), ((298, 2), 0, 1), (RIGHT, 0, 0)]
)
def test_any_exit_is_accepted_and_counted(goal, left_turns, wrong_turns):
    scored = drive(bound_for(goal), (150, 2), (198, 50), any_exit=True)
    assert earned(scored) == {}
    names = ("lane_score", "left_turns", "wrong_turns", "exits_taken", "dead_end")
    expected = [100, left_turns, wrong_turns, 1 - wrong_turns, False]
    assert [measure(scored)[name] for name in names] == expected


def test_the_expert_is_not_said_to_disagree_with_a_legal_other_exit():
    trace = drive(bound_for((202, -78)), (150, 2), (198, 50), any_exit=True).trace
    assert trace.replanned_at
    assert abs(trace["steer"] - trace["expert_steer"]).max() < 0.01


def test_a_dead_end_is_not_the_drivers_fault():
    scored = drive(bound_for((202, -80)), (150, 2), (298, 2), any_exit=True)
    assert (measure(scored)["driving_score"], measure(scored)["dead_end"]) == (100, True)
    assert measure(scored)["driven_m"] < 135 < measure(scored)["route_length_m"]


def test_laps_of_one_block_are_little_distinct_road():
    block = town("streets: [{points: [[0, 0], [50, 0], [50, 50], [0, 50]], loop: true}]")
    (lap,) = generate_routes(block, 1, length_m=400)
    scene = Scene(block, load_weather("ClearNoon"), lap.path.pose(0))
    lapped = record_drive(EmbeddedWorld(), scene, Navigator(lap.path), lambda: expert, RULES["1.0"])
    columns = measure(lapped)
    assert columns["driving_score"] == 100
    assert columns["corners"] in (8, 9)
    assert columns["distinct_road_pct"] == pytest.approx(46, abs=4)
