"""Finding the logs and routes in a folder, and reading each in its own layout."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

from recordings.logs.columns import REQUIRED, our_columns
from recordings.logs.leaderboard import is_route, read_route
from recordings.logs.numbered import name_pictures
from recordings.logs.table import Columns, NotALog, Table
from recordings.logs.text import read_log
from recordings.settings import ImportSettings
from steerlab_common.cli import log
from steerlab_common.errors import UserError

_LOG_SUFFIXES = (".csv", ".tsv")


def find_logs(path: Path) -> list[Path]:
    """Files of text, and the folders of routes."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise UserError(f"{path}: there is no such file or folder.")
    logs = []
    for folder, folders, files in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for link in filter(Path.is_symlink, (Path(folder, name) for name in folders)):
            log.warning(f"Skipped: {link} is a link. To import what it leads to, name it as PATH.")
        names = (name for name in files if not name.startswith("."))
        logs += [Path(folder, name) for name in names if name.lower().endswith(_LOG_SUFFIXES)]
        if is_route(Path(folder)):
            logs.append(Path(folder))
            folders.clear()
    if not logs:
        raise UserError(
            f"{path} holds no .csv file, and no measurements folder with a JSON file for each "
            "frame. If its log has another ending, such as .txt, name the log itself."
        )
    return sorted(logs)


def read_logs(
    logs: Sequence[Path], settings: ImportSettings, skipped: list[str]
) -> Iterator[Table]:
    """What is not a log is told of in `skipped`, so long as something else is one."""
    named = our_columns(settings.columns or {})
    if "image" in named:
        settings.refuse(["pictures"], "when --columns names the image column")
    if all(map(Path.is_dir, logs)):
        settings.refuse(["pictures"], "on routes, whose pictures are named as their measurements")
    for path in tqdm(logs, "Importing", unit="log", disable=len(logs) == 1 or None, leave=False):
        try:
            yield _read(path, named, settings)
        except NotALog as error:
            skipped.append(str(error))
    if len(skipped) == len(logs):
        others = f" None of the other {len(logs) - 1:,} can be read either." * (len(logs) > 1)
        raise UserError(skipped[0] + others)


def _read(path: Path, named: dict[str, str], settings: ImportSettings) -> Table:
    if path.is_dir():
        return read_route(path, settings.path, named)
    table = read_log(path, Columns(named, ["steer"] if settings.pictures else REQUIRED))
    if settings.pictures:
        name_pictures(table, settings.pictures)
    return table
