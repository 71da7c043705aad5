"""What is known of an imported frame: from the user, the log's columns and its folders."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from agents.model_card import spelt_out
from recordings.episode import UNLABELLED, EpisodeInfo
from recordings.logs.columns import plain_name
from recordings.logs.frames import Frame
from recordings.logs.table import Table
from recordings.settings import Source
from scenarios.camera import Camera, load_camera
from scenarios.maneuvers import MANEUVERS
from scenarios.vehicle import FULL_LOCK_DEG
from steerlab_common.errors import UserError, match_name

UDACITY = "udacity"
UDACITY_FULL_LOCK_DEG = 25.0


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


class Labeller:
    """Describes frames, and keeps each name to one spelling within a dataset."""

    def __init__(self, source: Source, root: Path, existing: Iterable[EpisodeInfo]) -> None:
        self._source, self._root = source, root
        self._camera, renames = _described_camera(source.camera), source.map or {}
        self._root_name = root.resolve().name
        self._renames = {
            plain_name(theirs): match_name(ours, MANEUVERS, "maneuver")
            for theirs, ours in renames.items()
        }
        self._spellings = {("maneuver", name): name for name in MANEUVERS}
        for info in existing:
            for label in ("maneuver", "town", "weather"):
                self._spelt(label, getattr(info, label))
        self.unused_renames = {plain_name(theirs): theirs for theirs in renames}

    def describe(self, table: Table, frame: Frame, original: EpisodeInfo | None) -> dict[str, Any]:
        """Fields of `EpisodeInfo`. `original` describes an exported episode that was edited."""
        source, values = self._source, frame.values
        simulator = source.simulator or values.get("simulator") or (table.is_udacity and UDACITY)
        simulator = simulator.casefold() if simulator else None
        usual_lock_deg = usual_full_lock_deg(simulator)
        camera = self._camera or (original.camera if original else None)
        size = frame.pictures[0].size
        if camera is not None and (camera.width, camera.height) != size:
            raise UserError(
                f"{table.path}, line {frame.line}: {frame.name} is {size[0]}x{size[1]}, but the "
                f"camera is {camera.width}x{camera.height}. Give --camera the pictures' own size."
            )
        return {
            "maneuver": self._maneuver(table, frame),
            "town": self._spelt("town", source.town or values.get("town")),
            "weather": self._spelt("weather", source.weather or values.get("weather")),
            "simulator": simulator,
            "map": original.map if original else None,
            "map_hash": original.map_hash if original else None,
            "camera": camera,
            "image_size": size,
            "side_cameras": len(frame.pictures) > 1,
            "full_lock_deg": float(
                source.full_lock or (original.full_lock_deg if original else usual_lock_deg)
            ),
            "has_commands": "command" in values,
        }

    def _maneuver(self, table: Table, frame: Frame) -> str:
        name = self._source.maneuver or frame.values.get("maneuver")
        if name is None and "maneuver" not in table.columns:
            name = self._folder_name(table, frame)
        if name is None:
            return UNLABELLED
        self.unused_renames.pop(plain_name(name), None)
        ours = plain_name(name) if plain_name(name) in MANEUVERS else name
        return self._renames.get(plain_name(name)) or self._spelt("maneuver", ours) or name

    def _folder_name(self, table: Table, frame: Frame) -> str | None:
        """The nearest folder with a maneuver's name, or else the folder that the log came in."""
        below = table.path.parent.parts[len(self._root.parts) :]
        for name in reversed([self._root_name, *below, *frame.name.split("/")[:-1]]):
            if plain_name(name) in MANEUVERS or plain_name(name) in self._renames:
                return name
        return below[0] if below and not table.is_udacity else None

    def _spelt(self, label: str, name: str | None) -> str | None:
        return name and self._spellings.setdefault((label, name.casefold()), name)
