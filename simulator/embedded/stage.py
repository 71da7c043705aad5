"""A town made ready to drive in: its ground, paving and scenery. Nothing here needs OpenGL."""

from dataclasses import dataclass
from functools import lru_cache, partial

from scenarios.looks import Look, look_of
from scenarios.towns import Town
from simulator.embedded.cache import cached
from simulator.embedded.forecourts import Forecourts, lay_forecourts
from simulator.embedded.ground import Ground, build_ground, find_levels
from simulator.embedded.obstacles import Obstacles
from simulator.embedded.paving import Paving, pave
from simulator.embedded.scenery import Scenery, place_scenery

TOWNS_KEPT = 4


@dataclass(frozen=True, eq=False)
class Stage:
    town: Town
    look: Look
    ground: Ground
    pavings: tuple[Paving, ...]  # by level
    forecourts: Forecourts
    scenery: Scenery
    obstacles: Obstacles


def stage_for(town: Town) -> Stage:
    return _stage(town, look_of(town))


@lru_cache(TOWNS_KEPT)
def _stage(town: Town, look: Look) -> Stage:
    parts = cached(partial(_build, town, look), "stage", town.map_hash, look.model_dump())
    return Stage(town, look, *parts)


def _build(
    town: Town, look: Look
) -> tuple[Ground, tuple[Paving, ...], Forecourts, Scenery, Obstacles]:
    lanes = town.roads.lanes
    levels = find_levels(lanes)
    ground, pavings = build_ground(lanes, levels, look), pave(lanes, levels)
    forecourts = lay_forecourts(lanes, pavings[0], look)
    scenery = place_scenery(town.roads, pavings, forecourts, ground, look)
    return ground, pavings, forecourts, scenery, Obstacles(scenery.props)
