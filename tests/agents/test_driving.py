import math
from itertools import islice, takewhile

import numpy as np
import pytest

from agents.drivers import AgentFailure, expert, seeing
from agents.expert import expert_steer
from agents.loop import drive
from agents.navigator import Navigator
from scenarios.camera import Camera
from scenarios.commands import Command
from scenarios.roads.lanes import Light
from scenarios.roads.planner import path_through
from scenarios.routes import generate_routes
from scenarios.towns import load_town
from scenarios.vehicle import LENGTH_M, WIDTH_M
from scenarios.weather import load_weather
from simulator.embedded.world import EmbeddedWorld
from simulator.world import Scene


def ticks(town, navigator, driver=expert, **scene):
    scene = Scene(town, load_weather("ClearNoon"), navigator.path.pose(0), **scene)
    driving = islice(drive(EmbeddedWorld(), scene, navigator, driver), 20_000)
    return list(takewhile(lambda tick: tick.guidance.index < len(navigator.path) - 1, driving))


def plan(town, *points):
    return path_through(town.roads, [(x, y, 0, None) for x, y in points])


@pytest.mark.parametrize("name", ["Town01", "Town02", "Town04", "Town06"])
@pytest.mark.parametrize("own_plan", [True, False])
def test_the_expert_keeps_its_lane_and_speed(request, name, own_plan):
    town = load_town(name, None if own_plan else request.getfixturevalue("carla_maps"))
    for route in generate_routes(town, 2, seed=5):
        path, driven = route.path, ticks(town, Navigator(route.path))
        assert driven[-1].guidance.s_m > 398
        for state, guidance, *_ in driven:
            assert not state.collisions
            room_m = (path.width_m[guidance.index] - WIDTH_M) / 2
            assert abs(guidance.offset_m) < max(room_m, 0.3) or path.changing[guidance.index]
        if all(stop.signal.is_light for stop in path.stops):
            assert all(abs(tick.state.speed_mps * 3.6 - 10) < 0.5 for tick in driven)


def test_the_harness_waits_behind_the_line_at_red_and_crosses_before_the_next():
    town, waits = load_town("Town02"), 0
    for route in generate_routes(town, 3):
        driven = ticks(town, Navigator(route.path), cycle_lights=True)
        for stop in route.path.stops:
            passed = [t for t in driven if 0 < t.guidance.s_m - stop.s_m < LENGTH_M / 2 + 1]
            assert all(stop.signal.light_at(t.state.time_s) is not Light.RED for t in passed)
        waits += sum(tick.state.speed_mps < 0.1 for tick in driven)
    assert waits > 300


def test_the_harness_stops_once_at_a_stop_sign():
    town = load_town("Practice")
    routes = generate_routes(town, 20, length_m=150)
    path = next(
        r.path for r in routes if any(not stop.signal.is_light for stop in r.path.stops[:-1])
    )
    line_m = next(stop.s_m for stop in path.stops if not stop.signal.is_light)
    driven = ticks(town, Navigator(path))
    still = [t for t in driven if t.state.speed_mps < 0.1 and 0 < line_m - t.guidance.s_m < 4]
    assert 0 < len(still) < 60
    assert driven[-1].guidance.s_m > 148


def following(path):
    """A driver with a plan of its own."""
    navigator = Navigator(path)
    return lambda m: expert_steer(path, navigator.update(m.state.pose).index, m.state.pose, 2.8)


def test_another_legal_exit_is_planned_anew_to_the_same_length():
    town = load_town("Town01")
    asked, taken = plan(town, (50, 2), (130, 2)), plan(town, (50, 2), (88, 45), (88, 100))
    navigator = Navigator(asked, any_exit=True)
    driven = ticks(town, navigator, following(taken))
    assert len(navigator.plans) == 2
    assert [plan.turns[0].command for plan in navigator.plans] == [Command.STRAIGHT, Command.RIGHT]
    assert navigator.path.length_m == pytest.approx(asked.length_m, abs=0.6)
    assert abs(driven[-1].guidance.offset_m) < 0.1


def test_the_lane_change_command_ends_once_the_car_is_in_its_new_lane(carla_maps):
    town = load_town("Town06", carla_maps)
    start = town.roads.pose(town.roads.nearest(250, 251))
    driven = ticks(town, Navigator(path_through(town.roads, [start, start.moved(50, -3.5)])))
    told = [tick for tick in driven if tick.guidance.command is Command.LANE_LEFT]
    assert told[0].guidance.offset_m == pytest.approx(3.5, abs=0.1)
    assert told[0].expert_steer < -0.2
    assert told[-1].guidance.offset_m == pytest.approx(3.5 / 4, abs=0.1)
    assert all(abs(tick.expert_steer) < 0.02 for tick in driven[: driven.index(told[0])])


class Answers:
    uses_pedals = False

    def __init__(self, answer=0.0):
        self.answer = answer

    def steer(self, image, command):
        self.seen = image.shape, command
        return self.answer() if callable(self.answer) else self.answer


def first_tick(agent):
    town = load_town("Town01")
    path = plan(town, (72, 2), (88, 45))
    scene = Scene(town, load_weather("ClearNoon"), path.pose(0), (Camera(width=32, height=24),))
    return next(drive(EmbeddedWorld(), scene, Navigator(path), seeing(agent)))


@pytest.mark.parametrize(("uses", "told"), [(True, Command.RIGHT), (False, Command.FOLLOW)])
def test_an_agent_gets_its_picture_and_only_a_command_that_it_asked_for(uses, told):
    agent = Answers(np.array([[0.25]], np.float32))
    agent.uses_command = uses
    assert first_tick(agent).control.steer == 0.25
    assert agent.seen == ((24, 32, 3), told)


@pytest.mark.parametrize("answer", [math.nan, 1.01, None, "0", lambda: 1 / 0])
def test_steering_that_is_none_fails_the_agent(answer):
    agent = Answers(answer)
    agent.uses_command = False
    with pytest.raises(AgentFailure, match=r"from -1 to 1|ZeroDivisionError"):
        first_tick(agent)
