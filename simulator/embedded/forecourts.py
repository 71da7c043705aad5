"""Where a street's edge gives out: driveways that drop the kerb, and open, paved plazas."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry
from shapely.ops import substring

from scenarios.geometry import Floats
from scenarios.looks import Look
from scenarios.roads.lanes import Lane
from simulator.embedded.paving import Paving, outlines

DRIVEWAY_M = (3.0, 7.0)
DRIVEWAY_DEPTH_M = 6.0
PLAZA_M = (35.0, 80.0)
PLAZA_DEPTH_M = 40.0
# Junctions and bends keep their kerbs and their walls. A gap there would look like a way to go.
TURN_CLEARANCE_M = 15.0
BEND_RADIUS_M = 60.0


class Forecourts(NamedTuple):
    driveways: Geometry
    plazas: Geometry


def lay_forecourts(lanes: tuple[Lane, ...], paving: Paving, look: Look) -> Forecourts:
    rng = np.random.default_rng(look.seed)
    turns = turning_places(lanes)
    shapely.prepare(turns)

    def plots(share: float, lengths_m: tuple[float, float], depth_m: float) -> Iterator[Geometry]:
        for kerb in outlines(paving.road):
            for _ in range(rng.poisson(share * kerb.length / np.mean(lengths_m))):
                start_m = rng.uniform(0, kerb.length)
                front = substring(
                    shapely.LineString(kerb), start_m, start_m + rng.uniform(*lengths_m)
                )
                if shapely.dwithin(paving.sidewalk, front, 0.3) and not shapely.dwithin(
                    turns, front, TURN_CLEARANCE_M
                ):
                    yield front.buffer(-depth_m, single_sided=True, quad_segs=2)

    driveways = shapely.union_all(list(plots(look.driveways, DRIVEWAY_M, DRIVEWAY_DEPTH_M)))
    plazas = shapely.union_all(list(plots(look.plazas, PLAZA_M, PLAZA_DEPTH_M)))
    return Forecourts(driveways, plazas)


def turning_places(lanes: tuple[Lane, ...]) -> Geometry:
    """The points, about 2 m apart, at which lanes lie in a junction or a bend."""
    return shapely.multipoints(np.concatenate([_turning(lane)[::4] for lane in lanes]))


def _turning(lane: Lane) -> Floats:
    bends = np.abs(np.diff(lane.yaw_rad)) * BEND_RADIUS_M > np.diff(lane.s_m)
    return lane.points[1:, :2][bends | (lane.junction is not None)]
