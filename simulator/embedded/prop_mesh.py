"""Props as solid boxes, and as cut-out pictures where they are leafy or thin."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from scenarios.geometry import Pose
from scenarios.looks import Building, Colour
from scenarios.roads.lanes import Light
from scenarios.segmentation import TAGS
from simulator.embedded.mesh import SIGHT_M, Mesh, Point, Quads
from simulator.embedded.paving import edges
from simulator.embedded.props import Prop
from simulator.embedded.roadside import STOREY_M
from simulator.embedded.scenery import CONCRETE, DECK_M
from simulator.embedded.stage import Stage
from simulator.embedded.textures.cutouts import CUTOUTS
from simulator.embedded.textures.walls import WALLS

WHITE, BLACK = (255, 255, 255), (26, 26, 28)
BULBS = {Light.GREEN: (40, 255, 130), Light.YELLOW: (255, 200, 30), Light.RED: (255, 40, 30)}
PLANT_WIDTHS = {
    **{"conifer": 0.62, "broadleaf": 0.95, "poplar": 0.3},
    **{"palm": 0.7, "bush": 1.6, "rock": 1.5},
}
"""As shares of their heights."""

DOWN = (0, 0, -1)
FOOTING_M = 0.3  # things reach this far into the ground, whose triangles are not exact
_WALL = {name: tile for tile, name in enumerate(WALLS)}
_CUTOUT = {name: tile for tile, name in enumerate(CUTOUTS)}


def bulb_switch(signal_index: int, light: Light) -> int:
    return 1 + signal_index * len(BULBS) + list(BULBS).index(light)


def build_prop_meshes(stage: Stage) -> tuple[Mesh, Mesh]:
    """The solid faces and the cut-outs."""
    workshop = _Workshop(stage)
    for prop in stage.scenery.props:
        workshop.make(prop)
    for level in range(1, len(stage.pavings)):
        workshop.underside(stage, level)
    return workshop.solids.mesh(), workshop.cutouts.mesh()


class _Workshop:
    def __init__(self, stage: Stage) -> None:
        self.solids, self.cutouts = Quads(), Quads()
        self._ground = stage.ground
        self._rng = np.random.default_rng(stage.look.seed)
        self._signals = {signal.id: index for index, signal in enumerate(stage.town.roads.signals)}

    def make(self, prop: Prop) -> None:
        self.solids.tag = self.cutouts.tag = prop.tag
        match prop.kind:
            case "building" if prop.design:
                self._building(prop, prop.design)
            case "car":
                self._car(prop)
            case "pole":
                self._street_lamp(prop)
            case "traffic_light":
                self._traffic_light(prop)
            case "stop_sign":
                self._post(prop.pose, prop.height_m - 0.4, prop.colour)
                self._board(prop.pose.moved(-0.1), prop.height_m - 0.45, 0.9, WHITE, "stop")
            case "pier":
                self._box(prop, -1, prop.height_m + 0.2, ("plain", "plain", None), SIGHT_M)
            case kind if kind in PLANT_WIDTHS:
                self._plant(prop)
            case _:
                self._barrier(prop)

    def underside(self, stage: Stage, level: int) -> None:
        """A bridge's sides, and the ceiling below it, which also casts its shadow."""
        self.solids.tag = TAGS["bridge"]
        outline, drop = stage.pavings[level].road | stage.pavings[level].sidewalk, (0, 0, DECK_M)
        for end, start in stage.ground.lift(edges(outline, 10), level) - (0, 0, 0.1):
            self._face([end - drop, start - drop, start, end], CONCRETE, "plain", SIGHT_M)
        for triangle in shapely.constrained_delaunay_triangles(outline.segmentize(10)).geoms:
            corners = stage.ground.lift(np.array(triangle.exterior.coords), level) - drop
            self.solids.add(
                corners.tolist(), CONCRETE, _WALL["plain"], [DOWN] * 4, SIGHT_M, facing=DOWN
            )

    def _building(self, prop: Prop, design: Building) -> None:
        has_shop = self._rng.random() < design.shops
        first_m = STOREY_M if has_shop else 0
        lowest_m = min(self._ground.height_m(*corner) for corner in prop.corners()) - prop.pose.z_m
        if lowest_m < -0.1:
            self._box(prop, lowest_m - 1, 0, ("plain", "plain", None), 100)
        if has_shop:
            self._box(prop, 0, first_m, ("shop", design.facade, None), SIGHT_M, STOREY_M)
        if prop.height_m > first_m:
            facade = (design.facade, design.facade, None)
            self._box(prop, first_m, prop.height_m, facade, SIGHT_M, STOREY_M)
        eaves = prop._replace(length_m=prop.length_m + 0.5, width_m=prop.width_m + 0.7)
        if design.roof is None:
            cornice = eaves._replace(colour=_shaded(prop.colour, 0.75))
            self._box(cornice, prop.height_m - 0.05, prop.height_m + 0.5, ("plain",) * 3, 90)
        else:
            roof, top_m = eaves._replace(colour=design.roof), prop.height_m + prop.width_m * 0.28
            ridge = (self._rng.choice([0.5, 0.95]), 0)
            self._box(roof, prop.height_m - 0.1, top_m, ("tiles", "tiles", None), SIGHT_M, 3, ridge)

    def _car(self, prop: Prop) -> None:
        self._box(prop, 0.24, 0.92, ("car_side", "car_end", "plain"), 80, taper=(0.96, 0.95))
        cabin = prop._replace(
            pose=prop.pose.moved(-0.25), length_m=prop.length_m * 0.64, width_m=prop.width_m * 0.93
        )
        self._box(cabin, 0.92, prop.height_m, ("cabin", "cabin", "plain"), 80, taper=(0.56, 0.8))
        for ahead_m in (-0.3 * prop.length_m, 0.3 * prop.length_m):
            axle = Prop("car", prop.pose.moved(ahead_m), 0.3, prop.width_m + 0.04, 0, BLACK)
            self._box(axle, -0.12, 0.3, ("plain", "plain", None), 45, taper=(2.3, 1))

    def _street_lamp(self, prop: Prop) -> None:
        self._post(prop.pose, prop.height_m, prop.colour)
        self._arm(prop.pose, prop.height_m - 0.75, prop.arm_m, prop.colour, "lamp_arm")
        lamp = prop.pose.moved(right_m=0.4 - prop.arm_m)
        self._sprite(lamp, prop.height_m - 0.2, 1.2, 1.2, (255, 236, 196), "bulb", 90, glow=-1)

    def _traffic_light(self, prop: Prop) -> None:
        heads = [(prop.pose.moved(-0.25), prop.height_m - 1.5)]
        self._post(prop.pose, 6.2 if prop.arm_m else prop.height_m - 0.4, prop.colour)
        if prop.arm_m:
            self._arm(prop.pose, 5.2, prop.arm_m, prop.colour, "beam")
            heads.append((prop.pose.moved(-0.25, -prop.arm_m), 4.9))
        for pose, foot_m in heads:
            head = Prop(prop.kind, pose, 0.3, 0.55, 0, BLACK)
            self._box(head, foot_m, foot_m + 1.5, ("plain",) * 3, 90)
            for place, (light, colour) in enumerate(BULBS.items()):
                switch = bulb_switch(self._signals[str(prop.signal)], light)
                middle_m = foot_m + 0.3 + 0.45 * place
                self._board(pose.moved(-0.2), middle_m, 0.7, colour, "bulb", switch)

    def _plant(self, prop: Prop) -> None:
        colour = _shaded(prop.colour, self._rng.uniform(0.8, 1.2))
        width_m = prop.height_m * PLANT_WIDTHS[prop.kind] * self._rng.uniform(0.85, 1.15)
        mirrored_m = width_m if self._rng.random() < 0.5 else -width_m
        size = (mirrored_m, prop.height_m + FOOTING_M)
        sway = 0 if prop.kind == "rock" else prop.height_m
        reach_m = 30 + 13 * prop.height_m
        self._sprite(prop.pose, -FOOTING_M, *size, colour, prop.kind, reach_m, sway=sway)

    def _barrier(self, prop: Prop) -> None:
        start, end = (
            prop.pose.moved(half * prop.length_m)._replace(z_m=prop.pose.z_m + half * prop.rise_m)
            for half in (-0.5, 0.5)
        )
        corners = _upright(start, end, -FOOTING_M, prop.height_m)
        repeats = max(round(prop.length_m / 2), 1)
        reach_m = 40 + 35 * prop.height_m
        self._panel(corners, prop.colour, prop.kind, reach_m, repeats)

    def _post(self, foot: Pose, height_m: float, colour: Colour) -> None:
        self.cutouts.tag = TAGS["pole"]
        self._sprite(foot, -FOOTING_M, 0.9, height_m + FOOTING_M, colour, "post", 90)

    def _arm(self, foot: Pose, low_m: float, length_m: float, colour: Colour, tile: str) -> None:
        corners = _upright(foot, foot.moved(right_m=-length_m), low_m, low_m + 1.4)
        self._panel(corners, colour, tile, 90)

    def _board(
        self, foot: Pose, middle_m: float, size_m: float, colour: Colour, tile: str, switch: int = 0
    ) -> None:
        """A square that faces the traffic. One with a switch shines."""
        left, right = (foot.moved(right_m=side * size_m / 2) for side in (-1, 1))
        corners = _upright(left, right, middle_m - size_m / 2, middle_m + size_m / 2)
        facing = (-math.cos(foot.yaw_rad), -math.sin(foot.yaw_rad), 0)
        extras = [(0, bool(switch), 0)] * 4
        self.cutouts.tag = TAGS["traffic_light" if switch else "traffic_sign"]
        self.cutouts.add(corners, colour, _CUTOUT[tile], extras, 90, facing=facing, switch=switch)

    def _panel(
        self,
        corners: Sequence[Point],
        colour: Colour,
        tile: str,
        reach_m: float,
        repeats: int = 1,
    ) -> None:
        """A cut-out that keeps its place, and is lit as a wall is."""
        (x0, y0, _), (x1, y1, _) = corners[:2]
        extras = [(0, 0, -math.atan2(y1 - y0, x1 - x0) % math.pi - math.tau)] * 4
        self.cutouts.add(corners, colour, _CUTOUT[tile], extras, reach_m, _spots(repeats, 1))

    def _sprite(
        self,
        foot: Pose,
        low_m: float,
        width_m: float,
        height_m: float,
        colour: Colour,
        tile: str,
        reach_m: float,
        glow: float = 0,
        sway: float = 0,
    ) -> None:
        """A cut-out that turns to face the camera."""
        corners = _upright(foot, foot, low_m, low_m + height_m)
        # Half of a fir's square is empty, and empty pixels cost as much as full ones.
        spots = ((0, 0), (1, 0), (0.5, 1), (0.5, 1)) if tile == "conifer" else _spots(1, 1)
        extras = [((across - 0.5) * width_m, glow, up * sway) for across, up in spots]
        margin_m = abs(width_m) / 2
        self.cutouts.add(corners, colour, _CUTOUT[tile], extras, reach_m, spots, margin_m=margin_m)

    def _box(
        self,
        prop: Prop,
        low_m: float,
        high_m: float,
        tiles: Sequence[str | None],
        reach_m: float,
        bay_m: float | None = None,
        taper: tuple[float, float] = (1, 1),
    ) -> None:
        """`tiles` cover the long sides, the ends and the top, which `taper` scales."""
        low = [(x, y, prop.pose.z_m + low_m) for x, y in prop.corners()]
        high = [(x, y, prop.pose.z_m + high_m) for x, y in prop.corners(*taper)]
        faces = [[low[i - 1], low[i], high[i], high[i - 1]] for i in range(4)]
        for corners, tile in zip(
            [*faces, high], (tiles[1], tiles[0]) * 2 + (tiles[2],), strict=True
        ):
            if tile is not None:
                self._face(corners, prop.colour, tile, reach_m, bay_m)

    def _face(
        self,
        corners: Sequence[Point],
        colour: Colour,
        tile: str,
        reach_m: float,
        bay_m: float | None = None,
    ) -> None:
        """The tile repeats a whole number of times, about once a bay."""
        first, second, _, last = corners
        ax, ay, az = (b - a for a, b in zip(first, second, strict=True))
        bx, by, bz = (b - a for a, b in zip(first, last, strict=True))
        normal = (ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)
        area = math.hypot(*normal) or 1
        normal = (normal[0] / area, normal[1] / area, normal[2] / area)
        sides_m = (math.hypot(ax, ay, az), math.hypot(bx, by, bz))
        across, up = (max(round(side_m / bay_m), 1) if bay_m else 1 for side_m in sides_m)
        self.solids.add(
            corners, colour, _WALL[tile], [normal] * 4, reach_m, _spots(across, up), facing=normal
        )


def _spots(across: int, up: int) -> Sequence[Point]:
    return (0, 0), (across, 0), (across, up), (0, up)


def _upright(left: Pose, right: Pose, low_m: float, high_m: float) -> list[Point]:
    spots = ((left, low_m), (right, low_m), (right, high_m), (left, high_m))
    return [(pose.x_m, pose.y_m, pose.z_m + up_m) for pose, up_m in spots]


def _shaded(colour: Colour, share: float) -> Colour:
    red, green, blue = (min(round(channel * share), 255) for channel in colour)
    return red, green, blue
