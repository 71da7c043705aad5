"""TensorFlow and Keras, started quietly and on terms that make training repeatable.

Every other module takes them from here, so that these settings come first.
"""

import os
import platform
import random
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import loky

from steerlab_common.cli import log, quiet_stderr

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# CARLA shares the card, so memory is taken as it is needed and not all at once.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
# TensorFlow leaves oneDNN off on processors that lack AVX-512, such as most of AMD's, where it
# makes a step 1.4 times as quick.
if platform.machine() == "x86_64":
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
# TensorFlow greets before it reads its log level.
with quiet_stderr():
    import keras
    import tensorflow as tf
    from keras.src.random import seed_generator

# It takes the graphs of successive fits for one that is retraced by mistake, and warns.
tf.get_logger().setLevel("ERROR")

# Keras seeds its layers from Python's shared generator, which a Dask worker's threads draw on too.
LAYER_SEEDS = seed_generator.python_random = random.Random()


def start(threads: int | None) -> None:
    """Run operations side by side, each on one thread, so no sum depends on the thread count.

    TensorFlow fixes its threads when it first runs, so a process keeps its first count.
    """
    with suppress(RuntimeError):
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(threads or loky.cpu_count())
    if tf.config.threading.get_intra_op_parallelism_threads() != 1:
        log.warning(
            "TensorFlow was already running in this process, so the weights may differ slightly "
            "from those that the same seed gives in a fresh one."
        )


def has_gpu() -> bool:
    return bool(tf.config.list_physical_devices("GPU"))


def has_bfloat16() -> bool:
    """Whether oneDNN has the processor's own bfloat16 arithmetic. Emulating it is slow."""
    processor = Path("/proc/cpuinfo")
    return (
        not has_gpu()
        and os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0"
        and processor.is_file()
        and "avx512_bf16" in processor.read_text()
    )


def device_name() -> str:
    if not has_gpu():
        return "CPU"
    details = tf.config.experimental.get_device_details(tf.config.list_physical_devices("GPU")[0])
    return f"GPU ({details.get('device_name', 'unnamed')})"


def steering(model: keras.Model, inputs: Sequence[tf.Tensor], training: bool) -> tf.Tensor:
    """A row of float32 for each picture, however the model nests its inputs and its output."""
    nesting = model.inputs[0] if isinstance(model, keras.Sequential) else model.input
    output = model(keras.tree.pack_sequence_as(nesting, inputs), training=training)
    columns = [tf.reshape(part, (inputs[0].shape[0], -1)) for part in keras.tree.flatten(output)]
    return tf.cast(tf.concat(columns, 1), tf.float32)


def write_onnx(model: keras.Model, path: Path) -> None:
    """For one frame at a time: fixed shapes let ONNX Runtime fold and plan everything at once."""
    import tf2onnx

    inputs = [
        tf.TensorSpec((1, *entry.shape[1:]), name=name)
        for name, entry in zip(("image", "command", "speed_mps"), model.inputs, strict=False)
    ]

    @tf.function(input_signature=inputs, autograph=False)
    def steer(*values: tf.Tensor) -> dict[str, tf.Tensor]:
        output = steering(model, values, training=False)
        if len(inputs) < 3:
            return {"steer": output}
        return {"steer": output[:, :1], "target_mps": output[:, 1:]}

    with warnings.catch_warnings(action="ignore"):
        onnx_model, _ = tf2onnx.convert.from_function(steer, inputs, opset=18)
    path.write_bytes(onnx_model.SerializeToString())
