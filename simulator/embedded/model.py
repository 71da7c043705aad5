"""Everything that a town is drawn from: its meshes and its own textures."""

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from simulator.embedded.cache import cached
from simulator.embedded.ground_mesh import build_ground_mesh
from simulator.embedded.mesh import Mesh
from simulator.embedded.prop_mesh import build_prop_meshes
from simulator.embedded.stage import Stage
from simulator.embedded.stroke_mesh import build_stroke_mesh
from simulator.embedded.textures.fields import ground_texture, sky_texture


@dataclass(frozen=True, eq=False)
class Model:
    meshes: dict[str, Mesh]  # by the name of the shaders that draw them
    ground: NDArray[np.uint8]
    sky: NDArray[np.uint8]
    lamplight: NDArray[np.uint8]  # on the ground's grid


def model_of(stage: Stage) -> Model:
    return cached(partial(_build, stage), "model", stage.town.map_hash, stage.look.model_dump())


def _build(stage: Stage) -> Model:
    solids, cutouts = build_prop_meshes(stage)
    meshes = {
        "ground": build_ground_mesh(stage),
        "stroke": build_stroke_mesh(stage),
        "solid": solids,
        "cutout": cutouts,
    }
    return Model(meshes, ground_texture(stage.look), sky_texture(stage.look), _lamplight(stage))


def _lamplight(stage: Stage) -> NDArray[np.uint8]:
    """The pools of light under the street lamps."""
    ground = stage.ground
    lamps = np.zeros(ground.from_road_m.shape, np.float32)
    for pole in stage.scenery.of_kind("pole"):
        under = np.subtract(pole.pose.moved(right_m=-pole.arm_m)[:2], ground.corner)
        column, row = (under / ground.cell_m).round().astype(int)
        lamps[row, column] = 1
    spread = 4.5 / ground.cell_m
    pools = cv2.GaussianBlur(lamps, (0, 0), spread) * 2 * np.pi * spread**2
    return (np.sqrt(pools).clip(0, 1) * 255).astype(np.uint8)
