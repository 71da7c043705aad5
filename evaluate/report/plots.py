"""The report's maps and charts, as thinned SVG paths: a plotting library would take far longer."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import shapely

from scenarios.drawing import COLOURS, outline
from scenarios.geometry import Floats
from scenarios.roads.network import RoadNetwork

CHART_WIDTH, CHART_HEIGHT = 640, 110
_MAP_TOLERANCE_M = 0.12


class View(NamedTuple):
    """The part of a town that a map shows, in metres."""

    x_m: float
    y_m: float
    width_m: float
    height_m: float

    @classmethod
    def around(cls, points: Floats, square: bool = False, least_m: float = 80) -> "View":
        low, high = points[:, :2].min(axis=0), points[:, :2].max(axis=0)
        size_m = np.maximum(high - low + 0.12 * max(high - low), least_m)
        if square:
            size_m[:] = size_m.max()
        return cls(*np.round([*((low + high - size_m) / 2), *size_m], 1).tolist())

    @property
    def scale_bar_m(self) -> float:
        return _round_step(self.width_m / 8)


class Chart(NamedTuple):
    """Values over distance, in pixels. The vertical axis runs from −limit, or 0, up to +limit."""

    lines: list[str]
    limit: float
    px_per_m: float
    grid_m: list[float]
    signed: bool


@lru_cache(maxsize=6)
def road_paths(roads: RoadNetwork) -> dict[str, str]:
    """An SVG path for each colour of the town's map."""
    return {
        colour: "".join(map_path(outline(lane)) + "z" for lane in roads.lanes if lane.kind == kind)
        for kind, colour in COLOURS.items()
    }


def map_path(points: Floats) -> str:
    return _svg_path(points[:, :2], _MAP_TOLERANCE_M)


def chart(
    travelled_m: Floats, series: list[Floats], least_limit: float, signed: bool = True
) -> Chart:
    """NaN leaves a gap in a line."""
    largest = max(np.nanmax(np.abs(values), initial=least_limit) for values in series)
    limit = math.ceil(largest / least_limit * 2) * least_limit / 2
    length_m = max(float(travelled_m[-1]), 1.0)
    x = travelled_m * (CHART_WIDTH / length_m)
    lines = [_line(x, CHART_HEIGHT / (1 + signed) * (1 - values / limit)) for values in series]
    grid_m = np.arange(0, length_m, _round_step(length_m / 10)).tolist()
    return Chart(lines, limit, CHART_WIDTH / length_m, grid_m, signed)


def _line(x: Floats, y: Floats) -> str:
    points, known = np.column_stack([x, y]), np.flatnonzero(np.isfinite(y))
    runs = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
    return "".join(_svg_path(_extremes(points[run]), 0.4) for run in runs if len(run))


def _extremes(points: Floats) -> Floats:
    """The ends, and the highest and lowest point in every two pixels, so that no spike is lost."""
    column = points[:, 0] // 2
    order = np.lexsort((points[:, 1], column))
    last = np.flatnonzero(np.diff(column[order], append=np.inf))
    kept = [order[last], order[np.append(0, last[:-1] + 1)], [0, len(points) - 1]]
    return points[np.unique(np.concatenate(kept))]


def _svg_path(points: Floats, tolerance: float) -> str:
    if len(points) < 2:
        return ""
    line = shapely.simplify(shapely.linestrings(points), tolerance, preserve_topology=False)
    return "M" + " ".join(f"{x:.1f} {y:.1f}" for x, y in shapely.get_coordinates(line).tolist())


def _round_step(least: float) -> float:
    """The next of 1, 2, 5, 10, 20 and so on."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * step for step in (1, 2, 5, 10) if power * step >= least)
