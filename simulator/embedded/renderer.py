"""Draws a town from any view. A picture depends on nothing but the arguments that asked for it."""

import math
import struct
from collections.abc import Mapping
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import moderngl
import numpy as np
from numpy.typing import NDArray

from scenarios.camera import Image
from scenarios.geometry import Pose
from scenarios.roads.lanes import Light
from scenarios.segmentation import TAGS
from scenarios.weather import Weather
from simulator.actors import Actors
from simulator.embedded.actor_painter import ActorPainter
from simulator.embedded.bodywork import bodywork
from simulator.embedded.cache import cached
from simulator.embedded.film import develop
from simulator.embedded.lighting import Lighting, lighting
from simulator.embedded.mesh import SIGHT_M, Outlook
from simulator.embedded.model import Model, model_of
from simulator.embedded.noise import Field
from simulator.embedded.opengl import BLOCKS, SAMPLERS, load_program, load_texture, open_context
from simulator.embedded.prop_mesh import bulb_switch
from simulator.embedded.shadows import ShadowMaps, shadow_square
from simulator.embedded.stage import TOWNS_KEPT, Stage
from simulator.embedded.textures.canvas import paint
from simulator.embedded.textures.cutouts import CUTOUTS
from simulator.embedded.textures.walls import WALLS
from simulator.embedded.variation import FIXED, Variation
from simulator.embedded.view import FAR_M, NEAR_M, View

DISTRICT_M = 96.0
# Colours are premultiplied, and what is drawn over a mirror hides its reflection.
_OVER = (moderngl.ONE, moderngl.ONE_MINUS_SRC_ALPHA, moderngl.ZERO, moderngl.ONE_MINUS_SRC_ALPHA)
_UNLIT = Lighting((0, 0, 1), False, False, False, (0, 0, 0), (0, 0, 0), bytes(144))
_SKY_TRIANGLE = np.pad(np.array([(-1, -1), (3, -1), (-1, 3)], np.float32), ((0, 0), (0, 10)))[None]


class _Set(NamedTuple):
    """A town's model, with its textures loaded."""

    model: Model
    textures: dict[str, moderngl.Texture | moderngl.TextureArray]


class Renderer:
    def __init__(self) -> None:
        self._gl = gl = open_context()
        with gl:
            gl.gc_mode = "context_gc"
            self._blocks = {name: gl.buffer(reserve=256) for name in BLOCKS}
            for binding, block in enumerate(self._blocks.values()):
                block.bind_to_uniform_block(binding)
            self._tiles = {
                "walls": load_texture(gl, cached(partial(paint, WALLS), "walls")),
                "cutouts": load_texture(gl, cached(partial(paint, CUTOUTS), "cutouts")),
            }
            self._triangles = gl.buffer(reserve=1 << 16, dynamic=True)
            self._shadows = ShadowMaps(gl)
        self._set = lru_cache(TOWNS_KEPT)(self._load_set)
        self._program = lru_cache(None)(self._load_program)
        self._target = lru_cache(4)(self._load_target)
        self._loaded: object = None
        self._dressed: object = None

    @cached_property
    def _painter(self) -> ActorPainter:
        return ActorPainter(self._gl)

    def render(
        self,
        stage: Stage,
        view: View,
        weather: Weather,
        time_s: float = 0.0,
        lights: Mapping[str, Light] | None = None,
        headlights: Pose | None = None,
        seed: int = 0,
        variation: Variation = FIXED,
        mount: View | None = None,
        first_row: int = 0,
        actors: Actors | None = None,
    ) -> Image:
        """Traffic lights missing from `lights` are green. `headlights` is the pose of a car.

        `mount` is the same view in the frame of the car that carries it, whose body it may see.
        Rows above `first_row` may be left black.
        """
        light = lighting(weather, variation)
        wanted = {"SHADOWS": light.has_shadows, "WET": light.is_wet, "DARK": light.is_dark}
        flags = tuple(flag for flag, is_on in wanted.items() if is_on)
        # Softening reads one row more, and a wet road mirrors them all.
        top = 0 if light.is_wet else max(first_row - 1, 0)
        moment = time_s, lights, headlights, top
        frame = self._frame(stage, view, light, variation, flags, actors, *moment)
        return develop(frame, view, mount, weather, light, variation, time_s, seed)

    def segment(
        self,
        stage: Stage,
        view: View,
        variation: Variation = FIXED,
        mount: View | None = None,
        actors: Actors | None = None,
    ) -> NDArray[np.uint8]:
        """The tag of each pixel's class, which no weather changes."""
        tags = self._frame(stage, view, _UNLIT, variation, ("SEGMENTATION",), actors)[..., 0]
        if mount and (body := bodywork(mount)):
            tags[body.top :][body.cover] = TAGS["car"]
        return tags

    def close(self) -> None:
        self._gl.release()

    def _frame(
        self,
        stage: Stage,
        view: View,
        light: Lighting,
        variation: Variation,
        flags: tuple[str, ...],
        actors: Actors | None,
        time_s: float = 0.0,
        lights: Mapping[str, Light] | None = None,
        headlights: Pose | None = None,
        top: int = 0,
    ) -> NDArray[np.uint8]:
        frame = np.empty((view.height, view.width, 4), np.uint8)
        with self._gl:
            model, textures = self._set(stage)
            if self._dressed != (model, light, variation):
                self._dressed = model, light, variation
                for name, texture in (self._tiles | textures).items():
                    texture.use(SAMPLERS.index(name))
                self._blocks["Weather"].write(light.block)
                self._blocks["Surfaces"].write(_surfaces_block(stage, variation))
            square = shadow_square(view, light.to_sun)
            self._blocks["Frame"].write(_frame_block(stage, view, square, time_s, headlights))
            if light.has_shadows:
                self._shadows.use(model, square)
            target = self._target(view.width, view.height)
            target.use()
            spans = self._load_triangles(stage, model, view, lights or {}, "SEGMENTATION" in flags)
            if actors:
                self._painter.choose(actors, view, "SEGMENTATION" in flags)
            self._draw(target, spans, flags, top, bool(actors))
            target.read_into(frame, components=4)
            self._gl.gc()
        return frame

    def _draw(
        self,
        target: moderngl.Framebuffer,
        spans: dict[str, range],
        flags: tuple[str, ...],
        top: int,
        with_actors: bool,
    ) -> None:
        gl = self._gl
        target.depth_mask = True
        target.clear(viewport=(0, 0, *target.size))
        target.scissor = (0, top, target.width, target.height - top)
        gl.blend_func = _OVER  # type: ignore[assignment]  # the stubs lack the four-part form
        for name, span in spans.items():
            is_blended = name in ("stroke", "cutout")
            gl.enable_only(moderngl.DEPTH_TEST | (moderngl.BLEND if is_blended else 0))
            target.depth_mask = not is_blended
            self._program(name, flags).render(moderngl.TRIANGLES, len(span), span.start)
            if with_actors and name == "stroke":
                self._painter.draw_shadows(flags)
            elif with_actors and name == "solid":
                self._painter.draw_bodies(flags)

    def _load_triangles(
        self, stage: Stage, model: Model, view: View, lights: Mapping[str, Light], tagged: bool
    ) -> dict[str, range]:
        bulbs = _lit_bulbs(stage, tuple(lights.items()))
        vertices, spans = _in_view(model, Outlook.of(view), bulbs, tagged)
        if vertices is not self._loaded:
            self._triangles.orphan(vertices.nbytes)
            self._triangles.write(vertices)
            self._loaded = vertices
        return spans

    def _load_set(self, stage: Stage) -> _Set:
        model, gl = model_of(stage), self._gl
        textures = {
            "surfaces": load_texture(gl, model.ground),
            "sky": load_texture(gl, model.sky, mipmaps=False),
            "lamplight": load_texture(gl, model.lamplight[..., None], mipmaps=False),
        }
        return _Set(model, textures)

    def _load_program(self, name: str, flags: tuple[str, ...]) -> moderngl.VertexArray:
        return load_program(self._gl, name, flags, self._triangles)

    def _load_target(self, width: int, height: int) -> moderngl.Framebuffer:
        gl, size = self._gl, (width, height)
        return gl.framebuffer(gl.renderbuffer(size), gl.depth_renderbuffer(size))


@lru_cache(2)
def _lit_bulbs(stage: Stage, lights: tuple[tuple[str, Light], ...]) -> tuple[int, ...]:
    shown, signals = dict(lights), enumerate(stage.town.roads.signals)
    return 0, *(bulb_switch(index, shown.get(signal.id, Light.GREEN)) for index, signal in signals)


@lru_cache(6)
def _in_view(
    model: Model, outlook: Outlook, bulbs: tuple[int, ...], tagged: bool
) -> tuple[Field, dict[str, range]]:
    """The vertices to draw, and each program's span of them, in the order of drawing."""
    district = _district(model, round(outlook.x_m / DISTRICT_M), round(outlook.y_m / DISTRICT_M))
    seen = {name: mesh.visible(outlook, district[name]) for name, mesh in model.meshes.items()}
    # Cut-outs blend with what is behind them, so the farthest comes first.
    cutouts = seen["cutout"][::-1]
    seen["cutout"] = cutouts[np.isin(model.meshes["cutout"].switch[cutouts], bulbs)]
    seen["stroke"] = np.sort(seen["stroke"])
    layers = {name: model.meshes[name].vertices[index] for name, index in seen.items()}
    if tagged:
        for name, index in seen.items():
            layers[name][..., 3] = model.meshes[name].tags[index, None] / 255
    layers["sky"] = _SKY_TRIANGLE
    spans, start = {}, 0
    for name in ("ground", "stroke", "solid", "sky", "cutout"):
        spans[name] = range(start, start + 3 * len(layers[name]))
        start = spans[name].stop
    return np.concatenate([layers[name] for name in spans]), spans


@lru_cache(8)
def _district(model: Model, column: int, row: int) -> dict[str, NDArray[np.intp]]:
    """A first, coarse cut, which makes the cost of the next independent of the town's size."""
    x_m, y_m, radius_m = column * DISTRICT_M, row * DISTRICT_M, SIGHT_M + DISTRICT_M * 0.6
    return {name: mesh.around(x_m, y_m, radius_m) for name, mesh in model.meshes.items()}


def _surfaces_block(stage: Stage, variation: Variation) -> bytes:
    """The `Surfaces` block of shaders/common.glsl."""
    look = stage.look
    values = np.hstack(
        [*variation.surfaces, np.divide(look.sidewalk, 255), look.kerb_m, look.paint]
    )
    return values.astype(np.float32).tobytes()


def _frame_block(
    stage: Stage, view: View, square: tuple[float, ...], time_s: float, headlights: Pose | None
) -> bytes:
    """The `Frame` block of shaders/common.glsl."""
    right, down, ahead = view.axes().tolist()
    car, ground = headlights or Pose(0, 0, 0, 0), stage.ground
    rows, columns = ground.from_road_m.shape
    return struct.pack(
        "36f",
        *(*view[:3], time_s % 1000),
        *(*right, 2 * view.focal_px / view.width),
        *(*down, 2 * view.focal_px / view.height),
        *(*ahead, 1 / view.focal_px),
        *(*car.moved(1.8)[:3], headlights is not None),
        *(math.cos(car.yaw_rad), math.sin(car.yaw_rad), NEAR_M, FAR_M),
        *square,
        *(
            *(side - ground.cell_m / 2 for side in ground.corner),
            columns * ground.cell_m,
            rows * ground.cell_m,
        ),
        *(*(channel / 255 for channel in stage.look.skyline), view.zoom),
    )
