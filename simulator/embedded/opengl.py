"""A headless OpenGL context, and the programs in shaders/."""

import sys
from pathlib import Path
from typing import Any

import moderngl
import numpy as np
from numpy.typing import NDArray

from steerlab_common.errors import UserError

SHADERS = Path(__file__).parent / "shaders"
BLOCKS = ("Weather", "Surfaces", "Frame")
SAMPLERS = ("walls", "cutouts", "surfaces", "sky", "lamplight", "shadows")
"""A block's binding and a sampler's texture unit are their places in these lists."""

_ATTRIBUTES = ("position", "colour", "detail", "extra")


def open_context() -> moderngl.Context:
    headless: dict[str, Any] = {"backend": "egl"} if sys.platform == "linux" else {}
    try:
        return moderngl.create_context(330, standalone=True, **headless)
    except Exception as error:  # glcontext raises nothing more specific
        raise UserError(
            f"The embedded simulator's camera found no usable OpenGL ({error}). It needs no GPU "
            "or display, only Mesa: `sudo apt-get install libegl1 libgl1 libgl1-mesa-dri` on "
            "Debian or Ubuntu, `sudo dnf install mesa-libEGL mesa-libGL mesa-dri-drivers` on "
            "Fedora."
        ) from None


def load_program(
    gl: moderngl.Context,
    name: str,
    flags: tuple[str, ...],
    triangles: moderngl.Buffer,
    instances: tuple[moderngl.Buffer, tuple[str, ...]] | None = None,
) -> moderngl.VertexArray:
    """Compile shaders/NAME.glsl with `flags` defined, to draw from a buffer of mesh vertices.

    `instances` is a buffer with four numbers of each named attribute for each copy of the mesh.
    """
    text = "".join((SHADERS / f"{part}.glsl").read_text("utf-8") for part in ("common", name))
    vertex, fragment = (
        "#version 330\n" + "".join(f"#define {flag}\n" for flag in (*flags, stage)) + text
        for stage in ("VERTEX", "FRAGMENT")
    )
    program = gl.program(vertex_shader=vertex, fragment_shader=fragment)
    members = set(program)
    for names, setting in ((BLOCKS, "binding"), (SAMPLERS, "value")):
        for number, member in enumerate(names):
            if member in members:
                setattr(program[member], setting, number)

    def content(buffer: moderngl.Buffer, names: tuple[str, ...], size: int, per: str) -> Any:
        layout = " ".join(f"{size}f" if name in members else f"{size}x4" for name in names)
        return buffer, f"{layout}/{per}", *(name for name in names if name in members)

    copies = [content(*instances, 4, "i")] if instances else []
    return gl.vertex_array(program, [content(triangles, _ATTRIBUTES, 3, "v"), *copies])


def load_texture(
    gl: moderngl.Context, pixels: NDArray[np.uint8], mipmaps: bool = True
) -> moderngl.Texture | moderngl.TextureArray:
    """From height × width × channels, or from layers of those."""
    *size, channels = pixels.shape
    make = gl.texture if len(size) == 2 else gl.texture_array
    texture = make(tuple(size[::-1]), channels, pixels.tobytes())
    if mipmaps:
        texture.build_mipmaps()
        texture.filter = (moderngl.LINEAR_MIPMAP_NEAREST, moderngl.LINEAR)
    return texture
