"""Mistakes that the user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """The message names the cause and the fix. Commands show it without a traceback."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """The nearest known name to a misspelt one, or all of them when none is near."""
    spellings = {option.casefold(): option for option in known}
    if nearest := get_close_matches(name.casefold(), spellings, n=1):
        return f"Did you mean {spellings[nearest[0]]!r}?"
    return f"Choose from {', '.join(spellings.values())}."


def match_name(name: str, known: Iterable[str], what: str) -> str:
    """The known spelling of `name`, whatever its letter case."""
    spellings = {option.casefold(): option for option in known}
    try:
        return spellings[name.strip().casefold()]
    except KeyError:
        raise UserError(
            f"Unknown {what} {name!r}. {suggestion(name, spellings.values())}"
        ) from None
