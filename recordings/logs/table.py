"""A log's text as rows of cells, however it was saved: separator, title lines, decimal commas."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from recordings.logs.columns import (
    REQUIRED,
    UDACITY_HEADER,
    BadRow,
    column_for,
    is_numeric,
    plain_name,
    read_cell,
)
from steerlab_common.errors import UserError
from steerlab_common.files import read_text

LOG_LIMIT_MB = 1000
TITLE_LIMIT_LINES = 100
_SEPARATORS = ",;\t|"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_PICTURE = re.compile(r"\.(jpe?g|png)[\s\"]*$", re.IGNORECASE)
_DECIMAL_POINT = re.compile(r"(?:^|,) *-?\d+\.\d+(?:[eE][-+]?\d+)?\s*(?:,|$)")
_DECIMAL_COMMA = re.compile(r"-?(0|[1-9]\d*),\d+([eE][-+]?\d+)?")
_HALF_A_NUMBER = re.compile(r"\d{2,}[eE][-+]\d+")  # nothing writes 89E-05: it ends 7,89E-05
_REJOIN_LIMIT_COLUMNS = 12  # the ways to rejoin a row's decimal commas double with each column


class NotALog(UserError):
    """A folder may hold other CSV files beside its logs."""


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass
class Remarks:
    """What became of the lines of one log that were not imported as they stand."""

    path: Path
    left_out: dict[int, BadRow] = field(default_factory=dict)
    in_part: dict[int, BadRow] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def messages(self) -> Iterator[str]:
        """Every line is named. Many lines with one reason share a message."""
        yield from (f"{self.path}: {note}" for note in self.notes)
        for fate, faults in (("left out", self.left_out), ("centre camera only", self.in_part)):
            by_reason = defaultdict(list)
            for line in sorted(faults):
                by_reason[faults[line].reason].append(line)
            for lines in by_reason.values():
                first, *others = lines
                yield f"{self.path}, line {first}: {fate}: {faults[first]}"
                if len(others) > 10:
                    yield f"{self.path}: likewise lines {_spans(others)}"
                else:
                    yield from (f"{self.path}, line {n}: {fate}: {faults[n]}" for n in others)


def _spans(lines: Sequence[int]) -> str:
    """Such as 3, 7-9, 12."""
    spans: list[list[int]] = []
    for line in lines:
        if spans and spans[-1][-1] == line - 1:
            spans[-1][1:] = [line]
        else:
            spans.append([line])
    return ", ".join("-".join(map(str, span)) for span in spans)


class Table:
    """A log with a header, or in Udacity's layout without one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.remarks = Remarks(path)
        self._text = read_text(path, LOG_LIMIT_MB)
        self._start, self._separator, self.headings = self._find_start()
        names = [plain_name(heading) for heading in self.headings]
        self.is_udacity = {*UDACITY_HEADER[:3]} <= {*names}
        self.columns = self._columns(names)

    def rows(self) -> Iterator[Row]:
        """The rows that have a cell for each column. The others are remarked on."""
        raw = [""]

        def lines() -> Iterator[str]:
            for line in islice(_LINE.finditer(self._text), self._start, None):
                raw[0] = line[0]
                yield line[0]

        reader = csv.reader(lines(), delimiter=self._separator, skipinitialspace=True)
        line = self._start + 1
        try:
            for cells in reader:
                if any(cells := [cell.strip() for cell in cells]):
                    if '"' in raw[0] or line == self._start + reader.line_num:
                        yield from self._fitted(Row(line, cells), raw[0])
                    else:
                        raise csv.Error("a quotation mark is never closed")
                line = self._start + reader.line_num + 1
        except csv.Error as error:
            raise UserError(f"{self.path}, line {line}: {error}. Mend that line.") from None

    def _find_start(self) -> tuple[int, str, list[str]]:
        """The number of lines before the first row, the separator, and the headings."""
        for number, match in enumerate(islice(_LINE.finditer(self._text), TITLE_LIMIT_LINES)):
            line = match[0][:10_000].strip("\r\n")
            for separator in _SEPARATORS:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                if {*REQUIRED} <= {*map(column_for, cells)}:
                    return number + 1, separator, _trimmed([cell.strip() for cell in cells])
                if len(cells) >= len(UDACITY_HEADER) and _is_udacity_row(cells):
                    return number, separator, list(UDACITY_HEADER)
            if line.strip(f'{_SEPARATORS} "'):
                self.remarks.left_out[number + 1] = BadRow("it is not a row", line)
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

    def _fitted(self, row: Row, raw: str) -> Iterator[Row]:
        width, cells = len(self.columns), row.cells
        try:
            if len(_trimmed(cells)) > width and self._separator == ",":
                cells = self._rejoined(raw) or cells
            if len(cells) == 1 or cells[:width] == self.headings:
                raise BadRow("it is not a row", raw.strip())
            if len(cells) < width or any(cells[width:]):
                raise BadRow(f"it does not have the {width} fields of a row", raw.strip())
            yield Row(row.line, cells[:width])
        except BadRow as fault:
            self.remarks.left_out[row.line] = fault

    def _rejoined(self, raw: str) -> list[str] | None:
        """A row whose folder names or numbers hold commas, if it reads in just one way."""
        pieces = _trimmed(raw.rstrip().split(","))
        pictures = [index for index, piece in enumerate(pieces) if _PICTURE.search(piece)]
        if self.is_udacity and len(pictures) == 3 and self.columns[0] == "image":
            # Only a picture's file name matters in this layout.
            pieces = [*(pieces[index] for index in pictures), *pieces[pictures[-1] + 1 :]]
        if len(pieces) > len(self.columns) and not self._may_hold_decimal_commas:
            return None
        readings = list(islice(_readings(pieces, self.columns), 2))
        if len(readings) > 1:
            numbers = ("; ".join(c for c in cells if not _PICTURE.search(c)) for cells in readings)
            raise BadRow(
                "it is ambiguous, as commas part both its fields and its decimals "
                "(write it with decimal points)",
                " or ".join(numbers),
            )
        return readings[0] if readings else None

    @cached_property
    def _may_hold_decimal_commas(self) -> bool:
        """A log that has decimal points has them only in rows merged from another machine."""
        if len(self.columns) > _REJOIN_LIMIT_COLUMNS:
            return False
        lines = _LINE.findall(self._text)
        return 2 * sum(bool(_DECIMAL_POINT.search(line)) for line in lines) < len(lines)


def _is_udacity_row(cells: Sequence[str]) -> bool:
    """Three pictures, or one with the side cameras left blank."""
    pictures = sum(bool(_PICTURE.search(cell)) for cell in cells)
    return pictures == 3 or (bool(_PICTURE.search(cells[0])) and not any(cells[1:3]))


def _trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells that a spreadsheet pads a row with."""
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _readings(pieces: Sequence[str], columns: Sequence[str | None]) -> Iterator[list[str]]:
    """Each way to share out the pieces, one or two to a column, that gives valid values."""
    if not len(columns) <= len(pieces) <= 2 * len(columns):
        return
    if not columns:
        yield []
        return
    column = columns[0]
    for taken in (1, 2):
        cell = ",".join(pieces[:taken]).strip()
        if taken == 2 and not (_DECIMAL_COMMA.fullmatch(cell) and _takes_numbers(column)):
            continue
        if _fits(column, cell) and not _HALF_A_NUMBER.fullmatch(cell):
            yield from ([cell, *rest] for rest in _readings(pieces[taken:], columns[1:]))


def _takes_numbers(column: str | None) -> bool:
    return column is None or is_numeric(column)


def _fits(column: str | None, cell: str) -> bool:
    try:
        if column is not None:
            read_cell(column, cell)
    except BadRow:
        return False
    return True
