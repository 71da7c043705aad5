"""The JSON in which a Keras file lists its layers: searched for code, and edited as plain data."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from steerlab_common.errors import UserError

Config = dict[str, Any]

# Layers that are Python code, or that load a second file that may be.
_CODE = {"Lambda", "__lambda__", "TFOpLambda", "TFSMLayer", "TorchModuleWrapper"}
# Scaling the pixels after these gives the same as scaling them before.
_BLIND_TO_SCALE = {"InputLayer", "Cropping2D"}

_KERAS_1_LAYERS = {"Convolution2D": "Conv2D"}
_KERAS_1_KEYS = {
    "nb_filter": "filters",
    "subsample": "strides",
    "border_mode": "padding",
    "output_dim": "units",
    "bias": "use_bias",
    "p": "rate",
}
# What only training needs, and what Keras 1 says twice.
_UNUSED_KEYS = ("init", "input_dim", "input_dtype")
# What Keras 3 dropped, at the values that ask for nothing.
_IDLE = (
    *(("dim_ordering", "tf"), ("mode", 0), ("time_major", False), ("groups", 1)),
    *(("renorm", False), ("implementation", 0), ("implementation", 1), ("implementation", 2)),
)
OLD_HARD_SIGMOID = "old_hard_sigmoid"
"""Its slope was 1/5 and is now 1/6. It gates a ConvLSTM2D of Keras 2 by default."""
_UNUSED_ENDINGS = ("_initializer", "_init", "_regularizer", "_constraint")


def refuse_code(config: Config, source: Path) -> None:
    """Keras's safe mode is the second guard. This one is quick, and names the layer."""
    for entry in _entries(config):
        kind, module = entry.get("class_name"), str(entry.get("module") or "keras")
        if str(kind) in _CODE or module.split(".")[0] not in ("keras", "builtins"):
            remedy = (
                "If that layer only scales or resizes the picture, add --skip-lambda and put its "
                "effect in the description: x / 255 - 0.5 is 'scaling: [-0.5, 0.5]', and a new "
                "size is 'resize: [width, height]'. Otherwise convert"
                if kind == "Lambda" and leading_lambda(config)
                else "Save the network with Keras's own layers only (the description can do the "
                "cropping and scaling), or convert"
            )
            raise UserError(
                f"{source} holds Python code ({kind}), and steerlab never runs code from a model "
                f"file. {remedy} it to ONNX where it was trained, and export that."
            )


def skip_leading_lambda(config: Config, resize: tuple[int, int] | None) -> bool:
    """Replace a Lambda that comes first, and say whether its replacement does the resizing."""
    if (layer := leading_lambda(config)) is None:
        return False
    layer.update(class_name="Identity", config={"name": layer["config"]["name"]})
    first = _layers(config)[0]["config"]
    height, width = (first.get("batch_shape") or first["batch_input_shape"])[1:3]
    if resize in (None, (width, height)) or None in (width, height):
        return False
    layer["class_name"] = "Resizing"
    layer["config"] |= dict(zip(("width", "height"), resize, strict=True))
    return True


def modernise(config: Config, version: str) -> None:
    """Spell an .h5 file's layers as Keras 3 does. What is left over, Keras refuses by name."""
    layers = _layers(config)
    # A layer may wrap others, as Bidirectional and a nested model do.
    for entry in _entries(layers):
        if "class_name" in entry and isinstance(entry.get("config"), dict):
            _modernise_layer(entry, version)
    if config["class_name"] == "Sequential":
        first = layers[0]
        if first["class_name"] != "InputLayer" and "batch_input_shape" in first["config"]:
            shape = {"batch_input_shape": first["config"]["batch_input_shape"]}
            layers.insert(0, {"class_name": "InputLayer", "config": shape})
        config["config"] = {"name": "sequential", "layers": layers}
    for layer in layers:
        if layer["class_name"] != "InputLayer":
            layer["config"].pop("batch_input_shape", None)


def _modernise_layer(layer: Config, version: str) -> None:
    settings = {
        _KERAS_1_KEYS.get(key, key): value
        for key, value in layer["config"].items()
        if key not in _UNUSED_KEYS
        and not key.endswith(_UNUSED_ENDINGS)
        and (key, value) not in _IDLE
    }
    for key in ("activation", "recurrent_activation"):
        if settings.get(key) == "hard_sigmoid" and not version.startswith("3"):
            settings[key] = OLD_HARD_SIGMOID
    if "nb_row" in settings:
        settings["kernel_size"] = [settings.pop("nb_row"), settings.pop("nb_col")]
    kind = layer["class_name"]
    layer.update(class_name=_KERAS_1_LAYERS.get(kind, kind), config=settings)


def leading_lambda(config: Config) -> Config | None:
    others = (layer for layer in _layers(config) if layer["class_name"] not in _BLIND_TO_SCALE)
    first = next(others, None)
    return first if first and first["class_name"] == "Lambda" else None


def _layers(config: Config) -> list[Config]:
    """Up to Keras 2.2, a Sequential model is a bare list. A subclassed model lists none."""
    inner = config["config"]
    return inner if isinstance(inner, list) else inner.get("layers", [])


def _entries(config: object) -> Iterator[Config]:
    waiting = [config]
    while waiting:
        entry = waiting.pop()
        if isinstance(entry, dict):
            yield entry
            waiting += entry.values()
        elif isinstance(entry, list):
            waiting += entry
