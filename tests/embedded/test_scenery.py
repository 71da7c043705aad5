import math

import numpy as np
import pytest
import shapely
from scipy.spatial import KDTree

from scenarios.geometry import Pose
from scenarios.looks import LOOKS, load_look, look_of
from scenarios.towns import Town, load_town
from scenarios.vehicle import LENGTH_M
from scenarios.weather import presets
from simulator.embedded.body import Body
from simulator.embedded.car import Car
from simulator.embedded.stage import stage_for
from simulator.world import TICK_S, Collision, Control, Scene
from steerlab_common.errors import UserError

CRUISE = Control(0, 0.117)


def drive(world, town, start, ticks, control=CRUISE):
    world.start(Scene(town, presets()["ClearNoon"], start))
    return [world.step(control) for _ in range(ticks)]


def assert_lanes_are_clear_and_level(town):
    """Checked against the lanes' own points, not the outlines that placed the scenery."""
    stage = stage_for(town)
    points = np.concatenate([lane.edge(s) for lane in town.roads.driving for s in (-1, 0, 1)])
    props = stage.scenery.props
    tree = shapely.STRtree(shapely.points(points))
    which, near = tree.query([prop.footprint() for prop in props], "dwithin", 0.1)
    foot_m, top_m = np.array([(p.pose.z_m, p.pose.z_m + p.height_m) for p in props]).T
    in_the_way = (foot_m[which] < points[near, 2] + 3) & (top_m[which] > points[near, 2])
    assert [props[index] for index in which[in_the_way]] == []
    assert max(abs(stage.ground.height_m(x, y, z) - z) for x, y, z in points[::25].tolist()) < 0.3


@pytest.mark.parametrize("name", ["Town01", "Town02", "Town04", "Town06", "Practice"])
def test_nothing_stands_on_the_lanes_of_our_plans(name):
    assert_lanes_are_clear_and_level(load_town(name))


@pytest.mark.parametrize("name", ["Town01", "Town02", "Town04", "Town06"])
def test_nothing_stands_on_the_lanes_of_carlas_maps(carla_maps, name):
    assert_lanes_are_clear_and_level(load_town(name, carla_maps))


def test_cars_park_in_parking_lanes_and_leave_the_driving_lanes_clear(odd_lanes):
    assert_lanes_are_clear_and_level(odd_lanes)
    assert any(3.5 < car.pose.y_m < 6 for car in stage_for(odd_lanes).scenery.of_kind("car"))


def test_every_signal_has_a_post_near_its_stop_line(practice):
    posts = {prop.signal: prop for prop in stage_for(practice).scenery.props if prop.signal}
    for signal in practice.roads.signals:
        post, line = posts[signal.id], practice.roads.pose(signal.stop_lines[0])
        assert post.kind == ("traffic_light" if signal.is_light else "stop_sign")
        ahead_m, right_m = line.locate(*post.pose[:2])
        assert abs(ahead_m) < 5 and 2 < right_m < 12


def lone(stage, kind):
    """A prop of a kind, and a start from which nothing else is in the way."""
    for prop in stage.scenery.of_kind(kind):
        beside_m = prop.width_m / 2 + LENGTH_M / 2
        run = [prop.pose.moved(0, -beside_m - gap_m, math.pi / 2) for gap_m in (2, 1, -0.1)]
        if [stage.obstacles.touching(pose) for pose in run] == [[], [], [prop]]:
            return prop, run[0]
    raise AssertionError(f"no {kind} stands free")


@pytest.mark.parametrize(
    ("kind", "type_id"),
    [("pole", "static.pole"), ("building", "static.building"), ("car", "vehicle.parked")],
)
def test_a_hit_stops_the_car_and_is_reported_while_it_touches(world, practice, kind, type_id):
    prop, start = lone(stage_for(practice), kind)
    states = drive(world, practice, start, 60)
    first = next(tick for tick, state in enumerate(states) if state.collisions)
    assert {state.collisions for state in states[first:]} == {(Collision(prop.actor_id, type_id),)}
    assert math.dist(states[-1].pose[:2], start[:2]) == pytest.approx(2, abs=0.03)
    assert states[-1].speed_mps < 0.1
    assert (prop.actor_id != 0) == (kind == "car")


def test_a_car_can_back_away_from_what_it_hit(practice):
    stage = stage_for(practice)
    body = Body(stage, Car.rolling(lone(stage, "building")[1], 20))
    assert [body.advance(CRUISE, TICK_S) for _ in range(10)][-1]
    assert not [body.advance(Control(0, 0.5), TICK_S, reverse=True) for _ in range(30)][-1]


def test_parked_cars_have_ids_of_their_own(practice):
    cars = stage_for(practice).scenery.of_kind("car")
    assert len({car.actor_id for car in cars}) == len(cars) > 5


def test_a_hard_swerve_over_the_kerb_mostly_hits_nothing(world):
    town = load_town("Town01")
    starts = [lane.pose(30) for lane in town.roads.driving if lane.length_m > 30]
    hits = [drive(world, town, start, 32, Control(0.6, 0.117))[-1].collisions for start in starts]
    assert sum(map(bool, hits)) < 0.1 * len(hits)


def test_going_straight_on_at_a_t_junction_soon_hits_something(world):
    town = load_town("Town02")
    lanes = town.roads.lanes
    stems = [
        lane
        for lane in town.roads.driving
        if len(lane.successors) == 2 and all(abs(lanes[n].turn_rad) > 1 for n in lane.successors)
    ]
    hits = [drive(world, town, stem.pose(-1), 300)[-1].collisions for stem in stems]
    assert len(stems) == 8 and sum(map(bool, hits)) >= 7


def test_the_car_keeps_to_its_level_at_an_overpass(world, overpass):
    over = drive(
        world, overpass, overpass.roads.pose(overpass.roads.nearest(-2, -70)), 800, Control(0, 0.25)
    )
    under = drive(world, overpass, Pose(-30, 2, 0, 0), 600)
    for states, height_m in ((over, 9), (under, 0)):
        crossing = min(states, key=lambda state: math.hypot(*state.pose[:2]))
        assert math.hypot(*crossing.pose[:2]) < 2.1
        assert crossing.pose.z_m == pytest.approx(height_m, abs=0.1)
        assert not any(state.collisions for state in states)
        assert np.abs(np.diff([state.pose.z_m for state in states])).max() < 0.03
    assert over[-1].pose.y_m > 40


def test_a_parapet_keeps_the_car_on_the_bridge(world, overpass):
    last = drive(world, overpass, Pose(-2, -3, 9, math.pi / 2), 90, Control(0.3, 0.117))[-1]
    assert last.collisions == (Collision(0, "static.wall"),)
    assert last.pose.z_m == pytest.approx(9, abs=0.1)


def test_plants_stand_on_the_land(overpass):
    stage = stage_for(overpass)
    feet = np.array([prop.pose[:3] for prop in stage.scenery.of_kind("broadleaf")])
    assert feet[:, 2] == pytest.approx(stage.ground.lift(feet[:, :2])[:, 2], abs=1e-3)
    assert np.ptp(feet[:, 2]) > 5
    assert KDTree(overpass.roads.points[:, :2]).query(feet[:, :2])[0].min() > 4


@pytest.mark.parametrize(
    ("name", "chosen", "expected"),
    [
        ("Town02", "town06", "Town06"),
        ("town02", None, "Town02"),
        ("Town02_Opt", None, "Town02"),
        ("Ulm", None, "default"),
    ],
)
def test_a_look_is_found_by_choice_then_by_name_then_by_default(name, chosen, expected):
    assert look_of(Town(name, "plan", "", "", chosen)) == load_look(expected)


def test_no_two_looks_share_a_road_a_building_or_a_barrier():
    looks = [load_look(path) for path in LOOKS.glob("*.yaml")]
    parts = [part for x in looks for part in (x.road, *x.street.buildings, *x.street.barriers)]
    assert len(looks) == 6 and len(set(parts)) == len(parts)


def test_editing_a_look_changes_the_scenery(town_from, tmp_path):
    look = tmp_path / "my look.yaml"
    plan = f"look: {look}\nstreets: [{{points: [[0, 0], [150, 0]], dead_end: true}}]"
    town, counts = town_from("street.yaml", plan), []
    for built in (0, 1):
        look.write_text(f"street: {{built: {built}}}")
        counts.append(len(stage_for(town).scenery.of_kind("building")))
    assert counts[0] == 0 < counts[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("roads: [1, 2, 3]", "Did you mean 'road'"),
        ("road: grey", r"road: expected \[red, green, blue\]"),
        ("road: [0, 0, 300]", "road: 2: .* 255"),
        ("hills_m: .nan", "hills_m"),
        ("street: {buildings: [{storeys: [5, 2]}]}", r"storeys: expected \[least, most\]"),
        ("street: {plants: [{kind: cactus}]}", "conifer"),
    ],
)
def test_a_faulty_look_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "look.yaml").write_text(text)
    with pytest.raises(UserError, match=f"look.yaml.*{message}"):
        load_look(tmp_path / "look.yaml")


@pytest.mark.parametrize(("look", "fault"), [("Twon02", "'Town02'"), ("lost.yaml", "no such file")])
def test_a_look_that_is_not_found_is_traced_to_its_plan(town_from, look, fault):
    plan = f"look: {look}\nstreets: [{{points: [[0, 0], [50, 0]], dead_end: true}}]"
    with pytest.raises(UserError, match=f"street.yaml: look: .*{fault}"):
        look_of(town_from("street.yaml", plan))
