"""Finding a town's map: one of our plans, a generated one, CARLA's own file, or a user's."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path

from scenarios.generated.names import PREFIX, abridged, seed_of, town_name
from scenarios.generated.plans import generate_plan
from scenarios.plans.build import build_opendrive
from scenarios.plans.plan import Plan
from scenarios.roads.network import RoadNetwork, load_network
from steerlab_common.errors import UserError, match_name
from steerlab_common.files import read_text
from steerlab_common.records import is_yaml, yaml_names

PLANS = Path(__file__).parent / "data" / "plans"
MAP_LIMIT_MB = 100
_MAPS_IN_AN_INSTALL = "CarlaUE4/Content/Carla/Maps"


@dataclass(frozen=True)
class Town:
    name: str
    map: str  # the kind of map: "plan", "sketch", "opendrive" (a file) or "server"
    opendrive: str = field(repr=False)
    origin: str = field(compare=False)  # the file or server that it came from, for messages
    look: str | None = None  # a look's name or YAML file, where the plan chooses one

    @cached_property
    def map_hash(self) -> str:
        return hashlib.sha256(self.opendrive.encode()).hexdigest()[:12]

    @property
    def roads(self) -> RoadNetwork:
        return load_network(self.opendrive, self.map_hash, self.origin)

    @property
    def source(self) -> str:
        kinds = {"plan": "street plan", "sketch": "a sketch, not CARLA's map"}
        return kinds.get(self.map, self.origin)

    def __str__(self) -> str:
        return f"{self.name} ({self.source})"


def describe_towns(towns: Iterable[Town]) -> str:
    """For a message, with each run of generated towns as a range."""
    return ", ".join(
        f"{name} ({source})"
        for source, same in groupby(towns, lambda town: town.source)
        for name in abridged(town.name for town in same)
    )


def town_key(name: str) -> str:
    """What all names of one town share: Town01, town01_Opt and Carla/Maps/Town01 are one town.

    CARLA ships a layered copy of each town with the same roads, and a server names maps by path.
    A generated town is saved under a name with no colon.
    """
    key = re.sub(r"^(.*/)?carla/maps/(.*/)?", "", name.strip().casefold()).removesuffix("_opt")
    return re.sub(f"^{PREFIX}", "random_", key)


def match_town(name: str, known: Iterable[str], what: str = "town") -> str:
    """The known name that is spelt like this one, or else another name of the same town."""
    known = list(known)
    same = sorted((each for each in known if town_key(each) == town_key(name)), key=len)
    spelt = [each for each in same if name.strip().casefold().endswith(each.casefold())]
    return (spelt or same)[0] if same else match_name(name, known, what)


def load_town(name: str | Path, maps: Path | None = None) -> Town:
    """A town by name, from `maps` if given and our plans if not, or by the path of its map."""
    if (seed := seed_of(name)) is not None:
        plan = generate_plan(seed)
        return Town(town_name(seed), "plan", build_opendrive(plan), town_name(seed), plan.look)
    path = Path(name)
    if path.suffix.lower() == ".xodr":
        return _from_opendrive(path)
    if is_yaml(path):
        return _from_plan(path)
    if maps is not None:
        files = map_files(maps)
        return _from_opendrive(files[match_town(str(name), files, f"town in {maps}:")])
    return _from_plan(PLANS / f"{match_town(str(name), yaml_names(PLANS))}.yaml")


def map_files(maps: Path) -> dict[str, Path]:
    """The OpenDRIVE files in a folder or a CARLA install, by town."""
    found = [*maps.glob(f"{_MAPS_IN_AN_INSTALL}/**/*.xodr"), *maps.glob("*.[xX][oO][dD][rR]")]
    if not found:
        raise UserError(f"--maps {maps} is neither a folder of .xodr files nor a CARLA install.")
    return {path.stem: path for path in sorted(found)}


def _from_opendrive(path: Path) -> Town:
    # Line ends are evened out so that one map has one hash.
    text = read_text(path, MAP_LIMIT_MB).replace("\r\n", "\n")
    return Town(path.stem, "opendrive", text, str(path))


def _from_plan(path: Path) -> Town:
    plan = Plan.from_yaml(path)
    try:
        opendrive = build_opendrive(plan)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    look = plan.look
    if look and is_yaml(look):
        look = str((path.parent / look).resolve())
    return Town(path.stem, "sketch" if plan.sketch else "plan", opendrive, str(path), look)
