"""A user's own network as ONNX, without running any code that its file may hold."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path

import h5py
import onnx

from common.errors import UserError

LIMIT_MB = 2000  # what one ONNX file can hold

# Layers that are Python code, or that load a second file that may be.
_CODE = {"Lambda", "__lambda__", "TFOpLambda", "TFSMLayer", "TorchModuleWrapper"}


def to_onnx(source: Path, target: Path) -> None:
    if source.suffix.lower() == ".onnx":
        _copy_onnx(source, target)
    else:
        _refuse_code(source)
        _convert_keras(source, target)


def _copy_onnx(source: Path, target: Path) -> None:
    """Weights kept in a file beside the model are taken in. ONNX refuses any other place."""
    try:
        model = onnx.load(source, "protobuf")
    except Exception as error:  # Protobuf's and ONNX's errors share no other base.
        raise UserError(f"{source} cannot be read as an ONNX model: {error}") from None
    target.write_bytes(model.SerializeToString())


def _refuse_code(source: Path) -> None:
    """Keras's safe mode is the second guard. This one is quick, and names the layer."""
    for entry in _entries(_keras_config(source)):
        kind, module = entry.get("class_name"), str(entry.get("module") or "keras")
        if str(kind) in _CODE or module.split(".")[0] not in ("keras", "builtins"):
            raise UserError(
                f"{source} holds Python code ({kind}), and steerlab never runs code from a model "
                "file. Save the network with Keras's own layers only (the description can do the "
                "cropping and scaling), or convert it to ONNX yourself and export that."
            )


def _keras_config(source: Path) -> object:
    """The description of the layers, without that of the loss and optimiser, which go unused."""
    try:
        if source.suffix.lower() == ".keras":
            with zipfile.ZipFile(source) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > LIMIT_MB * 1e6:
                    raise UserError(f"{source} unpacks to more than the limit of {LIMIT_MB} MB.")
                return json.loads(archive.read("config.json")) | {"compile_config": None}
        with h5py.File(source) as file:
            return json.loads(file.attrs["model_config"])
    except (OSError, KeyError, TypeError, ValueError, RecursionError, zipfile.BadZipFile):
        raise UserError(
            f"{source} is not a whole Keras model: it is damaged, or holds only weights. "
            "Save it again with model.save()."
        ) from None


def _entries(config: object) -> Iterator[dict]:
    waiting = [config]
    while waiting:
        entry = waiting.pop()
        if isinstance(entry, dict):
            yield entry
            waiting += entry.values()
        elif isinstance(entry, list):
            waiting += entry


def _convert_keras(source: Path, target: Path) -> None:
    from training.backend import keras, start
    from training.saving import write_onnx

    start(threads=None)
    try:
        model = keras.saving.load_model(source, compile=False, safe_mode=True)
        write_onnx(model, target)
    except OSError:
        raise
    except Exception as error:  # Keras and tf2onnx raise every kind.
        cause = str(error).strip().split("\n")[0][:300]
        raise UserError(
            f"{source} could not be converted: {cause} "
            "Convert it to ONNX where it was trained, and export that."
        ) from None
