"""Training epoch by epoch. A checkpoint after each lets a stopped fit end on the same weights."""

import math
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
from tqdm import tqdm

from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.files import atomic
from training.learning.learner import Learner, as_input, pipeline
from training.samples.dataset import Samples, plain_batch

CURVE_FRAMES = 256
"""The validation frames that each epoch is measured on. The finished model gets them all."""


class Epoch(NamedTuple):
    steps: int  # done by its end
    train_loss: float
    validation_loss: float  # NaN without validation frames


def train(learner: Learner, samples: Samples, checkpoint: Path, threads: int | None) -> list[Epoch]:
    """Run the epochs that `checkpoint` lacks, and return the learning curve of them all."""
    curve = _restore(learner, checkpoint) if checkpoint.exists() else []
    done, epochs = curve[-1].steps if curve else 0, min(samples.recipe.epochs, samples.steps)
    ends = [samples.steps * (epoch + 1) // epochs for epoch in range(epochs)]
    few = samples.held_out.thinned(CURVE_FRAMES)
    held_out = as_input(plain_batch(few), few.preprocessing) if len(few) else None
    steps = pipeline(samples, done, threads)
    for end in ends[len(curve) :]:
        title = f"Epoch {len(curve) + 1}/{len(ends)}"
        bar = tqdm(islice(steps, end - done), title, end - done, leave=False, disable=None)
        train_loss = float(np.mean([learner.learn(step, batch) for step, batch in bar]))
        if not math.isfinite(train_loss):
            raise UserError(
                f"Training diverged in epoch {len(curve) + 1}: its loss is {train_loss}. "
                "Lower the recipe's learning_rate."
            )
        curve.append(Epoch(end, train_loss, learner.loss(held_out) if held_out else math.nan))
        with atomic(checkpoint) as draft:
            np.savez(draft, np.array(curve), *learner.state())
        validated = f", validation loss {curve[-1].validation_loss:.4g}" if held_out else ""
        log.info(f"{title}: loss {train_loss:.4g}{validated}")
        done = end
    return curve


def _restore(learner: Learner, checkpoint: Path) -> list[Epoch]:
    try:
        with checkpoint.open("rb") as file:
            curve, *state = np.load(file).values()
        learner.restore(state)
    except (BadZipFile, ValueError, EOFError):
        raise UserError(f"{checkpoint} is damaged. Delete it to train from the start.") from None
    log.info(f"Resuming after epoch {len(curve)}.")
    return [Epoch(int(steps), float(train), float(held_out)) for steps, train, held_out in curve]
