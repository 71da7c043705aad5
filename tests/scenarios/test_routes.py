"""Generated routes make a driver steer, and a town answers to each of its names."""

import shutil
from collections import Counter

import pytest

from evaluate.run import evaluate
from scenarios.route_files import read_routes, write_routes
from scenarios.routes import first_side, generate_routes
from scenarios.towns import load_town, match_town, town_key
from tests.evaluate.traces import AVENUE, town


@pytest.mark.parametrize("name", ["Town01", "Town02"])
@pytest.mark.parametrize("own_plan", [True, False])
def test_a_car_that_never_steers_finishes_no_route(request, tmp_path, name, own_plan):
    where = name if own_plan else request.getfixturevalue("carla_maps") / f"{name}.xodr"
    options = {"route_count": 8, "route_length_m": 100, "report": False, "baseline": False}
    routes = evaluate([where], agent="straight", out=tmp_path, workers=1, **options).routes
    assert routes["completion_pct"].max() < 45
    assert routes["lane_score"].max() < 35


@pytest.mark.parametrize("seed", range(3))
def test_routes_start_at_different_bends_to_the_left_and_right_in_turn(seed):
    paths = [route.path for route in generate_routes(load_town("Town01"), 10, seed, 150)]
    assert Counter(map(first_side, paths)) == {-1: 5, 1: 5}
    assert len({path.place(0) for path in paths}) == 10


def test_a_map_with_no_bend_still_has_routes():
    routes = generate_routes(town(AVENUE), 3, length_m=100)
    assert [round(route.path.length_m) for route in routes] == [100] * 3


@pytest.mark.parametrize("name", ["town02_opt", "Carla/Maps/Town02", "/Game/Carla/Maps/Town02_Opt"])
def test_a_town_answers_to_each_of_its_names(tmp_path, name):
    town02 = load_town(name)
    assert (town02.name, town_key(name)) == ("Town02", "town02")
    file = tmp_path / "routes.xml"
    write_routes(file, generate_routes(town02, 2, length_m=50))
    file.write_text(file.read_text().replace("Town02", name))
    assert len(read_routes(file, town02).routes) == 2


def test_the_map_that_is_spelt_as_asked_comes_first(tmp_path, shared_cases):
    both = ["Town01", "Town01_Opt"]
    assert [match_town(f"Carla/Maps/{name}", both) for name in both] == both
    shutil.copy(shared_cases / "routes/Example_Opt.xodr", tmp_path)
    layered = load_town("Example", tmp_path)
    assert read_routes(shared_cases / "routes/example.xml", layered).routes
