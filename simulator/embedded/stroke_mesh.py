"""Markings and kerbs: lines thinner than a pixel, which the shaders draw by their coverage."""

import math
from collections.abc import Iterator

import numpy as np
import shapely

from scenarios.geometry import Floats
from scenarios.looks import Colour, Look
from scenarios.roads.lanes import Lane, Marking
from scenarios.roads.network import RoadNetwork
from scenarios.segmentation import TAGS
from simulator.embedded.forecourts import turning_places
from simulator.embedded.mesh import QUAD, Mesh
from simulator.embedded.paving import KERBSTONE_M, TOLERANCE_M, edges
from simulator.embedded.stage import Stage

REACH_M = 70.0
KERB_TOP_REACH_M = 28.0
LONGEST_M = 24.0
# A junction has no markings, so with no kerb either nothing would show the way through it.
KEPT_NEAR_TURNS_M = 6.0
DASHES_IN_STEP = 12  # any twelfths of a dash's period fit this many periods a whole number of times

PAINT, VERGE, KERB_TOP, KERB_FACE = range(4)  # as in shaders/stroke.glsl
_TAGS = np.array([TAGS[name] for name in ("road_line", "terrain", "sidewalk", "sidewalk")])


def build_stroke_mesh(stage: Stage) -> Mesh:
    roads, look = stage.town.roads, stage.look
    strokes = [
        *(stroke for lane in roads.lanes for stroke in _markings(lane, roads, look)),
        *(_stop_lines(roads, look) if look.stop_lines else ()),
        *(stroke for level in range(len(stage.pavings)) for stroke in _road_edges(stage, level)),
    ]
    triangles = np.concatenate(strokes)
    kinds = triangles[:, 0, 11].astype(int)
    reach_m = np.where(kinds == KERB_TOP, KERB_TOP_REACH_M, REACH_M)
    return Mesh.of(triangles, _TAGS[kinds], reach_m, margin_m=1)


def _markings(lane: Lane, roads: RoadNetwork, look: Look) -> Iterator[Floats]:
    # Neighbours share a line, which only one of them draws.
    has_left = lane.left is None or (lane.number < 0 and not lane.runs_with(roads.lanes[lane.left]))
    for side, marks in ((1, lane.right_marks), (-1, lane.left_marks if has_left else ())):
        for mark in marks:
            lines = [word for word in mark.kind.split() if word in ("solid", "broken")]
            colour = look.yellow_paint if mark.colour == "yellow" else look.white_paint
            width_m = mark.width_m
            for index, line in enumerate(lines if mark.last > mark.first else ()):
                shift_m = (2 * index - len(lines) + 1) * width_m * (side if lane.number < 0 else 1)
                points, s_m = _line(lane, mark, side, shift_m)
                period_m = look.dash_m + look.gap_m
                painted = look.dash_m / period_m if line == "broken" else 1
                yield _stroke(_pairs(points), width_m, colour, painted, _pairs(s_m / period_m))


def _line(lane: Lane, mark: Marking, side: int, shift_m: float) -> tuple[Floats, Floats]:
    """As few points as draw a marking, and how far along its dashes each lies."""
    run = slice(mark.first, mark.last + 1)
    right = np.column_stack([-np.sin(lane.yaw_rad), np.cos(lane.yaw_rad), 0 * lane.yaw_rad])
    points, s_m = (lane.edge(side) + right * shift_m)[run], lane.s_m[run]
    # Simplified from above and from the side; the third coordinate carries the point's index.
    index = np.arange(len(points))
    kept = {*index[:: int(LONGEST_M * 2)].tolist()}
    for profile in (points[:, :2], np.column_stack([s_m, points[:, 2]])):
        line = shapely.LineString(np.column_stack([profile, index])).simplify(
            TOLERANCE_M, preserve_topology=False
        )
        kept |= {int(vertex[2]) for vertex in line.coords}
    # Counting from the origin keeps the dashes in step from one straight section to the next.
    start_m = lane.points[0, :2] @ (math.cos(lane.yaw_rad[0]), math.sin(lane.yaw_rad[0]))
    return points[sorted(kept)], s_m[sorted(kept)] + start_m


def _stop_lines(roads: RoadNetwork, look: Look) -> Iterator[Floats]:
    for signal in roads.signals:
        for lane, point in signal.stop_lines:
            ends = [roads.lanes[lane].edge(side)[point] for side in (-1, 1)]
            yield _stroke(np.array([ends]), 0.4, look.white_paint)


def _road_edges(stage: Stage, level: int) -> Iterator[Floats]:
    """A kerb's face and top, or a strip of dirt where the road meets bare land."""
    paving, look, ground = stage.pavings[level], stage.look, stage.ground
    is_flat = np.ptp(stage.town.roads.points[:, 2]) < 0.1
    pieces = edges(paving.road, LONGEST_M if is_flat else LONGEST_M / 2)
    if not level:
        pieces = _outside(pieces, stage.forecourts.driveways.buffer(0.05, join_style="mitre"))
    middles = ground.lift(pieces.mean(axis=1), level)
    is_joint = np.zeros(len(pieces), bool)
    for other in {level - 1, level + 1} & {*range(len(stage.pavings))}:
        is_joint |= shapely.contains_xy(stage.pavings[other].road, middles[:, :2]) & (
            np.abs(ground.lift(middles[:, :2], other) - middles)[:, 2] < 1
        )
    has_kerb = shapely.dwithin(paving.sidewalk, shapely.points(middles), 0.3) | look.kerbs
    turns = shapely.STRtree(shapely.get_parts(turning_places(stage.town.roads.lanes)))

    def edge(own: Floats, width_m: float, colour: Colour | Floats, kind: int) -> Floats:
        at_turn = np.zeros(2 * len(own))
        ends = shapely.points(own[..., :2].reshape(-1, 2))
        at_turn[turns.query(ends, "dwithin", KEPT_NEAR_TURNS_M)[0]] = 1
        return _stroke(own, width_m, colour, periods=at_turn.reshape(-1, 2), kind=kind)

    kerbs, verges = (ground.lift(pieces[~is_joint & k], level) for k in (has_kerb, ~has_kerb))
    yield edge(verges, 0.35, np.add(look.road, look.land) * 0.42, VERGE)
    if look.kerb_m:
        top = kerbs - KERBSTONE_M / 2 * _right_of(kerbs)
        yield edge(top, KERBSTONE_M, look.kerb, KERB_TOP)
        yield edge(kerbs, look.kerb_m, np.multiply(look.kerb, 0.5), KERB_FACE)


def _outside(pieces: Floats, shape: shapely.Geometry) -> Floats:
    """The parts of (n, 2, 2) pieces that lie outside a shape."""
    shapely.prepare(shape)
    lines = shapely.linestrings(pieces)
    is_cut = shapely.intersects(shape, lines)
    parts = shapely.get_parts(shapely.difference(lines[is_cut], shape))
    return np.concatenate([pieces[~is_cut], shapely.get_coordinates(parts).reshape(-1, 2, 2)])


def _pairs(values: Floats) -> Floats:
    return np.stack([values[:-1], values[1:]], axis=1)


def _right_of(pieces: Floats) -> Floats:
    """(n, 1, 3) level unit vectors across (n, 2, 3) pieces."""
    right = np.cross((0, 0, 1), np.diff(pieces, axis=1))
    return right / np.maximum(np.linalg.norm(right, axis=2, keepdims=True), 1e-9)


def _stroke(
    pieces: Floats,
    width_m: float,
    colour: Colour | Floats,
    painted: float = 1,
    periods: Floats | None = None,
    kind: int = PAINT,
) -> Floats:
    """Two triangles for each of (n, 2, 3) pieces, in the layout of shaders/stroke.glsl."""
    ends = [0, 1, 1, 0]
    quads = np.zeros((len(pieces), 4, 12))
    quads[..., :3] = pieces[:, ends]
    quads[..., 3:6] = np.divide(colour, 255)
    quads[..., 6] = np.array([-1, -1, 1, 1]) * width_m / 2
    if periods is not None:
        quads[..., 7] = periods[:, ends] - periods[:, :1] // DASHES_IN_STEP * DASHES_IN_STEP
    quads[..., 8] = painted
    quads[..., 9:11] = _right_of(pieces)[..., :2]
    quads[..., 11] = kind
    has_length = quads[:, 0, 9:11].any(axis=1)
    return quads[has_length][:, QUAD].reshape(-1, 3, 12)
