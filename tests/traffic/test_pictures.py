"""Other actors in both kinds of camera."""

from dataclasses import replace

import numpy as np
import pytest

from scenarios.camera import Camera
from scenarios.segmentation import COLOURS
from scenarios.towns import load_town
from scenarios.traffic import SHAPES
from scenarios.weather import load_weather
from simulator.actors import Actors
from simulator.embedded.world import EmbeddedWorld
from tests.traffic.staging import scene_on, straight_road

RGB = Camera(width=320, height=240)
CAMERAS = RGB, RGB.model_copy(update={"kind": "segmentation"})


@pytest.fixture(scope="module")
def picture():
    town, world = load_town("Town01"), EmbeddedWorld()
    scene = scene_on(town, straight_road(town), cameras=CAMERAS)

    def take(shape=None, weather="ClearNoon", braking=False):
        row = 1, shape, (30, 60, 200), (*scene.start.moved(9), 0), 0.0, braking
        actors = None if shape is None else Actors._make(np.array([value]) for value in row)
        world.start(replace(scene, actors=actors, weather=load_weather(weather)))
        return [image.astype(int) for image in world.images()]

    return take


@pytest.mark.parametrize("shape", range(len(SHAPES)))
def test_each_shape_is_drawn_as_high_as_its_box_in_both_cameras(picture, shape):
    (empty, no_classes), (rgb, classes) = picture(), picture(shape)
    body = (classes != no_classes).any(axis=2)
    assert (classes[body] == COLOURS["pedestrian" if SHAPES[shape].is_walker else "car"]).all()
    assert np.abs(rgb - empty)[body].mean() > 25
    nearest_m = 9 - RGB.x_m - SHAPES[shape].length_m / 2
    assert body.any(axis=1).sum() == pytest.approx(
        160 * SHAPES[shape].height_m / nearest_m, rel=0.2
    )


def test_a_vehicle_darkens_the_road_more_in_sunshine(picture):
    def shaded(weather):
        (empty, no_classes), (rgb, classes) = picture(weather=weather), picture(4, weather)
        return ((rgb < 0.85 * empty).all(axis=2) & (classes == no_classes).all(axis=2)).sum()

    assert shaded("ClearSunset") > 100 and shaded("ClearNoon") > shaded("HardRainNoon") > 0


def test_lamps_shine_at_night_and_brighter_under_braking(picture):
    def reddest(*arguments):
        rgb, classes = picture(0, *arguments)
        return (rgb[..., 0] - rgb[..., 1])[(classes == COLOURS["car"]).all(axis=2)].max()

    assert reddest("ClearNight", True) > reddest("ClearNight", False) > 60
    assert reddest("ClearNoon", True) > reddest("ClearNoon", False) + 50
