"""Redraws a picture as if the car stood a little aside and turned, after Bojarski et al.

A turn is exact. A sideways move is exact for the road, which is taken to be flat, and shears what
stands on it. So every frame also teaches the way back to the lane's centre.
"""

import math

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.random import Generator

from agents.expert import steer_from_aside
from agents.model_card import Preprocessing
from scenarios.camera import Camera
from scenarios.geometry import Floats

MOVE_M = 0.6
TURN_DEG = 8.0


class Viewpoints:
    """For frames that our expert labelled, because the new label follows from its steering law."""

    def __init__(self, camera: Camera, preprocessing: Preprocessing) -> None:
        self._to_picture = _cropping(camera, preprocessing) @ _projection(camera)
        self._to_ground = np.linalg.inv(self._to_picture)
        self._method = cv2.INTER_NEAREST if preprocessing.nearest else cv2.INTER_LINEAR

    def draw(
        self, picture: MatLike, steer: float, offset_m: float, rng: Generator
    ) -> tuple[MatLike, float]:
        right_m, turn_rad = rng.uniform(-1, 1, 2) * (MOVE_M, math.radians(TURN_DEG))
        moved = self.seen_from(picture, right_m, turn_rad)
        return moved, steer_from_aside(steer, offset_m, right_m, turn_rad)

    def seen_from(
        self, picture: MatLike, right_m: float, turn_rad: float, ahead_m: float = 0
    ) -> MatLike:
        cos, sin = math.cos(turn_rad), math.sin(turn_rad)
        new_to_old = np.array([[cos, -sin, ahead_m], [sin, cos, right_m], [0, 0, 1]])
        return cv2.warpPerspective(
            picture,
            self._to_picture @ new_to_old @ self._to_ground,
            picture.shape[1::-1],
            flags=self._method | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )


def _projection(camera: Camera) -> Floats:
    """From (ahead, right, 1) on the ground, in the car's frame, to the camera's pixels."""
    yaw, pitch = math.radians(camera.yaw_deg), math.radians(camera.pitch_deg)
    right = np.array([-math.sin(yaw), math.cos(yaw), 0])
    ahead = np.array([math.cos(yaw), math.sin(yaw), math.tan(pitch)]) * math.cos(pitch)
    down = np.cross(right, ahead)
    focal = camera.width / 2 / math.tan(math.radians(camera.fov_deg) / 2)
    lens = np.array([[focal, 0, camera.width / 2], [0, focal, camera.height / 2], [0, 0, 1]])
    mount = np.array([[1, 0, -camera.x_m], [0, 1, -camera.y_m], [0, 0, -camera.z_m]])
    return lens @ np.array([right, down, ahead]) @ mount


def _cropping(camera: Camera, preprocessing: Preprocessing) -> Floats:
    """From the camera's pixels to the network's, whose centres OpenCV puts on whole numbers."""
    rows, columns = preprocessing.crop.window(np.empty((camera.height, camera.width), np.uint8))
    across = preprocessing.width / (columns.stop - columns.start)
    down = preprocessing.height / (rows.stop - rows.start)
    return np.array(
        [[across, 0, -across * columns.start - 0.5], [0, down, -down * rows.start - 0.5], [0, 0, 1]]
    )
