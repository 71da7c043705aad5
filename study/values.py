"""The kinds of value in a study file. Wherever a list is expected, one value will do."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from steerlab_common.errors import UserError, match_name

Item = TypeVar("Item")


def _listed(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


def _text(given: Any) -> Any:
    """YAML reads the names 10 and 1.0 as numbers."""
    return str(given) if type(given) in (int, float) else given


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple({name.casefold(): name for name in names}.values())


def _weights_as_text(given: Any) -> Any:
    mixes = _listed(given)
    lone = [isinstance(mix, str) and mix.count("=") == 1 for mix in mixes]
    if any(first and second for first, second in pairwise(lone)):
        raise ValueError(
            "a comma inside [ ] starts another mix. Write each as {forward: 60, turn_left: 40}."
        )
    return [
        ",".join(f"{name}={weight}" for name, weight in mix.items())
        if isinstance(mix, Mapping)
        else mix
        for mix in mixes
    ]


def one_of(known: Any, what: str) -> AfterValidator:
    """A name in its known spelling, whatever its letter case."""

    def spelt(name: str) -> str:
        try:
            return match_name(name, known, what)
        except UserError as error:
            raise ValueError(str(error)) from None

    return AfterValidator(spelt)


Many = Annotated[tuple[Item, ...], Field(min_length=1), BeforeValidator(_listed)]
Name = Annotated[str, Field(min_length=1, max_length=1000), BeforeValidator(_text)]
Names = Annotated[Many[Name], AfterValidator(_distinct)]
Mixes = Annotated[Many[Name], BeforeValidator(_weights_as_text)]
# The floor also catches a size typed as 2,500, which YAML reads as two numbers.
Size = Annotated[int, Field(ge=100, le=10_000_000)]
Seed = Annotated[int, Field(ge=0, le=2**31 - 1)]
Rounds = Annotated[int, Field(ge=0, le=20)]
