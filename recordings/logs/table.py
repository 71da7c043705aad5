"""A log of any layout as rows of cells, and which of its columns are which of ours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from recordings.logs.columns import REQUIRED, UDACITY_HEADER, column_for, plain_name
from recordings.logs.remarks import Remarks
from steerlab_common.errors import UserError

UDACITY = "udacity"


class NotALog(UserError):
    """A folder may hold other files beside its logs."""


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass
class Table:
    remarks: Remarks
    folder: Path  # its pictures are in or below this
    headings: list[str]
    columns: list[str | None]  # our name for each
    rows: list[Row]
    simulator: str | None = None  # where the layout tells


class Columns(NamedTuple):
    """What the user has said of a log's columns."""

    named: Mapping[str, str]  # their name or position, by our name
    required: Sequence[str] = REQUIRED

    def missing(self, headings: Sequence[str]) -> list[str]:
        """Our names for the columns that are needed, and that these headings lack."""
        known = {*map(column_for, headings)}
        return [
            *(name for name in self.required if name not in {*known, *self.named}),
            *(name for name, theirs in self.named.items() if position(theirs, headings) is None),
        ]

    def of(self, headings: Sequence[str], where: object) -> list[str | None]:
        """Our name for each column. Of two that mean the same, the one that bears it wins."""
        if missing := self.missing(headings):
            raise NotALog(f"{where} {self.lacks(missing, headings)}")
        chosen = {position(theirs, headings): name for name, theirs in self.named.items()}
        if len(chosen) < len(self.named):
            raise UserError("--columns gives one column two meanings. Name each column once.")
        names, speed = [*map(plain_name, headings)], "speed_mph" if is_udacity(headings) else None
        columns: list[str | None] = []
        for index, name in enumerate(names):
            column = speed if name == "speed" else column_for(name)
            if column in self.named or (column != name and column in names):
                column = None
            if (column := chosen.get(index, column)) and column in columns:
                first = columns.index(column)
                raise UserError(
                    f"{where}: {headings[first]!r} and {headings[index]!r} both name the {column} "
                    f"column. Choose one by its position, as in --columns {column}={first + 1}."
                )
            columns.append(column)
        return columns

    def lacks(self, missing: Sequence[str], seen: Sequence[str]) -> str:
        """The end of a sentence about a log that has these cells where its header should be."""
        wanted = " and no ".join(repr(self.named.get(name, name)) for name in missing)
        listed = ", ".join(f"{number} {cell!r:.40}" for number, cell in enumerate(seen[:40], 1))
        pairs = " ".join(f"{name}=COLUMN" for name in missing)
        pattern = " If row N goes with picture N, give --pictures." * ("image" in missing)
        return (
            f"has no {wanted} column. Its columns are {listed}. Say which is which, by name or "
            f"position, with --columns {pairs}.{pattern}"
        )


def position(theirs: str, headings: Sequence[str]) -> int | None:
    """The index of the column that a user means by a name, or by a position counted from 1."""
    if theirs.isdecimal():
        return int(theirs) - 1 if 0 < int(theirs) <= len(headings) else None
    if theirs in headings:
        return headings.index(theirs)
    names = [*map(plain_name, headings)]
    return names.index(plain_name(theirs)) if plain_name(theirs) in names else None


def is_udacity(headings: Sequence[str]) -> bool:
    return {*UDACITY_HEADER[:3]} <= {*map(plain_name, headings)}
