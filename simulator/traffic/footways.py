"""Where pedestrians walk: one-way rings on the sidewalks, and crossings from ring to ring.

Both are runs of cells in one table. A band along each sidewalk has two edges, which run opposite
ways, so nobody meets head-on.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from scenarios.geometry import Floats
from scenarios.roads.network import Indices
from scenarios.towns import Town
from simulator.actors import spots_of
from simulator.embedded.paving import outlines
from simulator.embedded.stage import Stage, stage_for
from simulator.traffic.rails import STEP_M, Rails, rails_of

KERB_M = 1.0
"""How far from the road the nearer edge of the band lies."""

_FAR_EDGE_M = 2.6
_LEAST_WIDTH_M = 0.9
_SHORTEST_RING_M = 20.0
_CROSSINGS_EVERY_M, _CROSSINGS_APART_M = 4.0, 10.0
_WIDEST_ROAD_M = 20.0
_FROM_JUNCTION_M = 5.0
_ENDS = 3  # the cells at each end of a crossing in which a pedestrian also keeps its ring's cell


class Crossing(NamedTuple):
    first: int  # its own first cell, which lies on a ring's
    slots: Indices  # of the rails that it crosses


class Footways:
    def __init__(self, stage: Stage, rails: Rails) -> None:
        rings = list(_rings(stage))
        points = np.concatenate([np.empty((0, 3)), *rings])
        self.ring_cells = len(points)
        firsts = np.cumsum([0, *map(len, rings)])
        following = np.arange(len(points)) + 1
        following[firsts[1:] - 1] = firsts[:-1]
        preceding = np.argsort(following)

        def along(cell: int | Indices, steps: int) -> Indices:
            for _ in range(abs(steps)):
                cell = (following if steps > 0 else preceding)[cell]
            return np.asarray(cell)

        cells = np.arange(len(points))
        # A cell is left only once those that it watches are free. The last cell is never taken.
        watched = [np.column_stack([along(cells, steps) for steps in (1, 2, 3) * 2])]
        parts, onward, kept = [points], [following], [cells]
        self.crossings: dict[int, Crossing] = {}
        """By the ring's cell at which each begins."""
        for start, end, line, slots in _crossings(points, rails):
            own = sum(map(len, parts)) + np.arange(len(line))
            self.crossings[start] = Crossing(int(own[0]), slots)
            parts.append(line)
            onward.append(np.append(own[1:], end))
            kept.append(np.r_[[start] * _ENDS, own[_ENDS:-_ENDS], [end] * _ENDS])
            watched.append(np.full((len(line), 6), -1))
            watched[-1][-_ENDS - 1] = [along(end, steps) for steps in range(-3, 3)]
        self.points: Floats = np.concatenate(parts)
        self.following, self.also_kept, self.watched = map(np.concatenate, (onward, kept, watched))
        self.steps: Floats = self.points[self.following] - self.points
        self.yaw_rad = np.angle(spots_of(self.steps))
        road = stage.pavings[0].road
        self.on_road = shapely.dwithin(road, shapely.points(self.points[:, :2]), KERB_M / 2)


@lru_cache(maxsize=4)
def footways_of(town: Town) -> Footways:
    return Footways(stage_for(town), rails_of(town.roads))


def _rings(stage: Stage) -> Iterator[Floats]:
    paving, half_m = stage.pavings[0], _LEAST_WIDTH_M / 2
    band = paving.road.buffer(_FAR_EDGE_M) & paving.sidewalk.buffer(-half_m)
    band = (band - paving.road.buffer(KERB_M)).buffer(-half_m).buffer(half_m)
    for ring in outlines(band):
        if ring.length >= _SHORTEST_RING_M:
            shares = np.linspace(0, 1, round(ring.length / STEP_M), endpoint=False)
            spots = shapely.line_interpolate_point(ring, shares, normalized=True)
            yield stage.ground.lift(shapely.get_coordinates(spots), 0)


def _crossings(ring_points: Floats, rails: Rails) -> Iterator[tuple[int, int, Floats, Indices]]:
    """Each one's two cells of rings, its own points, and its slots. They go each way in turn."""
    if not len(ring_points):
        return
    tree, middles, side = KDTree(ring_points), [np.full(3, np.inf)], 1
    reach_m = np.arange(1, _WIDEST_ROAD_M, STEP_M / 2)[:, None]
    margin, every = round(_FROM_JUNCTION_M / STEP_M), round(_CROSSINGS_EVERY_M / STEP_M)
    for way, *_ in rails.ways_from:
        for at in range(rails.begin[way] + margin, rails.entry[way] - margin, every):
            dx, dy, _ = rails.points[at + 1] - rails.points[at - 1]
            aside = side * reach_m * (-dy, dx, 0) / np.hypot(dx, dy)
            away_m, cells = tree.query(
                rails.points[at] + np.array([aside, -aside]), distance_upper_bound=0.75 * STEP_M
            )
            if not (is_near := np.isfinite(away_m)).any(axis=1).all():
                continue
            start, end = cells[(0, 1), is_near.argmax(axis=1)].tolist()
            ends = ring_points[[start, end]]
            width_m = float(np.linalg.norm(ends[1] - ends[0]))
            apart_m = np.linalg.norm(middles - ends.mean(axis=0), axis=1).min()
            if not 2 * _ENDS * STEP_M < width_m - STEP_M < _WIDEST_ROAD_M:
                continue
            line = np.linspace(ends[0], ends[1], round(width_m / STEP_M), endpoint=False)
            if apart_m > _CROSSINGS_APART_M and _is_open_road(line, rails):
                middles.append(ends.mean(axis=0))
                side = -side
                yield start, end, line, np.unique(rails.slots_near(line, 1.5))


def _is_open_road(line: Floats, rails: Rails) -> bool:
    return not (rails.slots_near(line, _FROM_JUNCTION_M - 1) >= rails.first_way_slot).any()
