"""The statistics, on simulated scores with a known truth. benchmarks.intervals runs more."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.intervals import NOISES, coverage, false_behind, planned_pair, winner_found
from study.analysis.statistics import Standing, expected_reach, pooled_sd, seed_means


def behind(scores):
    return list(map(Standing(scores).is_behind, range(len(scores))))


@pytest.mark.parametrize("seeds", [2, 3, 5])
def test_a_means_interval_covers_the_truth_95_times_in_100(seeds):
    rng = np.random.default_rng(0)
    # Routes differ far more than seeds do, and every model drives the same ones.
    routes = rng.normal(80, 10, 10)
    drives = routes + rng.normal(0, 2, (20_000, seeds, 1)) + rng.normal(0, 4, (20_000, seeds, 10))
    low, high = seed_means(drives.mean(axis=2)).own_interval()
    assert ((low < routes.mean()) & (routes.mean() < high)).mean() == pytest.approx(0.95, abs=0.005)


KINDS = ["normal", "one seed in ten is 6 SDs worse", "half the mixes 3× as noisy"]


@pytest.mark.parametrize("seeds", [3, 5, 10])
@pytest.mark.parametrize("noise", KINDS)
def test_a_differences_interval_covers_the_truth_about_95_times_in_100(noise, seeds):
    assert coverage(noise, 4, seeds, trials=500) >= 0.92  # 500 trials leave ±0.02


@pytest.mark.parametrize("seeds", [3, 5, 10])
@pytest.mark.parametrize("noise", KINDS)
def test_sixteen_equal_mixes_seldom_put_one_behind(noise, seeds):
    assert false_behind(noise, seeds, trials=150) <= 0.08  # 150 trials leave ±0.035


@pytest.mark.parametrize("noise", NOISES)
def test_the_simulated_mixes_are_equal(noise):
    means = NOISES[noise](np.random.default_rng(0), (4, 50_000)).mean(axis=1)
    assert means == pytest.approx(0, abs=0.05)


def test_five_seeds_give_a_planned_pair_to_what_the_dry_run_says():
    low, high = planned_pair("normal", 4, 5, 1000)
    reach, found = expected_reach(4, 5, 0.05)
    assert 1.2 * reach == pytest.approx(1.7, abs=0.02)
    assert np.mean(high - low) / 2 == pytest.approx(reach, rel=0.03)
    assert np.mean(low + found > 0) == pytest.approx(0.8, abs=0.06)


def test_a_planned_pair_has_the_interval_that_the_benchmark_measures():
    scores = NOISES["one mix 3× as noisy"](np.random.default_rng(0), (4, 5))
    measured = np.ravel(planned_pair("one mix 3× as noisy", 4, 5, 1))
    assert Standing(scores, [(0, 3)]).lead_over(0, [3]) == pytest.approx(measured)


def test_one_noisy_mix_is_covered_as_well_as_by_welch():
    assert coverage("one mix 3× as noisy", 16, 5, trials=4000) >= 0.945


def test_a_few_wild_setups_do_not_widen_the_others():
    scores = np.random.default_rng(0).normal(size=(16, 5))
    calm = np.ptp(Standing(scores[:14], [(0, 1)]).lead_over(0, [1]))
    scores[14:] *= 20
    assert np.ptp(Standing(scores, [(0, 1)]).lead_over(0, [1])) == pytest.approx(calm)


def test_alone_a_difference_is_welchs():
    first, second = np.array([[91.0, 94, 92]]), np.array([[80.0, 88, 83, 90]])
    interval = seed_means(first).plus(seed_means(second), -1).own_interval()
    welch = stats.ttest_ind(first[0], second[0], equal_var=False).confidence_interval()
    assert np.ravel(interval) == pytest.approx(welch)


def test_a_real_winner_is_found():
    scores = np.random.default_rng(0).normal(80, 1, (16, 3))
    scores[5] += 10
    assert behind(scores) == [mix != 5 for mix in range(16)]
    assert winner_found(8, seeds=3, trials=300) > 0.55
    assert winner_found(5, seeds=5, trials=300) > 0.8


def test_behind_means_that_an_interval_says_so():
    rng = np.random.default_rng(0)
    for _ in range(20):
        scores = rng.normal(rng.normal(0, 3, (12, 1)), rng.uniform(0.3, 2, (12, 1)), (12, 5))
        standing = Standing(scores, [(0, 1), (2, 7)], 0.025)
        for one in range(12):
            _, high = standing.lead_over(one, {*range(12)} - {one})
            assert standing.is_behind(one) == (high < 0)


def test_one_seed_gives_no_interval_and_no_winner():
    scores = np.array([[99.0], [10.0]])
    assert np.isnan(seed_means(scores).own_interval()).all() and not any(behind(scores))


def test_a_missing_seed_is_left_out():
    scores = np.array([[90, np.nan, 94], [1, 2, 3], [5, np.nan, np.nan]])
    estimate = seed_means(scores).pick(0)
    assert (estimate.mean, estimate.own, estimate.df) == (92, 4, 1)
    assert pooled_sd(scores) == pytest.approx((np.sqrt(10 / 3), 3))


def test_equal_scores_make_no_interval_and_put_none_behind():
    scores = np.array([[100.0] * 3, [0.1] * 3, [0.7] * 3])
    assert np.isnan(seed_means(scores).own_interval()).all()
    assert np.isnan(Standing(scores).lead_over(0, [1, 2])).all() and not any(behind(scores))
