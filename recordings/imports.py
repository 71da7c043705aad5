"""Importing driving logs into a dataset, so that each frame arrives once."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

from recordings.episode import IMAGES, NUMBERS, SCHEMA, UNLABELLED, Episode, EpisodeInfo
from recordings.exports import Exported, read_manifest, restored_columns
from recordings.logs.blocks import Timeline
from recordings.logs.frames import Frame, fill_in_speeds, read_frames
from recordings.logs.labels import Labeller
from recordings.logs.pictures import read_picture
from recordings.logs.remarks import BadRow, Remarks
from recordings.logs.table import NotALog, Row, Table
from recordings.settings import ImportSettings, Source
from recordings.store import episode_path, frames_by_maneuver, list_episodes, write_episode
from recordings.summary import sources_table
from scenarios.maneuvers import MANEUVERS
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.files import claim, slug
from steerlab_common.identity import identity
from steerlab_common.settings import command_line, takes
from steerlab_common.tables import show_table

_LOG_SUFFIXES = (".csv", ".tsv")
_PICTURE_MARK = 14  # characters of a frame's fingerprint that stand for its picture


@dataclass
class Imported:
    episodes: list[Episode] = field(default_factory=list)  # those that this run added
    already_there: int = 0  # frames
    remarks: list[Remarks] = field(default_factory=list)  # one for each log


@takes(ImportSettings, "path", "source", "out")
def import_logs(settings: ImportSettings) -> Imported:
    """Import a log, or every log in and below a folder. Frames already in `out` are skipped."""
    path, out = settings.path, settings.out
    logs = _find_logs(path)
    with claim(out):
        importer = _Importer(settings, path if path.is_dir() else path.parent, out)
        for file in logs:
            try:
                table = Table(file)
            except NotALog as error:
                if len(logs) == 1:
                    raise
                log.warning(f"Skipped: {error}")
            else:
                importer.add(table)
    _report(importer, path, out)
    return importer.result


def _find_logs(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise UserError(f"{path}: there is no such file or folder.")
    logs = []
    for folder, folders, files in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for link in filter(Path.is_symlink, (Path(folder, name) for name in folders)):
            log.warning(f"Skipped: {link} is a link. To import what it leads to, name it as PATH.")
        logs += [Path(folder, name) for name in files if name.lower().endswith(_LOG_SUFFIXES)]
    if logs := sorted(file for file in logs if not file.name.startswith(".")):
        return logs
    raise UserError(f"{path} holds no .csv file. Import needs a log of pictures and steering.")


class _Importer:
    def __init__(self, source: Source, root: Path, out: Path) -> None:
        existing = [episode.info for episode in list_episodes(out)]
        self.labeller = Labeller(source, root, existing)
        self.result = Imported()
        self._as_exported = not source.given & Source.model_fields.keys()
        self._out = out
        self._marks: set[str] = set()
        self._earlier: dict[str, str] = {}  # the episode that holds each picture
        for info in existing:
            for mark in info.settings.get("fingerprints", "").split():
                self._marks.add(mark)
                self._earlier[mark[:_PICTURE_MARK]] = info.name

    def add(self, table: Table) -> None:
        self.result.remarks.append(table.remarks)
        exported = read_manifest(table.path.parent)
        if frames := read_frames(table, list(self._restore(table, exported))):
            self._add_frames(table, frames, exported)
        for message in table.remarks.messages():
            log.warning(message)

    def _restore(self, table: Table, exported: Mapping[str, Exported]) -> Iterator[Row]:
        """Stores the episodes that are just as they were exported, and yields the other rows."""
        if not (exported and self._as_exported and table.headings == SCHEMA.names):
            yield from table.rows()
            return
        for name, group in groupby(table.rows(), lambda row: row.cells[0]):
            rows, entry = list(group), exported.get(name)
            if entry and (columns := restored_columns(entry, rows, table.path.parent)):
                self._store(entry.info, columns)
            else:
                yield from rows

    def _add_frames(
        self, table: Table, frames: Sequence[Frame], exported: Mapping[str, Exported]
    ) -> None:
        timeline = Timeline(frames)
        fill_in_speeds(table, timeline.frames)
        if timeline.in_other_units:
            table.remarks.notes.append("its time is not in seconds, so it only parts recordings.")
        kinds: dict[int, dict[str, Any]] = {}
        for frame in frames:
            entry = exported.get(frame.values.get("episode", ""))
            kinds[frame.line] = self.labeller.describe(table, frame, entry.info if entry else None)
        # Blocks are cut before known frames are dropped, so a stopped import ends the same.
        for block in timeline.blocks(lambda frame: kinds[frame.line]):
            kind = kinds[timeline.frames[block.start].line]
            labels = repr(sorted(kind.items()))
            marks = {index: _fingerprint(timeline.frames[index], labels) for index in block}
            new = {i: self._is_new(table, timeline.frames[i], marks[i]) for i in block}
            for is_new, group in groupby(block, new.get):
                if is_new and (indices := list(group)):
                    stretch = range(indices[0], indices[-1] + 1)
                    self._add_episode(table, timeline, stretch, kind, [marks[i] for i in stretch])

    def _is_new(self, table: Table, frame: Frame, mark: str) -> bool:
        if mark in self._marks:
            self.result.already_there += 1
            # An unbroken import keeps a picture that two of its logs label differently.
            self._earlier.pop(mark[:_PICTURE_MARK], None)
            return False
        if holder := self._earlier.get(mark[:_PICTURE_MARK]):
            table.remarks.left_out[frame.line] = BadRow(
                "it was imported before with other steering or settings (import to another "
                "--out, or first delete the episodes that hold it)",
                str(episode_path(self._out, holder)),
            )
        return holder is None

    def _add_episode(
        self, table: Table, timeline: Timeline, block: range, kind: dict[str, Any], marks: list[str]
    ) -> None:
        frames = timeline.frames[block.start : block.stop]
        columns: dict[str, Any] = defaultdict(list)
        for frame in frames:
            for column, picture in zip(IMAGES, frame.pictures, strict=False):
                columns[column].append(read_picture(picture.path))
        for column in (*NUMBERS, "command"):
            columns[column] = [frame.values.get(column) for frame in frames]
        columns["time_s"] = timeline.times_s[block.start : block.stop]
        origin = table.path.resolve()
        info = EpisodeInfo(
            name=f"import-{slug(origin.parent.name)}-{block.start:07d}-{identity(marks)}",
            margins=timeline.margins(block),
            settings={
                "imported_from": f"{origin.parent.name}/{origin.name}",
                "fingerprints": " ".join(marks),
            },
            **kind,
        )
        self._store(info, columns)

    def _store(self, info: EpisodeInfo, columns: Mapping[str, Any]) -> None:
        existed = episode_path(self._out, info.name).exists()
        episode = write_episode(self._out, info, columns)
        self._marks.update(info.settings.get("fingerprints", "").split())
        if existed:
            self.result.already_there += episode.info.frames
        else:
            self.result.episodes.append(episode)


def _fingerprint(frame: Frame, labels: str) -> str:
    """Stands for a frame's picture, then for what was said of it, wherever its folder now lies."""
    name = os.fsencode(frame.name.rpartition("/")[2])
    picture = hashlib.sha256(name + frame.pictures[0].digest).hexdigest()
    said = hashlib.sha256(f"{frame.values['steer'] + 0.0} {labels}".encode()).hexdigest()
    return picture[:_PICTURE_MARK] + said[:6]


def _report(importer: _Importer, path: Path, out: Path) -> None:
    result = importer.result
    if not result.remarks:
        raise UserError(
            f"None of the tables in {path} is a driving log. Give one a header that names its "
            "'image' and 'steer' columns."
        )
    left_out = sum(len(remarks.left_out) for remarks in result.remarks)
    if not result.episodes and not result.already_there:
        faults = [(r.path, line, f) for r in result.remarks for line, f in r.left_out.items()]
        cause = "{}, line {}: {}".format(*faults[len(faults) // 2]) if faults else "It has no rows"
        raise UserError(f"Nothing in {path} could be imported. {cause}.")
    frames = frames_by_maneuver(result.episodes)
    log.info(
        f"Imported to {out}: {sum(frames.values()):,} frames in {len(result.episodes):,} episodes. "
        f"Already there: {result.already_there:,} frames. Lines left out: {left_out:,}."
    )
    if result.episodes:
        log.info(show_table(sources_table(result.episodes)))
    if foreign := [name for name in frames if name not in (*MANEUVERS, UNLABELLED)]:
        log.warning(
            "Maneuvers kept under their own names: "
            f"{', '.join(f'{name} ({frames[name]:,})' for name in foreign)}. A composition can "
            "name them. To use our names, import to a new --out with --map THEIRS=OURS."
        )
    if unused := importer.labeller.unused_renames.values():
        log.warning(f"--map names maneuvers that the logs do not have: {', '.join(unused)}.")
    if any(episode.info.camera is None for episode in result.episodes):
        log.warning("With no --camera, a model can be trained on these frames but not driven.")
    log.info(f"Next, look at the frames: {command_line('recordings show', out)}")
