"""Named comparisons: how a study file states them, and their verdicts."""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from steerlab_common.records import Record
from study.cells import SETUP_AXES, Selection
from study.metrics import METRICS
from study.scores import Scores
from study.statistics import ALPHA, Standing, seed_means, total
from study.values import Many, Name


class Statement(Record):
    """One setup is `best`, or some are `better` `than` others, perhaps `more_in` some drives."""

    where: Selection = Selection()
    best: Selection | None = None
    better: Selection | None = None
    than: Selection | None = None
    more_in: Selection | None = None
    than_in: Selection | None = None
    by: float = Field(0, description="the margin; below 0 it means 'not worse by more than'")

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        given = {key for key, value in self if value} - {"where"}
        pair = {"better", "than"}
        if given != {"best"} and given - {"by"} not in (pair, pair | {"more_in", "than_in"}):
            raise ValueError(
                "give 'best', or 'better' with 'than' (and, for a gain that is larger in some "
                "drives, 'more_in' with 'than_in')."
            )
        return self

    def sides(self) -> list[tuple[int, Selection]]:
        """The selections whose signed sum is the difference in question."""
        pair = [(1, self.better), (-1, self.than)]
        places = [(1, self.more_in or Selection()), (-1, self.than_in)]
        return [
            (sign * turn, side | place)
            for sign, side in pair
            for turn, place in places
            if side and place
        ]

    def weights(self, setups: pd.DataFrame) -> list[tuple[Selection, "pd.Series[float]"]]:
        """Each side with its setups' weights. The sides are alike on every axis left unnamed."""
        sides = self.sides()
        free = [axis for axis in SETUP_AXES if not any(axis in side.wanted for _, side in sides)]
        rests = [
            pd.Series([tuple(row) for row in found[free].to_numpy()], found.index, object)
            for found in ((self.where | side).of(setups) for _, side in sides)
        ]
        shared = set.intersection(*map(set, rests))
        chosen = [rest.index[rest.isin(shared)] for rest in rests]
        return [
            (self.where | side, pd.Series(sign / max(1, len(index)), index))
            for (sign, side), index in zip(sides, chosen, strict=True)
        ]

    def __str__(self) -> str:
        text = f"{self.best} is best" if self.best else f"{self.better} beats {self.than}"
        if self.more_in:
            text += f" by more in {self.more_in} than in {self.than_in}"
        if self.by:
            text += f" (margin {self.by:+g})"
        return f"{text}, where {self.where}" if self.where.wanted else text


class Comparison(Record):
    """It holds when all its statements do. A lone statement can stand beside the name."""

    name: Name
    all: Many[Statement]

    @model_validator(mode="wrap")
    @classmethod
    def _lone_statement(cls, data: Any, validate: Any) -> Self:
        if isinstance(data, Mapping) and "all" not in data:
            statement = {key: value for key, value in data.items() if key != "name"}
            data = {key: data[key] for key in data.keys() & {"name"}} | {"all": statement}
        return validate(data)


class Verdict(StrEnum):
    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    UNDECIDED = "undecided"


class Finding(NamedTuple):
    """The difference is in the metric's units, and positive where it favours the statement."""

    verdict: Verdict
    difference: float = np.nan
    low: float = np.nan
    high: float = np.nan


def judge(comparisons: Sequence[Comparison], scores: Scores) -> pd.DataFrame:
    """A row per statement, with intervals widened for the number of statements."""
    alpha = ALPHA / max(1, sum(len(comparison.all) for comparison in comparisons))

    def rows() -> Iterator[tuple[object, ...]]:
        for comparison in comparisons:
            findings = [
                _possible(_find(statement, scores, alpha), statement, scores.metric)
                for statement in comparison.all
            ]
            verdict = _overall({finding.verdict for finding in findings})
            for statement, finding in zip(comparison.all, findings, strict=True):
                yield comparison.name, str(verdict), str(statement), str(finding[0]), *finding[1:]

    columns = ["comparison", "verdict", "statement", "finding", "difference", "low", "high"]
    return pd.DataFrame(rows(), columns=columns)


def _possible(finding: Finding, statement: Statement, metric: str) -> Finding:
    """With few seeds, an interval can be wider than the whole range of the metric."""
    reach = (METRICS[metric].best or np.inf) * (2 if statement.more_in else 1)
    low, high = np.clip([finding.low, finding.high], -reach, reach)
    return finding._replace(low=low, high=high)


def _overall(verdicts: set[Verdict]) -> Verdict:
    if Verdict.CONTRADICTED in verdicts:
        return Verdict.CONTRADICTED
    return Verdict.UNDECIDED if Verdict.UNDECIDED in verdicts else Verdict.SUPPORTED


def _find(statement: Statement, scores: Scores, alpha: float) -> Finding:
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
        return Finding(Verdict.SUPPORTED, difference, low, high)
    verdict = Verdict.CONTRADICTED if high < statement.by else Verdict.UNDECIDED
    return Finding(verdict, difference, low, high)


def _find_best(best: Selection, where: Selection, scores: Scores, alpha: float) -> Finding:
    """The verdict is the ranking's, and the difference is to the strongest rival."""
    field = where.of(scores.setups)
    subject = field.index.get_loc(best.of(field).index[0])
    merits = scores.merits(where | best.model_copy(update=dict.fromkeys(SETUP_AXES)))[field.index]
    means = seed_means(merits).mean
    rivals = np.where(np.arange(len(field)) == subject, np.nan, means)
    if np.isnan(means[subject]) or np.isnan(rivals).all():
        return Finding(Verdict.UNDECIDED)
    ranking = Standing(merits, alpha)
    verdict = Verdict.CONTRADICTED if ranking.beaten[subject] else Verdict.UNDECIDED
    if ranking.has_winner and ranking.leader == subject:
        verdict = Verdict.SUPPORTED
    rival = int(np.nanargmax(rivals))
    low, high = ranking.lead_of(subject)
    return Finding(verdict, means[subject] - means[rival], low[rival], high[rival])


def _summed(terms: np.ndarray, alpha: float) -> tuple[float, float, float]:
    means = seed_means(terms)
    estimate = total([means.pick(setup) for setup in range(len(terms))])
    low, high = estimate.interval(alpha)
    return float(estimate.mean), float(low), float(high)
