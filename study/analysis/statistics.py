"""Intervals and corrected comparisons, with the training seed as the unit of replication.

Scores come as an array of setups × seeds that holds one number per trained model, and NaN where a
model is missing. A setup is everything about a cell but its seed.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

ALPHA = 0.05
POWER = 0.8
"""A study can find a difference if it does so this often."""

# benchmarks/intervals.py measures what these give. Lending more makes false findings where some
# setups are noisier than others.
_MOST_LENT = 3  # the pool's degrees of freedom count for at most this many times the setups' own
_SEEDS_TO_NARROW = 5  # fewer cannot show that a setup is three times as noisy as the rest
_USUAL_RATIO = 1.5  # of a setup's variance to the pool's, which chance alone often gives
_EXCESS_WEIGHT = 6  # over a setup's degrees of freedom: the weight of its variance beyond that
_PRICE_OF_CARE = 0.25  # over the same: how much wider these leave a lone pair under equal noise
_OUTLIER_P = 0.001
_NO_SPREAD = 1e-18  # a variance below this is the rounding of equal scores

Floats = NDArray[np.float64]


class Estimate(NamedTuple):
    """Means, or sums of independent means. Fewer than two seeds leave the variances NaN."""

    mean: Floats
    own: Floats  # the variance of the mean, from its own seeds
    doubt: Floats  # in that variance: Satterthwaite's sum of variance² / degrees of freedom
    shared: Floats  # the variance of the mean, if its setups are as noisy as the pool
    excess: Floats  # an allowance on that variance, for setups that look noisier than the pool
    df: Floats  # of its own seeds
    pool_df: Floats
    fewest_seeds: Floats

    def pick(self, setups: int | NDArray[np.int64]) -> "Estimate":
        return Estimate(*(field[setups] for field in self))

    def plus(self, other: "Estimate", sign: int = 1) -> "Estimate":
        return Estimate(
            self.mean + sign * other.mean,
            self.own + other.own,
            self.doubt + other.doubt,
            self.shared + other.shared,
            self.excess + other.excess,
            self.df + other.df,
            np.minimum(self.pool_df, other.pool_df),
            np.minimum(self.fewest_seeds, other.fewest_seeds),
        )

    def own_interval(self) -> tuple[Floats, Floats]:
        """Student's 95% interval for one setup, and Welch's for several."""
        reach = _t(ALPHA, self._own_df) * np.sqrt(self.own)
        return self.mean - reach, self.mean + reach

    def interval(self, alpha: float | Floats = ALPHA) -> tuple[Floats, Floats]:
        """Welch's interval, with help from the pool as far as these setups are no noisier than it.

        Welch's alone finds nothing once three seeds are corrected for 120 pairs, and the pool alone
        is wrong when poor mixes vary more than good ones.
        """
        own_df = self._own_df
        variance = np.maximum(self.own, (self.own + self.shared) / 2)
        trust = np.minimum(self.shared / np.maximum(self.own, _NO_SPREAD), 1)
        lent_df = np.maximum(own_df, np.minimum(self.pool_df, _MOST_LENT * self.df))
        corrected = _t(alpha, own_df + trust * (lent_df - own_df)) * np.sqrt(variance)
        # A correction for many pairs leaves room for a noisy setup. A lone pair needs more care:
        # a noisy setup whose seeds fall close together passes for a usual one, and is then missed
        # too often. The allowance makes up for that in the studies where its noise does show.
        wary = _t(ALPHA, lent_df) * np.sqrt(variance + self.excess)
        unaided = self.own_interval()[1] - self.mean
        wary = np.where(self.fewest_seeds < _SEEDS_TO_NARROW, np.maximum(unaided, wary), wary)
        reach = np.maximum(corrected, wary)
        return self.mean - reach, self.mean + reach

    @property
    def _own_df(self) -> Floats:
        """NaN where all seeds score the same, which says nothing of how far the next may lie."""
        return self.own**2 / np.where(self.own > _NO_SPREAD, self.doubt, np.nan)


def seed_means(scores: Floats) -> Estimate:
    """Each setup's mean over its seeds."""
    seeds, mean, variance = _moments(scores)
    df, own = seeds - 1, variance / seeds
    # Seeds that all hit the ceiling say nothing of the others' noise, nor do a few wild setups.
    alike = variance > _NO_SPREAD
    if alike.any():
        usual = np.quantile((variance * df / special.chdtri(df, 0.5))[alike], 0.75)
        alike &= special.chdtrc(df, df * variance / usual) > _OUTLIER_P
    sd, pool_df = pooled_sd(scores[alike])
    shared, per_df = sd**2 / seeds, 1 / np.maximum(df, 1)
    excess = _EXCESS_WEIGHT * per_df * np.maximum(own - _USUAL_RATIO * shared, 0)
    pool = np.full_like(mean, pool_df)
    return Estimate(mean, own, own**2 * per_df, shared, excess, df, pool, seeds)


def pooled_sd(scores: Floats) -> tuple[float, int]:
    """The standard deviation between the seeds of a setup, and its degrees of freedom."""
    seeds, _, variance = _moments(scores)
    df = int(np.nansum(seeds - 1))
    return math.sqrt(np.nansum(variance * (seeds - 1)) / df) if df else math.nan, df


def pair_alpha(setups: int) -> float:
    """Bonferroni's level for each pair, at which all pairs hold together."""
    return ALPHA / max(1, math.comb(setups, 2))


class Standing:
    """One interval for each pair of setups, from which the ranking and the claims are both read.

    Any pair may turn out to matter, so they are corrected for all pairs. One that was `planned`
    is corrected only as `planned_alpha` says.
    """

    def __init__(
        self,
        scores: Floats,
        planned: Collection[tuple[int, int]] = (),
        planned_alpha: float = ALPHA,
    ) -> None:
        self._means, self._planned = seed_means(scores), planned
        self.mean = self._means.mean
        self.tested = self._means.df > 0
        self._alpha = pair_alpha(int(self.tested.sum()))
        self._planned_alpha = max(planned_alpha, self._alpha)

    def lead_over(self, setup: int, rivals: Collection[int]) -> tuple[float, float]:
        """The interval for its lead over the best of these. One that is not tested may be that."""
        others = np.fromiter(rivals, int)
        partners = [sum(pair) - setup for pair in self._planned if setup in pair]
        alpha = np.where(np.isin(others, partners), self._planned_alpha, self._alpha)
        low, high = self._means.pick(setup).plus(self._means.pick(others), -1).interval(alpha)
        return float(low.min()), float(np.fmin.reduce(high))

    def is_behind(self, setup: int) -> bool:
        """Whether any other beats it."""
        # No interval is narrower than a normal one, which spares a large study most of its pairs.
        planned = any(setup in pair for pair in self._planned)
        least = -special.ndtri((self._planned_alpha if planned else self._alpha) / 2)
        own = self._means.own
        (rivals,) = np.nonzero(self.mean - self.mean[setup] > least * np.sqrt(own + own[setup]))
        rivals = rivals[np.argsort(-self.mean[rivals])]
        return any(
            len(some) and self.lead_over(setup, some)[1] < 0 for some in np.split(rivals, [5])
        )


def expected_reach(setups: int, seeds: int, alpha: float) -> tuple[float, float]:
    """For a pair, in SDs between seeds: its interval's half, and the difference that it finds."""
    df = min(setups, 2 * _MOST_LENT) * (seeds - 1)
    reach = _t(alpha, df)
    if seeds < _SEEDS_TO_NARROW:
        reach = max(reach, _t(ALPHA, 2 * (seeds - 1)))
    else:
        reach = max(reach, _t(ALPHA, df) * (1 + _PRICE_OF_CARE / (seeds - 1)))
    error = math.sqrt(2 / seeds)
    return float(reach * error), float((reach + stats.t.ppf(POWER, df)) * error)


def _moments(scores: Floats) -> tuple[Floats, Floats, Floats]:
    """Each setup's number of seeds, mean and variance, with NaN for what it has too few for."""
    seeds = np.isfinite(scores).sum(axis=1).astype(float)
    seeds[seeds == 0] = np.nan
    mean = np.nansum(scores, axis=1) / seeds
    squares = np.nansum((scores - mean[:, None]) ** 2, axis=1)
    return seeds, mean, squares / np.where(seeds > 1, seeds - 1, np.nan)


def _t(alpha: float | Floats, df: float | Floats) -> Floats:
    return -special.stdtrit(df, alpha / 2)
