"""A new street leaves an older one, and runs until it meets another. So none is a dead end."""

import math
from collections.abc import Callable
from typing import NamedTuple

import shapely

from scenarios.generated.layout import OFF_THE_TIE_M, Laid, Layout, Meeting, Misfit, attempt
from scenarios.geometry import Pose
from scenarios.plans.plan import Roundabout, Style

_TRIES = 60
_FAR_M = 2_000.0
_SHALLOWEST_RAD = math.radians(52)
_GENTLE_RADIUS_M = 38 + OFF_THE_TIE_M  # a junction lies on no sharper a bend
_LAST_LEG_M = 28.0
_ONE_JUNCTION_M = 10.0  # across a wider median, each half has a junction of its own
_SQUARE_RAD = math.radians(72)


class Course(NamedTuple):
    """How a street runs. Pairs are ranges."""

    bends: int = 0  # at most: it may meet a street before the last
    turn_deg: tuple[float, float] = (90, 90)
    leg_m: tuple[float, float] = (45, 90)
    skew_deg: tuple[float, float] = (0, 0)  # from square, where it leaves
    crossings: tuple[int, int] = (0, 0)
    shortest_m: float = 0


def add_streets(layout: Layout, count: int, style: Callable[[], Style], *courses: Course) -> None:
    """Each takes one of the courses. One that finds no room is left out."""
    for _ in range(count):
        add_street(layout, style(), layout.dice.pick(courses))


def add_street(layout: Layout, style: Style, course: Course) -> bool:
    return attempt(lambda: _grow(layout, style, course), _TRIES)


def add_roundabout(layout: Layout) -> bool:
    """In place of a junction that has room for one, and of a crossing before a T."""
    meetings = sorted(layout.dice.shuffled(layout.meetings), key=lambda each: each.is_crossing)
    return attempt(lambda: _make_roundabout(layout, meetings.pop()), len(meetings))


def _grow(layout: Layout, style: Style, course: Course) -> None:
    dice = layout.dice
    index, s_m = layout.somewhere(layout.streets)
    first = layout.streets[index]
    turn_deg = 90 * dice.sign() + dice.sign() * dice.between(*course.skew_deg)
    corners = [first.curve.at(s_m).moved(turn_rad=math.radians(turn_deg))]
    layout.need_room(shapely.Point(corners[0][:2]))
    for _ in range(course.bends):
        turn_rad = dice.sign() * math.radians(dice.between(*course.turn_deg))
        corners.append(corners[-1].moved(dice.between(*course.leg_m), turn_rad=turn_rad))
    corners, last = _until_a_street(layout, corners, course)
    if course.bends and len(corners) < 3:
        raise Misfit("it meets a street before its first bend")

    style = style.model_copy(update={"lanes": min(style.lanes, _feeds(first), _feeds(last))})
    ends = _joining(layout, corners[0], first, -1), _joining(layout, corners[-1], last, 1)
    new = Laid(style, [ends[0], *layout.on_the_ground(corners[1:-1]), ends[1]])
    # It may stop short of a divided street's centre line, so its ends are not found as crossings.
    spots = [(first, shapely.Point(corners[0][:2])), (last, shapely.Point(corners[-1][:2]))]
    spots += [
        (old, spot)
        for old in layout.streets
        for spot in old.crossings(new.line)
        if min(spot.distance(end) for _, end in spots[:2]) > 1
    ]
    meetings: list[Meeting] = []
    for old, spot in spots:
        meeting = _meeting(layout, new, old, spot, is_crossing=len(meetings) >= 2)
        layout.need_room(meeting.area, (other.area for other in meetings))
        meetings.append(meeting)
    layout.need_clearance(new, meetings)
    layout.streets.append(new)
    layout.meetings += meetings
    layout.taken += [meeting.area for meeting in meetings]


def _until_a_street(layout: Layout, corners: list[Pose], course: Course) -> tuple[list[Pose], Laid]:
    """The corners up to the street that ends it, and that street."""
    ray = shapely.LineString([pose[:2] for pose in (*corners, corners[-1].moved(_FAR_M))])
    found = ((ray.project(spot), old) for old in layout.streets for spot in old.crossings(ray))
    hits = sorted((hit for hit in found if hit[0] > 1), key=lambda hit: hit[0])
    fewest, most = course.crossings
    if len(hits := hits[: most + 1]) <= fewest or hits[-1][0] < course.shortest_m:
        raise Misfit("it leaves the town too soon")
    left_m, last = hits[-1]
    kept = corners[:1]
    for corner in corners[1:]:
        if (leg_m := math.dist(kept[-1][:2], corner[:2])) > left_m:
            break
        kept, left_m = [*kept, corner], left_m - leg_m
    if left_m < _LAST_LEG_M:
        raise Misfit("it meets a street in a bend of its own")
    return [*kept, kept[-1].moved(left_m)], last


def _feeds(old: Laid) -> int:
    """The most lanes that a street can fill. With more, one lane would lead into two, and a
    driver who is only told `left` could not know which is meant."""
    return old.street.lanes * (
        1 if old.street.one_way or old.street.median_m > _ONE_JUNCTION_M else 2
    )


def _joining(layout: Layout, end: Pose, old: Laid, onward: int) -> Pose:
    """Where a street stops: on a divided one, in the far half or, now and then, the near half."""
    there, street = old.curve.at(old.along_m(shapely.Point(end[:2]))), old.street
    if street.median_m:
        half_m = old.half_m - street.verge_m - street.lanes * street.lane_width_m / 2
        across = max(abs(math.sin(end.yaw_rad - there.yaw_rad)), math.sin(_SHALLOWEST_RAD))
        end = end.moved((-1 if layout.dice.chance(0.15) else 1) * onward * half_m / across)
    return end._replace(z_m=there.z_m)


def _meeting(
    layout: Layout, new: Laid, old: Laid, spot: shapely.Point, is_crossing: bool
) -> Meeting:
    new_m, old_m = new.along_m(spot), old.along_m(spot)
    ours, theirs = new.curve.at(new_m), old.curve.at(old_m)
    angle_rad = math.asin(abs(math.sin(ours.yaw_rad - theirs.yaw_rad)))
    if angle_rad < _SHALLOWEST_RAD or abs(ours.z_m - theirs.z_m) > 0.2:
        raise Misfit("two streets meet at too shallow an angle, or on different levels")
    on_new_m, on_old_m = (x.half_m / math.sin(angle_rad) + layout.corner_m for x in (old, new))
    if min(new.radius_m(new_m, on_new_m + 8), old.radius_m(old_m, on_old_m + 8)) < _GENTLE_RADIUS_M:
        raise Misfit("a junction lies in a sharp bend")
    area = shapely.Polygon(
        [
            theirs.moved(b * on_old_m)._replace(yaw_rad=ours.yaw_rad).moved(a * on_new_m)[:2]
            for a, b in ((1, 1), (1, -1), (-1, -1), (-1, 1))
        ]
    )
    return Meeting(new, old, theirs, angle_rad, area, is_crossing)


def _make_roundabout(layout: Layout, meeting: Meeting) -> None:
    both = meeting.new, meeting.old
    lanes = max(laid.street.lanes for laid in both)
    # A ring of two lanes needs a street that leads into both and out of both.
    fed = lanes == 1 or any(x.street.lanes == 2 and not x.street.one_way for x in both)
    if lanes > 2 or not fed or meeting.angle_rad < _SQUARE_RAD:
        raise Misfit("these streets suit no roundabout")
    lane_width_m = layout.dice.between(*((4.0, 5.5) if lanes == 1 else (3.5, 4.5)), 1)
    # The island's rim holds the mouth of each street, its two corners, and a stretch of ring.
    quarter_m = sum(laid.half_m for laid in both) + 2 * layout.corner_m + 7
    radius_m = quarter_m / meeting.angle_rad * layout.dice.between(1, 1.3)
    radius_m = round(radius_m + lanes * lane_width_m / 2)
    centre, reach_m = shapely.Point(meeting.pose[:2]), radius_m + lanes * lane_width_m + 4
    others = [area for area in layout.taken if area is not meeting.area]
    others += [laid.line for laid in (*layout.streets, *layout.closed) if laid not in both]
    if any(shapely.distance(centre, others) < reach_m + 20) or any(
        laid.radius_m(laid.along_m(centre), reach_m + 6) < _GENTLE_RADIUS_M for laid in both
    ):
        raise Misfit("there is no room for a roundabout")
    layout.taken.append(centre.buffer(reach_m, quad_segs=4))
    layout.roundabouts.append(
        Roundabout(
            centre=(round(centre.x, 2), round(centre.y, 2)),
            radius_m=radius_m,
            lanes=lanes,
            lane_width_m=lane_width_m,
            shoulder_m=meeting.old.street.shoulder_m,
            sidewalk_m=meeting.old.street.sidewalk_m,
        )
    )
