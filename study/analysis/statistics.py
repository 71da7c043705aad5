"""Intervals and corrected comparisons, with the training seed as the unit of replication.

Every function takes an array of setups × seeds that holds one number per trained model, and NaN
where a model is missing. A setup is everything about a cell but its seed.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special, stats

ALPHA = 0.05
SETUPS_TO_MODERATE = 6
_NO_SPREAD = 1e-18  # a variance below this is the rounding of equal scores

Floats = NDArray[np.float64]


class Estimate(NamedTuple):
    """Means with their uncertainty. Fewer than two seeds leave the variance NaN."""

    mean: Floats
    variance: Floats  # of the mean
    df: Floats  # degrees of freedom of that variance

    def pick(self, setup: int) -> "Estimate":
        return Estimate(self.mean[setup], self.variance[setup], self.df[setup])

    def times(self, weight: float) -> "Estimate":
        return Estimate(self.mean * weight, self.variance * weight**2, self.df)

    def interval(self, alpha: float = ALPHA) -> tuple[Floats, Floats]:
        """NaN where all seeds score the same, which says nothing of how far the next may lie."""
        variance = np.where(self.variance > _NO_SPREAD, self.variance, np.nan)
        reach = stats.t.isf(alpha / 2, self.df) * np.sqrt(variance)
        return self.mean - reach, self.mean + reach


def seed_means(scores: Floats) -> Estimate:
    """Each setup's mean over its own seeds, as in Student's t interval."""
    seeds = np.isfinite(scores).sum(axis=1)
    df = np.where(seeds > 1, seeds - 1.0, np.nan)
    mean = np.nansum(scores, axis=1) / np.where(seeds > 0, seeds, np.nan)
    return Estimate(mean, np.nansum((scores - mean[:, None]) ** 2, axis=1) / df / seeds, df)


def total(terms: Sequence[Estimate]) -> Estimate:
    """The sum of independent estimates, with Welch and Satterthwaite's degrees of freedom."""
    mean = np.asarray(sum(term.mean for term in terms))
    variance = np.asarray(sum(term.variance for term in terms))
    doubt = sum(term.variance**2 / term.df for term in terms)
    return Estimate(mean, variance, variance**2 / np.where(variance > _NO_SPREAD, doubt, np.nan))


class Standing:
    """Which setups can be told from the leader, the one with the highest mean.

    The leader is chosen after the fact, so the correction (Bonferroni's) covers every pair.
    """

    def __init__(self, scores: Floats, alpha: float = ALPHA) -> None:
        self._means = _moderated(seed_means(scores))
        self._alpha = alpha / max(1, math.comb(len(scores), 2))
        self.leader = int(np.nanargmax(self._means.mean))
        self.beaten = self.lead_of(self.leader)[0] > 0
        self.has_winner = len(scores) > 1 and self.beaten.sum() == len(scores) - 1

    def lead_of(self, setup: int) -> tuple[Floats, Floats]:
        """The interval for how far one setup lies ahead of each."""
        return total([self._means.pick(setup), self._means.times(-1)]).interval(self._alpha)


def _moderated(own: Estimate) -> Estimate:
    """Lends each setup degrees of freedom from the others, as far as their variances agree.

    Welch's test on three seeds finds nothing once it is corrected for 120 pairs, and pooling is
    wrong when poor mixes vary more than good ones. This is Smyth's moderated t, but that it never
    lowers a setup's own variance.
    """
    seeds = own.df + 1
    spread = own.variance * seeds
    # Seeds that all hit the ceiling have no spread, which says nothing about the others'.
    usable = spread > _NO_SPREAD
    if usable.sum() < SETUPS_TO_MODERATE:
        return own
    prior, prior_df = _variance_prior(spread[usable], own.df[usable])
    df = own.df + prior_df
    drawn_together = (own.df * spread + prior_df * prior) / df
    return Estimate(own.mean, np.maximum(spread, drawn_together) / seeds, df)


def _variance_prior(variances: Floats, df: Floats) -> tuple[float, float]:
    """The typical variance, and how many degrees of freedom it is worth, by moments of logs."""
    logs = np.log(variances) - special.digamma(df / 2) + np.log(df / 2)
    # Setups can agree by luck, so their disagreement is taken at its upper 90% bound.
    caution = (len(logs) - 1) / stats.chi2.ppf(0.1, len(logs) - 1)
    excess = caution * logs.var(ddof=1) - special.polygamma(1, df / 2).mean()
    prior_df = df.sum() - df.max()  # at most what the other setups hold
    if excess > special.polygamma(1, prior_df / 2):
        prior_df = optimize.brentq(lambda d: special.polygamma(1, d / 2) - excess, 1e-3, prior_df)
    prior = np.exp(logs.mean() + special.digamma(prior_df / 2) - np.log(prior_df / 2))
    return float(prior), float(prior_df)
