"""Finds the part of the picture where the car's own body would give the label away.

A side camera sees the body shifted, and a new viewpoint drags it along with the road, each in step
with the label. CARLA cannot leave the body out, so every place that it may take is painted over,
in training and in driving alike.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import product

import cv2
import numpy as np
from cv2.typing import MatLike

from agents.model_card import Outline, Preprocessing
from recordings.episode import EpisodeInfo
from scenarios.camera import Camera
from simulator.embedded.bodywork import bodywork
from simulator.embedded.view import View
from steerlab_common.errors import UserError
from training.recipes import Recipe
from training.samples.viewpoint import MOVE_M, TURN_DEG, Viewpoints

# CARLA's mesh and our outline of it differ a little, and its suspension moves.
_MARGIN_M = 0.05
_MARGIN = np.ones((7, 7), np.uint8)
_MOST_BLANKED = 0.7


def body_outline(
    infos: Iterable[EpisodeInfo], recipe: Recipe, preprocessing: Preprocessing
) -> Outline:
    """Empty where the body is out of sight, or is in the same place in every picture.

    What `preprocessing` blanks already, as a parent's may, stays blank.
    """
    uses_sides = recipe.side_cameras != "none"
    rigs = {(i.camera, i.side_cameras and uses_sides, not i.imported) for i in infos if i.camera}
    places = np.zeros((preprocessing.height, preprocessing.width), np.uint8)
    for camera, has_sides, is_ours in rigs:
        moves = is_ours and recipe.augment.viewpoint > 0
        for silhouette in _silhouettes(camera, has_sides, moves, preprocessing):
            places |= np.asarray(silhouette, np.uint8)
    if not places.any():
        return preprocessing.blank
    if recipe.augment.mirror:
        places = places | places[:, ::-1]
    points = np.argwhere(cv2.dilate(places, _MARGIN))[:, ::-1]
    corners = cv2.convexHull(np.array([*points, *preprocessing.blank], np.int32))
    if cv2.contourArea(corners) > _MOST_BLANKED * places.size:
        raise UserError(
            "The car's own body fills most of this camera's picture. Side cameras and the "
            "viewpoint augmentation move it in step with the label, which a network would learn "
            "in place of the road. Record with the camera outside the cabin and further forward, "
            "or use a recipe with 'side_cameras: none' and 'augment: {viewpoint: 0}'."
        )
    return tuple((x, y) for x, y in corners[:, 0].tolist())


def _silhouettes(
    camera: Camera, has_sides: bool, moves: bool, preprocessing: Preprocessing
) -> Iterator[MatLike]:
    if has_sides:
        yield from (_silhouette(each, preprocessing) for each in camera.with_sides())
    if moves:
        centre, viewpoints = _silhouette(camera, preprocessing), Viewpoints(camera, preprocessing)
        for right, turn in product((-1, 0, 1), repeat=2):
            yield viewpoints.seen_from(centre, right * MOVE_M, turn * math.radians(TURN_DEG))


def _silhouette(camera: Camera, preprocessing: Preprocessing) -> MatLike:
    cover, mount = np.zeros((camera.height, camera.width), np.uint8), View.from_car(camera)
    for view in (mount, mount._replace(z_m=mount.z_m - _MARGIN_M)):
        if body := bodywork(view):
            cover[body.top :][body.cover] = 255
    return preprocessing.picture(cover)
