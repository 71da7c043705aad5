"""Whether a study's scores support its named comparisons, and the standing that they share."""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from evaluate.scoring.verdicts import Verdict, verdict
from study.analysis.grid import ScoreGrid
from study.analysis.statistics import ALPHA, Estimate, Standing, seed_means
from study.spec.cells import Selection
from study.spec.comparisons import Statement

# The first of these that any part of a comparison has is the verdict on the whole.
_PRECEDENCE = (Verdict.CONTRADICTED, Verdict.NO_DIFFERENCE, Verdict.UNDECIDED, Verdict.SUPPORTED)


class Advantage(NamedTuple):
    """In the metric's units, and positive where it favours the statement."""

    difference: float
    low: float
    high: float


def planned_alpha(scores: ScoreGrid) -> float:
    """Bonferroni's level for the differences named in this metric. `best` adds none of its own."""
    asked = {
        frozenset(str(statement.where | side) for _, side in statement.sides())
        for statement in scores.study.statements(scores.metric)
        if not statement.best
    }
    return ALPHA / max(1, len(asked))


def standing(scores: ScoreGrid, among: Selection) -> Standing:
    """On these drives. The ranking and all claims about a pair read it, so they cannot disagree."""
    pairs = (
        _pair(statement, scores, among) for statement in scores.study.statements(scores.metric)
    )
    planned = [pair for pair in pairs if pair]
    return Standing(scores.merits(among), planned, planned_alpha(scores))


def judge(scores: ScoreGrid) -> pd.DataFrame:
    """A row for each statement of each comparison."""
    columns = ["comparison", "verdict", "statement", "finding", *Advantage._fields, "decimals"]
    return pd.DataFrame(_rows(scores), columns=columns)


def _rows(ranked: ScoreGrid) -> Iterator[tuple[object, ...]]:
    study = ranked.study
    for comparison in study.comparisons:
        scores, margin, units = ranked, study.least_that_matters, ""
        if (metric := study.metric_of(comparison)) != ranked.metric:
            scores = ranked.of_metric(metric)
            margin, units = scores.scale.margin, f", in {metric}"
        gaps = (_advantage(statement, scores) for statement in study.as_judged(comparison))
        parts = list(zip(comparison.all, gaps, strict=True))
        found = [verdict(gap.low, gap.high, margin, statement.by) for statement, gap in parts]
        whole = min(found, key=_PRECEDENCE.index)
        for (statement, gap), finding in zip(parts, found, strict=True):
            # With few seeds, an interval can be wider than the whole range of the metric.
            reach = np.ptp(scores.scale.limits) * (2 if statement.more_in else 1)
            shown = np.clip(gap, -reach, reach)
            yield (
                comparison.name,
                str(whole),
                f"{statement}{units}",
                str(finding),
                *shown,
                scores.scale.decimals,
            )


def _advantage(statement: Statement, scores: ScoreGrid) -> Advantage:
    among = statement.where | (statement.best or statement.better or Selection())
    if statement.best:
        field = statement.where.of(scores.setups)
        (subject,) = statement.best.of(field).index
        rivals = field.index.drop(subject).to_list()
    elif pair := _pair(statement, scores, among):
        subject, rivals = pair[0], [pair[1]]
    else:
        total = _total(statement, scores)
        return Advantage(*map(float, (total.mean, *total.interval(planned_alpha(scores)))))
    ranked = standing(scores, among)
    ahead = ranked.mean[subject] - np.fmax.reduce(ranked.mean[rivals])
    return Advantage(ahead, *ranked.lead_over(subject, rivals))


def _pair(statement: Statement, scores: ScoreGrid, among: Selection) -> tuple[int, int] | None:
    """The two setups, if it only sets one against another, and on the drives of `among`."""
    sides = statement.weights(scores.setups) if statement.better else []
    setups = [setup for _, weights in sides for setup in weights.index]
    if not len(sides) == len(setups) == len(set(setups)) == 2:
        return None
    alike = all(
        np.array_equal(scores.merits(side)[setup], scores.merits(among)[setup], equal_nan=True)
        for (side, _), setup in zip(sides, setups, strict=True)
    )
    return (setups[0], setups[1]) if alike else None


def _total(statement: Statement, scores: ScoreGrid) -> Estimate:
    """A model that is on both sides is set against itself before its seeds are compared."""
    parts = defaultdict(list)
    for side, weights in statement.weights(scores.setups):
        for setup, weight in weights.items():
            parts[setup].append((side, weight))
    # Every setup is measured as this one is, so that the pool holds the same kind of noise.
    terms = (
        seed_means(np.sum([weight * scores.merits(side) for side, weight in own], 0)).pick(setup)
        for setup, own in parts.items()
    )
    return reduce(Estimate.plus, terms)
