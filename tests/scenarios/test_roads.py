import pickle

import numpy as np
import pytest

from scenarios.commands import Command
from scenarios.roads.lanes import Light
from scenarios.roads.path import PathTracker
from scenarios.roads.planner import NoRoute, path_through
from scenarios.routes import generate_routes
from scenarios.towns import load_town
from steerlab_common.errors import UserError


@pytest.mark.parametrize(
    ("name", "lane_km", "junctions", "lights"),
    [
        ("Town01", 6.5, 12, 36),
        ("Town02", 3.0, 8, 24),
        ("Town04", 33.7, 27, 43),
        ("Town06", 25.7, 23, 19),
    ],
)
def test_carlas_maps_are_read_whole(carla_maps, name, lane_km, junctions, lights):
    roads = load_town(name.lower(), carla_maps).roads
    assert sum(lane.length_m for lane in roads.driving) / 1000 == pytest.approx(lane_km, rel=0.03)
    assert len({lane.junction for lane in roads.driving} - {None}) == junctions
    assert sum(signal.is_light for signal in roads.signals) == lights
    for lane in roads.driving:
        for successor in lane.successors:
            assert np.linalg.norm(lane.points[-1] - roads.lanes[successor].points[0]) < 0.05


def test_height_chooses_the_level_at_the_overpass(carla_maps):
    roads = load_town("Town04", carla_maps).roads
    assert [round(roads.pose(roads.nearest(8, 10, z)).z_m) for z in (0, 10)] == [0, 11]


def test_the_lights_of_a_junction_take_turns():
    signals = load_town("Town02").roads.signals
    lights = [signal for signal in signals if signal.junction == signals[0].junction]
    greens = np.array([[s.light_at(t) is Light.GREEN for s in lights] for t in range(45)])
    assert greens.sum(axis=1).max() == 1
    assert list(greens.sum(axis=0)) == [10, 10, 10]


def test_a_path_through_a_junction_is_told_its_turn_shortly_before():
    roads = load_town("Town01").roads
    path = path_through(roads, [(40, 2, 0, None), (88, 35, 0, None)])
    (turn,) = path.turns
    assert turn.command is Command.RIGHT
    told = [path.commands[path.index_at(turn.start_m + m)] for m in (-17, -13, 2, 25)]
    assert told == [Command.FOLLOW, Command.RIGHT, Command.RIGHT, Command.FOLLOW]
    assert path.stops[0].s_m == pytest.approx(turn.start_m, abs=0.6)
    assert path.length_m == pytest.approx(78, abs=3)


def test_the_planner_changes_lanes_in_a_step_that_adds_no_length(carla_maps):
    roads = load_town("Town06", carla_maps).roads
    start = roads.pose(roads.nearest(250, 251))
    path = path_through(roads, [start, start.moved(100, -7)])
    assert path.shift_m[-1] == pytest.approx(-7, abs=0.1)
    assert path.length_m == pytest.approx(100, abs=1)
    assert set(path.change_side) == {0, -1}


def test_a_waypoint_off_the_map_is_named():
    with pytest.raises(NoRoute, match=r"waypoint 2 at \(900.0, 0.0\)"):
        path_through(load_town("Town01").roads, [(40, 2, 0, None), (900, 0, 0, None)])


def test_offsets_are_right_positive():
    path = path_through(load_town("Town01").roads, [(30, 2, 0, None), (60, 2, 0, None)])
    fix = PathTracker(path).update(*path.pose(0).moved(0.6, 0.4)[:2])
    assert (fix.s_m, fix.offset_m) == pytest.approx((0.6, 0.4), abs=0.01)


def test_generated_routes_turn_both_ways_and_do_not_depend_on_their_count():
    town = load_town("Town02")
    routes = generate_routes(town)
    for route in routes:
        assert route.path.length_m == pytest.approx(400, abs=1)
    turns = [[turn.command for turn in route.path.turns] for route in routes]
    # Beyond two of the corners lie 280 m with no junction, which leaves no room for both.
    assert sum({Command.LEFT, Command.RIGHT} <= set(each) for each in turns) >= 8
    left, right = (sum(each.count(way) for each in turns) for way in (Command.LEFT, Command.RIGHT))
    assert 0.4 <= left / (left + right) <= 0.6
    again = pickle.loads(pickle.dumps(generate_routes(town, 3)[2]))
    assert np.array_equal(again.path.points, routes[2].path.points)


ROAD = '<OpenDRIVE><road id="1" junction="-1" length="{length}">{inside}</road></OpenDRIVE>'
LINE = '<planView><geometry s="0" x="0" y="0" hdg="0" length="50"><line/></geometry></planView>'
NO_WIDTH = '<lanes><laneSection s="0"><right><lane id="-1"/></right></laneSection></lanes>'


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("", "it is empty"),
        ("<OpenDRIVE><road", "not well-formed"),
        ("<routes/>", "its root is <routes>"),
        ("<OpenDRIVE><header/></OpenDRIVE>", "it has no roads"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><OpenDRIVE>&b;</OpenDRIVE>', "entities"),
        (ROAD.format(length="nan", inside=""), "length='nan'"),
        (ROAD.format(length=1e9, inside=""), "limit of 500 km"),
        (ROAD.format(length=50, inside=LINE), "road 1 lacks its geometry or its lanes"),
        (ROAD.format(length=50, inside=LINE + NO_WIDTH), "CARLA"),
    ],
    ids=range(9),
)
def test_a_bad_map_is_named_with_its_fault(tmp_path, text, fault):
    (tmp_path / "bad map.xodr").write_text(text)
    with pytest.raises(UserError, match=f"bad map.xodr.*{fault}"):
        _ = load_town(tmp_path / "bad map.xodr").roads
