"""A network while it learns: one step, and the state that a checkpoint must keep."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
from numpy.typing import NDArray

from agents.model_card import Preprocessing
from steerlab_common.identity import changed_settings
from training.learning.backend import has_bfloat16, has_gpu, keras, steering, tf
from training.learning.convolutions import after, convolutions_of, convolve
from training.learning.layers import SPEED_UNIT_MPS, batch_norms
from training.learning.optimisers import Optimiser
from training.recipes import Recipe
from training.samples.dataset import AnySample, PedalSample, Samples

_SETTLING = 10  # time constants of a moving average


class Learner:
    def __init__(self, model: keras.Model, recipe: Recipe, steps: int, is_table: bool) -> None:
        halved = is_table and recipe.precision == "auto" and has_bfloat16()
        self.dtype = tf.bfloat16 if halved else tf.float32
        self._model, self._recipe, self._is_table = model, recipe, is_table
        self._schedule = schedule(recipe, steps)
        self._optimiser = Optimiser(recipe.optimiser, model.trainable_variables)
        self._state = [*model.variables, *self._optimiser.means, *self._optimiser.squares]
        self._norms = [layer for layer in batch_norms(model) if layer.trainable]
        # However short the fit, moving averages must have forgotten their first values.
        settled = max(
            (_SETTLING / max(1 - norm.momentum, 1e-9) for norm in self._norms), default=steps
        )
        self._frozen_from = max((1 - recipe.freeze_batch_norm_last) * steps, settled)
        self._learn = tf.function(self._step, autograph=False)
        self._validate = tf.function(self._validation_loss, autograph=False)

    def learn(self, step: tf.Tensor, batch: AnySample) -> float:
        """Take one step, and return the batch's loss before it."""
        return float(self._learn(step, batch, int(step) >= self._frozen_from))

    def loss(self, batch: AnySample) -> float:
        """As the network would drive: without dropout, and normalised by its moving averages."""
        return float(self._validate(batch))

    def state(self) -> list[NDArray]:
        return [variable.numpy() for variable in self._state]

    def restore(self, state: Sequence[NDArray]) -> None:
        for variable, value in zip(self._state, state, strict=True):
            variable.assign(value)

    def _step(self, step: tf.Tensor, batch: AnySample, frozen: bool) -> tf.Tensor:
        with tf.GradientTape() as tape, _by_moving_averages(self._norms if frozen else []):
            steer = self._quickly(step, batch) if self._is_table else self._steer(batch, True)
            loss = tf.add_n([self._loss(steer, batch), *self._model.losses])
        taken = tf.cast(step + 1, tf.float32)
        gradients = tape.gradient(loss, self._optimiser.weights)
        self._optimiser.apply(gradients, self._schedule(taken), taken)
        for weights in self._model.trainable_variables:
            if weights.constraint:
                weights.assign(weights.constraint(weights))
        return loss

    def _quickly(self, step: tf.Tensor, batch: AnySample) -> tf.Tensor:
        layers, parts = convolutions_of(self._model), 1 if has_gpu() else self._recipe.batch_parts
        features = convolve(layers, batch.image, step, parts, self.dtype)
        return after(self._model, layers[-1], features, _readings(batch))

    def _steer(self, batch: AnySample, training: bool) -> tf.Tensor:
        inputs = [tf.cast(batch.image, tf.float32), *_readings(batch)][: len(self._model.inputs)]
        return steering(self._model, inputs, training)

    def _validation_loss(self, batch: AnySample) -> tf.Tensor:
        return self._loss(self._steer(batch, False), batch)

    def _loss(self, output: tf.Tensor, batch: AnySample) -> tf.Tensor:
        labels = batch.steer[:, tf.newaxis]
        if isinstance(batch, PedalSample):
            labels = tf.stack([batch.steer, batch.target_mps / SPEED_UNIT_MPS], axis=1)
            output /= (1, SPEED_UNIT_MPS)
        return tf.reduce_mean(loss_function(self._recipe)(labels, output))


def _readings(batch: AnySample) -> list[tf.Tensor]:
    """What a network may take beside its picture."""
    if isinstance(batch, PedalSample):
        return [batch.command, batch.speed_mps[:, tf.newaxis]]
    return [batch.command]


@contextmanager
def _by_moving_averages(norms: list[keras.Layer]) -> Iterator[None]:
    """Keras normalises so in a layer that is not trainable. Our optimiser still trains its scale.

    A batch's own mean shifts every frame's steering, which hides errors smaller than that shift.
    """
    for layer in norms:
        layer.trainable = False
    try:
        yield
    finally:
        for layer in norms:
            layer.trainable = True


def loss_function(recipe: Recipe) -> Callable[[tf.Tensor, tf.Tensor], tf.Tensor]:
    """Each frame's loss, from its label and the network's steering."""
    return {
        "squared": keras.losses.mean_squared_error,
        "absolute": keras.losses.mean_absolute_error,
        "huber": partial(keras.losses.huber, delta=recipe.huber_delta),
    }[recipe.loss]


def schedule(recipe: Recipe, steps: int) -> keras.optimizers.schedules.CosineDecay:
    """The learning rate for each step, counted from 1."""
    rise = round(recipe.warm_up * steps)
    return keras.optimizers.schedules.CosineDecay(
        initial_learning_rate=0.0 if rise else recipe.learning_rate,
        decay_steps=steps + 1 - rise,
        alpha=float(recipe.schedule == "constant"),
        warmup_target=recipe.learning_rate if rise else None,
        warmup_steps=rise,
    )


def as_input(batch: AnySample, preprocessing: Preprocessing) -> AnySample:
    """Bytes in RGB order will do, unless the network came from elsewhere and wants others."""
    if changed_settings(preprocessing).keys().isdisjoint(["colour", "scaling", "channels_first"]):
        return batch
    return batch._replace(image=np.concatenate([*map(preprocessing.tensor, batch.image)]))


def pipeline(
    samples: Samples, first_step: int, threads: int | None
) -> Iterator[tuple[tf.Tensor, AnySample]]:
    """The remaining steps, each with its batch. `tf.data` augments ahead of the learner."""

    def batch(step: int) -> AnySample:
        return as_input(samples.batch(step), samples.frames.preprocessing)

    like = batch(0)

    def augmented(step: tf.Tensor) -> tuple[tf.Tensor, AnySample]:
        arrays = tf.numpy_function(batch, [step], [a.dtype for a in like], stateful=False)
        return step, type(like)(*map(tf.ensure_shape, arrays, (array.shape for array in like)))

    # On a CPU, one thread augments a batch in a tenth of the time that learning from it takes.
    calls = (threads or tf.data.AUTOTUNE) if has_gpu() else None
    quiet = tf.autograph.experimental.do_not_convert(augmented)
    return iter(tf.data.Dataset.range(first_step, samples.steps).map(quiet, calls).prefetch(2))
