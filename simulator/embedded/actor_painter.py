"""Draws other vehicles and pedestrians, with one call for each build and one for all shadows."""

import math
from functools import lru_cache

import moderngl
import numpy as np

from scenarios.geometry import Pose
from scenarios.segmentation import TAGS
from scenarios.traffic import SHAPES
from simulator.actors import IS_WALKER, SIZES_M, Actors, seen_from
from simulator.embedded.actor_mesh import actor_mesh
from simulator.embedded.mesh import QUAD
from simulator.embedded.noise import Field
from simulator.embedded.opengl import load_program
from simulator.embedded.view import View

SHADOW = "shadow"

_BUILDS = list(dict.fromkeys(shape.build for shape in SHAPES))
_BUILD_OF = np.array([_BUILDS.index(shape.build) for shape in SHAPES])
# As far as each is about two pixels wide in the default camera.
_REACH_M = np.where(IS_WALKER, 40.0, 80.0)
_SHADOW_REACH_M = 40.0
_TAGS = np.where(IS_WALKER, TAGS["pedestrian"], TAGS["car"])
_SQUARE = np.pad(np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)], np.float32), ((0, 0), (0, 10)))
_INSTANCE = ("place", "size", "paint")


class ActorPainter:
    def __init__(self, gl: moderngl.Context) -> None:
        self._gl = gl
        meshes = {build: actor_mesh(build) for build in _BUILDS} | {SHADOW: _SQUARE[list(QUAD)]}
        self._meshes = {name: gl.buffer(mesh) for name, mesh in meshes.items()}
        self._instances = {name: gl.buffer(reserve=1 << 10, dynamic=True) for name in meshes}
        self._program = lru_cache(None)(self._load_program)
        self._counts: dict[str, int] = {}

    def choose(self, actors: Actors, view: View, tagged: bool) -> None:
        """Take in those that the view may show, or whose shadows it may."""
        local = seen_from(Pose(*view[:4]), actors.spots)
        away_m = np.abs(local)
        # A camera that looks down sees further round than its field of view.
        spread_rad = math.radians(view.fov_deg / 2) + abs(view.pitch_rad) / 2
        in_view = local.real > away_m * math.cos(min(spread_rad, math.pi)) - 7
        rows = (in_view & (away_m < _REACH_M[actors.shapes] * view.zoom)).nonzero()[0]
        self._counts = {}
        if not len(rows):
            return
        shapes, poses = actors.shapes[rows], actors.poses[rows]
        instances = np.empty((len(rows), 12), np.float32)
        instances[:, :4], instances[:, 4:7], instances[:, 7] = (
            poses[:, :4],
            SIZES_M[shapes],
            poses[:, 4],
        )
        instances[:, 8:11] = (_TAGS[shapes, None] if tagged else actors.colours[rows]) / 255
        instances[:, 11] = np.where(
            IS_WALKER[shapes], actors.speeds_mps[rows] > 0, actors.braking[rows]
        )
        builds = _BUILD_OF[shapes]
        for number in set(builds.tolist()):
            self._load(_BUILDS[number], instances[builds == number])
        if not tagged and len(near := instances[away_m[rows] < _SHADOW_REACH_M]):
            self._load(SHADOW, near)

    def draw_shadows(self, flags: tuple[str, ...]) -> None:
        if count := self._counts.get(SHADOW):
            self._program(SHADOW, flags).render(moderngl.TRIANGLES, instances=count)

    def draw_bodies(self, flags: tuple[str, ...]) -> None:
        for name in _BUILDS:
            if count := self._counts.get(name):
                self._program(name, flags).render(moderngl.TRIANGLES, instances=count)

    def _load(self, name: str, instances: Field) -> None:
        self._instances[name].orphan(instances.nbytes)
        self._instances[name].write(instances)
        self._counts[name] = len(instances)

    def _load_program(self, name: str, flags: tuple[str, ...]) -> moderngl.VertexArray:
        flags = (*flags, "GROUND_SHADOW") if name == SHADOW else flags
        instances = self._instances[name], _INSTANCE
        return load_program(self._gl, "actor", flags, self._meshes[name], instances)
