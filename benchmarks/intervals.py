"""How often a study's intervals are wrong, on simulated scores whose truth is known.

python -m benchmarks.intervals [TRIALS] prints the tables of docs/studies.md.
"""

import sys
from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from study.analysis.statistics import Floats, Standing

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
}


def studies(
    noise: str, mixes: int, seeds: int, trials: int, planned: Collection[tuple[int, int]] = ()
) -> list[Standing]:
    """Of mixes that are in truth equal."""
    rng = np.random.default_rng(0)
    return [Standing(NOISES[noise](rng, (mixes, seeds)), planned) for _ in range(trials)]


def coverage(noise: str, mixes: int, seeds: int, trials: int) -> float:
    """Of the interval of one planned pair: the first mix against the last."""
    drawn = studies(noise, mixes, seeds, trials, [(0, mixes - 1)])
    low, high = np.array([study.lead_over(0, [mixes - 1]) for study in drawn]).T
    return float(np.mean((low < 0) & (high > 0)))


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
    trials = int(sys.argv[1]) if sys.argv[1:] else 2000
    figures: dict[str, Callable[[str, int], float]] = {
        "covers, of 4 mixes": lambda noise, seeds: coverage(noise, 4, seeds, trials),
        "covers, of 16 mixes": lambda noise, seeds: coverage(noise, 16, seeds, trials),
        "false behind": lambda noise, seeds: false_behind(noise, seeds, trials),
    }
    table = {
        name: [" / ".join(f"{100 * figure(noise, n):.1f}" for n in (3, 5, 10)) for noise in NOISES]
        for name, figure in figures.items()
    }
    print(f"Percent of {trials:,} studies, with 3 / 5 / 10 seeds")
    print(pd.DataFrame(table, index=list(NOISES)).to_string())
    planned = false_behind("normal", 5, trials, [(0, 1)])
    print(f"False behind with one planned pair, normal noise and 5 seeds: {planned:.1%}")
    low, high = np.array([s.lead_over(0, [1]) for s in studies("normal", 4, 5, trials, [(0, 1)])]).T
    print(
        f"That pair's interval, of 4 mixes with an SD of 1.2: ±{1.2 * np.mean(high - low) / 2:.2f}"
    )
    for lead_sds, seeds in ((8, 3), (5, 5)):
        found = winner_found(lead_sds, seeds, trials)
        print(f"A lead of {lead_sds} SDs over 15 mixes wins with {seeds} seeds: {found:.0%}")


if __name__ == "__main__":
    main()
