"""A Keras model as ONNX."""

import warnings
from pathlib import Path

from training.backend import keras, tf


def write_onnx(model: keras.Model, path: Path) -> None:
    """For one frame at a time: fixed shapes let ONNX Runtime fold and plan everything at once."""
    import tf2onnx

    inputs = [
        tf.TensorSpec((1, *entry.shape[1:]), name=name)
        for name, entry in zip(("image", "command"), model.inputs, strict=False)
    ]

    @tf.function(input_signature=inputs, autograph=False)
    def steer(*values: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"steer": model(list(values) if len(values) > 1 else values[0], training=False)}

    with warnings.catch_warnings(action="ignore"):
        onnx_model, _ = tf2onnx.convert.from_function(steer, inputs, opset=18)
    path.write_bytes(onnx_model.SerializeToString())
