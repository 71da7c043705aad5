"""Which frames each training step sees. A step's batch depends only on the seed and its number."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, count, islice
from typing import NamedTuple

import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from scenarios.maneuvers import MANEUVERS
from steerlab_common.errors import UserError, match_name
from training.augment import augment
from training.frames import COMMANDS, Frames
from training.recipes import Augmentation, Recipe
from training.viewpoint import Viewpoints

# A few decision frames must not crowd out the rest.
MOST_REPEATS = 8

_DRAWS, _AUGMENTATION = range(2)
_ONE_HOT = np.eye(len(COMMANDS), dtype=np.float32)


class Batch(NamedTuple):
    pictures: NDArray[np.uint8]
    commands: NDArray[np.float32]  # one-hot
    steer: NDArray[np.float32]


class Batches:
    def __init__(self, frames: Frames, recipe: Recipe, uses_command: bool, seed: int) -> None:
        self.frames = frames
        self.size = recipe.batch_size
        self._recipe = recipe
        self._seed = seed
        self._steer = frames.table["steer"].to_numpy()
        self._commands = frames.table["command"].to_numpy()
        self._offsets_m = frames.table["offset_m"].to_numpy()
        self._cameras = frames.table["camera"].to_numpy()
        known = set(frames.table["camera"].dropna())
        self._viewpoints = {camera: Viewpoints(camera, frames.preprocessing) for camera in known}
        self._changes = _augmentations(frames, recipe.augment)
        self.weights = _weights(frames, recipe, uses_command)
        self.epoch_ends = _epoch_ends(recipe, float(self.weights.sum()))

    def rows(self, first_step: int = 0) -> Iterator[tuple[int, NDArray[np.int64]]]:
        """Each remaining step's number, and its rows of `frames`. Every batch is full."""
        draws = islice(chain.from_iterable(map(self._pass, count())), first_step * self.size, None)
        for step in range(first_step, self.epoch_ends[-1]):
            yield step, np.fromiter(draws, np.int64, self.size)

    def augmented(self, step: int, rows: NDArray[np.int64]) -> Batch:
        rng = np.random.default_rng([self._seed, _AUGMENTATION, step])
        samples = (
            augment(*self._view(row, rng), COMMANDS[self._commands[row]], self._changes[row], rng)
            for row in rows
        )
        pictures, steer, commands = zip(*samples, strict=True)
        return _batch(pictures, [COMMANDS.index(command) for command in commands], steer)

    def _view(self, row: int, rng: np.random.Generator) -> tuple[MatLike, float]:
        picture, steer = self.frames.picture(row), self._steer[row]
        viewpoints = self._viewpoints.get(self._cameras[row])
        if viewpoints and rng.random() < self._recipe.augment.viewpoint:
            return viewpoints.draw(picture, steer, self._offsets_m[row], rng)
        return picture, steer

    def drawn_shares(self) -> dict[str, float]:
        """Each maneuver's expected share of the draws."""
        shares = self.frames.table.assign(share=self.weights / self.weights.sum())
        return shares.groupby("maneuver")["share"].sum().to_dict()

    def _pass(self, number: int) -> NDArray[np.int64]:
        rng = np.random.default_rng([self._seed, _DRAWS, number])
        if self._recipe.draws == "random":
            return rng.choice(len(self.frames), 4096, p=self.weights / self.weights.sum())
        # A weight of 2.3 is two copies, and a third in three passes out of ten.
        copies = np.floor(self.weights + rng.random(len(self.frames))).astype(int)
        return rng.permutation(np.repeat(np.arange(len(self.frames)), copies))


def plain_batch(frames: Frames) -> Batch:
    """All these frames as they are, for validation."""
    pictures = [frames.picture(row) for row in range(len(frames))]
    return _batch(pictures, frames.table["command"].tolist(), frames.table["steer"].tolist())


def _batch(pictures: Sequence[NDArray], commands: list[int], steer: Sequence[float]) -> Batch:
    return Batch(np.stack(pictures), _ONE_HOT[commands], np.array(steer, np.float32))


def _augmentations(frames: Frames, settings: Augmentation) -> list[Augmentation]:
    """Each row's settings, which differ only in whether its maneuver may be mirrored."""
    maneuvers = frames.table["maneuver"]
    known = {*MANEUVERS, *maneuvers}
    kept = {match_name(name, sorted(known), "maneuver") for name in settings.mirror_except}
    unmirrored = settings.model_copy(update={"mirror": 0.0})
    return [unmirrored if maneuver in kept else settings for maneuver in maneuvers]


def _weights(frames: Frames, recipe: Recipe, uses_command: bool) -> NDArray[np.float64]:
    """How many times each row is drawn in a pass, on average."""
    weights = np.where(frames.table["near_zero"], 1 - recipe.drop_near_zero, 1.0)
    if weights.sum() < 0.01:
        raise UserError(
            f"The recipe drops every frame, as all steer less than {recipe.near_zero_deg:g}°. "
            "Lower its drop_near_zero or near_zero_deg, or train on other maneuvers."
        )
    decides = frames.table["decides"].to_numpy()
    if uses_command and (deciding := weights[decides].sum()):
        odds = recipe.decision_share / (1 - recipe.decision_share)
        weights[decides] *= np.clip(odds * weights[~decides].sum() / deciding, 1, MOST_REPEATS)
    elif not uses_command:
        by_command = np.array([dict(recipe.exit_weights).get(command, 1.0) for command in COMMANDS])
        weights[decides] *= by_command[frames.table["command"][decides]]
    return weights


def _epoch_ends(recipe: Recipe, draws_per_pass: float) -> list[int]:
    """How many steps are done at the end of each epoch."""
    per_epoch = math.ceil((recipe.draws_per_epoch or draws_per_pass) / recipe.batch_size)
    steps = recipe.steps or recipe.epochs * per_epoch
    epochs = min(recipe.epochs, steps)
    return [steps * (epoch + 1) // epochs for epoch in range(epochs)]
