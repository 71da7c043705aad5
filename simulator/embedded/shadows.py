"""Cast shadows. Nothing moves in a town, so one map serves a neighbourhood until the sun does."""

import math
from collections import OrderedDict

import moderngl
import numpy as np

from simulator.embedded.model import Model
from simulator.embedded.opengl import SAMPLERS, load_program
from simulator.embedded.view import View

SIZE_PX = 768
SIDE_M = 160.0
STEP_M = 40.0  # a whole number of texels, so that shadows stay still when the map moves on
MAPS_KEPT = 3  # the side cameras of one car may stand in different squares
LOWEST_SUN = 0.1  # the sine of its altitude, which bounds the length of a shadow

Square = tuple[float, float, float, float]
"""The map's centre, and how far a shadow falls in x and y for each metre of height."""


def shadow_square(view: View, to_sun: tuple[float, float, float]) -> Square:
    fall_x, fall_y = (-part / max(to_sun[2], LOWEST_SUN) for part in to_sun[:2])
    x_m, y_m = view.x_m + fall_x * view.z_m, view.y_m + fall_y * view.z_m
    return round(x_m / STEP_M) * STEP_M, round(y_m / STEP_M) * STEP_M, fall_x, fall_y


class ShadowMaps:
    """The height of the highest thing on each ray of sunlight, by where the ray meets z = 0."""

    def __init__(self, gl: moderngl.Context) -> None:
        self._gl = gl
        self._triangles = gl.buffer(reserve=1 << 16, dynamic=True)
        self._programs = {
            name: load_program(gl, "caster", (name.upper(),), self._triangles)
            for name in ("solid", "cutout")
        }
        self._maps: OrderedDict[tuple[Model, Square], moderngl.Texture] = OrderedDict()

    def use(self, model: Model, square: Square) -> None:
        """Bind a square's map. One that must be drawn reads the square from the `Frame` block."""
        key, gl = (model, square), self._gl
        if key not in self._maps:
            is_full = len(self._maps) == MAPS_KEPT
            depths = self._maps.popitem(False)[1] if is_full else gl.depth_texture((SIZE_PX,) * 2)
            self._draw(gl.framebuffer(depth_attachment=depths), model, square)
            self._maps[key] = depths
        self._maps.move_to_end(key)
        self._maps[key].use(SAMPLERS.index("shadows"))

    def _draw(self, target: moderngl.Framebuffer, model: Model, square: Square) -> None:
        target.use()
        target.clear()
        self._gl.enable_only(moderngl.DEPTH_TEST)
        centre_x, centre_y, fall_x, fall_y = square
        for name, program in self._programs.items():
            x, y, z, radius = model.meshes[name].bounds[:4]
            off_m = np.maximum(np.abs(x + fall_x * z - centre_x), np.abs(y + fall_y * z - centre_y))
            falls_in = off_m < SIDE_M / 2 + radius * math.hypot(1, fall_x, fall_y)
            if (casters := model.meshes[name].vertices[falls_in]).size:
                self._triangles.orphan(casters.nbytes)
                self._triangles.write(casters)
                program.render(moderngl.TRIANGLES, 3 * len(casters))
