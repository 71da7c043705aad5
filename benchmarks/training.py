"""Training speed: ours, with augmentation, beside stock Keras on arrays in memory.

Both fit the same PilotNet from the same weights, with the same optimiser, loss and schedule, and
may use every core. Each runs in a fresh process, since TensorFlow fixes its threads at its start.
"""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recordings.store import list_episodes
from training.batches import Batch, Batches, plain_batch
from training.plan import make_plan
from training.recipes import Recipe, load_recipe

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
    augmented = load_recipe("default").for_network(NETWORK).changed(settings | {"resize": None})
    plain = augmented.model_copy(update={"augment": Recipe().augment})
    runs = []
    for train, recipe in ((_ours, augmented), (_stock, plain), (_ours, plain)):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            runs.append(process.submit(train, data, size, recipe).result())
    return Comparison(*runs)


def _ours(data: Path, size: int, recipe: Recipe) -> Run:
    from training import backend, layers
    from training.learner import Learner, pipeline

    backend.start(threads=None)
    batches, validation = _load(data, size, recipe)
    learner = Learner(layers.build(NETWORK, recipe, seed=0), recipe, batches.epoch_ends[-1])
    losses, clocks = [], []
    for step, batch in pipeline(batches, first_step=0, threads=None):
        losses.append(learner.learn(step, batch))
        if len(losses) in batches.epoch_ends:
            clocks.append(_clocks())
    curve = np.reshape(losses, (recipe.epochs, -1)).mean(axis=1).tolist()
    return _run(clocks, size, curve, learner.loss(validation))


def _stock(data: Path, size: int, recipe: Recipe) -> Run:
    from training import layers
    from training.backend import keras
    from training.learner import learning_rate, loss_function

    batches, validation = _load(data, size, recipe)
    pictures, _, steer = plain_batch(batches.frames)
    steps = batches.epoch_ends[-1]
    model = layers.build(NETWORK, recipe, seed=0).model
    optimiser = keras.optimizers.Adam()
    model.compile(optimiser, loss_function(recipe))
    clocks = []
    watch = keras.callbacks.LambdaCallback(
        on_train_batch_begin=lambda *_, **__: optimiser.learning_rate.assign(
            learning_rate(recipe, int(optimiser.iterations), steps)
        ),
        on_epoch_end=lambda *_, **__: clocks.append(_clocks()),
    )
    keras.utils.set_random_seed(0)
    history = model.fit(
        pictures.astype(np.float32), steer, recipe.batch_size, recipe.epochs, 0, [watch]
    ).history
    loss = model.evaluate(validation.pictures, validation.steer, verbose=0)
    return _run(clocks, size, history["loss"], loss)


def _load(data: Path, size: int, recipe: Recipe) -> tuple[Batches, Batch]:
    plan = make_plan(list_episodes(data), None, size, NETWORK, recipe, seed=0, allow_mixed=False)
    batches = plan.batches()
    return batches, plain_batch(plan.frames("validation"))


def _clocks() -> tuple[float, float]:
    return time.perf_counter(), time.process_time()


def _run(clocks: list[tuple[float, float]], size: int, curve: list[float], loss: float) -> Run:
    wall_s, cpu_s = np.subtract(clocks[-1], clocks[0]).tolist()
    frames = size * (len(clocks) - 1)
    return Run(frames / wall_s, frames / cpu_s, curve, loss)
