"""What is known of an imported frame: from the user, the log's columns and its folders."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from agents.model_card import spelt_out
from recordings.episode import UNLABELLED, EpisodeInfo
from recordings.logs.columns import plain_name
from recordings.logs.frames import Frame
from recordings.logs.table import UDACITY, Table
from recordings.settings import Source
from scenarios.camera import Camera, load_camera
from scenarios.maneuvers import MANEUVERS
from scenarios.towns import town_key
from scenarios.vehicle import FULL_LOCK_DEG
from steerlab_common.errors import UserError, match_name
from steerlab_common.tables import from_text

UDACITY_FULL_LOCK_DEG = 25.0
_NOTHING_SAID = Source()


def usual_full_lock_deg(simulator: str | None) -> float:
    return UDACITY_FULL_LOCK_DEG if simulator == UDACITY else FULL_LOCK_DEG


def _described_camera(given: Any) -> Camera | None:
    if given is None or isinstance(given, Camera):
        return given
    camera = load_camera(given) if isinstance(given, str) else Camera.checked(given, "camera")
    try:
        return spelt_out(camera)
    except ValueError as error:
        raise UserError(
            f"--camera {given}: {error}. Write them in a YAML file, or leave --camera out to "
            "train without driving."
        ) from None


class Kind(NamedTuple):
    """The fields of `EpisodeInfo` that an import settles for each frame."""

    maneuver: str
    town: str | None
    weather: str | None
    simulator: str | None
    map: str | None
    map_hash: str | None
    camera: Camera | None
    image_size: tuple[int, int] | None
    side_cameras: bool
    full_lock_deg: float
    has_commands: bool

    @classmethod
    def of(cls, info: EpisodeInfo) -> "Kind":
        return cls(*(getattr(info, name) for name in cls._fields))


class Labeller:
    """Describes frames, and keeps each name to one spelling within a dataset."""

    def __init__(self, source: Source, root: Path, existing: Iterable[EpisodeInfo]) -> None:
        self._source, self._root = source, root
        self._root_name = root.resolve().name
        self._camera = _described_camera(source.camera)
        self._spellings = {("maneuver", name): name for name in (*MANEUVERS, UNLABELLED)}
        for info in existing:
            self._as_told(Kind.of(info), tell=False)
        ours = [name for label, name in self._spellings if label == "maneuver"]
        self._renames = {
            plain_name(theirs): self._spellings["maneuver", match_name(name, ours, "maneuver")]
            for theirs, name in (source.map or {}).items()
        }

    def describe(self, table: Table, frame: Frame, original: EpisodeInfo | None) -> Kind:
        """`original` describes an exported episode that was edited."""
        values, size = frame.values, frame.pictures[0].size
        simulator = self._source.simulator or values.get("simulator") or table.simulator
        simulator = simulator and simulator.casefold()
        found = Kind(
            maneuver=values.get("maneuver") or self._folder_name(table, frame) or UNLABELLED,
            town=values.get("town"),
            weather=values.get("weather"),
            simulator=simulator,
            map=original.map if original else None,
            map_hash=original.map_hash if original else None,
            camera=original.camera if original else None,
            image_size=size,
            side_cameras=len(frame.pictures) > 1,
            full_lock_deg=original.full_lock_deg if original else usual_full_lock_deg(simulator),
            has_commands="command" in values,
        )
        kind = self._as_told(found)
        if (camera := kind.camera) and (camera.width, camera.height) != size:
            raise UserError(
                f"{table.remarks.where(frame.line)}: {frame.name} is {size[0]}x{size[1]}, but the "
                f"camera is {camera.width}x{camera.height}. Give --camera the pictures' own size."
            )
        return kind

    def changes(self, info: EpisodeInfo) -> bool:
        """Whether the user says anything of an exported episode that it does not say itself."""
        return self._as_told(Kind.of(info), tell=False) != self._as_told(Kind.of(info))

    def check_renames(self, tables: Iterable[Table]) -> None:
        """Refuse a name of --map that no log has, before anything is stored under a wrong one."""
        unused = {plain_name(theirs): theirs for theirs in self._source.map or {}}
        for table in tables if unused else ():
            for name in set(self._possible_names(table)):
                unused.pop(plain_name(name), None)
            if not unused:
                return
        if unused:
            raise UserError(
                f"--map has no effect on {', '.join(map(repr, unused.values()))}: no log has such "
                "a maneuver or folder. Mend the name, or leave it out."
            )

    def _possible_names(self, table: Table) -> Iterator[str]:
        if "maneuver" in table.columns:
            index = table.columns.index("maneuver")
            yield from (str(from_text(cells[index])) or UNLABELLED for _, cells in table.rows)
            return
        yield from (UNLABELLED, *self._folders(table))
        for _, cells in table.rows:
            yield from re.split(r"[/\\]", cells[table.columns.index("image")])[:-1]

    def _as_told(self, kind: Kind, tell: bool = True) -> Kind:
        """With what the user says of the data, and in the dataset's spellings."""
        source = self._source if tell else _NOTHING_SAID
        maneuver = source.maneuver or kind.maneuver
        renamed = self._renames.get(plain_name(maneuver)) if tell else None
        maneuver = plain_name(maneuver) if plain_name(maneuver) in MANEUVERS else maneuver
        return kind._replace(
            maneuver=renamed or self._spelt("maneuver", maneuver) or maneuver,
            town=self._spelt("town", source.town or kind.town),
            weather=self._spelt("weather", source.weather or kind.weather),
            simulator=source.simulator.casefold() if source.simulator else kind.simulator,
            camera=self._camera if source.camera else kind.camera,
            full_lock_deg=source.full_lock or kind.full_lock_deg,
        )

    def _folders(self, table: Table) -> list[str]:
        return [self._root_name, *table.folder.parts[len(self._root.parts) :]]

    def _folder_name(self, table: Table, frame: Frame) -> str | None:
        """The nearest folder with a maneuver's name, or else the folder that the log came in."""
        if "maneuver" in table.columns:
            return None
        folders = self._folders(table)
        for name in reversed([*folders, *frame.name.split("/")[:-1]]):
            if plain_name(name) in MANEUVERS or plain_name(name) in self._renames:
                return name
        # The folders of a simulator's own layout are runs.
        return folders[1] if folders[1:] and not table.simulator else None

    def _spelt(self, label: str, name: str | None) -> str | None:
        key = name and (town_key(name) if label == "town" else name.casefold())
        return key and name and self._spellings.setdefault((label, key), name)
