"""How well the effects and the search find a truth that is known, on synthetic scores.

python -m benchmarks.mixes [SEARCHES] prints the tables of docs/mixes.md.
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize

from scenarios.compositions import load_composition
from study.analysis.effects import STEP_PCT, fit_effects
from study.analysis.search import Percents, Space, best_mix, next_mixes
from study.analysis.statistics import Floats
from study.spec.search import Search

Score = Callable[[Floats], Floats]  # of rows of shares that add up to 1
Shape = Callable[[np.random.Generator, int], Score]

SPREAD = 8
"""The best mix is this many points ahead of the mean of random ones."""


def _straight(rng: np.random.Generator, maneuvers: int) -> Score:
    worth = rng.normal(size=maneuvers)
    return lambda shares: shares @ worth


def _diminishing(rng: np.random.Generator, maneuvers: int) -> Score:
    best = rng.dirichlet(np.full(maneuvers, 0.5))
    return lambda shares: np.sqrt(shares + 1e-9) @ np.sqrt(best)


def _peak(rng: np.random.Generator, maneuvers: int) -> Score:
    best = rng.dirichlet(np.full(maneuvers, 0.5))
    return lambda shares: -((shares - best) ** 2).sum(axis=-1)


def _skills(rng: np.random.Generator, maneuvers: int) -> Score:
    """Each of six skills is taught by a few maneuvers, until it is learnt."""
    teaching = 10 * rng.dirichlet(np.full(maneuvers, 0.2), 6)
    return lambda shares: -np.exp(-shares @ teaching.T).mean(axis=-1)


SHAPES: dict[str, Shape] = {
    "a straight line": _straight,
    "diminishing returns": _diminishing,
    "one peak": _peak,
    "six skills that saturate": _skills,
}


def shortfall(shape: str, maneuvers: int, rng: np.random.Generator) -> Callable[[Percents], Floats]:
    """A random truth of this shape: how many points mixes lie behind its best one."""
    score, even = SHAPES[shape](rng, maneuvers), np.full(maneuvers, 1 / maneuvers)
    # Every shape is concave, so this finds the one best mix.
    whole = optimize.LinearConstraint(np.ones(maneuvers), 1, 1)
    top = -optimize.minimize(
        lambda shares: -score(shares), even, bounds=[(0, 1)] * maneuvers, constraints=whole
    ).fun
    usual = score(rng.dirichlet(np.ones(maneuvers), 1000)).mean()
    return lambda mixes: SPREAD * (top - score(mixes / 100)) / (top - usual)


def _space(maneuvers: int) -> Space:
    return Space({f"m{number}": 100 for number in range(maneuvers)})


def the_sixteen() -> pd.DataFrame:
    shares = [load_composition(number).shares for number in range(16)]
    return (100 * pd.DataFrame(shares).astype(float).fillna(0)).round(1)


def random_mixes(count: int = 60, maneuvers: int = 12) -> pd.DataFrame:
    space = _space(maneuvers)
    return pd.DataFrame(space.draw(np.random.default_rng(0), count), columns=[*space.most])


def effects_coverage(shape: str, mixes: pd.DataFrame, noise_sd: float, trials: int) -> float:
    """The true effect is that of the straight line through these mixes' true scores."""
    rng, shares = np.random.default_rng(0), mixes.to_numpy(float)
    true = np.array([-shortfall(shape, mixes.shape[1], rng)(shares) for _ in range(trials)]).T
    effects = fit_effects(mixes, pd.DataFrame(true + rng.normal(0, noise_sd, true.shape)))
    assert effects
    # Worked out afresh, as the change from the mean mix to one with more of the maneuver.
    slopes = np.linalg.lstsq(shares - shares.mean(axis=0), true - true.mean(axis=0), 1e-3)[0]
    changes = []
    for one in np.eye(mixes.shape[1]):
        others = shares.mean(axis=0) * (1 - one)
        changes.append(STEP_PCT * (one - others / others.sum()) @ slopes)
    table = effects.table.assign(true=np.ravel(changes)).dropna()
    return float(table["true"].between(table["low"], table["high"]).mean())


class Shortfalls(NamedTuple):
    """How many points each way's choice lies behind the best mix, for the same trainings."""

    search: float
    random: float  # the random mix that scored best
    modelled: float  # the search's last step alone, on those random mixes


def contest(
    shape: str, noise_sd: float, seed: int, maneuvers: int = 12, networks: int = 60
) -> Shortfalls:
    rng, space = np.random.default_rng([1, seed]), _space(maneuvers)
    behind, luck = shortfall(shape, maneuvers, rng), rng.normal(0, noise_sd, networks)

    def merits(mixes: Percents) -> Floats:
        return luck[: len(mixes)] - behind(mixes)

    tried, search = space.draw(rng, 0), Search(size=15_000, networks=networks)
    while count := search.next_round(len(tried)):
        tried = np.r_[tried, next_mixes(space, tried, merits(tried), count, seed)]
    blind = space.draw(rng, networks)
    choices = (
        best_mix(space, tried, merits(tried), seed),
        blind[merits(blind).argmax()],
        best_mix(space, blind, merits(blind), seed),
    )
    return Shortfalls(*behind(np.array(choices)))


def main() -> None:
    searches = int(sys.argv[1]) if sys.argv[1:] else 20
    designs = {
        "the 16, five seeds each": (the_sixteen(), 1.2 / np.sqrt(5)),
        "60 random mixes, one seed each": (random_mixes(), 1.2),
    }
    print("Percent of the effects' intervals that cover the truth, over 400 truths")
    covered = {
        name: [100 * effects_coverage(shape, *design, 400) for shape in SHAPES]
        for name, design in designs.items()
    }
    print(pd.DataFrame(covered, list(SHAPES)).round(1).to_string())
    print(f"Mean points behind the best mix, over {searches} truths")
    rows = {}
    for noise_sd in (1.2, 2.7):
        for shape in SHAPES:
            table = pd.DataFrame([contest(shape, noise_sd, seed) for seed in range(searches)])
            rows[noise_sd, shape] = table.mean().to_dict() | {
                "search beats random": (table["search"] < table["random"]).sum()
            }
    print(pd.DataFrame.from_dict(rows, "index").round(1).to_string())


if __name__ == "__main__":
    main()
