"""Slip roads between wide streets, and the highway with its interchanges."""

import math

import shapely

from scenarios.generated.layout import OFF_THE_TIE_M, Laid, Layout, Misfit, Track, attempt
from scenarios.generated.outlines import Corners, blocky
from scenarios.geometry import Pose, wrap
from scenarios.plans.plan import Style

_TRIES = 150
_LONGEST_M = 150.0
_LEAD_M = 6.0  # a ramp runs along its lane before it bends away
_GAP_M = 7.0

# From an interchange's bridge, along the highway: to where the highway is back on the ground, and
# to where the ramps join it.
_GROUND_M, _RAMP_END_M = 92.0, 156.0


class _EdgeLane(Track):
    """The middle of a lane that a ramp may leave or join, on its left (−1) or right (1)."""

    def __init__(self, laid: Laid, way: int, side: int) -> None:
        lane = 0 if side < 0 else laid.street.lanes - 1
        super().__init__(laid.ways[way].line.shifted((lane + 0.5) * laid.street.lane_width_m))
        self.laid, self.side = laid, side


def add_slip_road(layout: Layout, style: Style, leave_deg: tuple[float, float]) -> bool:
    """It leaves at an angle in this range. By what it meets first, it cuts a corner, crosses to a
    parallel street, or turns back across a median."""
    lanes = [
        _EdgeLane(laid, index, side)
        for laid in layout.streets
        for index, way in enumerate(laid.ways)
        for side in ((1,) if way.two_way else (-1, 1))
        if laid.street.lanes > 1
    ]
    tries = _TRIES if lanes else 0
    return attempt(lambda: _slip(layout, style, lanes, layout.dice.between(*leave_deg)), tries)


def _slip(layout: Layout, style: Style, lanes: list[_EdgeLane], leave_deg: float) -> None:
    index, from_m = layout.somewhere(lanes)
    source = lanes[index]
    first = source.curve.at(from_m)
    layout.need_room(shapely.Point(first[:2]))
    leaving = first.moved(turn_rad=source.side * math.radians(leave_deg))
    ray = shapely.LineString([leaving.moved(1)[:2], leaving.moved(_LONGEST_M)[:2]])
    hits = [(ray.project(spot), lane, spot) for lane in lanes for spot in lane.crossings(ray)]
    if not hits:
        raise Misfit("it meets no lane")
    across_m, target, spot = min(hits, key=lambda hit: hit[0])
    to_m = target.along_m(spot)
    last = target.curve.at(to_m)
    arrive_deg = target.side * math.degrees(wrap(last.yaw_rad - leaving.yaw_rad))
    if not 22 < arrive_deg < 100 or across_m < 26:
        raise Misfit("it meets a lane against its traffic, or too soon")

    # Each bend takes a length off both of its sides, and the two share the side between them.
    shares = [math.tan(math.radians(turn_deg) / 2) for turn_deg in (leave_deg, arrive_deg)]
    radius_m = math.floor(min(style.radius_m, across_m / sum(shares)) + OFF_THE_TIE_M)
    before_m, after_m = (radius_m * share + _LEAD_M for share in shares)
    parted_m = math.sqrt(2 * radius_m * 2 * style.half_width_m) + _LEAD_M + layout.corner_m
    mouths: list[shapely.Geometry] = []
    for lane, s_m, onward in ((source, from_m - before_m, 1), (target, to_m + after_m, -1)):
        stretch = sorted([s_m - onward * layout.corner_m, s_m + onward * parted_m])
        if not 0 < stretch[0] < stretch[1] < lane.curve.length_m or (
            lane.radius_m(sum(stretch) / 2, max(parted_m, before_m, after_m) / 2 + 12) < 1e4
        ):
            raise Misfit("it joins a lane that is not straight")
        mouth = shapely.LineString([lane.curve.at(end_m)[:2] for end_m in stretch])
        layout.need_room(mouth, mouths)
        mouths.append(mouth)
    corners = [first.moved(-before_m), first, last, last.moved(after_m)]
    ramp = Laid(style.model_copy(update={"radius_m": radius_m}), corners)
    if ramp.curve.length_m < 2 * parted_m + 12:
        raise Misfit("its two ends leave no road between them")
    for old in (*layout.streets, *layout.closed):
        is_host = old in (source.laid, target.laid)
        if not is_host and old.line.distance(ramp.line) < old.half_m + ramp.half_m + _GAP_M:
            raise Misfit("it runs too near another street")
    layout.closed.append(ramp)
    layout.taken += mouths


def add_highway(layout: Layout, highway: Style, ramp: Style, link: Style, local: Style) -> None:
    """A divided ring with a diamond interchange in each long side, and a small town within."""
    dice = layout.dice
    aside_m = highway.half_width_m + dice.between(24, 32)
    town_m = dice.between(230, 320), dice.between(115, 160)
    half_m = town_m[1] / 2 + aside_m + dice.between(44, 56)
    bridges_m = [dice.between(-15, 15) for _ in range(2)]
    # Where the highway is sunk, it is the street that has the bridge.
    rise_m = dice.pick((1, 1, -1)) * dice.between(5.5, 6.2)

    corners: list[tuple[float, float, float]] = []
    end_m = _RAMP_END_M + highway.radius_m + 25
    profile = (-_GROUND_M, 0), (-14, rise_m), (14, rise_m), (_GROUND_M, 0)
    for side, bridge_m in zip((1, -1), bridges_m, strict=True):
        along = [(-end_m, 0.0), *((bridge_m + x_m, z_m) for x_m, z_m in profile), (end_m, 0.0)]
        corners += [(side * x_m, -side * half_m, z_m) for x_m, z_m in along]
        if dice.chance(0.5):
            corners.append((side * (end_m + dice.between(40, 90)), dice.between(-25, 25), 0))
    layout.closed.append(Laid(highway, corners, loop=True))
    outline = blocky(dice, *town_m, cut_m=(38, 48), cuts=1)
    layout.streets.append(Laid(local, outline, loop=True))

    lane_m = highway.half_width_m - highway.verge_m - highway.lane_width_m / 2
    for side, bridge_m in zip((1, -1), bridges_m, strict=True):
        bridge = Pose(side * bridge_m, -side * half_m, 0, 0 if side > 0 else math.pi)
        for way in (bridge, bridge.moved(turn_rad=math.pi)):
            layout.closed.append(Laid(ramp, _off_and_on(layout, way, lane_m, aside_m)))
        ends = bridge.moved(right_m=-aside_m), bridge.moved(right_m=half_m - town_m[1] / 2)
        layout.closed.append(Laid(link, ends))
        layout.taken.append(shapely.Point(ends[1][:2]).buffer(link.half_width_m + 6, quad_segs=4))


def _off_and_on(layout: Layout, bridge: Pose, lane_m: float, aside_m: float) -> Corners:
    """An exit that runs on, across the street under the bridge, as the next entry."""
    halves = []
    for onward in (-1, 1):
        bend_m = _RAMP_END_M - layout.dice.between(26, 34)
        steps = (_RAMP_END_M, lane_m), (bend_m, lane_m), (layout.dice.between(48, 68), aside_m)
        halves.append([bridge.moved(onward * x_m, right_m)[:2] for x_m, right_m in steps])
    return [*halves[0], *halves[1][::-1]]
