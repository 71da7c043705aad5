"""Tables for the terminal and for spreadsheets."""

import re
from pathlib import Path

import pandas as pd

from steerlab_common.files import atomic

# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe leads.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def from_text(cell: object) -> object:
    """Undoes `as_text`."""
    return cell.removeprefix("'") if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """What was not measured stays empty, and users' text stays text."""
    words = table.select_dtypes(exclude=["number", "bool"]).columns
    with atomic(path) as draft:
        table.assign(**{name: table[name].map(as_text) for name in words}).to_csv(
            draft, index=False
        )


def show_table(table: pd.DataFrame, decimals: int = 2) -> str:
    return table.to_string(index=False, na_rep="", float_format=f"{{:.{decimals}f}}".format)
