"""The height of the land, which follows the roads, and of the bridges above it."""

import math
from collections import defaultdict
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree

from scenarios.geometry import Floats
from scenarios.looks import Look
from scenarios.roads.lanes import Lane
from simulator.embedded.noise import Field, noise, ramp

Levels = list[NDArray[np.int_]]
"""For each point of each lane: 0 on the land, 1 on a bridge, 2 on a bridge over a bridge."""

MARGIN_M = 280.0
CELL_M = 2.0
MOST_CELLS_ACROSS = 2000
VERGE_M = 4.5  # the land stays level with a road for this far
HEADROOM_M = 3.5  # a road this far above another, and within BRIDGE_REACH_M of it, is a bridge
BRIDGE_REACH_M = 16.0
MOST_LEVELS = 4
SMOOTHING_M = 2.5


@dataclass(frozen=True, eq=False)
class Ground:
    """Grids with a row for each y and a column for each x."""

    corner: tuple[float, float]
    cell_m: float
    heights: tuple[Field, ...]  # by level; a bridge's is NaN where there is no bridge
    from_road_m: Field

    def height_m(self, x_m: float, y_m: float, near_z_m: float = -math.inf) -> float:
        """The surface nearest to `near_z_m`; the land if that is not given."""
        land, *bridges = self.heights
        rows, columns = land.shape
        column, across = divmod(min(max((x_m - self.corner[0]) / self.cell_m, 0), columns - 2), 1)
        row, down = divmod(min(max((y_m - self.corner[1]) / self.cell_m, 0), rows - 2), 1)
        index = int(row) * columns + int(column)
        best = _between(land, index, columns, across, down)
        for bridge in bridges:
            height = _between(bridge, index, columns, across, down)
            if abs(height - near_z_m) < abs(best - near_z_m):
                best = height
        return best

    def sample(self, grid: Field, xy: Floats) -> Floats:
        """One of the grids at (..., 2) places."""
        cells = (xy - self.corner) / self.cell_m
        return map_coordinates(grid, [cells[..., 1], cells[..., 0]], float, 1, "nearest")

    def lift(self, xy: Floats, level: int = 0) -> Floats:
        """(..., 2) places as (..., 3) points on a level."""
        return np.concatenate([xy, self.sample(self.heights[level], xy)[..., None]], axis=-1)


def _between(grid: Field, index: int, columns: int, across: float, down: float) -> float:
    # Plain arithmetic, because this runs on every tick.
    at = grid.item
    upper = at(index) * (1 - across) + at(index + 1) * across
    lower = at(index + columns) * (1 - across) + at(index + columns + 1) * across
    return upper + (lower - upper) * down


def find_levels(lanes: tuple[Lane, ...]) -> Levels:
    points = np.concatenate([lane.points[::8] for lane in lanes])
    if np.ptp(points[:, 2]) < HEADROOM_M:
        return [np.zeros(len(lane.points), int) for lane in lanes]
    pairs = KDTree(points[:, :2]).query_pairs(BRIDGE_REACH_M, output_type="ndarray")
    pairs = np.concatenate([pairs, pairs[:, ::-1]])
    upper, lower = pairs[points[pairs[:, 0], 2] - points[pairs[:, 1], 2] > HEADROOM_M].T
    level = np.zeros(len(points), int)
    for _ in range(MOST_LEVELS - 1):
        np.maximum.at(level, upper, level[lower] + 1)

    # A bridge carries the whole width of its road, so the lanes of a section agree.
    def along_road(lane: Lane, values: NDArray[np.int_]) -> NDArray[np.int_]:
        return values if lane.number < 0 else values[::-1]

    tree = KDTree(points)
    sections = defaultdict(list)
    for lane in lanes:
        own = level[tree.query(lane.points)[1]]
        sections[lane.road, lane.section].append(along_road(lane, own))
    agreed = {section: np.max(levels, axis=0) for section, levels in sections.items()}
    used = np.unique(np.concatenate(list(agreed.values())))
    return [along_road(lane, used.searchsorted(agreed[lane.road, lane.section])) for lane in lanes]


def build_ground(lanes: tuple[Lane, ...], levels: Levels, look: Look) -> Ground:
    samples, level = np.concatenate([_samples(lane) for lane in lanes]), np.concatenate(levels)
    corner = samples[:, :2].min(axis=0) - MARGIN_M
    extent = samples[:, :2].max(axis=0) + MARGIN_M - corner
    cell_m = max(CELL_M, float(extent.max()) / MOST_CELLS_ACROSS)
    shape = (int(extent[1] / cell_m) + 1, int(extent[0] / cell_m) + 1)

    roads, *bridges = (
        _road_heights(samples[level == number], corner, cell_m, shape)
        for number in range(level.max() + 1)
    )
    off_road = np.asarray(np.isnan([roads, *bridges]).all(axis=0), np.uint8)
    from_road_m = cv2.distanceTransform(off_road, cv2.DIST_L2, 5) * cell_m
    rolling = noise(np.random.default_rng(look.seed), 256, int(extent.max() / 110), octaves=2)
    hills = np.multiply(ramp(from_road_m, 12, 130), ramp(cv2.resize(rolling, shape[::-1]), -2.5, 2))
    land = (_spread(roads) + look.hills_m * hills).astype(np.float32)
    for bridge in bridges:
        land = np.where(np.isnan(roads), np.fmin(land, bridge), land)
    return Ground((float(corner[0]), float(corner[1])), cell_m, (land, *bridges), from_road_m)


def _samples(lane: Lane) -> Floats:
    """Rows of x, y, z, the rise per metre of x and of y, and the reach of level ground."""
    rise = np.gradient(lane.points[:, 2]) / np.maximum(np.gradient(lane.s_m), 0.1)
    cos, sin = np.cos(lane.yaw_rad), np.sin(lane.yaw_rad)
    return np.column_stack([lane.points, rise * cos, rise * sin, lane.width_m / 2 + VERGE_M])


def _road_heights(samples: Floats, corner: Floats, cell_m: float, shape: tuple[int, int]) -> Field:
    """The height of the nearest lane in the cells on and beside the lanes, and NaN elsewhere."""
    empty = np.ones(shape, np.uint8)
    columns, rows = ((samples[:, :2] - corner) / cell_m).round().astype(int).T
    empty[rows, columns] = 0
    near = cv2.distanceTransform(empty, cv2.DIST_L2, 5) < samples[:, 5].max() / cell_m + 2
    xy = np.argwhere(near)[:, ::-1] * cell_m + corner
    distance_m, index = KDTree(samples[:, :2]).query(xy)
    nearest = samples[index]
    height_m = nearest[:, 2] + ((xy - nearest[:, :2]) * nearest[:, 3:5]).sum(axis=1)
    heights = np.full(shape, np.nan, np.float32)
    heights[near] = np.where(distance_m < nearest[:, 5] + 1.5 * (cell_m - CELL_M), height_m, np.nan)
    # The lanes of a junction may cross at slightly different heights, which would make bumps.
    known = np.isfinite(heights)
    total, weight = (
        cv2.GaussianBlur(grid, (0, 0), SMOOTHING_M / cell_m)[known]
        for grid in (np.nan_to_num(heights), known.astype(np.float32))
    )
    heights[known] = total / weight
    return heights


def _spread(heights: Field) -> Field:
    """Fill the NaN cells smoothly, from coarse to fine, like a sheet stretched over the rest."""
    known = ~np.isnan(heights)
    if np.ptp(heights[known]) < 1e-3 or min(heights.shape) < 4:
        return np.where(known, heights, heights[known].mean())
    weight = cv2.pyrDown(known.astype(np.float32))
    coarse = cv2.pyrDown(np.nan_to_num(heights)) / np.where(weight > 0.02, weight, np.nan)
    filled = cv2.pyrUp(_spread(coarse.astype(np.float32)), dstsize=heights.shape[::-1])
    for _ in range(6):
        filled = cv2.blur(np.where(known, heights, filled), (3, 3))
    return np.where(known, heights, filled)
