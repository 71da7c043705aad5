"""Drawn frames as a network is shown them. Each depends only on the seed and its place."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from cv2.typing import MatLike
from numpy.typing import NDArray

from scenarios.camera import Camera, Image
from scenarios.maneuvers import MANEUVERS
from steerlab_common.errors import match_name
from training.recipes import Augmentation, Recipe
from training.samples.augment import augment
from training.samples.draws import Draws
from training.samples.frames import COMMANDS, SPEEDS, Frames
from training.samples.viewpoint import Viewpoints

_BATCHES, _SINGLES = 1, 2  # of the seed's random streams
_ONE_HOT = np.eye(len(COMMANDS), dtype=np.float32)
# A segmentation camera's colours are classes, so only these may change its pictures.
_KEEP_COLOURS = {"viewpoint", "mirror", "early_command", "other_speed"}


class Sample(NamedTuple):
    """One sample, or a batch of them, stacked."""

    image: Image  # cropped, resized and augmented
    command: NDArray[np.float32]  # one-hot, in the order of `Command`
    steer: Any  # float32


class PedalSample(NamedTuple):
    """The same, for a network that works the pedals."""

    image: Image
    command: NDArray[np.float32]
    steer: Any
    speed_mps: Any
    target_mps: Any


AnySample = Sample | PedalSample


@dataclass(frozen=True, eq=False, repr=False)
class Samples:
    """Training samples in a shuffled order that holds the mix. They can be pickled."""

    frames: Frames
    held_out: Frames
    order: Draws
    rows: NDArray[np.int32]  # each sample's row of `frames`
    recipe: Recipe
    seed: int

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> AnySample:
        index = range(len(self))[index]
        return self._augmented(
            self.rows[index], np.random.default_rng([self.seed, _SINGLES, index])
        )

    def __repr__(self) -> str:
        return f"<{len(self):,} samples of shape {self.shape}, by recipe {self.recipe.name}>"

    @property
    def shape(self) -> tuple[int, int, int]:
        """Each image's height, width and channels."""
        return self.frames.preprocessing.height, self.frames.preprocessing.width, 3

    @property
    def maneuvers(self) -> list[str]:
        """Each sample's maneuver."""
        return self.frames.table["maneuver"].iloc[self.rows].tolist()

    @property
    def validation(self) -> Self:
        """The frames that are kept out of training, with no augmentation."""
        plain = self.recipe.model_copy(update={"augment": Augmentation()})
        rows = np.arange(len(self.held_out), dtype=np.int32)
        return replace(self, frames=self.held_out, rows=rows, recipe=plain)

    def draws(self, count: int | None = None) -> Self:
        """A whole training run, to go through once in order: by default as long as the recipe's.

        Frames recur as the recipe weighs them, and are augmented anew each time.
        """
        if count is None:
            count = self.recipe.steps_for(self.order.per_pass) * self.recipe.batch_size
        return replace(self, rows=self.order.rows(count))

    @property
    def steps(self) -> int:
        """How many whole batches these fill."""
        return len(self) // self.recipe.batch_size

    def batch(self, step: int) -> AnySample:
        rng, size = np.random.default_rng([self.seed, _BATCHES, step]), self.recipe.batch_size
        samples = [self._augmented(row, rng) for row in self.rows[step * size :][:size]]
        return type(samples[0])(*map(np.stack, zip(*samples, strict=True)))

    def drawn(self) -> pd.DataFrame:
        """The frames' table, with how many `draws` each row gets."""
        return self.frames.table.assign(draws=np.bincount(self.rows, minlength=len(self.frames)))

    def _augmented(self, row: int, rng: np.random.Generator) -> AnySample:
        picture: MatLike = self.frames.picture(row)
        steer, command, offset_m, camera, settings = self._labels[row]
        if camera and rng.random() < settings.viewpoint:
            picture, steer = self._viewpoints[camera].draw(picture, steer, offset_m, rng)
        picture, steer, shown = augment(picture, steer, COMMANDS[command], settings, rng)
        image = self.frames.preprocessing.finished(np.asarray(picture))
        sample = Sample(image, _ONE_HOT[COMMANDS.index(shown)].copy(), np.float32(steer))
        if self._speeds is None:
            return sample
        speed_mps, target_mps = self._speeds[row]
        if rng.random() < settings.other_speed:
            speed_mps = self._speeds[rng.integers(len(self._speeds)), 0]
        return PedalSample(*sample, speed_mps, target_mps)

    @cached_property
    def _speeds(self) -> NDArray[np.float32] | None:
        frames = self.frames
        return frames.table[list(SPEEDS)].to_numpy(np.float32) if frames.has_speeds else None

    @cached_property
    def _labels(self) -> list[tuple[float, int, float, Camera | None, Augmentation]]:
        """Each row's own, out of the table, which is slow to read a row at a time."""
        table, settings = self.frames.table, self.recipe.augment
        known = sorted({*MANEUVERS, *table["maneuver"]})
        kept = {match_name(name, known, "maneuver") for name in settings.mirror_except}
        plain = Augmentation(**settings.model_dump(include=_KEEP_COLOURS))
        variants = {
            (segmented, unmirrored): own.model_copy(update={"mirror": 0.0} if unmirrored else {})
            for segmented, own in ((False, settings), (True, plain))
            for unmirrored in (False, True)
        }
        changes = map(
            variants.get, zip(table["segmented"], table["maneuver"].isin(kept), strict=True)
        )
        columns = (table[name] for name in ("steer", "command", "offset_m", "camera"))
        return list(zip(*columns, changes, strict=True))

    @cached_property
    def _viewpoints(self) -> dict[Camera, Viewpoints]:
        known = set(self.frames.table["camera"].dropna())
        return {camera: Viewpoints(camera, self.frames.preprocessing) for camera in known}


def plain_batch(frames: Frames) -> AnySample:
    """All these frames as they are, for validation."""
    pictures = [frames.preprocessing.finished(frames.picture(row)) for row in range(len(frames))]
    steer = frames.table["steer"].to_numpy(np.float32)
    batch = Sample(np.stack(pictures), _ONE_HOT[frames.table["command"]], steer)
    if not frames.has_speeds:
        return batch
    return PedalSample(*batch, *frames.table[list(SPEEDS)].to_numpy(np.float32).T)
