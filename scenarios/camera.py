"""The camera's size, lens and mount, which travel from dataset to model to evaluation."""

import re
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from steerlab_common.errors import UserError
from steerlab_common.records import Record, is_yaml

Image = NDArray[np.uint8]
"""Height × width × 3, in RGB order."""

CAMERA_TYPE_IDS = {
    "rgb": "sensor.camera.rgb",
    "segmentation": "sensor.camera.semantic_segmentation",
}
"""CARLA's blueprint for each kind of camera."""


class Camera(Record):
    """The mount is measured from the ground under the middle of the car."""

    width: int = Field(160, ge=16, le=4096)
    height: int = Field(120, ge=16, le=4096)
    fov_deg: float = Field(90.0, ge=10, le=170, description="horizontal")
    x_m: float = Field(1.6, ge=-20, le=20, description="forward")
    y_m: float = Field(0.0, ge=-20, le=20, description="right")
    z_m: float = Field(1.6, ge=0.1, le=100, description="up")
    pitch_deg: float = Field(-10.0, ge=-90, le=90, description="up is positive")
    yaw_deg: float = Field(0.0, ge=-180, le=180, description="right is positive")
    side_offset_m: float = Field(0.8, gt=0, le=3, description="to each side camera")
    kind: Literal["rgb", "segmentation"] = "rgb"

    def with_sides(self) -> tuple["Camera", "Camera", "Camera"]:
        """The centre, left and right cameras."""
        left, right = (
            self.model_copy(update={"y_m": self.y_m + side * self.side_offset_m})
            for side in (-1, 1)
        )
        return self, left, right

    def as_flag(self, file: str) -> str | None:
        """What a user gives --camera: nothing for the default, a word if one will do, or `file`."""
        spelt = {
            Camera(width=self.width, height=self.height): str(self),
            Camera(kind="segmentation"): "segmentation",
            Camera(): None,
        }
        return spelt.get(self, file)

    def __str__(self) -> str:
        changed = self.model_dump(exclude={"width", "height", "kind"}, exclude_defaults=True)
        words = [f"{self.width}x{self.height}", *(f"{k}={v:g}" for k, v in changed.items())]
        return " ".join(words if self.kind == "rgb" else [*words, self.kind])


def load_camera(text: str | Path) -> Camera:
    """A size such as 160x120, `segmentation`, or a YAML file of `Camera`'s fields."""
    if str(text).strip().casefold() == "segmentation":
        return Camera(kind="segmentation")
    if size := re.fullmatch(r"\s*(\d+)\s*[xX×]\s*(\d+)\s*", str(text)):
        return Camera.checked({"width": size[1], "height": size[2]}, f"camera {text}")
    if not is_yaml(text):
        raise UserError(
            f"Unknown camera {str(text)!r}. Give a size such as 160x120, the word segmentation, "
            "or a YAML file."
        )
    return Camera.from_yaml(Path(text))
