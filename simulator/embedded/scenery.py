"""Everything that stands in a town, placed from its look's seed and clear of its lanes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, count

import numpy as np
import shapely

from scenarios.geometry import Pose
from scenarios.looks import Look
from scenarios.roads.lanes import Lane, Signal
from scenarios.roads.network import RoadNetwork
from simulator.embedded.forecourts import Forecourts
from simulator.embedded.ground import Ground
from simulator.embedded.paving import Paving, edges
from simulator.embedded.props import Prop, barrier
from simulator.embedded.roadside import CLEARANCE_M, Surveyor

FIRST_PARKED_ID = 100_000  # far above the ids that a server gives to its clients' actors
SIGNAL_CLEARANCE_M = 1.5
DECK_M = 1.0  # the thickness of a bridge
CONCRETE = (176, 173, 166)


@dataclass(frozen=True)
class Scenery:
    props: tuple[Prop, ...]

    def of_kind(self, kind: str) -> list[Prop]:
        return [prop for prop in self.props if prop.kind == kind]


def place_scenery(
    roads: RoadNetwork,
    pavings: tuple[Paving, ...],
    forecourts: Forecourts,
    ground: Ground,
    look: Look,
) -> Scenery:
    surveyor = Surveyor(pavings[0], ground, look)
    proposed = _off_the_roads(list(surveyor.props()), pavings, ground)
    roadside = _without_overlaps(_off_the_plazas(proposed, forecourts))
    bays = [surveyor.parked_car(bay) for bay in _parking_bays(roads.lanes, look)]
    props = [
        *roadside,
        *(car for car in bays if not _on_a_lane(car, pavings, ground, 0.15)),
        *(post for signal in roads.signals for post in _post(signal, roads, pavings, ground)),
        *_bridge_parts(pavings, ground),
    ]
    ids = count(FIRST_PARKED_ID)
    return Scenery(tuple(p._replace(actor_id=next(ids)) if p.kind == "car" else p for p in props))


def _off_the_roads(props: list[Prop], pavings: tuple[Paving, ...], ground: Ground) -> list[Prop]:
    land, *bridges = pavings
    footprints = shapely.polygons(np.reshape([prop.corners() for prop in props], (-1, 4, 2)))
    # Barriers and poles stand on the very edge of the clear strip, which may be a wide shoulder.
    on_edge = np.array([prop.width_m <= 0.2 for prop in props], bool)
    blocked = shapely.dwithin(land.driving, footprints, CLEARANCE_M - 0.6)
    blocked |= ~on_edge & shapely.dwithin(land.whole, footprints, 0.3)
    feet = np.reshape([prop.pose[:2] for prop in props], (-1, 2))
    tops = np.array([prop.pose.z_m + prop.height_m + abs(prop.rise_m) for prop in props])
    for bridge, heights in zip(bridges, ground.heights[1:], strict=True):
        fits_under = tops < ground.sample(heights, feet) - DECK_M
        blocked |= shapely.dwithin(bridge.whole, footprints, 2.5) & ~fits_under
    return list(compress(props, ~blocked))


def _off_the_plazas(props: list[Prop], forecourts: Forecourts) -> list[Prop]:
    feet = np.reshape([prop.pose[:2] for prop in props], (-1, 2))
    on_one = shapely.contains_xy(forecourts.plazas, feet)
    return [p for p, on in zip(props, on_one, strict=True) if not on or p.kind in ("pole", "car")]


def _without_overlaps(props: list[Prop]) -> list[Prop]:
    """Of two things in one place, a building stays before a car, and a car before the rest."""
    rank = {"building": 0, "car": 1}
    props = sorted(props, key=lambda prop: rank.get(prop.kind, 2))
    solid = sum(prop.kind in rank for prop in props)
    footprints = shapely.polygons(np.reshape([prop.corners() for prop in props], (-1, 4, 2)))
    kept = np.ones(len(props), bool)
    for first, second in shapely.STRtree(footprints).query(footprints[:solid], "dwithin", 0.4).T:
        if first < second and kept[first]:
            kept[second] = False
    return list(compress(props, kept))


def _on_a_lane(prop: Prop, pavings: tuple[Paving, ...], ground: Ground, margin_m: float) -> bool:
    """Whether a prop comes within a margin of a driving lane at about its own height."""
    footprint, foot = prop.footprint(), np.array([prop.pose[:2]])
    return any(
        shapely.dwithin(paving.driving, footprint, margin_m)
        and not abs(ground.sample(heights, foot)[0] - prop.pose.z_m) > 3
        for paving, heights in zip(pavings, ground.heights, strict=True)
    )


def _parking_bays(lanes: tuple[Lane, ...], look: Look) -> Iterator[Pose]:
    rng = np.random.default_rng(look.seed)
    for lane in lanes:
        if lane.kind == "parking" and lane.junction is None:
            for point in np.searchsorted(lane.s_m, np.arange(8, lane.length_m - 8, 6.5)):
                if rng.random() < look.street.parked:
                    yield lane.pose(point).moved(right_m=max(lane.width_m[point] / 2 - 1, 0.2))


def _post(
    signal: Signal, roads: RoadNetwork, pavings: tuple[Paving, ...], ground: Ground
) -> Iterator[Prop]:
    """On the first free ground right of the stop line, where a waiting driver can see it."""
    kind, height_m = ("traffic_light", 4.0) if signal.is_light else ("stop_sign", 2.7)
    line = roads.pose(signal.stop_lines[0])
    for right_m in np.arange(3.0, 30.0, 0.5).tolist():
        for ahead_m in (4, 2, 0, -3):
            x_m, y_m, z_m, yaw_rad = line.moved(ahead_m, right_m)
            foot = Pose(x_m, y_m, ground.height_m(x_m, y_m, z_m), yaw_rad)
            # Beside a wide road, an arm carries a second light over the lanes.
            arm_m = min(right_m - 2, 9) if signal.is_light and len(signal.stop_lines) > 1 else 0
            post = Prop(kind, foot, 0.2, 0.2, height_m, signal=signal.id, arm_m=arm_m)
            if not _on_a_lane(post, pavings, ground, SIGNAL_CLEARANCE_M):
                yield post
                return


def _bridge_parts(pavings: tuple[Paving, ...], ground: Ground) -> Iterator[Prop]:
    """Parapets along the open sides of each bridge, and piers where there is room below."""
    for level, bridge in enumerate(pavings[1:], start=1):
        used = bridge.whole & (bridge.driving.buffer(CLEARANCE_M) | bridge.sidewalk.buffer(0.3))
        for index, (start, end) in enumerate(ground.lift(edges(used, 5), level).tolist()):
            parapet = barrier("parapet", start, end, 0.9, CONCRETE)
            x_m, y_m, z_m, yaw_rad = parapet.pose.moved(right_m=0.8)
            land_m = ground.height_m(x_m, y_m)
            if _on_a_lane(parapet, pavings, ground, 0.4) or z_m - land_m < 0.05:
                continue
            yield parapet
            pier = Prop(
                "pier", Pose(x_m, y_m, land_m, yaw_rad), 1, 1, z_m - land_m - DECK_M, CONCRETE
            )
            below = (paving.driving for paving in pavings[:level])
            if (
                index % 2
                and pier.height_m > 1
                and all(pier.footprint().distance(d) > 2.5 for d in below)
            ):
                yield pier
