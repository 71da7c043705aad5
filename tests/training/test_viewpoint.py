import math

import numpy as np
import pytest

from agents.expert import expert_steer, steer_from_aside
from scenarios.camera import Camera
from scenarios.roads.planner import path_through
from scenarios.towns import load_town
from scenarios.vehicle import CRUISE_MPS
from scenarios.weather import load_weather
from simulator.embedded.world import EmbeddedWorld
from simulator.world import Scene
from training.networks import NETWORKS
from training.recipes import load_recipe
from training.samples.viewpoint import Viewpoints

MOVES = [(0.6, 0), (-0.6, 0), (0, math.radians(8)), (0.4, math.radians(-6))]


@pytest.fixture(scope="module")
def path():
    return path_through(load_town("Town01").roads, [(30, 2, 0, None), (60, 2, 0, None)])


@pytest.mark.parametrize(("right_m", "turn_rad"), MOVES)
@pytest.mark.parametrize("camera", [Camera(), Camera(width=200, fov_deg=70, z_m=2, yaw_deg=5)])
def test_a_moved_picture_shows_the_road_as_the_simulator_does(path, camera, right_m, turn_rad):
    world = EmbeddedWorld()
    preprocessing = load_recipe("default").preprocessing(NETWORKS["pilotnet"])
    camera = camera.model_copy(update={"kind": "segmentation"})  # a lens's dark corners do not move

    def picture(pose):
        world.start(Scene(load_town("Town01"), load_weather("ClearNoon"), pose, (camera,)))
        return preprocessing.picture(world.images()[0])

    here, there = picture(path.pose(0)), picture(path.pose(0).moved(0, right_m, turn_rad))

    def error(sign):
        moved = Viewpoints(camera, preprocessing).seen_from(here, sign * right_m, sign * turn_rad)
        return np.abs(moved.astype(float) - there)[30:, 30:-30].mean()

    assert error(1) < 0.6 * min(error(0), error(-1))


@pytest.mark.parametrize(("right_m", "turn_rad"), MOVES)
@pytest.mark.parametrize("offset_m", [0, -3])
def test_its_label_is_what_the_expert_steers_from_there(path, offset_m, right_m, turn_rad):
    here = path.pose(0).moved(0, offset_m)
    label = steer_from_aside(expert_steer(path, 0, here, CRUISE_MPS), offset_m, right_m, turn_rad)
    there = here.moved(0, right_m, turn_rad)
    assert label == pytest.approx(expert_steer(path, 0, there, CRUISE_MPS), abs=0.03)
