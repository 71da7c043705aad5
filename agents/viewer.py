"""The live window of --show."""

import os
import subprocess
import sys
from functools import cache

import cv2

from agents.overlay import draw_steering
from scenarios.camera import Image
from steerlab_common.errors import UserError

_WIDTH = 640
_TITLE = "steerlab"


class Viewer:
    def __init__(self) -> None:
        if sys.platform == "linux":
            _check_display(os.environ.get("DISPLAY"))

    def show(self, image: Image, steer: float, text: str) -> None:
        picture = draw_steering(image, steer, scale=max(1, _WIDTH // image.shape[1]))
        cv2.rectangle(picture, (0, 0), (picture.shape[1], 28), (0, 0, 0), cv2.FILLED)
        cv2.putText(picture, text, (8, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255, 255, 255))
        cv2.namedWindow(_TITLE, cv2.WINDOW_AUTOSIZE | cv2.WINDOW_GUI_NORMAL)
        cv2.imshow(_TITLE, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
        cv2.waitKey(1)


@cache
def _check_display(display: str | None) -> None:
    if not display:
        raise UserError("--show needs a display, and $DISPLAY is not set. Leave it out.")
    # OpenCV's toolkit aborts the process instead of raising, so a child tries it first.
    attempt = [sys.executable, "-c", f"import cv2; cv2.namedWindow({_TITLE!r})"]
    if subprocess.run(attempt, capture_output=True).returncode:
        raise UserError(
            f"--show cannot open a window on the display {display}. Check $DISPLAY, and that "
            "OpenCV is opencv-python and not its headless build, or leave --show out."
        )
