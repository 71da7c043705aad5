"""Which frames each training step sees. A step's batch depends only on the seed and its number."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from scenarios.maneuvers import MANEUVERS
from steerlab_common.errors import match_name
from training.augment import augment
from training.draws import Draws
from training.frames import COMMANDS, Frames
from training.recipes import Augmentation, Recipe
from training.viewpoint import Viewpoints

_AUGMENTATION = 1  # of the seed's random streams
_ONE_HOT = np.eye(len(COMMANDS), dtype=np.float32)


class Batch(NamedTuple):
    pictures: NDArray[np.uint8]
    commands: NDArray[np.float32]  # one-hot
    steer: NDArray[np.float32]


class Batches:
    def __init__(
        self,
        frames: Frames,
        asked: Mapping[str, float],
        recipe: Recipe,
        uses_command: bool,
        seed: int,
    ) -> None:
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
        draws = Draws(frames.table, asked, recipe, uses_command, seed)
        steps = recipe.steps_for(draws.per_pass)
        epochs = min(recipe.epochs, steps)
        self.epoch_ends = [steps * (epoch + 1) // epochs for epoch in range(epochs)]
        self.drawn = draws.rows(steps * self.size)

    def rows(self, first_step: int = 0) -> Iterator[tuple[int, NDArray[np.int64]]]:
        """Each remaining step's number, and its rows of `frames`. Every batch is full."""
        return enumerate(self.drawn.reshape(-1, self.size)[first_step:], first_step)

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
