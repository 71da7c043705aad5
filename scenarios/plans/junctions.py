"""What lies inside a junction: a road for each legal movement, and the corners between arms."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scenarios.geometry import Pose, wrap
from scenarios.plans.carriageways import Carriageway
from scenarios.plans.curves import joining
from scenarios.plans.opendrive import Link, Mark, Road
from scenarios.plans.plan import where
from scenarios.plans.sections import centre_line, edge_line, lane_strips, verge_strips
from steerlab_common.errors import UserError

_LIMIT_ARMS = 12
_TIGHTEST_TURN_M = 3.5  # the car's own limit is about 2.5 m
_SHARPEST_TURN_RAD = math.radians(137)
# A ramp meets its highway at up to this angle, and nobody turns into it from the other side.
_RAMP_RAD = math.radians(65)
_STRAIGHT_RAD = math.radians(3)


class Verge(NamedTuple):
    """What lies beyond the edge of the lanes."""

    edge: Pose
    paved_m: float
    sidewalk_m: float
    line: Mark


@dataclass(frozen=True, eq=False)
class Arm:
    """One end of a road, at a junction. Its lanes count from the left of their traffic."""

    way: Carriageway
    road: Link
    inward: Pose  # on the road's line, facing the junction

    @property
    def outward(self) -> Pose:
        return self.inward.moved(turn_rad=math.pi)

    @property
    def at_end(self) -> bool:
        return self.road.contact == "end"

    @property
    def lanes_in(self) -> int:
        return self.way.street.lanes if self.way.two_way or self.at_end else 0

    @property
    def lanes_out(self) -> int:
        return self.way.street.lanes if self.way.two_way or not self.at_end else 0

    def verge(self, inward: bool) -> Verge:
        """On the right, going in or out."""
        way, street, pose = self.way, self.way.street, self.inward if inward else self.outward
        if inward == self.at_end or way.two_way:
            edge = pose.moved(right_m=way.way_m)
            return Verge(edge, street.verge_m, street.sidewalk_m, edge_line(street))
        line = Mark() if way.left_sidewalk_m else centre_line(way)
        return Verge(pose, street.shoulder_m, way.left_sidewalk_m, line)


class Movement(NamedTuple):
    """Lanes side by side, from one arm to another."""

    source: Arm
    target: Arm
    first_in: int
    first_out: int
    lanes: int = 1

    def beside(self, step: int) -> "Movement":
        """The same movement some lanes further right, at each end that has so many."""
        return self._replace(
            first_in=min(max(self.first_in + step, 0), self.source.lanes_in - 1),
            first_out=min(max(self.first_out + step, 0), self.target.lanes_out - 1),
        )


def is_merge(arms: Sequence[Arm]) -> bool:
    """Whether traffic only flows on, splits or joins here, so that it needs no signals."""
    gentle = all(abs(_turn_rad(*pair)) < _RAMP_RAD for pair in _legal(arms))
    return len(arms) < 3 or (gentle and not all(arm.way.two_way for arm in arms))


def junction_roads(arms: Sequence[Arm], ids: Iterator[int]) -> tuple[Road, ...]:
    if len(arms) > _LIMIT_ARMS:
        raise UserError(
            f"{len(arms)} roads meet near {where(*arms[0].inward[:2])}, and the limit is "
            f"{_LIMIT_ARMS}. Move the streets further apart."
        )
    merge = is_merge(arms)
    lanes = [_movement_road(movement, merge, next(ids)) for movement in _movements(arms)]
    return (*lanes, *_corner_roads(arms, merge, ids))


def _turn_rad(source: Arm, target: Arm) -> float:
    return wrap(target.outward.yaw_rad - source.inward.yaw_rad)


def _is_hairpin(source: Arm, target: Arm) -> bool:
    streets = source.way.two_way and target.way.two_way
    return abs(_turn_rad(source, target)) > (_SHARPEST_TURN_RAD if streets else math.pi - _RAMP_RAD)


def _legal(arms: Sequence[Arm]) -> list[tuple[Arm, Arm]]:
    return [
        (source, target)
        for source in arms
        for target in arms
        if source.lanes_in and target.lanes_out and not _is_hairpin(source, target)
    ]


def _movements(arms: Sequence[Arm]) -> list[Movement]:
    """Every lane goes straight on if it can, and the outermost lanes also turn."""
    pairs = _legal(arms)
    through = [(a, b) for a, b in pairs if a.way is b.way]
    movements = []
    for source, target in pairs:
        # On a bend, left and right are judged against the street that carries on.
        bends = (_turn_rad(a, b) for a, b in through if a is source or b is target)
        turn_rad = _turn_rad(source, target) - next(bends, 0.0)
        if abs(turn_rad) < _STRAIGHT_RAD or len(arms) == 2:
            movements.append(Movement(source, target, 0, 0, min(source.lanes_in, target.lanes_out)))
        elif turn_rad < 0:
            movements.append(Movement(source, target, 0, 0))
        else:
            movements.append(Movement(source, target, source.lanes_in - 1, target.lanes_out - 1))
    for arm in arms:
        if arm.lanes_in and not any(movement.source is arm for movement in movements):
            raise UserError(
                f"traffic has no way out of the junction at {where(*arm.inward[:2])}. One-way "
                "streets run in the order of their points, and hairpin turns are not made."
            )
        movements += _for_spare_lanes(arm, movements)
    return movements


def _for_spare_lanes(arm: Arm, movements: Sequence[Movement]) -> list[Movement]:
    """A lane with no movement of its own follows its neighbour, so that every lane is joined."""
    single = [
        Movement(m.source, m.target, m.first_in + lane, m.first_out + lane)
        for m in movements
        for lane in range(m.lanes)
    ]
    leaving = {m.first_in: m for m in single if m.source is arm}
    arriving = {m.first_out: m for m in single if m.target is arm}
    spare = []
    for joined, lanes in ((leaving, arm.lanes_in), (arriving, arm.lanes_out)):
        for lane in range(lanes if joined else 0):
            _, nearest = min((abs(other - lane), other) for other in joined)
            if nearest != lane:
                spare.append(joined[nearest].beside(lane - nearest))
    return spare


def _movement_road(movement: Movement, merge: bool, road_id: int) -> Road:
    source, target, first_in, first_out, lanes = movement
    width_m, end_width_m = source.way.street.lane_width_m, target.way.street.lane_width_m
    line = joining(
        source.inward.moved(right_m=first_in * width_m),
        target.outward.moved(right_m=first_out * end_width_m),
    )
    across_m = (0.5 * width_m, (lanes - 0.5) * width_m)
    if line is None or any(
        abs(piece.curvature) * _TIGHTEST_TURN_M > 1 - piece.curvature * right_m
        for piece in line.pieces
        for right_m in across_m
    ):
        raise UserError(
            f"the junction at {where(*source.inward[:2])} has a turn too tight for a car. "
            "Raise corner_m, or let the streets meet more squarely."
        )
    strips = tuple(
        strip._replace(
            end_width_m=end_width_m,
            # A highway keeps its lines past a ramp. Other junctions have none.
            mark=strip.mark._replace(lane_change="none") if merge else Mark(),
            before=(first_in + number) * (-1 if source.at_end else 1),
            after=(first_out + number) * (1 if target.at_end else -1),
        )
        for number, strip in enumerate(lane_strips(source.way.street, lanes), 1)
    )
    return Road(road_id, line, strips, before=source.road, after=target.road)


def _corner_roads(arms: Sequence[Arm], merge: bool, ids: Iterator[int]) -> Iterator[Road]:
    """The shoulder and sidewalk from each arm round to the next one on its right."""
    mouths = {arm: _middle([arm.verge(True).edge, arm.verge(False).edge]) for arm in arms}
    x_m, y_m = _middle(list(mouths.values()))
    ring = sorted(
        arms, key=lambda a: (1 - math.atan2(mouths[a][1] - y_m, mouths[a][0] - x_m)) % math.tau
    )
    for source, target in zip(ring, [*ring[1:], ring[0]], strict=True):
        start, end = source.verge(True), target.verge(False)
        shoulders_m = start.paved_m, end.paved_m
        if _is_hairpin(source, target) or (line := joining(start.edge, end.edge)) is None:
            continue  # the nose of a median or a ramp
        # A sidewalk narrows where it would fold over itself on a tight corner.
        room_m = 1 / max(1e-3, *(piece.curvature for piece in line.pieces)) - max(shoulders_m) - 0.1
        sidewalks_m = [min(verge.sidewalk_m, max(room_m, 0.0)) for verge in (start, end)]
        edge = start.line if merge and end.line != Mark() else Mark()
        yield Road(next(ids), line, tuple(verge_strips(shoulders_m, sidewalks_m)), centre=edge)


def _middle(points: Sequence[Sequence[float]]) -> tuple[float, float]:
    return sum(p[0] for p in points) / len(points), sum(p[1] for p in points) / len(points)
