"""Whether a study's scores support its named comparisons."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from study.analysis.statistics import ALPHA, Standing, seed_means, total
from study.analysis.summaries import ScoreGrid
from study.spec.cells import SETUP_AXES, Selection
from study.spec.comparisons import Comparison, Statement
from study.spec.metric import Scale


class Support(StrEnum):
    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    UNDECIDED = "undecided"


class Finding(NamedTuple):
    """The difference is in the metric's units, and positive where it favours the statement."""

    verdict: Support
    difference: float = np.nan
    low: float = np.nan
    high: float = np.nan


def judge(comparisons: Sequence[Comparison], scores: ScoreGrid) -> pd.DataFrame:
    """A row per statement, with intervals widened for the number of statements."""
    alpha = ALPHA / max(1, sum(len(comparison.all) for comparison in comparisons))

    def rows() -> Iterator[tuple[object, ...]]:
        for comparison in comparisons:
            findings = [
                _possible(_find(statement, scores, alpha), statement, scores.scale)
                for statement in comparison.all
            ]
            verdict = _overall({finding.verdict for finding in findings})
            for statement, finding in zip(comparison.all, findings, strict=True):
                yield comparison.name, str(verdict), str(statement), str(finding[0]), *finding[1:]

    columns = ["comparison", "verdict", "statement", "finding", "difference", "low", "high"]
    return pd.DataFrame(rows(), columns=columns)


def _possible(finding: Finding, statement: Statement, scale: Scale) -> Finding:
    """With few seeds, an interval can be wider than the whole range of the metric."""
    reach = (scale.limits[1] - scale.limits[0]) * (2 if statement.more_in else 1)
    low, high = np.clip([finding.low, finding.high], -reach, reach)
    return finding._replace(low=low, high=high)


def _overall(verdicts: set[Support]) -> Support:
    if Support.CONTRADICTED in verdicts:
        return Support.CONTRADICTED
    return Support.UNDECIDED if Support.UNDECIDED in verdicts else Support.SUPPORTED


def _find(statement: Statement, scores: ScoreGrid, alpha: float) -> Finding:
    if statement.best:
        return _find_best(statement.best, statement.where, scores, alpha)
    # A model that appears on both sides is set against itself before its seeds are compared.
    per_model: dict[int, Any] = {}
    for side, weights in statement.weights(scores.setups):
        merits = scores.merits(side)
        for setup, weight in weights.items():
            per_model[setup] = per_model.get(setup, 0) + weight * merits[setup]
    difference, low, high = _summed(np.array(list(per_model.values())), alpha)
    if low > statement.by:
        return Finding(Support.SUPPORTED, difference, low, high)
    verdict = Support.CONTRADICTED if high < statement.by else Support.UNDECIDED
    return Finding(verdict, difference, low, high)


def _find_best(best: Selection, where: Selection, scores: ScoreGrid, alpha: float) -> Finding:
    """The verdict is the ranking's, and the difference is to the strongest rival."""
    field = where.of(scores.setups)
    subject = field.index.get_loc(best.of(field).index[0])
    merits = scores.merits(where | best.model_copy(update=dict.fromkeys(SETUP_AXES)))[field.index]
    means = seed_means(merits).mean
    rivals = np.where(np.arange(len(field)) == subject, np.nan, means)
    if np.isnan(means[subject]) or np.isnan(rivals).all():
        return Finding(Support.UNDECIDED)
    ranking = Standing(merits, alpha)
    verdict = Support.CONTRADICTED if ranking.beaten[subject] else Support.UNDECIDED
    if ranking.has_winner and ranking.leader == subject:
        verdict = Support.SUPPORTED
    rival = int(np.nanargmax(rivals))
    low, high = ranking.lead_of(subject)
    return Finding(verdict, means[subject] - means[rival], low[rival], high[rival])


def _summed(terms: np.ndarray, alpha: float) -> tuple[float, float, float]:
    means = seed_means(terms)
    estimate = total([means.pick(setup) for setup in range(len(terms))])
    low, high = estimate.interval(alpha)
    return float(estimate.mean), float(low), float(high)
