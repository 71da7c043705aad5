"""Tables for the terminal and for spreadsheets."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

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


def read_csv(path: Path, dtype: Mapping[str, str] | type[str] = str) -> pd.DataFrame:
    """Undoes `write_csv`. A route may be named "NA" or "007", so only an empty cell is missing."""
    table = pd.read_csv(path, dtype=dtype, keep_default_na=False, na_values=[""])
    words = table.select_dtypes(exclude=["number", "bool"]).columns
    return table.assign(**{name: table[name].map(from_text).astype("str") for name in words})


def plain_rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows for a template, with None in the empty cells."""
    rows: list[Any] = table.astype(object).where(table.notna(), None).to_dict("records")
    return rows


def show_table(table: pd.DataFrame, decimals: int = 2) -> str:
    return table.to_string(index=False, na_rep="", float_format=f"{{:.{decimals}f}}".format)
