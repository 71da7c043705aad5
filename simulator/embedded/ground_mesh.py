"""Land, road and sidewalk as one sheet of triangles, with no gap and no overlap."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Geometry

from scenarios.geometry import Floats
from scenarios.segmentation import TAGS
from simulator.embedded.ground import CELL_M, Ground
from simulator.embedded.mesh import Mesh
from simulator.embedded.noise import Field
from simulator.embedded.stage import Stage

ROAD, SIDEWALK, LAND, DRIVEWAY = range(4)
_CHANNELS = np.eye(3)[[0, 1, 2, 0]]  # of the ground's texture
_TAGS = np.array([TAGS[name] for name in ("road", "sidewalk", "terrain", "sidewalk")])
TILE_CELLS = 32
FINE_WITHIN_M = 95.0  # a tile whose middle is farther away is drawn from its coarse version


class _Detail(NamedTuple):
    shown_m: tuple[float, float]
    smallest_tile_cells: int
    roughness: float  # scales the error allowed in height
    outline_m: float  # the error allowed in outlines
    sunk_m: float  # lying a little lower hides the seam behind the nearer tile


_DETAILS = (_Detail((0, FINE_WITHIN_M), 2, 1, 0, 0), _Detail((FINE_WITHIN_M, 1e6), 16, 6, 0.5, 0.2))


def build_ground_mesh(stage: Stage) -> Mesh:
    ground, tile_m = stage.ground, TILE_CELLS * stage.ground.cell_m
    sheets, bands, surfaces = [], [], []
    for level, detail in product(range(len(stage.pavings)), _DETAILS):
        sheet, surface = _sheet(stage, level, detail)
        tiles = (sheet[..., :2].mean(axis=1) - ground.corner) // tile_m
        shown_m = np.multiply(detail.shown_m, ground.cell_m / CELL_M)
        sheets.append(sheet)
        surfaces.append(surface)
        bands.append(np.column_stack([(tiles + 0.5) * tile_m + ground.corner, 0 * tiles + shown_m]))
    triangles = np.concatenate(sheets)
    sides = np.diff(triangles[..., :3], axis=1)
    facing = np.cross(sides[:, 0], sides[:, 1])
    facing *= np.sign(facing[:, 2:]) / (np.linalg.norm(facing, axis=1, keepdims=True) + 1e-12)
    return Mesh.of(
        triangles, _TAGS[np.concatenate(surfaces)], facing=facing, band=np.concatenate(bands)
    )


def _sheet(stage: Stage, level: int, detail: _Detail) -> tuple[Floats, NDArray[np.int_]]:
    """The tiles' borders and the surfaces' outlines cut the plane into faces that share corners."""
    ground, look, paving = stage.ground, stage.look, stage.pavings[level]
    road = paving.road.simplify(detail.outline_m)
    sidewalk = paving.sidewalk.buffer(0.2 + detail.outline_m + (0 if level else look.forecourt_m))
    driveways = shapely.Polygon()
    if not level:
        sidewalk |= stage.forecourts.plazas
        driveways = driveways if detail.outline_m else stage.forecourts.driveways
    sidewalk = sidewalk.simplify(0.08 + detail.outline_m) - road
    # Land under a bridge is paved, so that it cannot show through where the two meet.
    sheltered = shapely.union_all([above.road for above in stage.pavings[level + 1 :]])
    shapes = (road, driveways, sidewalk, sheltered)
    lines = [*_tile_borders(ground, level, detail), *shapely.get_rings(shapely.get_parts(shapes))]
    noded = shapely.get_parts(shapely.union_all(lines, grid_size=0.002))
    faces = shapely.get_parts(shapely.polygonize(noded))

    shapely.prepare(shapes)
    inside = shapely.point_on_surface(faces)
    kinds = [ROAD, DRIVEWAY, SIDEWALK, ROAD]
    surface = np.select([shapely.contains(shape, inside) for shape in shapes], kinds, LAND)
    if level:
        faces, surface = faces[surface != LAND], surface[surface != LAND]
    triangles, face = shapely.get_parts(
        shapely.constrained_delaunay_triangles(faces), return_index=True
    )
    corners = ground.lift(shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3], level)
    each = surface[face, None].repeat(3, axis=1)
    colours = (
        np.array([look.road, look.sidewalk, look.land, np.add(look.road, look.sidewalk) * 0.48])
        / 255
    )
    normals = _normals(ground, level, corners)
    corners[..., 2] -= detail.sunk_m
    return np.concatenate([corners, colours[each], _CHANNELS[each], normals], axis=2), surface[face]


def _normals(ground: Ground, level: int, points: Floats) -> Floats:
    rises = [
        ground.sample(ground.heights[level], points[..., :2] + step) - points[..., 2]
        for step in np.eye(2)
    ]
    normals = np.nan_to_num(np.stack([-rises[0], -rises[1], np.ones_like(rises[0])], axis=-1))
    # Where a bridge lands, both levels lie in one plane, and must be lit alike.
    for other in {*range(len(ground.heights))} - {level}:
        meets = np.abs(ground.lift(points[..., :2], other) - points)[..., 2] < 1
        normals[meets] = (0, 0, 1)
    return normals / np.linalg.norm(normals, axis=-1, keepdims=True)


def _tile_borders(ground: Ground, level: int, detail: _Detail) -> Iterator[Geometry]:
    """Square tiles, split until each is flat enough: nearly exact on roads, rough in the hills."""
    heights = ground.heights[level]
    allowed_m = np.where(ground.from_road_m == 0, 0.06, 0.2 + 0.03 * ground.from_road_m)
    allowed_m *= detail.roughness
    rows, columns = (range(0, size - TILE_CELLS, TILE_CELLS) for size in heights.shape)
    tiles = [(row, column, TILE_CELLS) for row in rows for column in columns]
    while tiles:
        row, column, size = tiles.pop()
        window = np.s_[row : row + size + 1, column : column + size + 1]
        if np.isnan(heights[window]).all():
            continue
        if size > detail.smallest_tile_cells and not _is_flat(heights[window], allowed_m[window]):
            half = size // 2
            tiles += [(row + down, column + over, half) for down in (0, half) for over in (0, half)]
        else:
            corners = np.array([(column, row), (column + size, row + size)]) * ground.cell_m
            yield shapely.box(*(corners + ground.corner).ravel()).exterior


def _is_flat(heights: Field, allowed_m: Floats) -> bool:
    """Whether a plane fits, with the least error where the least is allowed."""
    known = ~np.isnan(heights)
    if np.ptp(heights[known]) < allowed_m.min():
        return True
    weight = 1 / allowed_m[known]
    terms = np.column_stack([*np.nonzero(known), np.ones(known.sum())]) * weight[:, None]
    wanted = heights[known] * weight
    return bool(np.abs(terms @ np.linalg.lstsq(terms, wanted)[0] - wanted).max() < 1)
