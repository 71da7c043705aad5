"""A road from side to side: its lanes, verges and painted lines."""

from collections.abc import Sequence

from scenarios.plans.carriageways import Carriageway
from scenarios.plans.opendrive import Mark, Strip
from scenarios.plans.plan import Street

_LANE_LINE = Mark("broken", "white", "both")


def cross_section(way: Carriageway) -> tuple[tuple[Strip, ...], tuple[Strip, ...], Mark]:
    """What lies right and left of an open road's line, and how that line is painted."""
    street = way.street
    lanes = lane_strips(street, street.lanes)
    lanes[-1] = lanes[-1]._replace(mark=edge_line(street))
    if street.parking_m:
        lanes.append(Strip("parking", street.parking_m, street.parking_m))

    def verge(sidewalk_m: float) -> list[Strip]:
        return verge_strips([street.shoulder_m] * 2, [sidewalk_m] * 2)

    right = (*lanes, *verge(street.sidewalk_m))
    return right, right if way.two_way else tuple(verge(way.left_sidewalk_m)), centre_line(way)


def centre_line(way: Carriageway) -> Mark:
    """Between the two ways, or along the left edge of the only one."""
    street = way.street
    kind = street.centre_line or ("broken" if street.lanes == 1 else "double")
    if kind == "none":
        return Mark()
    painted = kind.replace("double", "solid solid") if way.two_way else "solid"
    return Mark(painted, street.centre_colour)


def edge_line(street: Street) -> Mark:
    has_one = not street.sidewalk_m if street.edge_lines is None else street.edge_lines
    return Mark("solid") if has_one else Mark()


def lane_strips(street: Street, count: int) -> list[Strip]:
    """Driving lanes with broken lines between them."""
    lane = Strip("driving", street.lane_width_m, street.lane_width_m, _LANE_LINE)
    return [lane] * (count - 1) + [lane._replace(mark=Mark())]


def verge_strips(shoulder_m: Sequence[float], sidewalk_m: Sequence[float]) -> list[Strip]:
    """A shoulder, then a kerb and sidewalk if there is one, from their widths at both ends."""
    if not any(sidewalk_m):
        return [Strip("shoulder", shoulder_m[0], shoulder_m[1])]
    return [
        Strip("shoulder", shoulder_m[0], shoulder_m[1], Mark("curb")),
        Strip("sidewalk", sidewalk_m[0], sidewalk_m[1]),
    ]
