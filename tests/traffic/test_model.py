"""How other vehicles and pedestrians move, and how the expert drives among them."""

import numpy as np
import pytest

import steerlab
from benchmarks.traffic import overlaps, soak
from scenarios.geometry import Pose
from scenarios.roads.lanes import Light
from scenarios.towns import load_town
from simulator.actors import IS_WALKER, SIZES_M
from simulator.embedded.world import EmbeddedWorld
from simulator.traffic.model import counts_in
from simulator.world import Control
from steerlab_common.errors import UserError
from tests.traffic.staging import (
    BAD_DRIVERS,
    collisions_of,
    route,
    scene_on,
    straight_road,
    ticks_of,
)


@pytest.fixture(scope="module")
def town():
    return load_town("Town02")


@pytest.fixture(scope="module")
def minute(town):
    path = route(town)
    return ticks_of(scene_on(town, path, traffic="dense", cycle_lights=True), path, 60)


def noses(actors):
    return actors.spots + np.exp(1j * actors.poses[:, 3]) * SIZES_M[actors.shapes, 0] / 2


@pytest.mark.parametrize("name", ["Town02", "Practice", "random:6"])
def test_nothing_overlaps_jams_or_hits_the_expert(name):
    figures = soak(load_town(name), minutes=3)
    assert (figures["overlaps"], figures["hits"]) == (0, 0)
    assert figures["driven_m"] > 200
    assert max(figures[f"{who}_wait_s"] for who in ("car", "vehicle", "pedestrian")) < 150


def test_the_overlap_count_sees_an_overlap(minute):
    two = minute[0].actors.only(np.array([0, 0]))
    beside = two.poses.copy()
    beside[1, :4] = Pose(*beside[0, :4]).moved(right_m=2.5)
    assert (overlaps(two), overlaps(two._replace(poses=beside))) == (1, 0)


def test_a_seed_gives_the_same_traffic_and_another_seed_other_traffic(town, minute):
    path = route(town)
    scenes = (scene_on(town, path, traffic="dense", cycle_lights=True, seed=n) for n in (0, 1))
    same, other = (ticks_of(scene, path, 5)[-1].actors for scene in scenes)
    assert np.array_equal(same.poses, minute[149].actors.poses)
    assert not np.array_equal(same.poses, other.poses)


def test_vehicles_keep_to_lanes_and_pedestrians_cross_them(town, minute):
    walks = IS_WALKER[minute[0].actors.shapes]
    assert (len(walks) - walks.sum(), walks.sum()) == (70, 150)
    assert len(set(minute[0].actors.shapes)) == 8
    places = np.array([tick.actors.poses[:, :2] for tick in minute[::15]])
    lanes, points = town.roads.nearest_many(places.reshape(-1, 2))
    centres = town.roads.points[town.roads.first_index[lanes] + points, :2]
    off_m = np.linalg.norm(places - centres.reshape(places.shape), axis=2)
    assert off_m[:, ~walks].max() < 0.6
    assert (off_m[:, walks].min(axis=0) < 1).sum() > 10
    assert (off_m[:, walks] > 2.5).mean() > 0.85


def test_no_vehicle_crosses_a_line_on_red_and_many_cross_on_green(town, minute):
    fronts = np.array([noses(tick.actors)[:70] for tick in minute])
    shown = []
    for place, signal in town.roads.signal_at.items():
        line = town.roads.pose(place)
        local = (fronts - complex(*line[:2])) * np.exp(-1j * line.yaw_rad)
        crosses = (local.real[:-1] < 0.3) & (local.real[1:] >= 0.3) & (abs(local.imag[1:]) < 1)
        shown += [signal.light_at(tick / 30) for tick in crosses.nonzero()[0]]
    assert shown.count(Light.GREEN) > 40 and Light.RED not in shown


def test_vehicles_halt_at_stop_signs():
    town = load_town("Practice")
    path = route(town)
    ticks = ticks_of(scene_on(town, path, traffic="60,0"), path, 60)
    fronts = np.array([noses(tick.actors) for tick in ticks])
    speeds, slowest = np.array([tick.actors.speeds_mps for tick in ticks]), []
    for place in (place for place, signal in town.roads.signal_at.items() if not signal.is_light):
        line = town.roads.pose(place)
        local = (fronts - complex(*line[:2])) * np.exp(-1j * line.yaw_rad)
        crosses = (local.real[:-1] < 0.3) & (local.real[1:] >= 0.3) & (abs(local.imag[1:]) < 1)
        slowest += [speeds[t - 90 : t, n].min() for t, n in np.argwhere(crosses) if t > 90]
    assert len(slowest) > 3 and max(slowest) < 0.1


def test_vehicles_queue_behind_a_car_that_stands(town):
    path = straight_road(town, 80)
    path = type(path)(town.roads, path.places[100:])
    scene = scene_on(town, path, traffic="90,0")
    ticks = ticks_of(scene, path, 60, lambda _: Control(0.0, brake=1.0))
    last = ticks[-1]
    offsets = np.array([last.state.pose.locate(x, y) for x, y in last.actors.poses[:, :2]])
    behind = (abs(offsets[:, 1]) < 1) & (offsets[:, 0] < 0) & (offsets[:, 0] > -20)
    assert behind.sum() >= 2 and not last.actors.speeds_mps[behind].any()
    assert not any(tick.state.collisions for tick in ticks)


@pytest.mark.parametrize("name", BAD_DRIVERS)
def test_scripted_drivers_earn_exactly_their_collisions(town, name):
    hits = collisions_of(EmbeddedWorld(), (town, name))
    assert [kind for kind, *_ in hits] == BAD_DRIVERS[name][2]


def test_the_expert_finishes_nocrash_pairs_in_dense_traffic(shared_data, carla_maps, tmp_path):
    pairs = (shared_data / "routes/nocrash_Town02.xml").read_text().split("</route>")
    (tmp_path / "few.xml").write_text("</route>".join([*pairs[:3], "</routes>"]))
    conditions = {"speed": 20, "traffic": "dense", "lights": "cycle", "rules": "nocrash"}
    routes = steerlab.evaluate(
        "Town02",
        maps=carla_maps,
        routes=tmp_path / "few.xml",
        agent="expert",
        baseline=False,
        workers=1,
        out=tmp_path / "out",
        **conditions,
    ).routes
    assert routes.success.all() and not routes.infractions.any()
    assert routes.red_lights_met.sum() >= 3


@pytest.mark.parametrize("kmh", [5, 30, 50])
def test_the_expert_holds_its_speed_and_slows_for_bends(town, kmh):
    path = route(town, 600)
    ticks = ticks_of(scene_on(town, path, cruise_mps=kmh / 3.6), path, 40)
    speeds_kmh = np.array([tick.state.speed_mps * 3.6 for tick in ticks])
    turning = np.array([abs(tick.expert_steer) > 0.25 for tick in ticks])
    assert speeds_kmh.max() == pytest.approx(kmh, abs=1)
    assert speeds_kmh[turning].max(initial=0) < 24
    assert max(abs(tick.guidance.offset_m) for tick in ticks) < 0.7


def test_named_densities_scale_with_a_town_and_too_many_are_refused(town):
    assert counts_in(town, "regular") == (15, 50)
    assert counts_in(load_town("random:3"), "dense")[1] == 0  # it has no sidewalks
    with pytest.raises(UserError, match=r"Town02 has room for \d+ vehicles, not 300"):
        counts_in(town, "300,0")


def test_a_road_that_leads_nowhere_has_no_vehicles_but_can_stage_one(tmp_path):
    (tmp_path / "Lane.yaml").write_text("streets: [{points: [[0, 0], [300, 0]], dead_end: true}]")
    town = load_town(tmp_path / "Lane.yaml")
    assert counts_in(town, "dense") == (0, 0)
    path = straight_road(town)
    assert not len(ticks_of(scene_on(town, path, traffic="dense"), path, 1)[-1].actors.ids)
    assert len(collisions_of(EmbeddedWorld(), (town, "vehicle"))) == 1
