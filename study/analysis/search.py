"""Choosing mixes: a Gaussian process models the score, and says where to look next.

A mix is a row of whole percents that add up to 100, and a higher merit is better.
"""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from study.analysis.statistics import Floats

if TYPE_CHECKING:
    from sklearn.gaussian_process import GaussianProcessRegressor

Percents = NDArray[np.int64]

_CANDIDATES = 400  # in each pass of a climb
_CLIMB = (20, 60, 200, 600)  # how closely each pass keeps to the best mix of the last
_OPTIMISM = 1.5  # in SDs of the model's doubt, so that a mix is also tried for what it can teach


@dataclass(frozen=True)
class Space:
    """The mixes that may be tried."""

    most: dict[str, int]  # each maneuver's largest percent; together they exceed 100

    def draw(self, rng: np.random.Generator, count: int, weights: Floats | None = None) -> Percents:
        """From the Dirichlet distribution with these weights, or with any mix equally likely."""
        return self.nearest(
            rng.dirichlet(np.ones(len(self.most)) if weights is None else weights, count)
        )

    def nearest(self, shares: Floats) -> Percents:
        """What a maneuver cannot take goes to the others, in proportion."""
        most = np.array([*self.most.values()])
        shares, full = shares + 1e-9, np.zeros(shares.shape, bool)
        while True:
            room = 100 - (most * full).sum(axis=1, keepdims=True)
            mixes = np.where(
                full, most, room * shares / (shares * ~full).sum(axis=1, keepdims=True)
            )
            if not (over := mixes > most).any():
                break
            full |= over
        # The largest remainders are rounded up.
        whole = np.floor(mixes).astype(np.int64)
        turn = np.argsort(np.argsort(whole - mixes, axis=1, kind="stable"), axis=1)
        return whole + (turn < 100 - whole.sum(axis=1, keepdims=True))

    def named(self, mix: Percents) -> dict[str, int]:
        return {name: int(share) for name, share in zip(self.most, mix, strict=True) if share}


def next_mixes(space: Space, tried: Percents, merits: Floats, count: int, seed: int) -> Percents:
    """A round that can be trained side by side. It depends on nothing but its arguments."""
    rng = np.random.default_rng([seed, len(tried)])
    # A model says little until it has seen more mixes than it has maneuvers to weigh.
    if len(tried) <= len(space.most):
        return space.draw(rng, count)
    model, values = _fitted(tried, merits)
    model.set_params(kernel=model.kernel_, optimizer=None)
    for _ in range(count):
        mix = _climb(space, model, tried, _OPTIMISM, rng)
        # Taken to score as predicted, it leaves no doubt there, and the next is sought elsewhere.
        tried, values = np.r_[tried, mix], np.r_[values, model.predict(_features(mix))]
        model.fit(_features(tried), values)
    return tried[-count:]


def best_mix(space: Space, tried: Percents, merits: Floats, seed: int) -> Percents:
    """The mix that the model expects most of, which need not be one that had a lucky training."""
    rng = np.random.default_rng([seed, len(tried)])
    return _climb(space, _fitted(tried, merits)[0], tried, 0, rng)[0]


def _features(mixes: Percents) -> Floats:
    """Square roots, since a maneuver's first frames teach more than its last."""
    return np.sqrt(mixes / 100)


def _fitted(tried: Percents, merits: Floats) -> tuple["GaussianProcessRegressor", Floats]:
    """The model, and the merits in its units."""
    # scikit-learn takes a second to load, and a study that does not search is spared that.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    size = kernels.ConstantKernel
    kernel = (
        size(3, (0.01, 100)) * kernels.DotProduct(1, "fixed")  # each maneuver's own worth
        + size(1, (0.01, 100)) * kernels.Matern(1, (0.4, 5), nu=2.5)  # how they work together
        + kernels.WhiteKernel(0.3, (0.01, 2))  # the luck of a seed
    )
    values = (merits - merits.mean()) / (merits.std() or 1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a bound is a fair answer
        return GaussianProcessRegressor(kernel).fit(_features(tried), values), values


def _climb(
    space: Space,
    model: "GaussianProcessRegressor",
    tried: Percents,
    optimism: float,
    rng: np.random.Generator,
) -> Percents:
    """One row: the most promising of random mixes, drawn ever closer around the best so far."""
    luck = model.kernel_.k2.noise_level  # no training can take that doubt away

    def best_of(*mixes: Percents) -> Percents:
        candidates = np.concatenate(mixes)
        mean, sd = model.predict(_features(candidates), return_std=True)
        return candidates[[np.argmax(mean + optimism * np.sqrt(np.maximum(sd**2 - luck, 0)))]]

    best = best_of(tried, space.draw(rng, _CANDIDATES))
    for closeness in _CLIMB:
        best = best_of(best, space.draw(rng, _CANDIDATES, closeness * best[0] / 100 + 0.3))
    return best
