"""A town made ready to drive in: its ground, paving and scenery. Nothing here needs OpenGL."""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from common.files import digest
from scenarios import looks, roads, vehicle
from scenarios.looks import Look, look_of
from scenarios.towns import Town
from simulator.embedded.ground import Ground, build_ground, find_levels
from simulator.embedded.obstacles import Obstacles
from simulator.embedded.paving import Paving, pave
from simulator.embedded.scenery import Scenery, place_scenery

TOWNS_KEPT = 4


@dataclass(frozen=True, eq=False)
class Stage:
    town: Town
    look: Look
    key: str  # changes with the map, the look and the code that builds from them
    ground: Ground
    pavings: tuple[Paving, ...]  # by level
    scenery: Scenery
    obstacles: Obstacles


@lru_cache(TOWNS_KEPT)
def stage_for(town: Town) -> Stage:
    look = look_of(town)
    key = digest(town.map_hash, look.model_dump(), _code_digest())
    return Stage(town, look, key, *_build(town, look))


def _build(town: Town, look: Look) -> tuple[Ground, tuple[Paving, ...], Scenery, Obstacles]:
    lanes = town.roads.lanes
    levels = find_levels(lanes)
    ground, pavings = build_ground(lanes, levels, look), pave(lanes, levels)
    scenery = place_scenery(town.roads, pavings, ground, look)
    return ground, pavings, scenery, Obstacles(scenery.props)


@cache
def _code_digest() -> str:
    folders = (Path(__file__).parent, Path(roads.__file__).parent)
    files = [path for folder in folders for path in sorted(folder.glob("*.py"))]
    files += [Path(looks.__file__), Path(vehicle.__file__)]
    return digest([path.read_text(encoding="utf-8") for path in files])
