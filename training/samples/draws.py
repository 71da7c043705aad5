"""The order in which frames are drawn. It depends only on the frames, the recipe and the seed.

Maneuvers take turns by their shares, so every batch holds the mix as nearly as its size allows.
Whatever a recipe prefers, it prefers within a maneuver.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scenarios.geometry import Floats
from steerlab_common.errors import UserError
from training.recipes import ExitWeights, Recipe
from training.samples.frames import COMMANDS

MOST_REPEATS = 8
"""A few decision frames must not crowd out the rest of their maneuver."""

DRAWS_LIMIT = 200_000_000

_STREAM = 0  # of the seed's random streams


@dataclass(frozen=True, eq=False)
class Draws:
    table: pd.DataFrame  # that of `Frames`
    asked: Mapping[str, float]  # each maneuver's share
    recipe: Recipe
    uses_command: bool
    seed: int

    @cached_property
    def per_pass(self) -> int:
        """The draws that show each picture once. Some maneuvers may have more side cameras."""
        table = self.table
        pictures = table.groupby("maneuver")["frame"].agg(lambda f: len(f) / f.nunique())
        kept = self._kept_shares.sum() / sum(self.asked[name] for name in pictures.index)
        return max(1, round(table["frame"].nunique() * pictures.max() * kept))

    def rows(self, count: int) -> NDArray[np.int32]:
        """The row of `table` for each of the first `count` draws."""
        if count > DRAWS_LIMIT:
            raise UserError(
                f"This fit would draw {count:,} pictures, and the limit is {DRAWS_LIMIT:,}. "
                "Ask for fewer --steps or --epochs."
            )
        shares, weights = self._shares, self._weights()
        # A maneuver's turns fall at even times, and the earliest of all are taken.
        times = [(np.arange(int(share * count) + len(shares)) + 0.5) / share for share in shares]
        owners = np.repeat(np.arange(len(shares)), [len(own) for own in times])
        turns = owners[np.argsort(np.concatenate(times), kind="stable")[:count]]
        rows = np.empty(count, np.int32)
        for number, maneuver in enumerate(shares.index):
            own, places = np.flatnonzero(self.table["maneuver"] == maneuver), turns == number
            rng = np.random.default_rng([self.seed, _STREAM, number])
            rows[places] = own[self._within(weights[own], self._kept[own], places.sum(), rng)]
        return rows

    def one_pass(self) -> NDArray[np.int32]:
        """Each picture once, with no preference among them, as far as the mix allows."""
        even = {"exit_weights": ExitWeights(), "decision_share": 0.0, "draws": "passes"}
        frames = self.table.groupby("maneuver")["frame"].nunique().to_dict()
        return replace(self, asked=frames, recipe=self.recipe.model_copy(update=even)).rows(
            self.per_pass
        )

    def _within(
        self, weights: Floats, kept: Floats, count: int, rng: np.random.Generator
    ) -> NDArray[np.int64]:
        """One maneuver's draws. Its weights average 1, so two passes' worth include every row."""
        if not (later := weights * kept).any():
            raise UserError("The recipe's exit_weights leave a maneuver no frames. Raise the 0s.")
        if self.recipe.draws == "random":
            return rng.choice(len(later), count, p=later / later.sum())
        # What the recipe shuns is shown once, early, and what follows has the last word.
        passes = [_shuffled_copies(np.maximum(weights, weights > 0) * kept, rng)]
        left = count - len(passes[0])
        while left > 0:
            passes.append(_shuffled_copies(later, rng))
            left -= len(passes[-1])
        return np.concatenate(passes)[:count]

    @cached_property
    def _kept(self) -> Floats:
        """Each row's chance of not being dropped: the one setting that changes the mix."""
        kept = np.where(self.table["near_zero"], 1 - self.recipe.drop_near_zero, 1.0)
        if kept.sum() < 0.01:
            raise UserError(
                f"The recipe drops every frame, as all steer less than "
                f"{self.recipe.near_zero_deg:g}°. Lower its drop_near_zero or near_zero_deg, or "
                "train on other maneuvers."
            )
        return kept

    @cached_property
    def _kept_shares(self) -> pd.Series:
        kept = pd.Series(self._kept).groupby(self.table["maneuver"]).mean()
        return kept * kept.index.map(self.asked)

    @cached_property
    def _shares(self) -> pd.Series:
        return self._kept_shares[self._kept_shares > 0] / self._kept_shares.sum()

    def _weights(self) -> Floats:
        """How often each row is drawn beside the others of its maneuver."""
        table, recipe = self.table, self.recipe
        maneuvers, decides = table["maneuver"], table["decides"]
        # A frame counts the same whether it has one picture or three.
        weights = 1 / table.groupby("frame")["frame"].transform("size")
        if self.uses_command:
            usual = (weights * decides).groupby(maneuvers).sum() / weights.groupby(maneuvers).sum()
            for factor in np.linspace(1, MOST_REPEATS, 141):
                raised = factor * usual / (factor * usual + 1 - usual)
                if (raised * self._shares).sum() >= recipe.decision_share:
                    break
            weights *= np.where(decides, factor, 1)
        else:
            exits = np.array([dict(recipe.exit_weights).get(command, 1.0) for command in COMMANDS])
            weights *= np.where(decides, exits[table["command"]], 1)
        # Rounded, so that equal weights are exactly 1.
        return (
            (weights / weights.groupby(maneuvers).transform("mean")).round(9).fillna(0).to_numpy()
        )


def _shuffled_copies(weights: Floats, rng: np.random.Generator) -> NDArray[np.int64]:
    """A weight of 2.3 is two copies of a row, and a third in three passes out of ten."""
    order = rng.permutation(len(weights))
    whole, part = np.divmod(weights[order], 1)
    extra = np.diff(np.floor(np.cumsum(part) + rng.random()), prepend=0)
    return rng.permutation(np.repeat(order, (whole + extra).astype(int)))
