"""What can be spawned, with the attributes that CARLA's scripts expect to find."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from scenarios.camera import CAMERA_TYPE_IDS
from scenarios.traffic import SHAPES
from simulator.serve.rpc import unsupported
from simulator.serve.wire import Refusal

CAR = "vehicle.tesla.model3"
CAMERAS = {type_id: kind for kind, type_id in CAMERA_TYPE_IDS.items()}
COLLISION = "sensor.other.collision"
LANE_INVASION = "sensor.other.lane_invasion"

Value = bool | int | float | str


class Blueprint(NamedTuple):
    settable: Mapping[str, Value]
    fixed: Mapping[str, Value] = {}

    @property
    def defaults(self) -> dict[str, Value]:
        return {"role_name": "default", "ros_name": "", **self.settable, **self.fixed}


# Scripts set these for Unreal's post-processing. They are accepted, and change nothing here.
_EFFECTS: dict[str, Value] = {
    "enable_postprocess_effects": True,
    "exposure_mode": "histogram",
    "exposure_compensation": 0.0,
    "gamma": 2.2,
    "iso": 100.0,
    "fstop": 1.4,
    "shutter_speed": 200.0,
    "motion_blur_intensity": 0.45,
    "bloom_intensity": 0.675,
    "lens_flare_intensity": 0.1,
    "chromatic_aberration_intensity": 0.0,
    "chromatic_aberration_offset": 0.0,
}
# Of these, the `lens_` distortions change nothing either.
_LENS: dict[str, Value] = {
    "image_size_x": 800,
    "image_size_y": 600,
    "fov": 90.0,
    "sensor_tick": 0.0,
    "look_seed": -1,  # not CARLA's: from 0 up, it varies the look as a recorded episode's does
    "lens_circle_falloff": 5.0,
    "lens_circle_multiplier": 0.0,
    "lens_k": -1.0,
    "lens_kcube": 0.0,
    "lens_x_size": 0.08,
    "lens_y_size": 0.08,
}

_VEHICLE = Blueprint(
    {"color": "17,37,103", "sticky_control": True, "terramechanics": False},
    {
        "number_of_wheels": 4,
        "generation": 1,
        "object_type": "",
        "base_type": "car",
        "special_type": "",
        "has_lights": True,
        "has_dynamic_doors": False,
    },
)
# A walker's `color` is not CARLA's. It is that of the jacket.
_WALKER = Blueprint({"color": "160,28,28", "is_invincible": True}, {"generation": 1})

BLUEPRINTS = {
    **{shape.type_id: _WALKER if shape.is_walker else _VEHICLE for shape in SHAPES},
    CAR: _VEHICLE._replace(fixed={**_VEHICLE.fixed, "special_type": "electric"}),
    CAMERA_TYPE_IDS["rgb"]: Blueprint(_LENS | _EFFECTS),
    CAMERA_TYPE_IDS["segmentation"]: Blueprint(_LENS),
    COLLISION: Blueprint({}),
    LANE_INVASION: Blueprint({}),
}


def definitions() -> list[Any]:
    """The blueprint library."""
    return [
        [
            uid,
            type_id,
            type_id.replace(".", ","),
            [
                [*_attribute(key, value), [_text(value)], key not in blueprint.fixed, False]
                for key, value in blueprint.defaults.items()
            ],
        ]
        for uid, (type_id, blueprint) in enumerate(BLUEPRINTS.items(), 1)
    ]


def read_description(sent: Sequence[Any]) -> tuple[str, dict[str, Value]]:
    """The type of actor that a client asks for, and its attributes."""
    _, type_id, changes = sent
    if type_id not in BLUEPRINTS:
        raise Refusal(unsupported(f"the blueprint {type_id!r}"))
    attributes = BLUEPRINTS[type_id].defaults
    for key, _, text in changes:
        kind = type(attributes[key])
        attributes[key] = text.lower() == "true" if kind is bool else kind(text)
    return type_id, attributes


def description(type_id: str, attributes: Mapping[str, Value]) -> list[Any]:
    return [0, type_id, [_attribute(key, value) for key, value in attributes.items()]]


def _attribute(key: str, value: Value) -> list[Any]:
    kind = 5 if key == "color" else {bool: 1, int: 2, float: 3, str: 4}[type(value)]
    return [key, kind, _text(value)]


def _text(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
