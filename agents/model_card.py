"""`model.json`: what a network is, what it was trained on, and how it wants its pictures."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from agents.even_light import evened
from scenarios.camera import Camera, Image
from scenarios.towns import town_key
from steerlab_common.errors import UserError
from steerlab_common.identity import checksum
from steerlab_common.records import Record, Stored

CARD_FILE = "model.json"
ONNX_FILE = "model.onnx"
KERAS_FILE = "model.keras"
FRAMES_FILE = "frames.csv"
CARD_LIMIT_MB = 20
SHARE_TOLERANCE = 0.005
"""A maneuver that is drawn within this of its asked share counts as drawn as asked."""

Seen = Literal["seen", "unseen", "unknown"]
Colour = Literal["rgb", "bgr", "yuv", "hsv", "grey"]
_FROM_RGB = {
    "bgr": cv2.COLOR_RGB2BGR,
    "yuv": cv2.COLOR_RGB2YUV,
    "hsv": cv2.COLOR_RGB2HSV,
    "grey": cv2.COLOR_RGB2GRAY,
}
_CAMERA_KEYS = ("width", "height", "fov_deg", "x_m", "z_m", "pitch_deg")


def spelt_out(camera: Camera) -> Camera:
    """A camera from outside steerlab, for which our defaults would be a guess."""
    if missing := [key for key in _CAMERA_KEYS if key not in camera.model_fields_set]:
        raise ValueError(f"give its {', '.join(missing)} too, as a camera is never guessed")
    return camera


class Crop(Record):
    """The share of the picture that is cut from each side."""

    top: float = Field(default=0.0, ge=0, lt=1)
    bottom: float = Field(default=0.0, ge=0, lt=1)
    left: float = Field(default=0.0, ge=0, lt=1)
    right: float = Field(default=0.0, ge=0, lt=1)

    @model_validator(mode="after")
    def _leaves_a_picture(self) -> Self:
        if max(self.top + self.bottom, self.left + self.right) > 0.9:
            raise ValueError("opposite sides may cut at most 0.9 of the picture between them")
        return self

    def window(self, image: Image) -> tuple[slice, slice]:
        """The rows and columns that are kept."""
        height, width = image.shape[:2]
        return (
            slice(round(self.top * height), height - round(self.bottom * height)),
            slice(round(self.left * width), width - round(self.right * width)),
        )


Outline = tuple[tuple[int, int], ...]
"""The corners of a convex shape, as columns and rows."""


class Preprocessing(Record):
    """The one way from a camera's picture to a network's input, in training and in driving."""

    crop: Crop
    width: int = Field(ge=1, le=4096)
    height: int = Field(ge=1, le=4096)
    colour: Colour = "rgb"
    # What pixel values 0 and 255 become. Our own networks do their scaling in their first layer.
    scaling: tuple[float, float] = (0.0, 255.0)
    channels_first: bool = False
    nearest: bool = False  # blending a segmentation picture's colours would invent classes
    blank: Outline = ()  # painted black in the resized picture, where the car's own body may be
    even_light: bool = False

    def picture(self, image: Image) -> Image:
        """Cropped and resized, and still RGB."""
        kept = image[self.crop.window(image)]
        # Averaging is slow, and is needed only where interpolation would skip pixels.
        skips = kept.shape[0] > 2 * self.height or kept.shape[1] > 2 * self.width
        blending = cv2.INTER_AREA if skips else cv2.INTER_LINEAR
        method = cv2.INTER_NEAREST_EXACT if self.nearest else blending
        return np.asarray(cv2.resize(kept, (self.width, self.height), interpolation=method))

    def finished(self, picture: Image) -> Image:
        """The steps that follow any augmentation."""
        if self.blank:
            corners = np.array(self.blank, np.int32)
            picture = np.asarray(cv2.fillConvexPoly(picture.copy(), corners, (0, 0, 0)))
        return evened(picture) if self.even_light else picture

    def tensor(self, picture: Image) -> NDArray[np.float32]:
        """A batch of one, from the result of `picture`."""
        picture = self.finished(picture)
        if self.colour != "rgb":
            picture = np.atleast_3d(cv2.cvtColor(picture, _FROM_RGB[self.colour]))
        if self.channels_first:
            picture = picture.transpose(2, 0, 1)
        values = picture[np.newaxis].astype(np.float32, order="C")
        black, white = self.scaling
        if (black, white) != (0, 255):
            values *= (white - black) / 255
            values += black
        return values


class Provenance(Record):
    """What a network was trained on. What is not known is left empty."""

    simulators: tuple[str, ...] = ()
    towns: tuple[str, ...] = ()
    unknown_towns: bool = False  # whether some of the frames came from towns not named here
    weathers: tuple[str, ...] = ()
    unknown_weathers: bool = False
    speeds_kmh: tuple[float, ...] = ()  # the cruising speeds
    traffic: tuple[str, ...] = ()
    maps: tuple[str, ...] = ()  # kinds of map
    map_hashes: tuple[str, ...] = ()
    composition: str | None = None
    train_frames: int | None = None
    validation_frames: int | None = None
    shares: dict[str, float] = Field(default_factory=dict)  # of the training frames, by maneuver
    asked_shares: dict[str, float] = Field(default_factory=dict)
    town_shares: dict[str, float] = Field(default_factory=dict)  # of those that name a town
    drawn_shares: dict[str, float] = Field(default_factory=dict)  # of the draws that were made
    drawn_frames: int | None = None  # the training frames that were drawn at least once
    train_pictures: int | None = None  # the training frames and their side cameras' pictures
    drawn_pictures: int | None = None
    # What a fine-tuning started from. Its simulators, towns, weathers and maps are among the above.
    parent: "Origin | None" = None

    def seen(self, town: str, map_hash: str | None = None) -> Seen:
        """Whether the network was trained in a town, by the town's name or its very map."""
        if town_key(town) in map(town_key, self.towns) or map_hash in self.map_hashes:
            return "seen"
        return "unknown" if self.unknown_towns or not self.towns else "unseen"

    def seen_weather(self, weather: str) -> Seen:
        """An import spells its weather as the user or the log did."""
        if weather.casefold() in map(str.casefold, self.weathers):
            return "seen"
        return "unknown" if self.unknown_weathers or not self.weathers else "unseen"

    def changed_shares(self) -> dict[str, tuple[float, float]]:
        """Each maneuver's asked and drawn share, or nothing if all were drawn as asked."""
        asked = self.asked_shares or self.shares  # format 1 has only the frames' shares
        pairs = {name: (share, self.drawn_shares.get(name, 0.0)) for name, share in asked.items()}
        changed = any(abs(share - drawn) > SHARE_TOLERANCE for share, drawn in pairs.values())
        return pairs if changed and self.drawn_shares else {}

    def notes(self) -> Iterator[str]:
        """Where training differed from what was asked for, as sentences for any report."""
        if changed := self.changed_shares():
            shares = (f"{name} {a:.1%} asked, {d:.1%} drawn" for name, (a, d) in changed.items())
            yield f"The mix trained on is not the mix asked for: {'; '.join(shares)}."
        if self.drawn_pictures not in (None, self.train_pictures):
            sides = self.train_pictures != self.train_frames
            pictures = f" ({self.drawn_pictures:,} of {self.train_pictures:,} pictures)"
            yield (
                f"Training uses {self.drawn_frames:,} of the {self.train_frames:,} training "
                f"frames{pictures if sides else ''}. The rest are dropped or never reached."
            )


class Origin(Record):
    name: str  # of its folder
    fingerprint: str
    data: Provenance


class ModelCard(Stored):
    network: str
    recipe: str | None = None
    seed: int | None = None
    camera: Camera | None
    preprocessing: Preprocessing
    uses_command: bool = False
    uses_pedals: bool = False
    full_lock_deg: float = Field(gt=0, le=90)  # the wheel angle that an output of 1 means
    data: Provenance = Provenance()
    settings: dict[str, Any] = Field(default_factory=dict)  # the recipe as it was used
    fingerprint: str = ""  # of every setting and input that decides the weights
    onnx_sha256: str | None = None  # format 1 has none
    metrics: dict[str, Any] = Field(default_factory=dict)


def load_card(folder: Path) -> ModelCard:
    path = Path(folder) / CARD_FILE
    if not path.is_file():
        raise UserError(
            f"{folder} is not a finished model: it has no {CARD_FILE}. Make one with "
            "steerlab fit, or from your own network with steerlab export."
        )
    card, network = ModelCard.from_json(path, CARD_LIMIT_MB), path.with_name(ONNX_FILE)
    if card.onnx_sha256 and network.is_file() and card.onnx_sha256 != checksum(network):
        raise UserError(
            f"{network} is damaged or was replaced: it is not the network that {CARD_FILE} "
            "describes. Restore it, or give a network of your own a folder with steerlab export."
        )
    return card
