"""Named comparisons, as a study file states them."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import pandas as pd
from pydantic import Field, model_validator

from steerlab_common.records import Record
from steerlab_common.settings import Many, Name, one_of
from study.spec.cells import SETUP_AXES, Selection
from study.spec.metric import STUDY_METRICS


class Statement(Record):
    """One setup is `best`, or some are `better` `than` others, perhaps `more_in` some drives."""

    where: Selection = Selection()
    best: Selection | None = None
    better: Selection | None = None
    than: Selection | None = None
    more_in: Selection | None = None
    than_in: Selection | None = None
    by: float = Field(
        0, description="what the lead must exceed; below 0 it means 'not worse by more than'"
    )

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

    def on(self, rank_on: Selection) -> Self:
        """One that names no drives of its own speaks of those that the ranking rests on."""
        named = {key for _, value in self if isinstance(value, Selection) for key in value.wanted}
        if named - set(SETUP_AXES):
            return self
        return self.model_copy(update={"where": rank_on | self.where})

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
            text += f" (by more than {self.by:+g})"
        return f"{text}, where {self.where}" if self.where.wanted else text


class Comparison(Record):
    """It holds when all its statements do. A lone statement can stand beside the name."""

    name: Name
    metric: Annotated[Name, one_of(STUDY_METRICS, "metric")] | None = None  # if not the study's
    all: Many[Statement]

    def __str__(self) -> str:
        return f"comparison {self.name!r}"

    @model_validator(mode="wrap")
    @classmethod
    def _lone_statement(cls, data: Any, validate: Any) -> Self:
        if isinstance(data, Mapping) and "all" not in data:
            own = {key: data[key] for key in data.keys() & cls.model_fields.keys()}
            data = own | {"all": {key: value for key, value in data.items() if key not in own}}
        return validate(data)
