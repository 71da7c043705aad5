"""The live window of --show."""

import os
import sys

import cv2

from agents.overlay import draw_steering
from common.errors import UserError
from scenarios.camera import Image

_WIDTH = 640


class Viewer:
    def __init__(self) -> None:
        # With no display, OpenCV's toolkit aborts the process instead of raising.
        if sys.platform == "linux" and not os.environ.get("DISPLAY"):
            raise UserError("--show needs a display, and $DISPLAY is not set. Leave it out.")

    def show(self, image: Image, steer: float, text: str) -> None:
        picture = draw_steering(image, steer, scale=max(1, _WIDTH // image.shape[1]))
        cv2.rectangle(picture, (0, 0), (picture.shape[1], 28), (0, 0, 0), cv2.FILLED)
        cv2.putText(picture, text, (8, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255, 255, 255))
        cv2.imshow("steerlab", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
        cv2.waitKey(1)
