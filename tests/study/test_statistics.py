"""The statistics, on simulated scores with a known truth."""

import numpy as np
import pytest
from scipy import stats

from study.analysis.statistics import Standing, seed_means, total

NOISES = {
    "equal spread": lambda rng, shape: rng.normal(size=shape),
    "spreads of 1 to 8": lambda rng, shape: (
        rng.normal(size=shape) * np.geomspace(1, 8, shape[0])[:, None]
    ),
    "a tail of bad seeds": lambda rng, shape: 1 - rng.exponential(size=shape),
    "luck shared by a seed": lambda rng, shape: rng.normal(size=shape) + rng.normal(size=shape[1]),
}


@pytest.mark.parametrize("seeds", [2, 3, 5])
def test_a_means_interval_covers_the_truth_95_times_in_100(seeds):
    rng = np.random.default_rng(0)
    # Routes differ far more than seeds do, and every model drives the same ones.
    routes = rng.normal(80, 10, 10)
    drives = routes + rng.normal(0, 2, (20_000, seeds, 1)) + rng.normal(0, 4, (20_000, seeds, 10))
    low, high = seed_means(drives.mean(axis=2)).interval()
    assert ((low < routes.mean()) & (routes.mean() < high)).mean() == pytest.approx(0.95, abs=0.005)


@pytest.mark.parametrize("spread", [1, 3, 8])
def test_a_differences_interval_covers_the_truth_about_95_times_in_100(spread):
    rng = np.random.default_rng(0)
    first, second = rng.normal(85, 1, (20_000, 3)), rng.normal(80, spread, (20_000, 3))
    low, high = total([seed_means(first), seed_means(second).times(-1)]).interval()
    assert ((low < 5) & (high > 5)).mean() == pytest.approx(0.95, abs=0.02)


def test_a_difference_is_welchs():
    first, second = np.array([[91.0, 94, 92]]), np.array([[80.0, 88, 83, 90]])
    interval = total([seed_means(first), seed_means(second).times(-1)]).interval()
    welch = stats.ttest_ind(first[0], second[0], equal_var=False).confidence_interval()
    assert np.ravel(interval) == pytest.approx(welch)


@pytest.mark.parametrize("noise", NOISES)
def test_sixteen_equal_mixes_seldom_give_a_winner_or_even_a_loser(noise):
    rng = np.random.default_rng(0)
    trials = [Standing(80 + NOISES[noise](rng, (16, 3))) for _ in range(600)]
    assert np.mean([trial.has_winner for trial in trials]) <= 0.01
    assert np.mean([trial.beaten.any() for trial in trials]) <= 0.06


def test_a_real_winner_is_found():
    scores = np.random.default_rng(0).normal(80, 1, (16, 3))
    scores[5] += 10
    standing = Standing(scores)
    assert standing.has_winner and standing.leader == 5


def test_one_seed_gives_no_interval_and_no_winner():
    scores = np.array([[99.0], [10.0]])
    assert np.isnan(seed_means(scores).interval()).all()
    assert not Standing(scores).has_winner


def test_seeds_that_all_hit_the_ceiling_tie():
    assert not Standing(np.full((16, 3), 100.0)).beaten.any()


def test_a_missing_seed_is_left_out():
    estimate = seed_means(np.array([[90, np.nan, 94]]))
    assert (estimate.mean, estimate.variance, estimate.df) == (92, 4, 1)


def test_rounding_is_not_taken_for_a_spread():
    assert not Standing(np.array([[0.1] * 3, [0.7] * 3])).beaten.any()


def test_equal_scores_make_no_interval():
    assert np.isnan(seed_means(np.array([[100.0, 100.0], [0.1, 0.1]])).interval()).all()
