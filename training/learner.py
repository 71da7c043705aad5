"""A network while it learns: one step, and the state that a checkpoint must keep."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from training.backend import has_bfloat16, has_gpu, keras, tf
from training.batches import Batch, Batches
from training.convolutions import convolve
from training.frames import COMMANDS
from training.layers import Built
from training.optimisers import adam, muon
from training.recipes import Recipe


class Learner:
    def __init__(self, built: Built, recipe: Recipe, steps: int) -> None:
        self.model = built.model
        self.dtype = tf.bfloat16 if recipe.precision == "auto" and has_bfloat16() else tf.float32
        self._built = built
        self._recipe = recipe
        self._steps = steps
        self._weights = [weights.value for weights in self.model.trainable_variables]
        self._moments = [
            [tf.Variable(tf.zeros_like(weights)) for weights in self._weights] for _ in range(2)
        ]
        self._state = [*self.model.variables, *self._moments[0], *self._moments[1]]
        self._learn = tf.function(self._step, autograph=False)
        self._validate = tf.function(self._validation_loss, autograph=False)

    def learn(self, step: tf.Tensor, batch: Batch) -> float:
        """Take one step, and return the batch's loss before it."""
        rate = learning_rate(self._recipe, int(step), self._steps)
        return float(self._learn(step, batch, np.array(rate, np.float32)))

    def loss(self, batch: Batch) -> float:
        """As the network would drive: without dropout, and normalised by its moving averages."""
        return float(self._validate(batch))

    def state(self) -> list[NDArray]:
        return [variable.numpy() for variable in self._state]

    def restore(self, state: Sequence[NDArray]) -> None:
        for variable, value in zip(self._state, state, strict=True):
            variable.assign(value)

    def _step(self, step: tf.Tensor, batch: Batch, rate: tf.Tensor) -> tf.Tensor:
        parts = 1 if has_gpu() else self._recipe.batch_parts
        with tf.GradientTape() as tape:
            features = convolve(self._built.convolutions, batch.pictures, step, parts, self.dtype)
            steer = self._built.head(self._inputs(features, batch), training=True)
            loss = self._loss(steer, batch)
        taken = tf.cast(step + 1, tf.float32)
        gradients = tape.gradient(loss, self._weights)
        for weights, mean, square, gradient in zip(
            self._weights, *self._moments, gradients, strict=True
        ):
            if gradient is None:
                continue
            # A vector, or a layer with one output, has no directions to make orthogonal.
            if self._recipe.optimiser == "muon" and min(len(weights.shape), weights.shape[-1]) > 1:
                muon(weights, mean, gradient, rate)
            else:
                adam(weights, mean, square, gradient, rate, taken)
        return loss

    def _validation_loss(self, batch: Batch) -> tf.Tensor:
        pictures = tf.cast(batch.pictures, tf.float32)
        return self._loss(self.model(self._inputs(pictures, batch), training=False), batch)

    def _inputs(self, seen: tf.Tensor, batch: Batch) -> tf.Tensor | list[tf.Tensor]:
        return [seen, batch.commands] if len(self.model.inputs) == 2 else seen

    def _loss(self, steer: tf.Tensor, batch: Batch) -> tf.Tensor:
        return tf.reduce_mean(loss_function(self._recipe)(batch.steer[:, tf.newaxis], steer))


def loss_function(recipe: Recipe) -> Callable[[tf.Tensor, tf.Tensor], tf.Tensor]:
    """Each frame's loss, from its label and the network's steering."""
    return {
        "squared": keras.losses.mean_squared_error,
        "absolute": keras.losses.mean_absolute_error,
        "huber": partial(keras.losses.huber, delta=recipe.huber_delta),
    }[recipe.loss]


def learning_rate(recipe: Recipe, step: int, steps: int) -> float:
    rise = min(1.0, (step + 1) / max(1.0, recipe.warm_up * steps))
    fall = (1 + math.cos(math.pi * step / steps)) / 2 if recipe.schedule == "cosine" else 1.0
    return recipe.learning_rate * rise * fall


def pipeline(
    batches: Batches, first_step: int, threads: int | None
) -> Iterator[tuple[tf.Tensor, Batch]]:
    """The remaining steps, each with its batch. `tf.data` augments ahead of the learner."""
    size, preprocessing = batches.size, batches.frames.preprocessing
    shapes = (size, preprocessing.height, preprocessing.width, 3), (size, len(COMMANDS)), (size,)

    def augmented(step: tf.Tensor, rows: tf.Tensor) -> tuple[tf.Tensor, Batch]:
        types = tf.uint8, tf.float32, tf.float32
        arrays = tf.numpy_function(batches.augmented, [step, rows], types, stateful=False)
        return step, Batch(*map(tf.ensure_shape, arrays, shapes))

    signature = tf.TensorSpec((), tf.int64), tf.TensorSpec((size,), tf.int32)
    steps = tf.data.Dataset.from_generator(
        lambda: batches.rows(first_step), output_signature=signature
    )
    # On a CPU, one thread augments a batch in a tenth of the time that learning from it takes.
    calls = (threads or tf.data.AUTOTUNE) if has_gpu() else None
    quiet = tf.autograph.experimental.do_not_convert(augmented)
    return iter(steps.map(quiet, calls).prefetch(2))
