"""Training speed: ours, with augmentation, beside stock Keras on arrays in memory.

Both fit the same PilotNet from the same weights, with the same optimiser, loss and schedule, and
may use every core. Each runs in a fresh process, since TensorFlow fixes its threads at its start.
"""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from timeit import timeit
from typing import NamedTuple

import numpy as np

from training.job import FitJob
from training.networks import find_network
from training.recipes import Recipe, load_recipe
from training.samples.dataset import plain_batch
from training.settings import SampleSettings

NETWORK = "pilotnet"


class Run(NamedTuple):
    """Rates leave out the first epoch, in which both trace their graphs."""

    frames_per_s: float
    frames_per_cpu_s: float
    curve: list[float]  # the mean training loss of each epoch
    validation_loss: float  # at the end


class Comparison(NamedTuple):
    ours: Run
    stock: Run
    # Augmented pictures are harder, so this is the curve to hold beside stock Keras's.
    ours_unaugmented: Run


def measure_training(data: Path, size: int = 1920, epochs: int = 5) -> Comparison:
    """Train three times on `size` frames of the dataset in `data`."""
    settings = {"epochs": epochs, "steps": None, "side_cameras": "none", "dropout_scale": 1}
    settings |= {"optimiser": "adam", "learning_rate": 0.003, "freeze_batch_norm_last": 0}
    augmented = load_recipe("default").for_network(NETWORK).changed(settings | {"resize": None})
    plain = augmented.model_copy(update={"augment": Recipe().augment})
    runs = []
    for train, recipe in ((_ours, augmented), (_stock, plain), (_ours, plain)):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            runs.append(process.submit(train, data, size, recipe).result())
    return Comparison(*runs)


def _ours(data: Path, size: int, recipe: Recipe) -> Run:
    from training.learning import backend, layers
    from training.learning.learner import Learner, pipeline

    backend.start(threads=None)
    job = _job(data, size, recipe)
    samples = job.samples().draws()
    learner = Learner(layers.build(job.network, recipe, seed=0), recipe, samples.steps, True)
    losses, clocks = [], []
    for step, batch in pipeline(samples, first_step=0, threads=None):
        losses.append(learner.learn(step, batch))
        if len(losses) % (samples.steps // recipe.epochs) == 0:
            clocks.append(_clocks())
    curve = np.reshape(losses, (recipe.epochs, -1)).mean(axis=1).tolist()
    return _run(clocks, size, curve, learner.loss(plain_batch(job.frames("validation"))))


def _stock(data: Path, size: int, recipe: Recipe) -> Run:
    from training.learning import layers
    from training.learning.backend import keras
    from training.learning.learner import loss_function, schedule

    job = _job(data, size, recipe)
    pictures, _, steer = plain_batch(job.frames("train"))
    validation = plain_batch(job.frames("validation"))
    model = layers.build(job.network, recipe, seed=0)
    rates = schedule(recipe, recipe.steps_for(size))
    model.compile(keras.optimizers.Adam(rates), loss_function(recipe))
    clocks = []
    watch = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_, **__: clocks.append(_clocks()))
    keras.utils.set_random_seed(0)
    history = model.fit(
        pictures.astype(np.float32), steer, recipe.batch_size, recipe.epochs, 0, [watch]
    ).history
    loss = model.evaluate(validation.image, validation.steer, verbose=0)
    return _run(clocks, size, history["loss"], loss)


def measure_optimisers(network: str = NETWORK, steps: int = 100) -> dict[str, list[float]]:
    """Updates a second of a network's weights: by ours and by Keras's, for Adam and for Muon."""
    from training.learning import backend, layers, optimisers
    from training.learning.backend import keras, tf

    backend.start(threads=1)
    weights = layers.build(find_network(network), Recipe(), seed=0).trainable_variables
    gradients = [tf.random.normal(tensor.shape) for tensor in weights]
    rates = {}
    for name, stock in (("adam", keras.optimizers.Adam()), ("muon", keras.optimizers.Muon())):
        stock.build(weights)
        ours, rates[name] = optimisers.Optimiser(name, weights), []
        for update in (partial(ours.apply, rate=0.001, taken=1.0), stock.apply):
            (traced := tf.function(update, autograph=False))(gradients)
            rates[name].append(steps / timeit(partial(traced, gradients), number=steps))
    return rates


def _job(data: Path, size: int, recipe: Recipe) -> FitJob:
    return FitJob.of(SampleSettings(data=data, size=size, network=NETWORK, recipe=recipe))


def _clocks() -> tuple[float, float]:
    return time.perf_counter(), time.process_time()


def _run(clocks: list[tuple[float, float]], size: int, curve: list[float], loss: float) -> Run:
    wall_s, cpu_s = np.subtract(clocks[-1], clocks[0]).tolist()
    frames = size * (len(clocks) - 1)
    return Run(frames / wall_s, frames / cpu_s, curve, loss)
