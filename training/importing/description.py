"""What users tell us about a network of their own, checked against the network itself."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from agents.model import OnnxNetwork, open_session
from agents.model_card import Colour, Crop, ModelCard, Preprocessing, Provenance, spelt_out
from recordings.logs.labels import usual_full_lock_deg
from scenarios.camera import Camera
from scenarios.commands import Command
from scenarios.generated.names import TownNames
from steerlab_common.errors import UserError
from steerlab_common.records import Record

_AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_Side = Annotated[int, Field(ge=1, le=4096)]


class Pictures(Record):
    """How a network wants its pictures. A wrong guess would drive badly without any error."""

    crop: Crop
    colour: Annotated[Colour, _AnyCase]
    scaling: tuple[float, float]
    resize: tuple[_Side, _Side] | None = None

    @field_validator("scaling")
    @classmethod
    def _has_a_range(cls, scaling: tuple[float, float]) -> tuple[float, float]:
        if scaling[0] == scaling[1] or max(map(abs, scaling)) > 1e6:
            raise ValueError(f"expected what 0 and 255 become, such as [0, 1], got {list(scaling)}")
        return scaling


class Description(Pictures):
    camera: Annotated[Camera, AfterValidator(spelt_out)]
    simulator: Annotated[Literal["carla", "embedded", "udacity"] | None, _AnyCase] = None
    full_lock_deg: float = Field(
        default_factory=lambda fields: usual_full_lock_deg(fields.get("simulator")), gt=0, le=90
    )
    towns: TownNames | tuple[()] = ()


def describe(description: Description, onnx_file: Path, source: Path) -> ModelCard:
    preprocessing, uses_command = examine(description, onnx_file, source)
    simulators = (description.simulator,) if description.simulator else ()
    return ModelCard(
        network=source.stem,
        camera=description.camera,
        preprocessing=preprocessing,
        uses_command=uses_command,
        full_lock_deg=description.full_lock_deg,
        data=Provenance(simulators=simulators, towns=description.towns),
    )


def examine(description: Pictures, onnx_file: Path, source: Path) -> tuple[Preprocessing, bool]:
    """What `source` is to be fed, and whether with a command, once it has steered on a picture."""
    try:
        session = open_session(onnx_file)
        image, *others = session.get_inputs()
    except (UserError, ValueError) as error:
        cause = str(error).replace(str(onnx_file), "it")
        raise UserError(f"ONNX Runtime cannot run {source}: {cause}") from None
    # Driving takes the first output, which may as well be the throttle.
    if len(outputs := session.get_outputs()) > 1:
        raise UserError(
            f"{source} has {len(outputs)} outputs, and does not say which one steers. Save it with "
            "that one alone, or drive it through a class of your own with evaluate --agent."
        )
    preprocessing = _preprocessing(description, image.shape, source)
    _try_out(OnnxNetwork(onnx_file, preprocessing), preprocessing, source)
    return preprocessing, bool(others)


def _preprocessing(description: Pictures, shape: list[Any], source: Path) -> Preprocessing:
    """The input's size and layout are read from the network, which states them."""
    channels = 1 if description.colour == "grey" else 3
    if len(shape) != 4 or channels not in (shape[1], shape[3]):
        raise UserError(
            f"{source} takes an input of shape {shape}, and a batch of {description.colour} "
            f"pictures is [batch, height, width, {channels}] or [batch, {channels}, height, width]."
        )
    channels_first = shape[3] != channels
    height, width = shape[2:] if channels_first else shape[1:3]
    fixed = isinstance(width, int) and isinstance(height, int)
    if not fixed and description.resize is None:
        raise UserError(f"{source} takes any size. Add 'resize: [width, height]' to describe it.")
    if fixed and description.resize not in (None, (width, height)):
        raise UserError(f"{source} takes {width}x{height} pictures, which 'resize' contradicts.")
    width, height = description.resize or (width, height)
    settings = description.model_dump(include={"crop", "colour", "scaling"})
    return Preprocessing.checked(
        settings | {"width": width, "height": height, "channels_first": channels_first}, source
    )


def _try_out(network: OnnxNetwork, preprocessing: Preprocessing, source: Path) -> None:
    size = preprocessing.height, preprocessing.width, 3
    picture = np.random.default_rng(0).integers(0, 256, size, np.uint8)
    try:
        values = network.values(picture, Command.FOLLOW)
    except Exception as error:  # ONNX Runtime's errors share no other base.
        raise UserError(
            f"{source} is not a steering network that steerlab can drive. It must take a float32 "
            f"picture, and perhaps a one-hot command of {len(Command)} values, and put out one "
            f"number ({error})."
        ) from None
    if np.size(values) != 1:
        raise UserError(
            f"{source} puts out {np.size(values)} values, and does not say which one steers. It "
            "must put out one number: save it with the steering alone, or drive it through a class "
            "of your own with steerlab evaluate --agent."
        )
    if not math.isfinite(steer := values.item()):
        raise UserError(f"{source} steers {steer} on a test picture. Its weights may be damaged.")
