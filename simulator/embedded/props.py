"""The things that stand in a town."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import shapely

from scenarios.geometry import Pose
from scenarios.looks import Building, Colour
from scenarios.segmentation import TAGS

KINDS = {
    "building": ("static.building", "building"),
    "pole": ("static.pole", "pole"),
    "car": ("vehicle.parked", "car"),
    "traffic_light": ("traffic.traffic_light", "traffic_light"),
    "stop_sign": ("traffic.stop", "traffic_sign"),
    "guard_rail": ("static.guardrail", "guard_rail"),
    "rock": ("static.static", "static"),
    **dict.fromkeys(("planks", "railing"), ("static.fence", "fence")),
    **dict.fromkeys(("brick", "stone"), ("static.wall", "wall")),
    **dict.fromkeys(("parapet", "pier"), ("static.wall", "bridge")),
    **dict.fromkeys(
        ("conifer", "broadleaf", "poplar", "palm", "bush", "hedge"),
        ("static.vegetation", "vegetation"),
    ),
}
"""What CARLA calls each kind in a collision, and in a segmentation picture."""


class Prop(NamedTuple):
    """An upright box that a car can hit. Of a tree or a pole, the box is the trunk."""

    kind: str  # a key of KINDS, or a moving actor's type
    pose: Pose  # the middle of its foot
    length_m: float
    width_m: float
    height_m: float
    colour: Colour = (128, 130, 132)
    actor_id: int = 0  # parked cars have their own
    rise_m: float = 0.0  # of a barrier's foot, from its back end to its front end
    design: Building | None = None
    signal: str | None = None  # the id of the signal that it shows
    arm_m: float = 0.0  # how far a pole's arm reaches over the road on its left

    @property
    def type_id(self) -> str:
        return KINDS[self.kind][0] if self.kind in KINDS else self.kind

    @property
    def tag(self) -> int:
        return TAGS[KINDS[self.kind][1]]

    def corners(self, length: float = 1, width: float = 1) -> list[tuple[float, float]]:
        """Those of the footprint, scaled."""
        return self.pose.corners(self.length_m * length, self.width_m * width)

    def footprint(self) -> shapely.Polygon:
        return shapely.Polygon(self.corners())


def barrier(
    kind: str, start: Sequence[float], end: Sequence[float], height_m: float, colour: Colour
) -> Prop:
    """A straight piece of fence, wall or rail between two points on the ground."""
    dx, dy, dz = (after - before for before, after in zip(start, end, strict=True))
    middle = Pose(start[0] + dx / 2, start[1] + dy / 2, start[2] + dz / 2, math.atan2(dy, dx))
    return Prop(kind, middle, math.hypot(dx, dy), 0.2, height_m, colour, rise_m=dz)
