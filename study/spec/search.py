"""A study file's `search`, and the final test that it stands for."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from evaluate.scoring.verdicts import MARGIN
from recordings.shortage import RECORDED
from scenarios.generated.names import TownNames
from scenarios.towns import town_key
from steerlab_common.records import Record
from steerlab_common.settings import Many, Name, Names, Seed
from study.spec.cells import Mixes, Selection, Size
from study.spec.comparisons import Comparison, Statement
from study.spec.sections import Sweep, Test

BEST_MIX = "best_mix"
"""What the search's choice is called in its final test, and the name of its file."""
TRIALS_FOLDER = "search"

_FIRST_TRIAL_SEED = 1_000_000  # the final test's seeds lie below, so they are always fresh
_REFERENCE_MIX = "10"
_AXES = {"size", "network", "recipe", "train_towns", "train_weather"}


class Search(Record):
    """Look for the best mix. An axis that is left out is as in a sweep."""

    size: Size
    networks: int = Field(ge=4, le=1000)
    maneuvers: Annotated[Names, Field(min_length=2)] | None = None
    rounds: int = Field(6, ge=1, le=1000)
    seed: Seed = 0
    validation: Test = Test.model_validate({"towns": "random:0-3", "drills": 100})
    baselines: Mixes | None = None
    test_seeds: Many[Annotated[int, Field(ge=0, lt=_FIRST_TRIAL_SEED)]] = (0, 1, 2, 3, 4)
    network: Name | None = None
    recipe: Name | None = None
    train_towns: TownNames | None = None
    train_weather: Names | None = None

    def next_round(self, tried: int) -> int:
        """How many mixes follow these. It takes no account of the workers, so nor do results."""
        return min(math.ceil(self.networks / self.rounds), self.networks - tried)

    def rivals(self, on_dataset: bool) -> tuple[str, ...]:
        return self.baselines or (RECORDED if on_dataset else _REFERENCE_MIX,)

    def trials(self, count: int) -> tuple[Sweep, ...]:
        """The first so many trainings. Each has a seed of its own."""
        return tuple(self._sweep([trial_name(n)], [_FIRST_TRIAL_SEED + n]) for n in range(count))

    def final_test(self, on_dataset: bool) -> Sweep:
        return self._sweep([BEST_MIX, *self.rivals(on_dataset)], self.test_seeds)

    def comparisons(self, on_dataset: bool, on_routes: str | None) -> Iterator[Comparison]:
        """It beats each baseline, and by the score `on_routes` loses less than the margin."""
        for rival in self.rivals(on_dataset):
            found, other = Selection(composition=(BEST_MIX,)), Selection(composition=(rival,))
            beats = Statement(better=found, than=other)
            yield Comparison(name=f"The search's choice beats mix {rival}", all=(beats,))
            if on_routes:
                yield Comparison(
                    name=f"It is no worse than mix {rival} on routes",
                    metric=on_routes,
                    all=(Statement(better=found, than=other, by=-MARGIN),),
                )

    def check_against(self, tests: Sequence[Test]) -> None:
        tested = {town_key(Path(town).stem) for test in tests for town in test.town}
        for town in self.validation.town:
            if town_key(Path(town).stem) in tested:
                raise ValueError(shared_town(town))

    def _sweep(self, mixes: Sequence[str], seeds: Sequence[int]) -> Sweep:
        axes = {axis: [value] for axis, value in self if axis in _AXES and value}
        return Sweep.model_validate(axes | {"composition": mixes, "seed": seeds})

    @model_validator(mode="after")
    def _can_be_done(self) -> Self:
        if not self.validation.drills:
            raise ValueError("validation: a search goes by drills. Give 'drills: N'.")
        if BEST_MIX in map(str.casefold, self.baselines or ()):
            raise ValueError(f"baselines: {BEST_MIX} is the search's own choice. Name another mix.")
        return self


def trial_name(number: int) -> str:
    return f"try{number + 1}"


def shared_town(town: str) -> str:
    return (
        f"search: validation: {town} is a town of the final test too, so the test would flatter "
        "the search's choice. Validate in other towns, such as random:0-3."
    )
