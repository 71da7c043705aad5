"""A dataset as a folder of pictures with a CSV file, and the way back from one."""

import csv
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from recordings.episode import IMAGES, NUMBERS, SCHEMA, Episode, EpisodeInfo
from recordings.logs.pictures import PictureFolder, read_picture
from recordings.logs.remarks import BadRow
from recordings.logs.table import Row
from recordings.logs.text import LOG_LIMIT_MB
from recordings.settings import ExportSettings
from recordings.store import read_datasets
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.files import atomic, claim, read_text, write_text
from steerlab_common.records import Record, Stored
from steerlab_common.release import stamp
from steerlab_common.settings import command_line, takes
from steerlab_common.tables import as_text

LOG = "frames.csv"
MANIFEST = "episodes.json"


class Exported(Record):
    info: EpisodeInfo
    checksum: str  # of the episode's file
    digest: str | None = None  # of its rows and pictures as exported; None until they all are


class Manifest(Stored):
    """What a CSV file cannot hold: each episode's camera, map, seed and settings."""

    episodes: tuple[Exported, ...]


@takes(ExportSettings, "data", "out")
def export_dataset(settings: ExportSettings) -> Path:
    """Write `out/frames.csv` and the pictures that it names, byte for byte as stored."""
    episodes = read_datasets(settings.data)
    with claim(out := settings.out):
        if not _finished(episodes, out):
            _export(episodes, out)
    frames = sum(episode.info.frames for episode in episodes)
    log.info(f"{out / LOG} holds the export: {frames:,} frames of {len(episodes):,} episodes.")
    again = command_line("recordings import", out, out=f"{out}-edited")
    log.info(f"If you edit it, make a dataset of it again: {again}")
    return out / LOG


def _export(episodes: Sequence[Episode], out: Path) -> None:
    # The manifest comes first too, so that a stopped export knows the folder as its own.
    _write_manifest(out, episodes, {})
    digests = {}
    with atomic(out / LOG) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(SCHEMA.names)
        for episode in tqdm(episodes, "Exporting", unit="episode", disable=None):
            rows, digests[episode.path] = _export_episode(episode, out)
            writer.writerows(rows)
        _write_manifest(out, episodes, digests)


def _finished(episodes: Sequence[Episode], out: Path) -> bool:
    """Whether `out` holds this whole export. A folder with anything else in it is refused."""
    earlier = [exported.checksum for exported in read_manifest(out).values()]
    if earlier != [episode.checksum for episode in episodes] and any(out.glob("[!.]*")):
        what = "an export of other episodes" if earlier else "other files"
        raise UserError(f"{out} already holds {what}. Choose a new or empty --out.")
    return (out / LOG).exists()


def _write_manifest(out: Path, episodes: Sequence[Episode], digests: dict[Path, str]) -> None:
    entries = [
        Exported(info=e.info, checksum=e.checksum, digest=digests.get(e.path)) for e in episodes
    ]
    write_text(out / MANIFEST, Manifest(episodes=entries, **stamp()).model_dump_json(indent=1))


def read_manifest(folder: Path) -> dict[str, Exported]:
    """The episodes exported to `folder`, by name. There are none if it is not an export."""
    path = folder / MANIFEST
    if not (path.is_file() and '"format_version"' in read_text(path, LOG_LIMIT_MB)):
        return {}
    manifest = Manifest.from_json(path, LOG_LIMIT_MB, "Export the dataset again.")
    return {entry.info.name: entry for entry in manifest.episodes}


def _export_episode(episode: Episode, out: Path) -> tuple[list[tuple[str, ...]], str]:
    columns = episode.read().to_pydict()
    folder, pictures = f"images/{episode.info.name}", {}
    for column in IMAGES:
        for frame, picture in enumerate(columns[column]):
            if picture is not None:
                suffix = "png" if picture.startswith(b"\x89PNG") else "jpg"
                name = f"{frame:06d}{column.removeprefix('image')}.{suffix}"
                pictures[name], columns[column][frame] = picture, f"{folder}/{name}"
    if not (out / folder).is_dir():
        with atomic(out / folder) as draft:
            draft.mkdir()
            for name, picture in pictures.items():
                (draft / name).write_bytes(picture)
    rows = list(zip(*map(_cells, columns.values()), strict=True))
    return rows, _digest(rows, pictures.values())


def _cells(values: Iterable[object]) -> Iterator[str]:
    return ("" if value is None else str(as_text(value)).strip() for value in values)


def _digest(rows: Iterable[Sequence[str]], pictures: Iterable[bytes]) -> str:
    digest = hashlib.sha256("\n".join(map("\t".join, rows)).encode())
    for picture in pictures:
        digest.update(picture)
    return digest.hexdigest()


def restored_columns(
    exported: Exported, names: Sequence[str], rows: Sequence[Row], folder: Path
) -> dict[str, list[Any]] | None:
    """The columns of an exported episode, or None if its rows or pictures have been changed."""
    cells = dict(zip(names, zip(*(row.cells for row in rows), strict=True), strict=True))
    pictures = PictureFolder(folder)
    try:
        columns: dict[str, list[Any]] = {
            column: [read_picture(pictures.find(name)) if name else None for name in cells[column]]
            for column in IMAGES
        }
    except BadRow:
        return None
    found = (picture for column in columns.values() for picture in column if picture is not None)
    if _digest((row.cells for row in rows), found) != exported.digest:
        return None
    for column in cells.keys() & {"time_s", *NUMBERS}:
        columns[column] = [float(cell) if cell else None for cell in cells[column]]
    return columns | {"command": [cell or None for cell in cells["command"]]}
