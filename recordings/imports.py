"""Importing driving logs into a dataset, so that each frame arrives once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from recordings.episode import IMAGES, NUMBERS, SCHEMA, UNLABELLED, Episode, EpisodeInfo
from recordings.exports import Exported, read_manifest, restored_columns
from recordings.frozen import frozen_camera
from recordings.logs.blocks import Timeline
from recordings.logs.columns import column_for, our_columns
from recordings.logs.dataframe import read_dataframe
from recordings.logs.finding import find_logs, read_logs
from recordings.logs.frames import Frame, fill_in_speeds, read_frames
from recordings.logs.known import KnownFrames
from recordings.logs.labels import Kind, Labeller
from recordings.logs.pictures import check_camera_kind, read_picture
from recordings.logs.remarks import BadRow, Remarks
from recordings.logs.table import Columns, Row, Table
from recordings.settings import ImportSettings, Source, TableSettings
from recordings.store import episode_path, frames_by_maneuver, list_episodes, write_episode
from recordings.summary import sources_table
from scenarios.maneuvers import MANEUVERS
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.files import claim, slug
from steerlab_common.identity import identity
from steerlab_common.settings import command_line, takes
from steerlab_common.tables import show_table

# Format 1 had no target speed.
_EXPORTED_COLUMNS = SCHEMA.names, [name for name in SCHEMA.names if name != "target_speed_kmh"]


@dataclass
class Imported:
    episodes: list[Episode] = field(default_factory=list)  # those that this run added
    already_there: int = 0  # frames
    remarks: list[Remarks] = field(default_factory=list)  # one for each log


@takes(ImportSettings, "path", "source", "out")
def import_logs(settings: ImportSettings) -> Imported:
    """Import a log, or every log in and below a folder. Frames already in `out` are skipped."""
    path, out = settings.path, settings.out
    logs, skipped = find_logs(path), list[str]()
    with claim(out):
        importer = _Importer(settings, path if path.is_dir() else path.parent, out)
        importer.labeller.check_renames(read_logs(logs, settings, []))
        for table in read_logs(logs, settings, skipped):
            importer.add(table)
    for reason in skipped:
        log.warning(f"Skipped: {reason}")
    return _reported(importer.result, path, out)


@takes(TableSettings, "table", "folder")
def import_table(settings: TableSettings) -> Imported:
    """Import a DataFrame that has a row for each frame, with the columns of a log."""
    columns = Columns(our_columns(settings.columns or {}))
    with claim(settings.out), TemporaryDirectory() as scratch:
        table = read_dataframe(settings.table, columns, settings.folder, Path(scratch, "table"))
        importer = _Importer(settings, table.folder, settings.out)
        importer.labeller.check_renames([table])
        importer.add(table)
    return _reported(importer.result, "the DataFrame", settings.out)


class _Importer:
    def __init__(self, source: Source, root: Path, out: Path) -> None:
        existing = list_episodes(out)
        self.labeller = Labeller(source, root, [episode.info for episode in existing])
        self.result = Imported()
        self._known, self._out = KnownFrames(existing), out

    def add(self, table: Table) -> None:
        self.result.remarks.append(table.remarks)
        exported, before = read_manifest(table.folder), len(self.result.episodes)
        if frames := read_frames(table, list(self._restore(table, exported))):
            self._add_frames(table, frames, {name: e.info for name, e in exported.items()})
        self._known.add(self.result.episodes[before:])
        for message in table.remarks.messages():
            log.warning(message)

    def _restore(self, table: Table, exported: Mapping[str, Exported]) -> Iterator[Row]:
        """Stores the episodes that are just as they were exported, and yields the other rows."""
        forms = (names for names in _EXPORTED_COLUMNS if table.columns == [*map(column_for, names)])
        if not (exported and (names := next(forms, None))):
            yield from table.rows
            return
        for name, group in groupby(table.rows, lambda row: row.cells[0]):
            rows, entry = list(group), exported.get(name)
            as_told = entry and not self.labeller.changes(entry.info)
            if (
                entry
                and as_told
                and (columns := restored_columns(entry, names, rows, table.folder))
            ):
                self._store(entry.info, columns)
            else:
                yield from rows

    def _add_frames(
        self, table: Table, frames: Sequence[Frame], exported: Mapping[str, EpisodeInfo]
    ) -> None:
        timeline = Timeline(frames)
        fill_in_speeds(table, timeline.frames)
        if timeline.in_other_units:
            table.remarks.notes.append("its time is not in seconds, so it only parts recordings.")
        originals = [exported.get(frame.values.get("episode", "")) for frame in timeline.frames]
        kinds = list(map(partial(self.labeller.describe, table), timeline.frames, originals))
        if (camera := kinds[0].camera) and not originals[0]:
            check_camera_kind(camera, timeline.frames[0].pictures[0])
        new = list(map(partial(self._is_new, table), timeline.frames, kinds))
        # Blocks are cut before known frames are dropped, so a stopped import ends the same.
        for block in timeline.blocks(kinds):
            for is_new, group in groupby(block, new.__getitem__):
                if is_new and (rows := list(group)):
                    stretch = range(rows[0], rows[-1] + 1)
                    self._add_episode(table, timeline, stretch, kinds[rows[0]], originals[rows[0]])

    def _is_new(self, table: Table, frame: Frame, kind: Kind) -> bool:
        try:
            held = self._known.holds(frame, kind)
        except BadRow as fault:
            table.remarks.left_out[frame.line] = fault
            return False
        self.result.already_there += held
        return not held

    def _add_episode(
        self, table: Table, timeline: Timeline, block: range, kind: Kind, was: EpisodeInfo | None
    ) -> None:
        frames = timeline.frames[block.start : block.stop]
        columns: dict[str, Any] = defaultdict(list)
        for frame in frames:
            for column, picture in zip(IMAGES, frame.pictures, strict=False):
                columns[column].append(read_picture(picture.path))
        for column in (*NUMBERS, "command"):
            columns[column] = [frame.values.get(column) for frame in frames]
        columns["time_s"] = timeline.times_s[block.start : block.stop]
        if fault := frozen_camera(columns, kind.camera):
            table.remarks.notes.append(
                f"from {table.remarks.unit} {frames[0].line} on, the camera froze: {fault}. "
                "'steerlab recordings verify' names the episodes to delete."
            )
        origin, margins = timeline.origin(block), timeline.margins(block)
        if was:  # an edited episode still lies where it did among the others of its run
            margins = max(margins[0], was.margins[0]), max(margins[1], was.margins[1])
            origin = origin.within(was.origin)
        folder, content = table.folder.resolve().name, identity(repr(origin.marks), kind)
        info = EpisodeInfo(
            name=f"import-{slug(folder)}-{block.start:07d}-{content}",
            margins=margins,
            origin=origin,
            settings={"imported_from": f"{folder}/{table.remarks.path.name}"},
            **kind._asdict(),
        )
        self._store(info, columns)

    def _store(self, info: EpisodeInfo, columns: Mapping[str, Any]) -> None:
        existed = episode_path(self._out, info.name).exists()
        episode = write_episode(self._out, info, columns)
        if existed:
            self.result.already_there += episode.info.frames
        else:
            self.result.episodes.append(episode)


def _reported(result: Imported, path: object, out: Path) -> Imported:
    left_out = sum(len(remarks.left_out) for remarks in result.remarks)
    if not result.episodes and not result.already_there:
        faults = [f"{r.where(line)}: {f}" for r in result.remarks for line, f in r.left_out.items()]
        cause = faults[len(faults) // 2] if faults else "It has no rows"
        raise UserError(f"Nothing in {path} could be imported. {cause}.")
    frames = frames_by_maneuver(result.episodes)
    log.info(
        f"Imported to {out}: {sum(frames.values()):,} frames in {len(result.episodes):,} episodes. "
        f"Already there: {result.already_there:,} frames. "
        f"Left out: {left_out:,} {result.remarks[0].unit}s."
    )
    if result.episodes:
        log.info(show_table(sources_table(result.episodes)))
    if foreign := [name for name in frames if name not in (*MANEUVERS, UNLABELLED)]:
        log.warning(
            "Maneuvers kept under their own names: "
            f"{', '.join(f'{name} ({frames[name]:,})' for name in foreign)}. A composition can "
            "name them. To use our names, import to a new --out with --map THEIRS=OURS."
        )
    if any(episode.info.camera is None for episode in result.episodes):
        log.warning("With no --camera, a model can be trained on these frames but not driven.")
    log.info(f"Next, look at the frames: {command_line('recordings show', out)}")
    return result
