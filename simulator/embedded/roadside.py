"""Buildings, barriers, plants, poles and parked cars, laid out plot by plot along the roads."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np
import shapely
from shapely.ops import substring

from scenarios import vehicle
from scenarios.geometry import Pose
from scenarios.looks import Building, Look, Roadside
from simulator.embedded.ground import Ground
from simulator.embedded.paving import Paving, outlines
from simulator.embedded.props import Prop, barrier

Option = TypeVar("Option")

CLEARANCE_M = 3.3
"""Kept free beside the driving lanes: room for a hard swerve and the recovery from it."""

STOREY_M = 3.0
LONGEST_PANEL_M = 10.0
FARTHEST_PLANT_M = 60.0
CAR_COLOURS = (
    *((188, 30, 32), (30, 58, 140), (226, 226, 222), (34, 36, 40)),
    *((156, 160, 166), (206, 170, 46), (44, 92, 70)),
)


class Surveyor:
    """Walks along the edge of the space that traffic needs, and proposes what stands there."""

    def __init__(self, paving: Paving, ground: Ground, look: Look) -> None:
        self._ground, self._look, self._sidewalk = ground, look, paving.sidewalk
        self._rng = np.random.default_rng(look.seed)
        beside = (paving.sidewalk | paving.parking).buffer(0.25, quad_segs=2)
        corridor = paving.driving.buffer(CLEARANCE_M, quad_segs=3) | beside
        self._frontages = outlines(corridor.simplify(0.12))

    def props(self) -> Iterator[Prop]:
        """Proposals may overlap each other or another road."""
        for frontage in self._frontages:
            start_m, next_pole_m = 0.0, self._rng.uniform(0, 30)
            while start_m < frontage.length - 0.5:
                in_town = shapely.dwithin(self._sidewalk, frontage.interpolate(start_m), 8)
                side = self._look.street if in_town else self._look.country
                design = self._pick(side.buildings)
                end_m = min(start_m + self._rng.uniform(*design.width_m) + 1, frontage.length)
                # Reversed, so that the road lies on the left of the plot's line.
                plot = substring(frontage, end_m, start_m)
                yield from self._plot(plot, side, design)
                if end_m > next_pole_m:
                    next_pole_m += side.pole_spacing_m
                    foot = self._beside(plot, self._rng.uniform(0.1, 0.9), -0.1)
                    yield Prop("pole", foot, 0.2, 0.2, 7.5, arm_m=3.5)
                start_m = end_m

    def _plot(self, plot: shapely.LineString, side: Roadside, design: Building) -> Iterator[Prop]:
        built, fenced, parked = self._rng.random(3) < (side.built, side.fenced, side.parked)
        setback_m = self._rng.uniform(*design.setback_m)
        if built and plot.length > 5:
            yield self._building(plot, design, setback_m)
            if self._rng.random() < side.built / 2:
                yield self._building(plot, self._pick(side.buildings), setback_m + 24)
        if parked:
            yield self.parked_car(self._beside(plot, 0.5, 1.7))
        if fenced and not parked and (setback_m > 3 or not built):
            yield from self._barrier(plot, side)
        for _ in range(self._rng.poisson(side.plants_per_100_m * plot.length / 100)):
            yield self._plant(plot, side)

    def _building(self, plot: shapely.LineString, design: Building, setback_m: float) -> Prop:
        depth_m = self._rng.uniform(8, 14)
        storeys = self._rng.integers(round(design.storeys[0]), round(design.storeys[1]) + 1)
        middle = self._beside(plot, 0.5, setback_m + depth_m / 2)
        size = (plot.length - 1, depth_m, float(storeys * STOREY_M))
        return Prop("building", middle, *size, self._pick(design.colours), design=design)

    def parked_car(self, pose: Pose) -> Prop:
        size = (vehicle.LENGTH_M - 0.3, vehicle.WIDTH_M - 0.35, vehicle.HEIGHT_M)
        return Prop("car", pose, *size, self._pick(CAR_COLOURS))

    def _barrier(self, plot: shapely.LineString, side: Roadside) -> Iterator[Prop]:
        style = self._pick(side.barriers)
        posts = self._ground.lift(shapely.get_coordinates(plot.segmentize(LONGEST_PANEL_M)))
        for start, end in pairwise(posts.tolist()):
            yield barrier(style.kind, start, end, style.height_m, style.colour)

    def _plant(self, plot: shapely.LineString, side: Roadside) -> Prop:
        plant = self._pick(side.plants)
        height_m = self._rng.uniform(*plant.height_m)
        is_low = plant.kind in ("bush", "rock")
        girth_m = height_m if is_low else 0.4
        # Most stand near the road, where they are seen and where they shade it.
        back_m = 1.5 + girth_m + self._rng.random() ** 2.5 * (12 if is_low else FARTHEST_PLANT_M)
        foot = self._beside(plot, self._rng.random(), back_m)
        return Prop(plant.kind, foot, girth_m, girth_m, height_m, plant.colour)

    def _beside(self, plot: shapely.LineString, share: float, back_m: float) -> Pose:
        """On the ground, a share of the way along a plot and `back_m` from its front."""
        along_m = share * plot.length
        stations = np.clip([along_m - 1, along_m, along_m + 1], 0, None)
        before, here, after = shapely.get_coordinates(plot.interpolate(stations)).tolist()
        yaw_rad = math.atan2(after[1] - before[1], after[0] - before[0])
        x_m, y_m, _, _ = Pose(here[0], here[1], 0, yaw_rad).moved(right_m=back_m)
        return Pose(x_m, y_m, self._ground.height_m(x_m, y_m), yaw_rad)

    def _pick(self, options: Sequence[Option]) -> Option:
        return options[int(self._rng.integers(len(options)))]
