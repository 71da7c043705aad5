"""Training time to a `lane_score`: the default recipe beside the reference study's."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Row, alone
from collect.run import collect
from evaluate.run import evaluate
from training.fit import fit


def rows(scratch: Path) -> Iterator[Row]:
    """Both run on our own trainer, so the ratio is the recipe's alone."""
    collect(["Town01"], composition=10, size=15_000, out=scratch / "data")
    minutes, scores = {}, {}
    for recipe in ("default", "reference"):
        minutes[recipe] = alone(_fit, scratch, recipe) / 60
        drives = evaluate(["Town02"], model=scratch / recipe, out=scratch / f"{recipe}-drives")
        scores[recipe] = drives.routes.lane_score.mean()
    work = f"Fits an hour, to a lane_score of {scores['default']:.1f}"
    against = f"reference recipe, to {scores['reference']:.1f}"
    yield Row(work, 60 / minutes["default"], 60 / minutes["reference"], against, 5)


def _fit(scratch: Path, recipe: str) -> float:
    began_s = time.perf_counter()
    fit(scratch / "data", composition=10, size=15_000, recipe=recipe, out=scratch / recipe)
    return time.perf_counter() - began_s
