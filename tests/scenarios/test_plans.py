import math
import re
from xml.etree import ElementTree

import carla
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from scenarios.drawing import draw_roads
from scenarios.geometry import Pose, wrap
from scenarios.plans.build import build_opendrive
from scenarios.plans.curves import joining
from scenarios.plans.plan import Plan
from scenarios.roads.planner import lane_graph
from scenarios.towns import PLANS, load_town
from steerlab_common.errors import UserError

SHIPPED = ["Town01", "Town02", "Practice", "Town04", "Town06"]
RING = "{points: [[0, 0], [90, 0], [90, 90], [0, 90]], loop: true}"


def town_of(folder, text, name="mine.yaml"):
    (folder / name).write_bytes(text.encode())
    return load_town(folder / name)


def centres(roads):
    """About 10 cm apart, so that the spacing adds little to a distance."""
    shares = np.linspace(0, 1, 5, endpoint=False)[:, None, None]
    lanes = [lane.points[:-1] + shares * np.diff(lane.points, axis=0) for lane in roads.driving]
    return np.concatenate([points.reshape(-1, 3) for points in lanes])


def open_lanes(roads):
    return [lane for lane in roads.driving if lane.junction is None]


@pytest.mark.parametrize(("name", "junctions", "lights"), [("Town01", 12, 36), ("Town02", 8, 24)])
def test_plan_lies_on_carlas_own_lanes(carla_maps, name, junctions, lights):
    ours, theirs = load_town(name).roads, load_town(name, carla_maps).roads
    for one, other in ((ours, theirs), (theirs, ours)):
        apart_m, _ = KDTree(centres(other)).query(centres(one))
        assert np.mean(apart_m < 0.5) >= 0.95
    assert len({lane.junction for lane in ours.driving} - {None}) == junctions
    assert sum(signal.is_light for signal in ours.signals) == lights


@pytest.mark.parametrize("name", SHIPPED)
def test_every_lane_leads_smoothly_to_every_other(name):
    roads = load_town(name).roads
    assert nx.is_strongly_connected(lane_graph(roads))
    for lane in roads.driving:
        assert np.all(np.abs(np.diff(lane.yaw_rad)) < np.diff(lane.s_m) / 5)
        assert np.all(np.abs(np.diff(lane.points[:, 2])) < 0.13 * np.diff(lane.s_m))
        for onward in (roads.lanes[index] for index in lane.successors):
            assert math.dist(lane.points[-1], onward.points[0]) < 0.02
            assert abs(wrap(lane.yaw_rad[-1] - onward.yaw_rad[0])) < 0.02


@pytest.mark.parametrize("name", SHIPPED)
def test_no_sidewalk_lies_on_a_driving_lane(name):
    roads = load_town(name).roads
    for lane in (lane for lane in roads.lanes if lane.kind == "sidewalk"):
        for edge in (lane.edge(-1), lane.edge(1)):
            lanes, points = roads.nearest_many(edge)
            at = roads.first_index[lanes] + points
            apart_m = np.linalg.norm(roads.points[at] - edge, axis=1)
            assert np.all(apart_m > roads.width_m[at] / 2)


def test_sidewalks_run_unbroken_round_the_corners():
    sidewalks = [lane for lane in load_town("Practice").roads.lanes if lane.kind == "sidewalk"]
    ends = np.concatenate([lane.points[[0, -1]] for lane in sidewalks])
    assert KDTree(ends).query(ends, k=2)[0].max() < 0.02


@pytest.mark.parametrize(("centre", "arms"), [([90, 90], 4), ([90, 0], 3)])
def test_streets_stop_at_a_roundabout_which_has_no_signals(tmp_path, centre, arms):
    roads = town_of(
        tmp_path,
        "streets:\n- {points: [[0, 0], [180, 0], [180, 180], [0, 180]], loop: true}\n"
        "- points: [[90, 0], [90, 180]]\n- points: [[0, 90], [180, 90]]\n"
        f"roundabouts: [{{centre: {centre}}}]",
    ).roads
    assert nx.is_strongly_connected(lane_graph(roads))
    assert np.linalg.norm(centres(roads)[:, :2] - centre, axis=1).min() == pytest.approx(20, 0.01)
    ring = [lane for lane in open_lanes(roads) if math.dist(lane.points[0, :2], centre) < 21]
    assert len(ring) == arms and all(lane.turn_rad < 0 for lane in ring)
    assert all(math.dist(signal.position[:2], centre) > 50 for signal in roads.signals)


def test_a_street_chooses_its_lines_and_its_parking(tmp_path):
    style = "centre_line: solid\ncentre_colour: white\nedge_lines: true\nparking_m: 2.5"
    roads = town_of(tmp_path, f"streets: [{RING}]\nradius_m: 15\n{style}").roads
    for lane in roads.driving:
        marks = [(mark.kind, mark.colour) for mark in (*lane.left_marks, *lane.right_marks)]
        assert marks == [("solid", "white")] * 2
        beside = roads.lanes[lane.right]
        assert (beside.kind, beside.width_m[0]) == ("parking", 2.5)


def test_markings_are_as_in_carla():
    roads = load_town("Practice").roads
    for lane in roads.driving:
        marks = [(mark.kind, mark.colour) for mark in lane.left_marks]
        if lane.junction is not None:
            assert not marks and not lane.right_marks
        elif roads.neighbour(lane, -1):
            assert marks == [("broken", "white")] and lane.may_leave_left.all()
        else:
            kind = "solid solid" if roads.neighbour(lane, 1) else "broken"
            assert marks == [(kind, "yellow")] and not lane.may_leave_left.any()


def test_practice_has_a_stop_sign_junction_and_a_crossroads_whose_lights_take_turns():
    roads = load_town("Practice").roads
    stops = [signal for signal in roads.signals if not signal.is_light]
    assert len(stops) == 3
    assert all(math.dist(roads.pose(s.stop_lines[0])[:2], (75, 150)) < 10 for s in stops)
    crossroads = [s for s in roads.signals if math.dist(s.position[:2], (75, 70)) < 16]
    assert sorted((s.phase, s.phases) for s in crossroads) == [(n, 4) for n in range(4)]
    for signal in roads.signals:
        ahead_m, right_m = roads.pose(signal.stop_lines[0]).locate(*signal.position[:2])
        assert -2 < ahead_m < 0 and right_m > 2


def test_town04_is_a_sketch_with_an_overpass_and_town06_one_with_no_oncoming_lane():
    four, six = load_town("Town04"), load_town("town06")
    assert (four.map, six.map, load_town("Town01").map) == ("sketch", "sketch", "plan")
    assert "sketch" in str(four)
    above, below = (four.roads.nearest(9, 31, z) for z in (11, 0))
    assert four.roads.pose(above).z_m - four.roads.pose(below).z_m == pytest.approx(11)
    assert four.roads.lanes[above.lane].junction is None
    assert any(four.roads.oncoming(lane) for lane in open_lanes(four.roads))
    assert not any(six.roads.oncoming(lane) for lane in six.roads.driving)


def test_a_ramp_leaves_from_the_outer_lane_with_no_signal():
    roads = load_town("Town04").roads
    lanes = [roads.lanes[roads.nearest(40, y, 11).lane] for y in (27.25, 30.75, 34.25, 37.75)]
    assert [len(lane.successors) for lane in lanes] == [1, 1, 1, 2]
    assert not {line.lane for line in roads.signal_at} & {lane.id for lane in lanes}


def test_a_plan_gives_one_map_however_it_was_saved(tmp_path):
    text = "# Café\n" + (PLANS / "Town02.yaml").read_text()
    saved = town_of(tmp_path, "\ufeff" + text.replace("\n", "\r\n"), "my tówn.YAML")
    assert saved.name == "my tówn"
    assert saved.opendrive == load_town("Town02").opendrive


def test_the_text_does_not_hang_on_the_last_bit_of_a_sine(monkeypatch):
    """Machines differ by that much, and the text's hash names datasets."""
    before = [load_town(name).map_hash for name in SHIPPED]
    for name in ("sin", "cos", "tan", "atan2"):
        exact = getattr(math, name)
        monkeypatch.setattr(math, name, lambda *a, exact=exact: exact(*a) * (1 + 2**-52))
    assert [load_town(name).map_hash for name in SHIPPED] == before


def test_a_ring_with_no_junction_can_be_lapped(tmp_path):
    roads = town_of(tmp_path, f"look: looks/mine.yaml\nstreets: [{RING}]").roads
    assert sorted(map(len, nx.strongly_connected_components(lane_graph(roads))))[0] > 50
    assert load_town(tmp_path / "mine.yaml").look == str(tmp_path / "looks/mine.yaml")
    axes = Figure().subplots()
    draw_roads(axes, roads)
    assert axes.get_ylim()[0] > 94 and axes.get_ylim()[1] < -4


def test_streets_laid_end_to_end_change_their_number_of_lanes(tmp_path):
    text = "streets:\n- {points: [[0, 0], [60, 0]], dead_end: true}\n"
    text += "- {points: [[60, 0], [120, 0]], dead_end: true, lanes: 2}\ncorner_m: 10"
    roads = town_of(tmp_path, text).roads
    assert len(roads.lanes[roads.nearest(20, 2).lane].successors) == 2
    assert all(roads.lanes[roads.nearest(100, y).lane].successors for y in (-2, -6))
    assert roads.signals == ()


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("streets: []", "streets"),
        (f"streets: [{RING}]\nroundabouts: [{{centre: [45, 45], radius_m: 80}}]", "wholly inside"),
        (f"streets: [{RING}]\nlane_width: 3", "Did you mean 'lane_width_m'"),
        (f"streets: [{RING}]\nlanes: 0", "lanes"),
        (f"streets: [{RING}]\nradius_m: .nan", "radius_m"),
        (f"streets: [{RING}]\nradius_m: 5", "needs over 8.3 m"),
        (f"streets: [{RING}]\nstop_signs: [[45, 0]]", "no streets cross at [45, 0]. Give"),
        (f"streets: [{RING}, {RING}]", "wholly on other streets"),
        (f"streets: [{RING}, points: [[45, 0], [45, 70]]]", "ends at [45, 70]"),
        (f"streets: [{RING}, points: [[45, 0, 3], [45, 90, 3]]]", "3.0 m apart in height"),
        ("streets: [points: [[0, 0], [0.4, 0]]]", "within 1 m of each other at [0, 0]. Remove"),
        ("streets: [points: [[0, 0], [1.5, 0]]]", "only 1.5 m long. Make it longer than 2 m"),
        ("streets: [points: [[0, 0], [20, 0, 9]]]", "steeper than 15%. A point's third number"),
        ("streets: [{points: [[0, 0], [50, 0]], loop: true}]", "itself at [50, 0]. List its"),
        ("streets: [points: [[0, 0], [1.0e+9, 0]]]", "20000"),
        ("streets: [" + "points: [[0, 0], [20000, 0]]," * 11 + "]", "limit is 200 km"),
        ("streets: [" + "points: [[0, 0], [200, 0]]," * 150 + "]", "limit is 100"),
        (
            "one_way: true\nstreets:\n- {points: [[0, 0], [50, 0]], dead_end: true}\n"
            "- {points: [[50, 50], [50, 0]], dead_end: true}",
            "no way out",
        ),
    ],
)
def test_a_bad_plan_is_refused_with_its_file_and_fault(tmp_path, text, fault):
    with pytest.raises(UserError, match=rf"mine\.yaml.*{re.escape(fault)}"):
        town_of(tmp_path, text)


@settings(derandomize=True, deadline=None)
@given(st.floats(10, 40), st.floats(-10, 10), st.floats(-1.2, 1.2))
def test_a_joining_curve_arrives_where_it_should(x_m, y_m, yaw_rad):
    end = joining(Pose(0, 0, 0, 0), Pose(x_m, y_m, 1, yaw_rad)).end
    assert end == pytest.approx((x_m, y_m, 1, yaw_rad), abs=0.01)


streets = st.fixed_dictionaries(
    {
        "points": st.lists(
            st.tuples(*[st.integers(0, 8).map(lambda n: 25 * n)] * 2),
            min_size=2,
            max_size=4,
            unique=True,
        ),
        "dead_end": st.just(True),
        "radius_m": st.just(25),
        "loop": st.sampled_from([False, False, True]),
        "one_way": st.booleans(),
        "lanes": st.integers(1, 2),
        "median_m": st.sampled_from([0, 0, 3]),
    }
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(streets, min_size=1, max_size=3))
def test_any_plan_is_refused_or_gives_lanes_that_join(streets):
    try:
        opendrive = build_opendrive(Plan.checked({"streets": streets}, "plan"))
    except UserError:
        return
    world_map = carla.Map("plan", opendrive)
    for road in ElementTree.fromstring(opendrive).iterfind("road[@junction!='-1']"):
        for lane in road.iterfind("lanes/laneSection/right/lane[@type='driving']"):
            place = int(road.get("id")), int(lane.get("id"))
            first, last = (
                world_map.get_waypoint_xodr(*place, s_m)
                for s_m in (0.01, float(road.get("length")) - 0.01)
            )
            for end, (beyond,) in ((first, first.previous(0.02)), (last, last.next(0.02))):
                assert beyond.transform.location.distance(end.transform.location) < 0.1
