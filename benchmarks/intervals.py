"""How often a study's intervals are wrong, on simulated scores whose truth is known.

python -m benchmarks.intervals [TRIALS] prints the tables of docs/studies.md.
"""

import sys
from collections.abc import Callable, Collection

import numpy as np
import pandas as pd
from scipy import stats

from study.analysis.statistics import ALPHA, Estimate, Floats, Standing, seed_means

Noise = Callable[[np.random.Generator, tuple[int, int]], Floats]


def _normal(spreads: Callable[[int], Floats]) -> Noise:
    return lambda rng, shape: rng.normal(size=shape) * spreads(shape[0])[:, None]


def _bad_seeds(rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
    return -6 * ((rng.random(shape) < 0.1) - 0.1)


# Each has a mean of 0. Where mixes differ, the first is the noisiest and the last the calmest.
NOISES: dict[str, Noise] = {
    "normal": _normal(np.ones),
    "skewed (exponential)": lambda rng, shape: 1 - rng.exponential(size=shape),
    "one seed in ten is 6 SDs worse": lambda rng, shape: (
        rng.normal(size=shape) + _bad_seeds(rng, shape)
    ),
    "SDs from 1 to 3": _normal(lambda mixes: np.geomspace(3, 1, mixes)),
    "half the mixes 3× as noisy": _normal(lambda n: np.where(np.arange(n) < n / 2, 3.0, 1.0)),
    "one mix 3× as noisy": _normal(lambda n: np.where(np.arange(n) == 0, 3.0, 1.0)),
    "only one mix has bad seeds": lambda rng, shape: (
        rng.normal(size=shape) + _bad_seeds(rng, shape) * (np.arange(shape[0]) == 0)[:, None]
    ),
    "skewed, with SDs from 1 to 3": lambda rng, shape: (
        (1 - rng.exponential(size=shape)) * np.geomspace(3, 1, shape[0])[:, None]
    ),
}


def studies(
    noise: str, mixes: int, seeds: int, trials: int, planned: Collection[tuple[int, int]] = ()
) -> list[Standing]:
    """Of mixes that are in truth equal."""
    rng = np.random.default_rng(0)
    return [Standing(NOISES[noise](rng, (mixes, seeds)), planned) for _ in range(trials)]


def planned_pair(noise: str, mixes: int, seeds: int, trials: int) -> tuple[Floats, Floats]:
    """In each study, the interval of the first mix against the last."""
    rng = np.random.default_rng(0)
    drawn = np.array([seed_means(NOISES[noise](rng, (mixes, seeds))) for _ in range(trials)])
    first, *_, last = (Estimate(*fields) for fields in drawn.T)
    return first.plus(last, -1).interval()


def coverage(noise: str, mixes: int, seeds: int, trials: int) -> float:
    low, high = planned_pair(noise, mixes, seeds, trials)
    return float(np.mean((low < 0) & (high > 0)))


def welchs_coverage(noise: str, seeds: int, trials: int) -> float:
    """SciPy's own interval for the same pair, which borrows nothing."""
    first, last = NOISES[noise](np.random.default_rng(0), (2, trials * seeds)).reshape(2, -1, seeds)
    low, high = stats.ttest_ind(first, last, axis=1, equal_var=False).confidence_interval()
    return float(np.mean((low < 0) & (high > 0)))


def reach_for_bad_seeds(seeds: int, trials: int) -> float:
    """In SDs, the least ± that covers the truth where only one mix has bad seeds.

    A study that draws none looks just like one of two normal mixes that differ. So no interval
    that is centred on the difference does with less there, even if it is told the SD and is never
    wrong once it has seen a bad seed.
    """
    rng = np.random.default_rng(0)
    bad = _bad_seeds(rng, (trials, seeds))
    error = np.abs(bad.mean(axis=1) + rng.normal(0, np.sqrt(2 / seeds), trials))
    return float(np.quantile(np.where(bad.min(axis=1) < 0, 0, error), 1 - ALPHA))


def false_behind(
    noise: str, seeds: int, trials: int, planned: Collection[tuple[int, int]] = ()
) -> float:
    """The share of studies of 16 equal mixes in which any is called behind."""
    drawn = studies(noise, 16, seeds, trials, planned)
    return float(np.mean([any(map(study.is_behind, range(16))) for study in drawn]))


def winner_found(lead_sds: float, seeds: int, trials: int) -> float:
    """How often one of 16 mixes, which is this far ahead of the rest, beats them all."""
    drawn = studies("normal", 16, seeds, trials)
    return float(np.mean([s.lead_over(0, range(1, 16))[0] + lead_sds > 0 for s in drawn]))


def main() -> None:
    trials = int(sys.argv[1]) if sys.argv[1:] else 20_000
    rankings = trials // 10  # each has 120 pairs to judge
    figures: dict[str, Callable[[str, int], float]] = {
        "covers, of 4 mixes": lambda noise, seeds: coverage(noise, 4, seeds, trials),
        "covers, of 16 mixes": lambda noise, seeds: coverage(noise, 16, seeds, trials),
        "Welch's covers": lambda noise, seeds: welchs_coverage(noise, seeds, trials),
        "false behind": lambda noise, seeds: false_behind(noise, seeds, rankings),
    }
    table = {
        name: [" / ".join(f"{100 * figure(noise, n):.1f}" for n in (3, 5, 10)) for noise in NOISES]
        for name, figure in figures.items()
    }
    print(f"Percent of {trials:,} studies ({rankings:,} for false behind), with 3 / 5 / 10 seeds")
    print(pd.DataFrame(table, index=list(NOISES)).to_string())
    planned = false_behind("normal", 5, rankings, [(0, 1)])
    print(f"False behind with one planned pair, normal noise and 5 seeds: {planned:.1%}")
    low, high = planned_pair("normal", 4, 5, trials)
    print(
        f"That pair's interval, of 4 mixes with an SD of 1.2: ±{1.2 * np.mean(high - low) / 2:.2f}"
    )
    least = 1.2 * reach_for_bad_seeds(5, 10 * trials)
    print(f"To cover 95% where only one mix has bad seeds, it would be at least ±{least:.2f}")
    for lead_sds, seeds in ((8, 3), (5, 5)):
        found = winner_found(lead_sds, seeds, rankings)
        print(f"A lead of {lead_sds} SDs over 15 mixes wins with {seeds} seeds: {found:.0%}")


if __name__ == "__main__":
    main()
