"""A log's rows as frames: values in our units, with their pictures found and checked."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice, pairwise
from typing import Any

from tqdm import tqdm

from recordings.episode import IMAGES
from recordings.logs.columns import REQUIRED, fault_in, out_of_range, read_cell
from recordings.logs.pictures import Picture, PictureFolder, check_picture
from recordings.logs.remarks import BadRow
from recordings.logs.table import UDACITY, Row, Table
from steerlab_common.errors import UserError

_KMH_IN = {"speed_mph": 1.609344, "speed_mps": 3.6}
_UDACITY_STAMP = re.compile(r"(\d{4})_(\d\d)_(\d\d)_(\d\d)_(\d\d)_(\d\d)_(\d{3})\.\w+$")


@dataclass(frozen=True, slots=True)
class Frame:
    line: int
    name: str  # the centre picture's path within the log's folder
    pictures: tuple[Picture, ...]  # the centre camera's, then the side cameras' if it has both
    values: dict[str, Any]  # by column, without blanks


def read_frames(table: Table, rows: Sequence[Row]) -> list[Frame]:
    """A frame for each usable row. The others are remarked on in `table.remarks`."""
    columns = _readable_columns(table, rows)
    parsed: dict[int, dict[str, Any]] = {}
    for line, cells in rows:
        try:
            values = {column: read_cell(column, cells[index]) for column, index in columns.items()}
            parsed[line] = {name: value for name, value in values.items() if value is not None}
        except BadRow as fault:
            table.remarks.left_out[line] = fault
    _refuse_other_steering_units(table, len(rows))
    _convert_units(parsed)
    return _with_pictures(table, parsed)


def _readable_columns(table: Table, rows: Sequence[Row]) -> dict[str, int]:
    """Where each column is. One that holds something else under our name costs no rows."""
    columns, unused = {}, []
    for index, (heading, column) in enumerate(zip(table.headings, table.columns, strict=True)):
        if column is None:
            unused += [heading] if heading and heading != "frame" else []
        elif column in REQUIRED or not (fault := _misfit(column, (r.cells[index] for r in rows))):
            columns[column] = index
        else:
            table.remarks.notes.append(
                f"column {heading!r} is not used: {fault.reason}, such as {fault.detail!r:.60}."
            )
    if unused:
        hint = " To keep a speed, give its unit, as in --columns speed_kmh=NAME or speed_mps=NAME."
        vague = any(re.search("speed|velocity", name, re.IGNORECASE) for name in unused)
        table.remarks.notes.append(f"columns not used: {', '.join(unused)}.{hint * vague}")
    return columns


def _misfit(column: str, cells: Iterable[str]) -> BadRow | None:
    """The first fault in a column of which most cells are wrong."""
    sample = list(islice(filter(None, cells), 1000))
    faults = [fault for cell in sample if (fault := fault_in(column, cell))]
    return faults[0] if 2 * len(faults) > len(sample) else None


def _refuse_other_steering_units(table: Table, rows: int) -> None:
    """In a log of degrees or radians, the rows that happen to lie within ±1 are wrong too."""
    faults = table.remarks.left_out
    lines = [line for line, fault in faults.items() if fault.reason == out_of_range("steer")]
    if len(lines) > max(2, rows // 20):
        raise UserError(
            f"{table.remarks.where(lines[0])}: steer is {faults[lines[0]].detail}, and "
            f"{len(lines):,} of the {rows:,} rows lie outside -1 to 1. If it is an angle, divide "
            "it by the angle at full lock, and give that angle in degrees with --full-lock."
        )


def _convert_units(parsed: dict[int, dict[str, Any]]) -> None:
    for values in parsed.values():
        for column, factor in _KMH_IN.items():
            if column in values:
                values.setdefault("speed_kmh", values.pop(column) * factor)
        if "time_s" not in values and (stamp_s := _stamp_s(values["image"])) is not None:
            values["time_s"] = stamp_s


def fill_in_speeds(table: Table, in_order: Sequence[Frame]) -> None:
    """`prevelocity` is the speed of the frame before."""
    for frame, following in pairwise(in_order):
        if "prevelocity" in following.values and following.line - 1 not in table.remarks.left_out:
            frame.values.setdefault("speed_kmh", following.values["prevelocity"])


def _stamp_s(name: str) -> float | None:
    """Udacity's simulator writes the time only in its pictures' names."""
    if not (stamp := _UDACITY_STAMP.search(name)):
        return None
    year, month, day, hour, minute, second, millisecond = map(int, stamp.groups())
    try:
        return datetime(year, month, day, hour, minute, second, millisecond * 1000, UTC).timestamp()
    except ValueError:
        return None


def _with_pictures(table: Table, parsed: dict[int, dict[str, Any]]) -> list[Frame]:
    folder = PictureFolder(table.folder, unique_names=table.simulator == UDACITY)
    frames: dict[str, Frame] = {}
    for line, values in tqdm(
        parsed.items(), table.remarks.path.name, unit="row", disable=None, leave=False
    ):
        centre, *sides = (values.pop(column, None) for column in IMAGES)
        try:
            path = folder.find(centre)
            if path in frames:
                raise BadRow("it repeats an earlier row's picture", centre)
            pictures = [check_picture(path)]
        except BadRow as fault:
            table.remarks.left_out[line] = fault
            continue
        try:
            pictures += _side_pictures(folder, sides, pictures[0])
        except BadRow as fault:
            table.remarks.in_part[line] = fault
        frames[path] = Frame(line, path[len(folder.root) :].lstrip("/"), tuple(pictures), values)
    return list(frames.values())


def _side_pictures(folder: PictureFolder, names: Sequence[str], centre: Picture) -> list[Picture]:
    if not any(names):
        return []
    if not all(names):
        raise BadRow("it names only one side camera")
    pictures = [check_picture(folder.find(name)) for name in names]
    if any(picture.size != centre.size for picture in pictures):
        raise BadRow("a side picture differs in size from the centre one")
    return pictures
