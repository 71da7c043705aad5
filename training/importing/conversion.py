"""A user's own network as ONNX, without running any code that its file may hold."""

import json
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import h5py
import numpy as np
import onnx

from steerlab_common.errors import UserError
from steerlab_common.files import read_bytes
from training.importing import keras_config
from training.networks import Size

SUFFIXES = (".keras", ".h5", ".hdf5", ".onnx")
LIMIT_MB = 2000  # what one ONNX file can hold

_ZIP_CONFIG, _HDF5_CONFIG = "config.json", "model_config"


def content(source: Path) -> bytes:
    """All that a model is: an ONNX file may stay the same while weights beside it are retrained."""
    if source.suffix.lower() not in SUFFIXES:
        raise UserError(f"{source}: expected a file that ends in {', '.join(SUFFIXES)}.")
    content = read_bytes(source, LIMIT_MB)
    return _load_onnx(source).SerializeToString() if source.suffix.lower() == ".onnx" else content


def load_keras(
    source: Path, skip_lambda: bool = False, resize: Size | None = None
) -> tuple[Any, bool]:
    """The model, and whether it now does the resizing itself, in its Lambda's place."""
    skipped, resizes = None, False

    def without_code(config: keras_config.Config) -> str:
        nonlocal skipped, resizes
        if skip_lambda:
            skipped = keras_config.leading_lambda(config)
            resizes = keras_config.skip_leading_lambda(config, resize)
        keras_config.refuse_code(config, source)
        if skip_lambda and not skipped:
            raise UserError(f"--skip-lambda has no effect: {source} has no Lambda. Leave it out.")
        return json.dumps(config)

    copy_keras = _copy_zip if source.suffix.lower() == ".keras" else _copy_hdf5
    # Keras sees only a copy, whose list of layers is the one that was searched for code.
    with TemporaryDirectory() as scratch:
        copy = Path(scratch, f"model{source.suffix.lower()}")
        copy_keras(source, copy, without_code)
        from training.learning.backend import keras, start

        def old_hard_sigmoid(values: Any) -> Any:
            return keras.ops.clip(0.2 * values + 0.5, 0, 1)

        start(threads=None)
        with _converting(source, skipped):
            old = {keras_config.OLD_HARD_SIGMOID: old_hard_sigmoid}
            return keras.saving.load_model(copy, old, compile=False, safe_mode=True), resizes


def keras_to_onnx(model: Any, target: Path, source: Path) -> None:
    from training.learning.backend import write_onnx

    with _converting(source):
        write_onnx(model, target)


def _load_onnx(source: Path) -> onnx.ModelProto:
    """Weights kept in a file beside the model are taken in. ONNX refuses any other place."""
    try:
        return onnx.load(source, "protobuf")
    except Exception as error:  # Protobuf's and ONNX's errors share no other base.
        raise UserError(f"{source} cannot be read as an ONNX model: {error}") from None


def _copy_zip(source: Path, copy: Path, without_code: Callable[[keras_config.Config], str]) -> None:
    with _reading(source), zipfile.ZipFile(source) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > LIMIT_MB * 1e6:
            raise UserError(f"{source} unpacks to more than the limit of {LIMIT_MB} MB.")
        files = {name: archive.read(name) for name in archive.namelist()}
        # The loss and the optimiser go unused.
        config = json.loads(files[_ZIP_CONFIG]) | {"compile_config": None}
        files[_ZIP_CONFIG] = without_code(config).encode()
    with zipfile.ZipFile(copy, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def _copy_hdf5(
    source: Path, copy: Path, without_code: Callable[[keras_config.Config], str]
) -> None:
    shutil.copyfile(source, copy)
    with _reading(source), h5py.File(copy, "r+") as file:
        config = json.loads(file.attrs[_HDF5_CONFIG])
        keras_config.modernise(config, np.bytes_(file.attrs.get("keras_version", "2")).decode())
        file.attrs[_HDF5_CONFIG] = without_code(config)


@contextmanager
def _reading(source: Path) -> Iterator[None]:
    malformed = LookupError, AttributeError, TypeError, ValueError, RecursionError
    try:
        yield
    except (OSError, zipfile.BadZipFile, *malformed):
        raise UserError(
            f"{source} is not a whole Keras model: it is damaged, or holds only weights. "
            "Save it again with model.save()."
        ) from None


@contextmanager
def _converting(source: Path, skipped: keras_config.Config | None = None) -> Iterator[None]:
    try:
        yield
    except OSError:
        raise
    except Exception as error:  # Keras and tf2onnx raise every kind.
        cause = " ".join(str(error).rpartition("Exception encountered:")[2].split())[:300]
        if skipped and "shape" in cause.lower():
            raise UserError(
                f"Without its Lambda layer {skipped['config']['name']!r}, the weights of {source} "
                "do not fit, so that layer changes the picture's shape. If it resizes, give the "
                "size that it puts out as 'resize: [width, height]' in the description. Otherwise "
                "convert the network to ONNX where it was trained, and export that."
            ) from None
        raise UserError(
            f"{source} could not be converted: {cause} "
            "Convert it to ONNX where it was trained, and export that."
        ) from None
