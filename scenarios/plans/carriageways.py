"""Streets as unbroken strips of pavement, and the places where those overlap."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import networkx as nx
import numpy as np
import shapely

from scenarios.plans.curves import Curve, Piece, rounded
from scenarios.plans.plan import Street, where
from steerlab_common.errors import UserError

HEADROOM_M = 4.5
SAME_LEVEL_M = 1.0
_LIMIT_OVERLAPS = 100
_SHORTEST_ROAD_M = 4.0
_REACH_M = 0.2  # past a street's end, so that two streets laid end to end overlap


@dataclass(frozen=True, eq=False)
class Carriageway:
    """A street, or one way of a street with a median."""

    street: Street
    line: Curve  # between the two ways, or along the left of the only one
    two_way: bool

    @property
    def way_m(self) -> float:
        """The width of one way's lanes."""
        return self.street.lanes * self.street.lane_width_m

    @property
    def left_m(self) -> float:
        """The width of the lanes left of the line."""
        return self.way_m if self.two_way else 0.0

    @property
    def left_verge_m(self) -> float:
        return self.street.verge_m if self.two_way else self.street.shoulder_m

    @property
    def left_sidewalk_m(self) -> float:
        return 0.0 if self.street.median_m and not self.street.one_way else self.street.sidewalk_m


class Span(NamedTuple):
    """The stretch of a carriageway that a junction takes. It may run past the line's ends."""

    way: int
    from_m: float
    to_m: float


def carriageways(street: Street) -> list[Carriageway]:
    centre = rounded(street.corners, street.radius_m, street.loop)
    way_m = street.lanes * street.lane_width_m
    inner_m = street.median_m / 2 + street.shoulder_m if street.median_m else 0.0
    left_edge_m = -way_m / 2 if street.one_way else inner_m
    _check_bends(centre, street, street.half_width_m + street.sidewalk_m)
    if street.one_way or not street.median_m:
        return [Carriageway(street, centre.shifted(left_edge_m), not street.one_way)]
    return [Carriageway(street, way.shifted(inner_m), False) for way in (centre, centre.reversed())]


def _check_bends(centre: Curve, street: Street, outer_m: float) -> None:
    for piece in centre.pieces:
        if abs(piece.curvature) * outer_m >= 1:
            raise UserError(
                f"the bend at {where(*piece.end[:2])} has a radius of "
                f"{1 / abs(piece.curvature):.1f} m, and this street needs over {outer_m:.1f} m. "
                "Raise radius_m, or move the points apart."
            )


def find_junctions(ways: Sequence[Carriageway], corner_m: float) -> list[list[Span]]:
    """Each junction's spans. Junctions with no room for a road between them become one."""
    touching = nx.Graph(_overlaps(ways, corner_m))
    merged: dict[Span, Span] = {}
    for index, way in enumerate(ways):
        runs = _runs(sorted(span for span in touching if span.way == index), way)
        for whole, parts in runs:
            nx.add_path(touching, parts)
            merged |= dict.fromkeys(parts, whole)
    groups = nx.connected_components(touching)
    return sorted(sorted({merged[span] for span in group}) for group in groups)


def _runs(spans: list[Span], way: Carriageway) -> list[tuple[Span, list[Span]]]:
    """Sorted spans of one carriageway, gathered into unbroken runs."""
    runs: list[tuple[Span, list[Span]]] = []
    for span in spans:
        if runs and span.from_m < runs[-1][0].to_m + _SHORTEST_ROAD_M:
            whole, parts = runs.pop()
            runs.append((whole._replace(to_m=max(whole.to_m, span.to_m)), [*parts, span]))
        else:
            runs.append((span, [span]))
    if way.street.loop and len(runs) > 1:
        (first, opening), (last, closing) = runs[0], runs[-1]
        if first.from_m + way.line.length_m < last.to_m + _SHORTEST_ROAD_M:
            whole = last._replace(to_m=first.to_m + way.line.length_m)
            return [*runs[1:-1], (whole, closing + opening)]
    return runs


class _Slab(NamedTuple):
    """One piece of a carriageway, with its shoulders."""

    way: int
    start_m: float
    piece: Piece
    outline: shapely.Polygon

    def under(self, area: shapely.Geometry, margin_m: float) -> tuple[Span, float]:
        """The span that an area covers, with a margin, and the height in the middle of it."""
        along_m = [self.piece.distance_to(x, y) for x, y in shapely.get_coordinates(area).tolist()]
        first_m, last_m = min(along_m), max(along_m)
        ends_m = self.start_m + first_m - margin_m, self.start_m + last_m + margin_m
        span = Span(self.way, *(round(end_m, 3) for end_m in ends_m))
        return span, self.piece.at((first_m + last_m) / 2).z_m


def _overlaps(ways: Sequence[Carriageway], margin_m: float) -> list[tuple[Span, Span]]:
    slabs = [slab for index, way in enumerate(ways) for slab in _slabs(index, way)]
    outlines = [slab.outline for slab in slabs]
    tree, overlaps = shapely.STRtree(outlines), []
    for a, b in ((a, b) for a, slab in enumerate(slabs) for b in _neighbours(slab, tree)):
        if a < b and (area := outlines[a] & outlines[b]).area > 0.05:
            (one, one_z_m), (other, other_z_m) = (slabs[i].under(area, margin_m) for i in (a, b))
            if (gap_m := abs(one_z_m - other_z_m)) < SAME_LEVEL_M:
                overlaps.append((one, other))
            elif gap_m < HEADROOM_M:
                raise UserError(
                    f"streets cross {gap_m:.1f} m apart in height at "
                    f"{where(area.centroid.x, area.centroid.y)}. Make them level for a junction, "
                    f"or at least {HEADROOM_M} m apart for a bridge."
                )
    return overlaps


def _neighbours(slab: _Slab, tree: shapely.STRtree) -> list[int]:
    found: list[int] = tree.query(slab.outline, "intersects").tolist()
    if len(found) > _LIMIT_OVERLAPS:
        raise UserError(
            f"the stretch from {where(*slab.piece.start[:2])} runs over {len(found)} others, "
            f"and the limit is {_LIMIT_OVERLAPS}."
        )
    return found


def _slabs(index: int, way: Carriageway) -> Iterator[_Slab]:
    pieces = way.line.pieces
    reach_m = 0.0 if way.street.loop else _REACH_M
    for piece, (start_m, end_m) in zip(pieces, pairwise(way.line.starts_m), strict=True):
        poses = [
            piece.at(s_m)
            for s_m in np.linspace(
                -reach_m * (start_m == 0),
                piece.length_m + reach_m * (end_m == way.line.length_m),
                int(abs(piece.curvature) * piece.length_m / 0.03) + 2,
            ).tolist()
        ]
        left = [pose.moved(right_m=-way.left_m - way.left_verge_m)[:2] for pose in poses]
        right = [pose.moved(right_m=way.way_m + way.street.verge_m)[:2] for pose in poses]
        yield _Slab(index, start_m, piece, shapely.Polygon(left + right[::-1]))
