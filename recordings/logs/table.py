"""A log as rows of cells, however its text was saved."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import clevercsv

from recordings.logs.columns import REQUIRED, UDACITY_HEADER, column_for, fault_in, plain_name
from recordings.logs.remarks import BadRow, Remarks
from steerlab_common.errors import UserError
from steerlab_common.files import read_text

UDACITY = "udacity"
LOG_LIMIT_MB = 1000
TITLE_LIMIT_LINES = 100
_SEPARATORS = ",;\t|"
_PICTURE = re.compile(r"\.(jpe?g|png)[\s\"]*$", re.IGNORECASE)
_NUMBERS = ("steer", "throttle", "brake", "speed_mph")
# Nothing writes 89E-05 as a whole number: that is the end of 7,89E-05.
_WHOLE, _WITH_COMMA = r" *(-?\d+|-?\dE[-+]\d+)", r" *(-?(?:0|[1-9]\d*),\d+(?:E[-+]\d+)?)"
_FOUR_NUMBERS = [
    re.compile(",".join(forms), re.IGNORECASE)
    for forms in (*product((_WHOLE, _WITH_COMMA), repeat=4), ["([^,]*)"] * 4)
]


class NotALog(UserError):
    """A folder may hold other CSV files beside its logs."""


class Row(NamedTuple):
    line: int
    cells: list[str]


class Table:
    """A log with a header, or in Udacity's layout without one."""

    def __init__(self, path: Path) -> None:
        self.path, self.folder = path, path.parent
        self.remarks = Remarks(path)
        self._lines = io.StringIO(read_text(path, LOG_LIMIT_MB), newline=None).readlines()
        self._start, self.headings = self._find_start()
        names = [plain_name(heading) for heading in self.headings]
        self.is_udacity = {*UDACITY_HEADER[:3]} <= {*names}
        self.simulator = UDACITY if self.is_udacity else None
        self.columns = self._columns(names)

    def rows(self) -> Iterator[Row]:
        """The rows that have a cell for each column. The others are remarked on."""
        reader, line = self._reader(self._lines[self._start :]), self._start + 1
        try:
            for cells in reader:
                end = self._start + reader.line_num
                if end > line and '"' not in self._lines[end - 1]:
                    raise csv.Error("a quotation mark is never closed")
                try:
                    if any(cells := [cell.strip() for cell in cells]):
                        yield Row(line, self._fitted(cells, self._lines[line - 1].strip()))
                except BadRow as fault:
                    self.remarks.left_out[line] = fault
                line = end + 1
        except csv.Error as error:
            raise UserError(f"{self.path}, line {line}: {error}. Mend that line.") from None

    def _reader(self, lines: list[str]) -> Any:
        return csv.reader(lines, delimiter=self._separator, skipinitialspace=True)

    def _find_start(self) -> tuple[int, list[str]]:
        """The number of lines before the first row, and the headings."""
        for line, text in enumerate(self._lines[:TITLE_LIMIT_LINES], 1):
            self._separator = _separator(text[:10_000])
            cells = [cell.strip() for cell in next(self._reader([text[:10_000]]))]
            if {*REQUIRED} <= {*map(column_for, cells)}:
                return line, _trimmed(cells)
            if len(cells) >= len(UDACITY_HEADER) and _udacity_pictures(cells):
                return line - 1, list(UDACITY_HEADER)
            if any(cells):
                self.remarks.left_out[line] = BadRow("it is not a row", text.strip())
        raise NotALog(
            f"{self.path} is not a driving log: it has neither a header that names 'image' and "
            f"'steer' columns, nor Udacity's rows of {', '.join(UDACITY_HEADER)}."
        )

    def _columns(self, names: Sequence[str]) -> list[str | None]:
        """Our name for each column. Of two that mean the same, the one that bears it wins."""
        columns: list[str | None] = []
        for heading, name in zip(self.headings, names, strict=True):
            column = "speed_mph" if name == "speed" and self.is_udacity else column_for(name)
            if column != name and column in names:
                column = None
            if column is not None and column in columns:
                raise UserError(
                    f"{self.path}, line {self._start}: {self.headings[columns.index(column)]!r} "
                    f"and {heading!r} both name the {column} column. Rename or remove one."
                )
            columns.append(column)
        return columns

    def _fitted(self, cells: list[str], text: str) -> list[str]:
        width = len(self.columns)
        if any(cells[width:]) and self.is_udacity:
            cells = _udacity_row(text) or cells
        if len(cells) == 1 or cells[:width] == self.headings:
            raise BadRow("it is not a row", text)
        if len(cells) < width or any(cells[width:]):
            hint = " (decimal commas need quotes, or ; between fields)" * (len(cells) > width)
            raise BadRow(f"it does not have the {width} fields of a row{hint}", text)
        return cells[:width]


def _separator(line: str) -> str:
    """Judged by one line, since title lines and decimal commas would outvote a short log."""
    dialect = clevercsv.Detector().detect(line.replace("\0", ""), delimiters=list(_SEPARATORS))
    return dialect.delimiter if dialect and dialect.delimiter else ","


def _trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells that a spreadsheet pads a row with."""
    return cells[: max((end for end, cell in enumerate(cells, 1) if cell.strip()), default=0)]


def _udacity_pictures(cells: Sequence[str]) -> Sequence[int]:
    """Where a row has three pictures, or one with the side cameras left blank."""
    found = [index for index, cell in enumerate(cells) if _PICTURE.search(cell)]
    if found == [0] and not any(cells[1:3]):
        return range(3)
    return found if len(found) == 3 else []


def _udacity_row(text: str) -> list[str] | None:
    """Udacity's simulator quotes nothing, though its paths and numbers may hold commas."""
    pieces = _trimmed(text.split(","))
    if not (pictures := _udacity_pictures(pieces)):
        return None
    matches = (form.fullmatch(",".join(pieces[pictures[-1] + 1 :])) for form in _FOUR_NUMBERS)
    found = dict.fromkeys(match.groups() for match in matches if match)
    readings = [numbers for numbers in found if not any(map(fault_in, _NUMBERS, numbers))]
    if len(readings) > 1:
        raise BadRow(
            "it is ambiguous, as commas part both its fields and its decimals "
            "(write it with decimal points)",
            " or ".join(map("; ".join, readings)),
        )
    # Only a picture's file name matters in this layout, so a path may lose its start.
    paths = [pieces[index] for index in pictures]
    return [cell.strip() for cell in (*paths, *readings[0])] if readings else None
