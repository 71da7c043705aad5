"""A user's own network as ONNX, without running any code that its file may hold."""

import json
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import onnx

from steerlab_common.errors import UserError
from training import keras_config

LIMIT_MB = 2000  # what one ONNX file can hold

_ZIP_CONFIG, _HDF5_CONFIG = "config.json", "model_config"


def to_onnx(source: Path, target: Path, skip_lambda: bool) -> None:
    if source.suffix.lower() == ".onnx":
        target.write_bytes(_load_onnx(source).SerializeToString())
        return
    copy_keras = _copy_zip if source.suffix.lower() == ".keras" else _copy_hdf5
    # Keras sees only a copy, whose list of layers is the one that was searched for code.
    with TemporaryDirectory() as scratch:
        copy = Path(scratch, f"model{source.suffix.lower()}")
        copy_keras(source, copy, skip_lambda)
        _convert_keras(copy, target, source)


def same_weights(source: Path, exported: Path) -> bool:
    """An ONNX file may stay the same, byte for byte, while the weights beside it are retrained."""
    if source.suffix.lower() != ".onnx":
        return True
    now, before = (
        [tensor.raw_data for tensor in _load_onnx(path).graph.initializer]
        for path in (source, exported)
    )
    return now == before


def _load_onnx(source: Path) -> onnx.ModelProto:
    """Weights kept in a file beside the model are taken in. ONNX refuses any other place."""
    try:
        return onnx.load(source, "protobuf")
    except Exception as error:  # Protobuf's and ONNX's errors share no other base.
        raise UserError(f"{source} cannot be read as an ONNX model: {error}") from None


def _copy_zip(source: Path, copy: Path, skip_lambda: bool) -> None:
    with _reading(source), zipfile.ZipFile(source) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > LIMIT_MB * 1e6:
            raise UserError(f"{source} unpacks to more than the limit of {LIMIT_MB} MB.")
        files = {name: archive.read(name) for name in archive.namelist()}
        # The loss and the optimiser go unused.
        config = json.loads(files[_ZIP_CONFIG]) | {"compile_config": None}
        files[_ZIP_CONFIG] = _without_code(config, source, skip_lambda).encode()
    with zipfile.ZipFile(copy, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def _copy_hdf5(source: Path, copy: Path, skip_lambda: bool) -> None:
    shutil.copyfile(source, copy)
    with _reading(source), h5py.File(copy, "r+") as file:
        config = json.loads(file.attrs[_HDF5_CONFIG])
        keras_config.modernise(config)
        file.attrs[_HDF5_CONFIG] = _without_code(config, source, skip_lambda)


def _without_code(config: keras_config.Config, source: Path, skip_lambda: bool) -> str:
    if skip_lambda:
        keras_config.skip_leading_lambda(config)
    keras_config.refuse_code(config, source)
    return json.dumps(config)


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


def _convert_keras(copy: Path, target: Path, source: Path) -> None:
    from training.backend import keras, start
    from training.saving import write_onnx

    start(threads=None)
    try:
        model = keras.saving.load_model(copy, compile=False, safe_mode=True)
        write_onnx(model, target)
    except OSError:
        raise
    except Exception as error:  # Keras and tf2onnx raise every kind.
        cause = " ".join(str(error).rpartition("Exception encountered:")[2].split())[:300]
        raise UserError(
            f"{source} could not be converted: {cause} "
            "Convert it to ONNX where it was trained, and export that."
        ) from None
