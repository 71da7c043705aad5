"""A model's convolutions in training, on its own weights, at about twice the speed of Keras.

- Batch normalisation is one fused operation, and the bias that it would cancel is left out. Once
  frozen, it is folded into the convolution.
- Dropout masks are windows on a pool that is drawn once.
- With bfloat16, channels are padded with zeros to a multiple of 16, which oneDNN's fast
  normalisation needs. The weights stay float32.
- The batch goes through in parts that run side by side, and each is normalised by itself.
"""

import numpy as np

from training.learning.backend import keras, tf

_CHANNEL_BLOCK = 16
_WINDOWS = 4096
_WINDOW_STEP = 32  # an aligned window needs no copy


def convolutions_of(model: keras.Model) -> list[keras.Layer]:
    """A table's layers, from the picture to the last before Flatten."""
    return [layer for layer in model.layers if len(layer.output.shape) == 4][1:]


def after(
    model: keras.Model, last: keras.Layer, features: tf.Tensor, readings: list[tf.Tensor]
) -> tf.Tensor:
    """The steering in training, given what the layer `last` put out. Keras runs these layers."""
    known = map(id, [last.output, *model.inputs[1:]])
    values = dict(zip(known, (features, *readings), strict=False))
    for layer in model.layers:
        if all(id(tensor) in values for tensor in keras.tree.flatten(layer.input) or [None]):
            inputs = keras.tree.map_structure(lambda tensor: values[id(tensor)], layer.input)
            values[id(layer.output)] = layer(inputs, training=True)
    return values[id(model.layers[-1].output)]


def convolve(
    layers: list[keras.Layer],
    pictures: tf.Tensor,
    step: tf.Tensor,
    parts: int,
    dtype: tf.DType,
) -> tf.Tensor:
    """The features of a batch, as float32. Call it inside a `tf.function`."""
    sizes = [len(rows) for rows in np.array_split(range(pictures.shape[0]), parts) if len(rows)]
    values = tf.split(pictures, sizes)
    for layer, following in zip(layers, [*layers[1:], None], strict=True):
        if isinstance(layer, keras.layers.Conv2D):
            kernel, bias = _folded(layer, following)
            values = [_conv(layer, tf.cast(part, dtype), kernel, bias) for part in values]
        elif isinstance(layer, keras.layers.BatchNormalization):
            values = _normalise(layer, values) if layer.trainable else values
        elif isinstance(layer, keras.layers.Dropout):
            values = _drop(layer, values, step) if layer.rate else values
        else:
            # Calling the layer itself would cast its input to float32.
            values = [layer.call(part) for part in values]
    channels = layers[-1].output.shape[-1]
    return tf.cast(tf.concat(values, 0)[..., :channels], tf.float32)


def _folded(layer: keras.layers.Conv2D, norm: keras.Layer) -> tuple[tf.Tensor, tf.Tensor | None]:
    """The kernel and the bias, which take in a frozen batch normalisation that follows."""
    if not isinstance(norm, keras.layers.BatchNormalization):
        return layer.kernel.value, layer.bias.value
    if norm.trainable:
        return layer.kernel.value, None
    scale = norm.gamma * tf.math.rsqrt(norm.moving_variance + norm.epsilon)
    return layer.kernel * scale, norm.beta - norm.moving_mean * scale


def _conv(
    layer: keras.layers.Conv2D, values: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor | None
) -> tf.Tensor:
    block = _CHANNEL_BLOCK if values.dtype == tf.bfloat16 and bias is None else 1
    filters = layer.filters + -layer.filters % block
    kernel = _padded(kernel, (*layer.kernel_size, values.shape[-1], filters))
    values = tf.nn.conv2d(
        values, tf.cast(kernel, values.dtype), layer.strides, layer.padding.upper()
    )
    if bias is None:
        return values
    return tf.nn.bias_add(values, tf.cast(bias, values.dtype))


def _normalise(layer: keras.layers.BatchNormalization, parts: list[tf.Tensor]) -> list[tf.Tensor]:
    shape = (parts[0].shape[-1],)
    results = (
        tf.compat.v1.nn.fused_batch_norm(
            part, _padded(layer.gamma, shape), _padded(layer.beta, shape), epsilon=layer.epsilon
        )
        for part in parts
    )
    values, means, variances = zip(*results, strict=True)
    mean, spread = tf.nn.moments(tf.stack(means), [0])
    variance = tf.reduce_mean(variances, 0) + spread
    for moving, latest in ((layer.moving_mean, mean), (layer.moving_variance, variance)):
        moving.assign_add((1 - layer.momentum) * (latest[: moving.shape[0]] - moving))
    return list(values)


def _drop(layer: keras.layers.Dropout, parts: list[tf.Tensor], step: tf.Tensor) -> list[tf.Tensor]:
    with tf.init_scope():
        size = parts[0].shape.num_elements() + _WINDOWS * _WINDOW_STEP
        kept = np.random.default_rng(layer.seed).random(size, np.float32) >= layer.rate
        pool = tf.cast(kept / np.float32(1 - layer.rate), parts[0].dtype)
    seed = tf.stack([tf.constant(layer.seed, step.dtype), step])
    starts = tf.random.stateless_uniform([len(parts)], seed, 0, _WINDOWS, tf.int32) * _WINDOW_STEP
    return [
        part * tf.reshape(tf.slice(pool, [start], [part.shape.num_elements()]), part.shape)
        for part, start in zip(parts, tf.unstack(starts), strict=True)
    ]


def _padded(weights: tf.Tensor, shape: tuple[int, ...]) -> tf.Tensor:
    extra = [(0, new - old) for new, old in zip(shape, weights.shape, strict=True)]
    return tf.pad(weights, extra)
