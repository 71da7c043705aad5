"""Logs that name no pictures, because a row's number or one of its cells gives the name."""

import re
from bisect import bisect

from recordings.logs.pictures import PictureFolder
from recordings.logs.remarks import BadRow
from recordings.logs.table import NotALog, Row, Table, position
from steerlab_common.errors import UserError

_FIELD = re.compile(
    r"\{(?P<name>[^{}:+]*)(?:\+(?P<offset>\d{1,18}))?(?::0?(?P<width>\d{0,2})d?)?\}"
    r"|%0?(?P<printf>\d{0,2})d"
)
_ROW = (None, "", "row")


def name_pictures(table: Table, pattern: str) -> None:
    """Give each row the picture that a pattern such as rgb/{row:05d}.png names."""
    if not (fields := list(_FIELD.finditer(pattern))):
        raise UserError(
            f"--pictures {pattern!r} names one picture for all rows. Put {{row}} where the number "
            "goes, as in 'rgb/{row:05d}.png', or a column's name in braces."
        )
    names = (field["name"] for field in fields if field["name"] not in _ROW)
    columns = {name: position(name, table.headings) for name in names}
    if unknown := [name for name, index in columns.items() if index is None]:
        raise NotALog(
            f"{table.remarks.path} has no {unknown[0]!r} column for --pictures. "
            f"Its columns are {', '.join(table.headings)}."
        )

    def name(number: int, cells: list[str]) -> str:
        def fill(field: re.Match[str]) -> str:
            index = columns.get(field["name"])
            text = str(number) if index is None else cells[index]
            width = int(field["width"] or field["printf"] or 0)
            if (width or field["offset"]) and (whole := re.fullmatch(r"(\d{1,30})(\.0*)?", text)):
                return f"{int(whole[1]) + int(field['offset'] or 0):0{width}d}"
            return text

        return _FIELD.sub(fill, pattern)

    # A damaged row had its picture too, so it keeps its place in the count.
    damaged = sorted(line for line, fault in table.remarks.left_out.items() if fault.was_a_row)
    numbers = [index + bisect(damaged, row.line) for index, row in enumerate(table.rows)]
    first = 0
    if numbers and any(field["name"] in _ROW and not field["offset"] for field in fields):
        folder, cells = PictureFolder(table.folder), table.rows[0].cells
        count = len(table.rows) + len(damaged)
        there = {n for n in (0, 1, count - 1, count, count + 1) if _has(folder, name(n, cells))}
        first = _first_number(there, count, f"{table.remarks.path}", name(0, cells))
    table.rows = [
        Row(line, [*cells, name(first + number, cells)])
        for number, (line, cells) in zip(numbers, table.rows, strict=True)
    ]
    used = set(columns.values())
    table.columns = [None if column == "image" else column for column in table.columns] + ["image"]
    table.headings = [
        "" if index in used and not table.columns[index] else heading
        for index, heading in enumerate([*table.headings, "image"])
    ]


def _has(folder: PictureFolder, name: str) -> bool:
    try:
        return bool(folder.find(name))
    except BadRow:
        return False


def _first_number(there: set[int], count: int, log: str, example: str) -> int:
    """0 or 1, if the pictures end with the rows. One row more or fewer may be a shifted log."""
    for first in (0, 1):
        if {first, first + count - 1} <= there and not {first - 1, first + count} & there:
            return first
    if not there:
        raise NotALog(
            f"{log}: --pictures gives names such as {example!r}, and its folder has none."
        )
    raise UserError(
        f"{log} has {count:,} rows, and its pictures are numbered neither 0 to {count - 1} nor 1 "
        f"to {count}, so labels could land on the wrong ones. If rows and pictures do keep in "
        "step, give the first row's number in --pictures, as in {row+0} or {row+120:05d}."
    )
