"""Reading a log's text, however it was saved: any separator, title lines, a header or none."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import clevercsv

from recordings.logs.columns import UDACITY_HEADER, fault_in, is_number
from recordings.logs.remarks import BadRow, Remarks
from recordings.logs.table import UDACITY, Columns, NotALog, Row, Table, is_udacity, position
from steerlab_common.errors import UserError
from steerlab_common.files import read_text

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


def read_log(path: Path, columns: Columns) -> Table:
    lines = io.StringIO(read_text(path, LOG_LIMIT_MB), newline=None).readlines()
    start, separator, headings = _find_start(path, lines[:TITLE_LIMIT_LINES], columns)
    remarks, simulator = Remarks(path), UDACITY if is_udacity(headings) else None
    table = Table(remarks, path.parent, headings, columns.of(headings, path), [], simulator)
    for line, text in enumerate(lines[:start], 1):
        if text.strip(f'{_SEPARATORS} "\n') and _trimmed(_cells(text, separator)) != headings:
            remarks.left_out[line] = BadRow("it is not a row", text.strip())
    reader, line = _reader(lines[start:], separator), start + 1
    try:
        for cells in reader:
            if (end := start + reader.line_num) > line and '"' not in lines[end - 1]:
                raise csv.Error("a quotation mark is never closed")
            try:
                if any(cells := [cell.strip() for cell in cells]):
                    table.rows.append(Row(line, _fitted(table, cells, lines[line - 1].strip())))
            except BadRow as fault:
                remarks.left_out[line] = fault
            line = end + 1
    except csv.Error as error:
        raise UserError(f"{path}, line {line}: {error}. Mend that line.") from None
    if separator == "," and not any(headings):
        _refuse_split_decimals(table)
    return table


def _reader(lines: Sequence[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _cells(line: str, separator: str) -> list[str]:
    """NumPy starts a header with a hash."""
    return [cell.strip() for cell in next(_reader([line[:10_000].removeprefix("# ")], separator))]


def _separator(line: str) -> str:
    """Judged by one line, since title lines and decimal commas would outvote a short log."""
    used = [separator for separator in _SEPARATORS if separator in line] or [" "]
    dialect = clevercsv.Detector().detect(line[:10_000].replace("\0", ""), delimiters=used)
    return dialect.delimiter if dialect and dialect.delimiter else used[0]


def _find_start(path: Path, lines: Sequence[str], columns: Columns) -> tuple[int, str, list[str]]:
    """The number of lines before the first row, the separator, and the headings."""
    steer, seen, previous = columns.named.get("steer", ""), list[list[str]](), 0
    for line, text in enumerate(lines):
        separator = _separator(text)
        if not any(cells := _cells(text, separator)):
            continue
        if len(cells) >= len(UDACITY_HEADER) and _udacity_pictures(cells) and not steer:
            return line, separator, list(UDACITY_HEADER)
        if not steer.isdecimal():
            if not columns.missing(_trimmed(cells)):
                return line + 1, separator, _trimmed(cells)
        elif (index := position(steer, cells)) is not None and _is_row(cells, [cells[index]]):
            above = seen[-1] if seen and len(_trimmed(cells)) <= len(seen[-1]) <= len(cells) else []
            if any(map(_PICTURE.search, above)) or _is_row(above, above):
                return previous, separator, [""] * len(cells)  # a first row whose steering is bad
            return line, separator, above or [""] * len(cells)
        seen.append(_trimmed(cells))
        previous = line
    if not seen:
        raise NotALog(f"{path} is empty.")
    # What is most like a header: it has the most of the columns, and no more cells than the rows.
    best = min(seen, key=lambda cells: (len(columns.missing(cells)), len(cells) != len(seen[-1])))
    if missing := columns.missing(best):
        raise NotALog(f"{path} {columns.lacks(missing, best)}")
    raise NotALog(f"{path} has no numbers in column {steer}, which --columns gives as steer.")


def _is_row(cells: Sequence[str], telling: Sequence[str]) -> bool:
    """One of the telling cells is a number. pandas, though, heads nameless columns with numbers."""
    numbers = [cell for cell in cells if cell]
    is_pandas_header = len(numbers) > 1 and numbers == [*map(str, range(len(numbers)))]
    return any(map(is_number, telling)) and not is_pandas_header


def _fitted(table: Table, cells: list[str], text: str) -> list[str]:
    width = len(table.headings)
    if any(cells[width:]) and table.simulator == UDACITY:
        cells = _udacity_row(text) or cells
    if len(cells) == 1 < width or cells[:width] == table.headings:
        raise BadRow("it is not a row", text, was_a_row=is_number(cells[0]))
    if len(cells) < width or any(cells[width:]):
        hint = " (decimal commas need quotes, or ; between fields)" * (len(cells) > width)
        raise BadRow(f"it does not have the {width} fields of a row{hint}", text, was_a_row=True)
    return cells[:width]


def _refuse_split_decimals(table: Table) -> None:
    """With no header to count the fields by, 0,25 would pass as a steering of 0."""
    index = table.columns.index("steer")
    pairs = [",".join(row.cells[index : index + 2]) for row in table.rows]
    if all(re.fullmatch(r"-?[01],\d+", pair) for pair in pairs) and any(len(p) > 3 for p in pairs):
        raise UserError(
            f"{table.remarks.path}: commas seem to part both fields and decimals, as in "
            f"{max(pairs, key=len)}. Save it with decimal points, or give it a header."
        )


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
