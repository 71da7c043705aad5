"""Cast shadows. Nothing moves in a town, so one map serves a neighbourhood until the sun does."""

import math

import moderngl
import numpy as np

from simulator.embedded.model import Model
from simulator.embedded.opengl import SAMPLERS, load_program
from simulator.embedded.view import View

SIZE_PX = 1024
SIDE_M = 160.0
STEP_M = 40.0  # a whole number of texels, so that shadows stay still when the map moves on
LOWEST_SUN = 0.1  # the sine of its altitude, which bounds the length of a shadow

Square = tuple[float, float, float, float]
"""The map's centre, and how far a shadow falls in x and y for each metre of height."""


class ShadowMap:
    """The height of the highest thing on each ray of sunlight, by where the ray meets z = 0."""

    def __init__(self, gl: moderngl.Context) -> None:
        self._gl = gl
        self._depths = gl.depth_texture((SIZE_PX, SIZE_PX))
        self._target = gl.framebuffer(depth_attachment=self._depths)
        self._triangles = gl.buffer(reserve=1 << 16, dynamic=True)
        self._programs = {
            name: load_program(gl, "caster", (name.upper(),), self._triangles)
            for name in ("solid", "cutout")
        }
        self._drawn: tuple[Model, Square] | None = None

    @staticmethod
    def square(view: View, to_sun: tuple[float, float, float]) -> Square:
        fall_x, fall_y = (-part / max(to_sun[2], LOWEST_SUN) for part in to_sun[:2])
        x_m, y_m = view.x_m + fall_x * view.z_m, view.y_m + fall_y * view.z_m
        return round(x_m / STEP_M) * STEP_M, round(y_m / STEP_M) * STEP_M, fall_x, fall_y

    def update(self, model: Model, square: Square) -> None:
        if self._drawn == (model, square):
            return
        self._target.use()
        self._target.clear()
        self._gl.enable_only(moderngl.DEPTH_TEST)
        for name, program in self._programs.items():
            mesh = model.meshes[name]
            casters = mesh.vertices[mesh.around(*square[:2], SIDE_M + 40 * math.hypot(*square[2:]))]
            shadows = casters[..., :2] + casters[..., 2:3] * np.float32(square[2:]) - square[:2]
            reach_m = SIDE_M / 2 + 8
            falls_in = (shadows.min(axis=1) < reach_m) & (shadows.max(axis=1) > -reach_m)
            if (casters := casters[falls_in.all(axis=1)]).size:
                self._triangles.orphan(casters.nbytes)
                self._triangles.write(casters)
                program.render(moderngl.TRIANGLES, 3 * len(casters))
        self._depths.use(SAMPLERS.index("shadows"))
        self._drawn = model, square
