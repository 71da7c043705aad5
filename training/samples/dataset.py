"""Drawn frames as a network is shown them. Each depends only on the seed and its place."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from cv2.typing import MatLike
from numpy.typing import NDArray

from scenarios.commands import Command
from scenarios.maneuvers import MANEUVERS
from steerlab_common.errors import match_name
from training.recipes import Augmentation, Recipe
from training.samples.augment import augment
from training.samples.frames import COMMANDS, Frames
from training.samples.viewpoint import Viewpoints

_STREAM = 1  # of the seed's random streams
_ONE_HOT = np.eye(len(COMMANDS), dtype=np.float32)


class Batch(NamedTuple):
    pictures: NDArray[np.uint8]
    commands: NDArray[np.float32]  # one-hot
    steer: NDArray[np.float32]


class Samples:
    def __init__(self, frames: Frames, rows: NDArray[np.int32], recipe: Recipe, seed: int) -> None:
        self.frames, self.rows, self.recipe, self._seed = frames, rows, recipe, seed
        self._steer, self._commands, self._offsets_m, self._cameras = (
            frames.table[name].to_numpy() for name in ("steer", "command", "offset_m", "camera")
        )
        known = set(frames.table["camera"].dropna())
        self._viewpoints = {camera: Viewpoints(camera, frames.preprocessing) for camera in known}
        self._changes = _augmentations(frames, recipe.augment)

    @property
    def steps(self) -> int:
        return len(self.rows) // self.recipe.batch_size

    def batch(self, step: int) -> Batch:
        rng, size = np.random.default_rng([self._seed, _STREAM, step]), self.recipe.batch_size
        rows = self.rows[step * size : (step + 1) * size]
        pictures, steer, commands = zip(*(self._augmented(row, rng) for row in rows), strict=True)
        return _batch(pictures, [COMMANDS.index(command) for command in commands], steer)

    def drawn(self) -> pd.DataFrame:
        """The frames' table, with how many `draws` each row gets."""
        return self.frames.table.assign(draws=np.bincount(self.rows, minlength=len(self.frames)))

    def _augmented(self, row: int, rng: np.random.Generator) -> tuple[MatLike, float, Command]:
        picture: MatLike = self.frames.picture(row)
        steer, viewpoints = self._steer[row], self._viewpoints.get(self._cameras[row])
        if viewpoints and rng.random() < self.recipe.augment.viewpoint:
            picture, steer = viewpoints.draw(picture, steer, self._offsets_m[row], rng)
        return augment(picture, steer, COMMANDS[self._commands[row]], self._changes[row], rng)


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
