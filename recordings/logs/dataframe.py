"""A pandas DataFrame as a log, for data in any layout that Python can read."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import PIL.Image

from recordings.episode import IMAGES
from recordings.logs.remarks import BadRow, Remarks
from recordings.logs.table import Columns, Row, Table
from steerlab_common.errors import UserError

_NAME = Path("DataFrame")


def read_dataframe(frames: Any, columns: Columns, folder: Path, scratch: Path) -> Table:
    """Paths start from `folder`. Pictures that are in memory are written to `scratch`."""
    if not isinstance(frames, pd.DataFrame):
        raise UserError(f"table: expected a pandas DataFrame, got a {type(frames).__name__}.")
    headings = [str(heading) for heading in frames.columns]
    table = Table(
        Remarks(_NAME, "row"), folder, headings, columns.of(headings, "The DataFrame"), []
    )
    # An index of row numbers outlives a shuffle or a split, and so keeps the order of driving.
    index = frames.index
    numbered = pd.api.types.is_integer_dtype(index) and index.is_unique and (index >= 0).all()
    lines = index.tolist() if numbered else range(len(frames))
    for line, values in zip(lines, frames.itertuples(index=False), strict=True):
        try:
            cells = [
                _picture(value, folder, scratch / f"{column}/{line}")
                if column in IMAGES
                else _cell(value)
                for column, value in zip(table.columns, values, strict=True)
            ]
            table.rows.append(Row(line, cells))
        except BadRow as fault:
            table.remarks.left_out[line] = fault
    _start_paths_at_one_folder(table)
    return table


def _cell(value: Any) -> str:
    if not pd.api.types.is_scalar(value):
        return type(value).__name__
    return (
        "" if pd.isna(value) else str(int(value) if pd.api.types.is_bool(value) else value).strip()
    )


def _picture(value: Any, folder: Path, file: Path) -> str:
    if isinstance(value, str | os.PathLike):
        return str(value) and os.path.normpath(folder.absolute() / str(value).replace("\\", "/"))
    if not isinstance(value, bytes) and pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    file.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(value, bytes):
        file.write_bytes(value)
        return str(file)
    pixels = np.asarray(value.convert("RGB") if isinstance(value, PIL.Image.Image) else value)
    if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
        raise BadRow(
            "a picture is a path, a JPEG's or PNG's bytes, or RGB as height × width × 3 of uint8",
            f"{pixels.dtype} of shape {pixels.shape}",
        )
    PIL.Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return str(file)


def _start_paths_at_one_folder(table: Table) -> None:
    """The user's own program chose these pictures, so they may lie anywhere."""
    places = [index for index, column in enumerate(table.columns) if column in IMAGES]
    cells = [(row.cells, index) for row in table.rows for index in places if row.cells[index]]
    if cells:
        shared = Path(os.path.commonpath([row[index] for row, index in cells]))
        table.folder = next(path for path in (shared, *shared.parents) if path.is_dir())
    for row, index in cells:
        row[index] = os.path.relpath(row[index], table.folder)
