import math

import numpy as np
import pandas as pd
import pytest

from scenarios.geometry import Pose, wrap
from scenarios.vehicle import CRUISE_MPS
from simulator.embedded.car import Car
from simulator.world import TICK_S, Control

ORIGIN = Pose(0, 0, 0, 0)


def held(car, control, seconds, **options):
    for _ in range(round(seconds / TICK_S)):
        car.advance(control, TICK_S, **options)
    return car


@pytest.mark.parametrize("name", ["oracle_eastbound", "oracle_westbound"])
def test_curvature_is_within_5_percent_of_carlas(shared_data, name):
    trace = pd.read_csv(shared_data / "vehicle-traces" / f"{name}.csv")
    travelled_m = np.hypot(np.diff(trace.x), np.diff(trace.y))
    theirs = wrap(np.diff(np.radians(trace.yaw))) / travelled_m
    car, ours = Car(ORIGIN), []
    for steer, distance_m in zip(trace.steer_norm, travelled_m, strict=False):
        before = car.pose
        for _ in range(6):
            car.speed_mps = distance_m / 0.2
            car.advance(Control(steer, 0.27), TICK_S)
        ours.append(wrap(car.pose.yaw_rad - before.yaw_rad) / math.dist(car.pose[:2], before[:2]))
    usable = ((trace.speed_mph > 17.4) & (trace.cte_m.abs() < 2)).to_numpy()[:-1]
    ours, theirs = np.array(ours)[usable], theirs[usable]
    assert ours @ theirs / (theirs @ theirs) == pytest.approx(1, abs=0.05)
    assert np.corrcoef(ours, theirs)[0, 1] > 0.99


def test_most_of_a_steering_change_shows_within_a_fifth_of_a_second():
    car = Car.rolling(ORIGIN, 9)
    control = Control(0.05, car.throttle)
    first, second, third = (held(car, control, 0.2).pose.yaw_rad for _ in range(3))
    assert first / (third - second) == pytest.approx(0.7, abs=0.05)


def test_positive_steering_turns_right():
    pose = held(Car.rolling(ORIGIN, CRUISE_MPS), Control(0.6, 0.12), 1).pose
    assert pose.y_m > 1
    assert math.degrees(pose.yaw_rad) == pytest.approx(34, abs=3)


def test_the_throttle_that_a_rolling_car_starts_with_holds_its_speed():
    car = Car.rolling(ORIGIN, CRUISE_MPS)
    assert held(car, Control(0, car.throttle), 5).speed_mps == pytest.approx(CRUISE_MPS)


def test_the_motor_lags_and_then_pulls():
    car = Car(ORIGIN)
    assert held(car, Control(0, 1), 0.1).speed_mps < 0.2
    assert 8 < held(car, Control(0, 1), 2).speed_mps < 10


def test_brakes_stop_the_car_and_hold_it_on_a_hill():
    car = held(Car.rolling(ORIGIN, CRUISE_MPS), Control(0, brake=1), 0.5, slope=0.1)
    stopped = car.pose
    assert held(car, Control(1, brake=1), 2, slope=0.1).pose == stopped
    assert 0.3 < stopped.x_m < 0.6
    assert held(car, Control(0), 1, slope=0.1).speed_mps < 0


def test_reverse_backs_the_car():
    assert held(Car(ORIGIN), Control(0, 0.5), 2, reverse=True).pose.x_m < -2


def test_controls_past_their_range_act_as_its_ends():
    wild, full = (held(Car(ORIGIN), control, 1) for control in (Control(7, 3, -2), Control(1, 1)))
    assert wild == full
