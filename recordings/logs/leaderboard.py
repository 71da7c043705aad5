"""The routes that CARLA Leaderboard agents record: a picture and a JSON file for each frame."""

import gzip
import json
import math
import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from recordings.logs.remarks import BadRow, Remarks
from recordings.logs.table import NotALog, Row, Table

FILE_LIMIT_MB = 16
_MEASUREMENTS = ("measurements", "anno")
# Their side cameras look sideways, where ours stand beside the centre one, so they are not read.
_PICTURES = ("rgb", "rgb_front", "camera/rgb_front")
_FRAME = re.compile(r"(\d{1,18})\.json(\.gz)?")
_TOWN = re.compile(r"(?<![a-z])town(\d\d)(?!\d)", re.IGNORECASE)
_KEYS = {
    "steer": ("steer",),
    "throttle": ("throttle",),
    "brake": ("brake",),
    "speed_mps": ("speed",),
    "command": ("command", "command_near"),
}
# The values of CARLA's RoadOption. The agents take VOID, which is -1, as following the lane.
_COMMANDS = {
    **{"-1": "follow", "1": "left", "2": "right", "3": "straight"},
    **{"4": "follow", "5": "lane_left", "6": "lane_right"},
}


def is_route(folder: Path) -> bool:
    return bool(_frame_files(folder))


def read_route(route: Path, root: Path, named: Mapping[str, str]) -> Table:
    """`named` gives the JSON key of any of our columns, and for `image` the pictures' folder."""
    folders = [named["image"]] if "image" in named else _PICTURES
    if not (folder := next((name for name in folders if (route / name).is_dir()), None)):
        raise NotALog(
            f"{route} has measurements but no {' or '.join(folders)} folder. "
            "Name its pictures' folder with --columns image=FOLDER."
        )
    pictures = {path.stem: f"{folder}/{path.name}" for path in sorted((route / folder).iterdir())}
    keys = _KEYS | {ours: (theirs,) for ours, theirs in named.items() if ours != "image"}
    columns = list(dict.fromkeys(["image", "town", "x_m", "y_m", "yaw_deg", *keys]))
    table = Table(Remarks(route, "frame"), route, columns, [*columns], [], "carla")
    towns = _TOWN.findall("/".join([root.resolve().name, *route.parts[len(root.parts) :]]))
    town = f"Town{towns[-1]}".replace("Town10", "Town10HD") if towns else None
    seen: dict[str, Any] = {}
    for number, path in _frame_files(route):
        try:
            measured = _load(path, route)
        except BadRow as fault:
            table.remarks.left_out[int(number)] = fault
            continue
        seen |= measured
        values = {"image": pictures.get(number, f"{folder}/{number}"), "town": town}
        values |= _pose(measured, in_world=path.parent.name == "anno")
        for ours, theirs in keys.items():
            values[ours] = next((measured[key] for key in theirs if key in measured), None)
        cells = {name: _cell(values.get(name)) for name in columns}
        cells["command"] = _COMMANDS.get(cells["command"], cells["command"])
        table.rows.append(Row(int(number), list(cells.values())))
    needed = {ours: keys[ours][0] for ours in ("steer", *named) if ours != "image"}
    if seen and (missing := [ours for ours, theirs in needed.items() if theirs not in seen]):
        raise NotALog(
            f"{route}: its measurements have no {needed[missing[0]]!r}, only {', '.join(seen)}. "
            f"Name the key with --columns {missing[0]}=KEY. Labels that are kept elsewhere, as in "
            "TCP's pickled supervision files, go in through recordings.imports.import_table."
        )
    return table


def _frame_files(route: Path) -> list[tuple[str, Path]]:
    files = (path for name in _MEASUREMENTS for path in (route / name).glob("*.json*"))
    found = {match[1]: path for path in sorted(files) if (match := _FRAME.fullmatch(path.name))}
    return sorted(found.items(), key=lambda item: int(item[0]))


def _load(path: Path, route: Path) -> dict[str, Any]:
    if not (path.is_file() and path.resolve().is_relative_to(route.resolve())):
        raise BadRow("its measurements are not a file in the route's folder", path.name)
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            if len(content := file.read(FILE_LIMIT_MB * 10**6)) == FILE_LIMIT_MB * 10**6:
                raise BadRow(f"its measurements are larger than {FILE_LIMIT_MB} MB", path.name)
        # Learning by Cheating writes a Python dict, with nan and False, which is also YAML.
        is_python = content.startswith(b"{'")
        measured = yaml.load(content, yaml.BaseLoader) if is_python else json.loads(content)
        return dict(measured.items())
    except BadRow:
        raise
    except (
        ValueError,
        OSError,
        EOFError,
        AttributeError,
        RecursionError,
        zlib.error,
        yaml.YAMLError,
    ):
        raise BadRow("its measurements are damaged, or are not JSON", path.name) from None


def _pose(measured: Mapping[str, Any], in_world: bool) -> dict[str, Any]:
    """Most agents' x and y are scaled latitude and longitude, and only Bench2Drive's CARLA's."""
    with suppress(KeyError, IndexError, TypeError, ValueError):
        (cos, _, _, x_m), (sin, _, _, y_m) = measured["ego_matrix"][:2]
        return {"x_m": x_m, "y_m": y_m, "yaw_deg": math.degrees(math.atan2(sin, cos))}
    return {"x_m": measured.get("x"), "y_m": measured.get("y")} if in_world else {}


def _cell(value: object) -> str:
    text = str(value) if isinstance(value, str | int | float) else ""
    return {"True": "1", "False": "0"}.get(text, text)
