"""The outlines of roads and sidewalks, seen from above, level by level."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Geometry

from scenarios.geometry import Floats
from scenarios.roads.lanes import Lane
from simulator.embedded.ground import Levels

RAISED_KINDS = ("sidewalk", "median", "curb")
KERBSTONE_M = 0.3
TOLERANCE_M = 0.03
SMALLEST_ISLAND_M2 = 40.0
BRIDGE_MARGIN_M = 1.0  # between a driving lane and the edge of its bridge


@dataclass(frozen=True)
class Paving:
    """One level's surfaces. `road` and `sidewalk` do not overlap, and `whole` is both."""

    whole: Geometry
    road: Geometry
    sidewalk: Geometry
    driving: Geometry
    parking: Geometry


def pave(lanes: tuple[Lane, ...], levels: Levels) -> tuple[Paving, ...]:
    count = max(level.max() for level in levels) + 1
    return tuple(_pave_level(lanes, levels, number) for number in range(count))


def _pave_level(lanes: tuple[Lane, ...], levels: Levels, number: int) -> Paving:
    kinds: dict[str, list[Geometry]] = defaultdict(list)
    junctions = defaultdict(list)
    for lane, level in zip(lanes, levels, strict=True):
        if number and lane.is_driving:
            kinds["margin"] += _strips(lane, level == number, BRIDGE_MARGIN_M)
        for strip in _strips(lane, level == number):
            kinds["sidewalk" if _is_raised(lane, lanes) else lane.kind].append(strip)
            if lane.junction is not None and lane.is_driving:
                junctions[lane.junction].append(strip)
    # A map gives only the paths through a junction. The wedges between them are paved too.
    filled = [_joined(strips, gap_m=2.0) for strips in junctions.values()]
    driving = _joined(kinds["driving"], gap_m=0.2)
    strips = [strip for group in kinds.values() for strip in group]
    whole = _without_islands(_joined([*strips, *filled], gap_m=0.6))
    # What is not sidewalk is road, but for the slivers that rounding leaves along the far side.
    rest = whole - (_joined(kinds["sidewalk"], gap_m=0.4) - driving)
    road = _grown(_grown(rest, -0.12), 0.12).simplify(TOLERANCE_M)
    sidewalk = _grown(_grown(whole - road, -0.1), 0.1).simplify(TOLERANCE_M)
    paving = Paving(whole, road, sidewalk, driving, _joined(kinds["parking"], gap_m=0.2))
    shapely.prepare(list(vars(paving).values()))
    return paving


def _is_raised(lane: Lane, lanes: tuple[Lane, ...]) -> bool:
    """CARLA's maps call the kerbstone a shoulder: on its frames, the kerb is at the lane's edge."""
    if lane.kind == "shoulder" and lane.width_m.max() <= KERBSTONE_M + 0.05:
        return any(lanes[n].kind in RAISED_KINDS for n in (lane.left, lane.right) if n is not None)
    return lane.kind in RAISED_KINDS


def _strips(lane: Lane, chosen: NDArray[np.bool_], margin_m: float = 0) -> Iterator[Geometry]:
    wider = replace(lane, width_m=lane.width_m + 2 * margin_m)
    left, right = wider.edge(-1)[:, :2], wider.edge(1)[:, :2]
    for first, end in np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2):
        # One point more at each end leaves no gap where the lane changes level.
        run = slice(max(first - 1, 0), end + 1)
        outline = shapely.Polygon(np.concatenate([left[run], right[run][::-1]]))
        yield shapely.make_valid(outline, method="structure", keep_collapsed=False).simplify(0.005)


def _joined(shapes: Iterable[Geometry], gap_m: float) -> Geometry:
    """The union, with gaps narrower than `gap_m` closed."""
    grown = shapely.union_all([_grown(shape, gap_m / 2) for shape in shapes])
    return _grown(grown, -gap_m / 2).simplify(TOLERANCE_M / 2)


def _grown(shape: Geometry, by_m: float) -> Geometry:
    return shape.buffer(by_m, join_style="mitre", mitre_limit=2)


def _without_islands(shape: Geometry) -> Geometry:
    def kept(holes: Iterable[shapely.LinearRing]) -> list[shapely.LinearRing]:
        return [hole for hole in holes if shapely.Polygon(hole).area > SMALLEST_ISLAND_M2]

    parts = shapely.get_parts(shape)
    return shapely.union_all([shapely.Polygon(p.exterior, kept(p.interiors)) for p in parts])


def outlines(shape: Geometry) -> list[shapely.LinearRing]:
    """The rings round a shape, each running with the shape on its right."""
    return list(shapely.get_rings(shapely.get_parts(shapely.orient_polygons(shape))))


def edges(shape: Geometry, longest_m: float) -> Floats:
    """(n, 2, 2): the start and end of each straight piece of a shape's outlines."""
    rings = [np.array(ring.segmentize(longest_m).coords) for ring in outlines(shape)]
    return np.concatenate([np.empty((0, 2, 2)), *(np.stack([r[:-1], r[1:]], 1) for r in rings)])
