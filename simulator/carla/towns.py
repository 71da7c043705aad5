"""A server's towns: reading their maps, and loading them."""

import json
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import carla

from scenarios.generated.names import seeds_of
from scenarios.towns import Town, load_town, match_town, town_key
from simulator.carla.claim import Claim, hold
from simulator.carla.link import Link
from steerlab_common.errors import UserError
from steerlab_common.records import YAML_SUFFIXES

_SENT_MAP = "OpenDriveMap"
_ADDITIONAL_TOWNS = ("town06", "town07")
_HOW_TO_ADD = (
    "It is in CARLA's AdditionalMaps (15 GB): put AdditionalMaps_0.9.16.tar.gz in the Import "
    "folder of the install, run `bash ImportAssets.sh` there, and restart the server. "
    "With Compose, run `ADDITIONAL_MAPS=true docker compose up --build`."
)


class Towns:
    def __init__(self, link: Link, claim: Claim) -> None:
        self._link = link
        self._claim = claim
        paths = map(PurePosixPath, sorted(link.client.get_available_maps()))
        self._installed = {path.name: path for path in paths}
        self._read: dict[str, Town] = {}
        self._current: Town | None = None

    def find(self, name: str | Path) -> Town:
        """An installed town by its name, a generated one, or a user's map by its path."""
        if seeds_of(name) or Path(name).suffix.lower() in (".xodr", *YAML_SUFFIXES):
            return load_town(name)
        try:
            return self._town(match_town(str(name), self._installed))
        except UserError:
            advice = f"It has {', '.join(self._installed)}."
            if self._link.label == "carla" and town_key(str(name)).startswith(_ADDITIONAL_TOWNS):
                advice = _HOW_TO_ADD
            raise UserError(f"The server at {self._link.address} has no {name}. {advice}") from None

    def enter(self, town: Town) -> None:
        """Load a town unless it is loaded: loads are slow, and many of them crash a server."""
        if town == self._current:
            return
        if town.name in self._installed and self._town(town.name) == town:
            self._load(town.name)
        elif town.map == "server":
            raise UserError(f"{self._link.address} does not have this {town.name} any longer.")
        elif self._loaded_name() != _SENT_MAP or self._loaded_opendrive() != town.opendrive:
            bare_road = carla.OpendriveGenerationParameters(
                wall_height=0.0, enable_pedestrian_navigation=False
            )
            self._link.world = self._link.client.generate_opendrive_world(town.opendrive, bare_road)
            hold(self._link, self._claim)
        self._current = town

    def _town(self, name: str) -> Town:
        if name not in self._read:
            # The server hands over a town's file without loading the town.
            folder = PurePosixPath(*self._installed[name].parts[2:-1], "OpenDrive")
            if not (opendrive := self._download(folder / f"{name}.xodr")):
                self._load(name)
                opendrive = self._loaded_opendrive()
            about = {"map": "server", "look": None}
            if self._link.label == "embedded":
                about = json.loads(self._download(folder / f"{name}.json"))
            origin = f"from {self._link.address}"
            self._read[name] = Town(name, str(about["map"]), opendrive, origin, about["look"])
        return self._read[name]

    def _download(self, path: PurePosixPath) -> str:
        """Empty if the server has no such file."""
        with TemporaryDirectory() as folder:
            self._link.client.set_files_base_folder(folder)
            try:
                self._link.client.request_file(str(path))
            finally:
                self._link.keep_downloads()
            files = (file for file in Path(folder).rglob("*") if file.is_file())
            return "".join(file.read_text(encoding="utf-8-sig") for file in files)

    def _load(self, name: str) -> None:
        if self._loaded_name() != name:
            self._current = None
            self._link.world = self._link.client.load_world(name)
            hold(self._link, self._claim)

    def _loaded_name(self) -> str:
        return PurePosixPath(self._link.world.get_map().name).name

    def _loaded_opendrive(self) -> str:
        return str(self._link.world.get_map().to_opendrive()).replace("\r\n", "\n")
