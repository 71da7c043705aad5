"""The names of generated towns: `random:7` is one, and `random:0-19` is twenty.

Settings import this, so it stays light.
"""

import re
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from steerlab_common.errors import UserError
from steerlab_common.records import YAML_SUFFIXES
from steerlab_common.settings import Many, Name, Names

PREFIX = "random:"
LAST_SEED = 2**31 - 1
LIMIT_TOWNS = 1_000
TOWNS_HELP = "names, generated towns such as random:7 or random:0-19, or paths of maps or plans"

_SEEDS = re.compile(r"([0-9]{1,10})(?:-([0-9]{1,10}))?")


def town_name(seed: int) -> str:
    return f"{PREFIX}{seed}"


def seeds_of(name: str | Path) -> range | None:
    """The seeds that a name stands for, or None if it is a file or any other town."""
    text = str(name).strip().casefold()
    if text.partition(":")[0] != "random" or text.endswith((".xodr", *YAML_SUFFIXES)):
        return None
    found = _SEEDS.fullmatch(text.removeprefix(PREFIX))
    if not found or max(int(found[1]), last := int(found[2] or found[1])) > LAST_SEED:
        raise UserError(
            f"{str(name)!r:.60} is not a generated town. Give a seed from 0 to {LAST_SEED}, "
            "as in random:7, or a range of seeds, as in random:0-19."
        )
    if not (seeds := range(int(found[1]), last + 1)):
        raise UserError(f"{name} runs backwards. Write {PREFIX}{last}-{seeds.start}.")
    if len(seeds) > LIMIT_TOWNS:
        raise UserError(
            f"{name} is {len(seeds):,} towns, and the limit is {LIMIT_TOWNS:,}. "
            "Give a shorter range."
        )
    return seeds


def seed_of(name: str | Path) -> int | None:
    """For where there is room for one town only."""
    seeds = seeds_of(name)
    if seeds and len(seeds) > 1:
        raise UserError(
            f"{name} is {len(seeds):,} towns, and one is needed here, such as "
            f"{town_name(seeds[0])}."
        )
    return seeds[0] if seeds else None


def expanded(names: Iterable[str | Path]) -> tuple[str, ...]:
    """Each town once, with each range spelt out."""
    towns: dict[str, None] = {}
    generated: set[int] = set()
    for name in names:
        seeds = seeds_of(name) or range(0)
        towns |= dict.fromkeys([*map(town_name, seeds)] or [str(name)])
        generated.update(seeds)
        if len(generated) > LIMIT_TOWNS:
            raise UserError(
                f"{name} makes more than {LIMIT_TOWNS:,} generated towns in all, which is the "
                "limit. Give fewer."
            )
    return tuple(towns)


def abridged(names: Iterable[str]) -> list[str]:
    """The same towns for a label or a message, with each run of seeds as a range."""

    def run(entry: tuple[int, str]) -> tuple[bool, int]:
        index, name = entry
        found = re.fullmatch(f"{PREFIX}([0-9]{{1,10}})", name)
        return (True, int(found[1]) - index) if found else (False, index)

    runs = ([name for _, name in same] for _, same in groupby(enumerate(names), run))
    return [f"{first}-{rest[-1].removeprefix(PREFIX)}" if rest else first for first, *rest in runs]


def _spelt_out(names: tuple[str, ...]) -> tuple[str, ...]:
    try:
        return expanded(names)
    except UserError as error:
        raise ValueError(str(error)) from None


SPELT_OUT = AfterValidator(_spelt_out)
TownNames = Annotated[Names, SPELT_OUT]
"""Towns by name, whatever their letter case. Paths, where case counts, need `Towns`."""
Towns = Annotated[Many[Name], SPELT_OUT]
"""A setting's towns: names, paths of maps and plans, and ranges of generated towns."""
