"""A cell of a sweep, and selections of cells and of their drives."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal, NamedTuple, Self

import pandas as pd
from pydantic import AfterValidator, Field, PlainValidator, WrapValidator, model_validator

from scenarios.generated.names import TownNames, abridged
from scenarios.towns import town_key
from scenarios.traffic import SPEEDS_KMH
from scenarios.weather import SETS
from steerlab_common.records import Record
from steerlab_common.settings import Many, Name, Names


class Weights(str):
    """A mix written out in the study file. As text, it is its own name in the tables."""

    weights: Mapping[str, Any]


def _name_or_weights(given: Any, as_name: Callable[[Any], str]) -> str:
    if isinstance(given, Weights):
        return given
    if not (isinstance(given, Mapping) and given):
        return as_name(given)
    mix = Weights(",".join(f"{name}={weight}" for name, weight in given.items()))
    mix.weights = given
    return mix


def _whole_mixes(mixes: tuple[str, ...]) -> tuple[str, ...]:
    lone = [type(mix) is str and mix.count("=") == 1 for mix in mixes]
    if any(first and second for first, second in pairwise(lone)):
        raise ValueError(
            "a comma inside [ ] starts another mix. Write each as {forward: 60, turn_left: 40}."
        )
    return mixes


Mix = Annotated[Name, WrapValidator(_name_or_weights)]
Mixes = Annotated[Many[Mix], AfterValidator(_whole_mixes)]
# The floor also catches a size typed as 2,500, which YAML reads as two numbers.
Size = Annotated[int, Field(ge=100, le=10_000_000)]
Rounds = Annotated[int, Field(ge=0, le=20)]
Speed = Annotated[float, Field(ge=SPEEDS_KMH[0], le=SPEEDS_KMH[1])]
Seen = bool | Literal["unknown"]


NEW = "new"
"""The `start_from` of a model that is trained from scratch."""


def _new_folder_or_axes(given: Any) -> Any:
    if isinstance(given, Mapping):
        return ParentAxes.model_validate(given)
    if given is None or str(given).casefold() in (NEW, "none", "scratch"):
        return NEW
    if not (isinstance(given, str | int) and str(given).strip()):
        raise ValueError(
            f"expected {NEW}, a model's folder, or axes with values, got {given!r:.60}"
        )
    return str(given)


Start = Annotated[Any, PlainValidator(_new_folder_or_axes)]


class ParentAxes(Record):
    """Where a cell's parent, which the same study trains, differs from the cell."""

    composition: Mix | None = None
    size: Size | None = None
    recipe: Name | None = None
    train_towns: TownNames | None = None
    train_weather: Names | None = None
    dagger_rounds: Rounds = 0
    start_from: Start = NEW
    speed: Speed | None = None

    @model_validator(mode="after")
    def _names_an_axis(self) -> Self:
        if not str(self):
            raise ValueError("say how the parent differs, as in {train_towns: Town01}.")
        return self

    def __str__(self) -> str:
        texts = {axis: label(value) for axis, value in self if value and value != NEW}
        return " ".join(f"{axis}={text}" for axis, text in texts.items())


class Cell(NamedTuple):
    """One model to train, named as the study file names it. What is empty is left to the data."""

    composition: str | None
    size: int | None
    network: str
    recipe: str
    train_towns: tuple[str, ...]
    train_weather: tuple[str, ...]
    dagger_rounds: int
    start_from: str | ParentAxes  # NEW, a model's folder, or another model of the study
    speed: float | None
    seed: int

    @property
    def folder(self) -> str | None:
        """The model from outside the study that it fine-tunes."""
        start = self.start_from
        return start if isinstance(start, str) and start != NEW else None

    @property
    def parent(self) -> "Cell | None":
        """The model of the study that it fine-tunes, which has its seed and its network."""
        if not isinstance(self.start_from, ParentAxes):
            return None
        return self._replace(**{axis: one for axis, one in self.start_from if one is not None})

    @property
    def labels(self) -> dict[str, str]:
        """The cell's columns in runs.csv."""
        return {axis: label(value) for axis, value in self._asdict().items()}


AXES = Cell._fields
SETUP_AXES = tuple(axis for axis in AXES if axis != "seed")
"""A setup is everything about a cell but its seed."""


def label(value: object) -> str:
    if isinstance(value, tuple):
        return "+".join(abridged(value))
    if isinstance(value, float):
        return f"{value:g}"
    return "" if value is None else str(value)


def axis_word(axis: object) -> str:
    """Reports call a composition a mix."""
    return "mix" if axis == "composition" else str(axis)


def describe(labels: "pd.Series[str]") -> str:
    """Axes and their values in a few words, such as 'mix 10, 2,000 frames'."""
    forms = {"composition": "mix {}", "dagger_rounds": "DAgger ×{}", "seed": "seed {}"}
    forms["speed"] = "{} km/h"
    forms["start_from"] = "new model" if labels.get("start_from") == NEW else "tuned from {}"
    return ", ".join(
        f"{int(value):,} frames" if axis == "size" else forms.get(str(axis), "{}").format(value)
        for axis, value in labels.items()
        if value
    )


def telling_axes(cells: pd.DataFrame) -> list[str]:
    """The axes that tell these setups apart, or those that best name a lone one."""
    return [axis for axis in SETUP_AXES if cells[axis].nunique() > 1] or ["composition", "size"]


def folding(column: str) -> Callable[[str], str]:
    """What two spellings of one value have in common."""
    return town_key if column == "town" else str.casefold


class Selection(Record):
    """Some setups, and some of their drives. A list means any of its values."""

    composition: Mixes | None = None
    size: Many[Size] | None = None
    network: Names | None = None
    recipe: Names | None = None
    train_towns: Many[TownNames] | None = None
    train_weather: Many[Names] | None = None
    dagger_rounds: Many[Rounds] | None = None
    start_from: Many[Start] | None = None
    speed: Many[Speed] | None = None
    test: Names | None = None
    town: TownNames | None = None
    weather: Names | None = None
    skill: Names | None = None
    seen_town: Many[Seen] | None = None
    seen_weather: Many[Seen] | None = None

    @property
    def wanted(self) -> dict[str, list[str]]:
        """The labels asked of each column."""
        wanted = {key: [label(one) for one in values] for key, values in self if values}
        if self.weather:
            wanted["weather"] = [w for name in self.weather for w in SETS.get(name.lower(), [name])]
        return wanted

    def __or__(self, other: "Selection") -> "Selection":
        return self.model_copy(update={key: values for key, values in other if values})

    def of(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows that match, in the columns that the table has."""
        for column, labels in self.wanted.items():
            if column in table:
                fold = folding(column)
                found = [v for v in table[column].unique() if fold(str(v)) in map(fold, labels)]
                table = table[table[column].isin(found)]
        return table

    def __str__(self) -> str:
        return ", ".join(
            f"{axis_word(key)} {' or '.join(map(label, values))}" for key, values in self if values
        )
