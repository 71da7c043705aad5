"""The columns that logs use, under their many names, and what a cell of each may hold."""

import re
import unicodedata
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import lru_cache

from recordings.episode import IMAGES
from recordings.logs.remarks import BadRow
from scenarios.commands import Command
from steerlab_common.errors import UserError, suggestion
from steerlab_common.tables import from_text

UDACITY_HEADER = ("center", "left", "right", "steering", "throttle", "brake", "speed")

_OTHER_NAMES = {
    "image": (
        "center centre image_id image_path image_name image_file img img_path rgb rgb_path "
        "filename file_name file center_image image_center"
    ),
    "image_left": "left left_image",
    "image_right": "right right_image",
    "steer": "steering steering_angle steer_angle",
    "time_s": "timestamp time",
    "maneuver": "manoeuvre",
    "x_m": "x",
    "y_m": "y",
}
_RANGES = {
    **dict.fromkeys(("steer", "steer_left", "steer_right", "applied_steer", "throttle"), (-1, 1)),
    **dict.fromkeys(("speed_kmh", "speed_mph", "speed_mps", "prevelocity"), (-1_000, 1_000)),
    "target_speed_kmh": (0, 1_000),
    **dict.fromkeys(("x_m", "y_m", "lane_offset_m"), (-(10**7), 10**7)),
    "brake": (0, 1),
    "yaw_deg": (-360, 360),
    "time_s": (-(10**19), 10**19),  # room for nanoseconds since 1970
}
WORDS = ("episode", "maneuver", "town", "weather", "simulator")
REQUIRED = ("image", "steer")
WORD_LIMIT = 200

_COLUMNS = {name: name for name in (*_RANGES, *IMAGES, *WORDS, "command")} | {
    other: name for name, others in _OTHER_NAMES.items() for other in others.split()
}
_COMMANDS = {command.value.replace("_", ""): command for command in Command} | {
    # The names of CARLA's RoadOption.
    "lanefollow": Command.FOLLOW,
    "changelaneleft": Command.LANE_LEFT,
    "changelaneright": Command.LANE_RIGHT,
}
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
# Thousands marks are certain only beside a different decimal mark, as in 1,200.5 and 1.200,5.
_GROUPED = re.compile(r"[-+]?\d{1,3}(?P<mark>[., '])\d{3}((?P=mark)\d{3})*(?!(?P=mark))[.,]\d+")
_BLANKS = frozenset(("", "nan", "na", "n/a", "null", "none"))


@lru_cache(1024)
def plain_name(text: str) -> str:
    """'Turn Left' and 'turn-left' as turn_left."""
    return re.sub(r"\W+", "_", text.casefold()).strip("_")


def column_for(heading: str) -> str | None:
    return _COLUMNS.get(plain_name(heading))


def our_columns(named: Mapping[str, str]) -> dict[str, str]:
    """What --columns says, under our own spellings."""
    columns: dict[str, str] = {}
    for given, theirs in named.items():
        if not (column := column_for(given)):
            known = dict.fromkeys(_COLUMNS.values())
            raise UserError(
                f"--columns: steerlab has no {given!r} column. {suggestion(given, known)}"
            )
        if columns.setdefault(column, theirs) != theirs:
            raise UserError(f"--columns names the {column} column twice. Give it once.")
    return columns


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(_plain_digits(cell))) or cell.casefold() == "nan"


def read_cell(column: str, cell: str) -> float | str | None:
    """A cell's value, or None if it is blank and may be."""
    if column in WORDS:
        return _word(column, cell) or None
    if cell.casefold() in _BLANKS:
        if column in REQUIRED:
            raise BadRow(f"it has no {column}", cell)
        return None
    if column in IMAGES:
        return cell
    if column == "command":
        return _command(cell)
    if column == "time_s" and ":" in cell:
        return _clock_s(cell)
    return _number(column, cell)


def fault_in(column: str, cell: str) -> BadRow | None:
    try:
        read_cell(column, cell.strip())
    except BadRow as fault:
        return fault
    return None


def out_of_range(column: str) -> str:
    return "{} is outside {:,} to {:,}".format(column, *_RANGES[column])


def _word(column: str, cell: str) -> str:
    word = " ".join(unicodedata.normalize("NFKC", str(from_text(cell))).split())
    if len(word) > WORD_LIMIT or not word.isprintable():
        raise BadRow(f"{column} is not a name of up to {WORD_LIMIT} printable characters", cell)
    return word


def _plain_digits(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).replace("−", "-")


def _number(column: str, cell: str) -> float:
    text = _plain_digits(cell)
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped["mark"], "")
    if not _NUMBER.fullmatch(text):
        raise BadRow(f"{column} is not a number", cell)
    number = float(text.replace(",", "."))
    low, high = _RANGES[column]
    if not low <= number <= high:
        raise BadRow(out_of_range(column), cell)
    return number


def _clock_s(cell: str) -> float:
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        raise BadRow("the time is neither seconds nor like 2021-03-14 09:26:59.712", cell) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _command(cell: str) -> str:
    name = plain_name(cell).replace("_", "").removeprefix("roadoption")
    if name not in _COMMANDS:
        raise BadRow(f"command is not one of {', '.join(Command)}", cell)
    return _COMMANDS[name].value
