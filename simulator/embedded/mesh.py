"""Triangles, and the choice of those worth drawing from a place."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simulator.embedded.noise import Field
from simulator.embedded.view import View

SIGHT_M = 260.0
"""Nothing farther is drawn. The shaders sink the world below the horizon before this distance."""

STEP_M = 6.0
HEADINGS = 18
QUAD = (0, 1, 2, 0, 2, 3)

Point = Sequence[float]


class Outlook(NamedTuple):
    """A view, rounded so that one choice of triangles serves many frames."""

    x_m: float
    y_m: float
    yaw_rad: float
    spread_rad: float
    zoom: float  # how much farther small things show than in the default camera

    @classmethod
    def of(cls, view: View) -> "Outlook":
        turn = math.tau / HEADINGS
        return cls(
            round(view.x_m / STEP_M) * STEP_M,
            round(view.y_m / STEP_M) * STEP_M,
            round(view.yaw_rad / turn) % HEADINGS * turn,
            math.ceil(view.spread_rad() * 10) / 10 + turn / 2,
            round(max(view.focal_px / 80, 1) ** 0.5, 1),
        )


@dataclass(frozen=True, eq=False)
class Mesh:
    """Each array has an entry for each triangle."""

    # (n, 3, 12): position, colour, and two triples whose meaning each vertex shader gives.
    vertices: Field
    circles: Field  # (3, n): x, y and radius, seen from above
    reach_m: Field  # from how far it shows in the default camera
    facing: Field  # (2, n): the way that a wall faces, or 0 for what shows from all sides
    switch: NDArray[np.int32]  # 0, or the number of the bulb that it shows when lit

    @classmethod
    def of(
        cls,
        vertices: ArrayLike,
        reach_m: ArrayLike = SIGHT_M,
        facing: ArrayLike = (0, 0),
        switch: ArrayLike = 0,
        margin_m: ArrayLike = 0,
    ) -> "Mesh":
        """`margin_m` is how far the vertex shader may move a corner sideways."""
        triangles = np.asarray(vertices, np.float32).reshape(-1, 3, 12)
        corners, count = triangles[..., :2], len(triangles)
        middle = (corners.min(axis=1) + corners.max(axis=1)) / 2
        radius = np.linalg.norm(corners - middle[:, None], axis=2).max(axis=1) + margin_m
        return cls(
            triangles,
            np.array([*middle.T, radius], np.float32),
            np.full(count, reach_m, np.float32),
            np.full((count, 2), facing, np.float32).T.copy(),
            np.full(count, switch, np.int32),
        )

    def around(self, x_m: float, y_m: float, radius_m: float) -> NDArray[np.intp]:
        """The triangles that reach into a square."""
        x, y, radius = self.circles
        return np.flatnonzero(np.maximum(np.abs(x - x_m), np.abs(y - y_m)) < radius + radius_m)

    def visible(self, outlook: Outlook, among: NDArray[np.intp]) -> NDArray[np.intp]:
        """The triangles that some view with this outlook could see, nearest first."""
        x, y, radius = self.circles.take(among, axis=1)
        x, y, slack = x - outlook.x_m, y - outlook.y_m, STEP_M * 0.71
        cos, sin = math.cos(outlook.yaw_rad), math.sin(outlook.yaw_rad)
        ahead, aside = x * cos + y * sin, np.abs(y * cos - x * sin)
        distance = np.sqrt(x * x + y * y)
        seen = distance - radius < np.minimum(self.reach_m[among] * outlook.zoom, SIGHT_M) + slack
        if outlook.spread_rad < math.pi:
            outside = aside * math.cos(outlook.spread_rad) - ahead * math.sin(outlook.spread_rad)
            seen &= outside < radius + slack
        facing_x, facing_y = self.facing.take(among, axis=1)
        seen &= x * facing_x + y * facing_y < slack
        return among[seen][np.argsort(distance[seen], kind="stable")]


class Quads:
    """Gathers the four-sided faces of a mesh one at a time."""

    def __init__(self) -> None:
        self._vertices: list[float] = []
        self._faces: list[tuple[float, ...]] = []

    def add(
        self,
        corners: Sequence[Point],
        colour: Point,
        tile: int,
        repeats: tuple[float, float],
        extras: Sequence[Point],
        reach_m: float,
        facing: Point = (0, 0),
        switch: int = 0,
        margin_m: float = 0,
    ) -> None:
        """Corners run bottom left, bottom right, top right, top left. Colours are 0 to 255."""
        across, up = repeats
        spots = ((0, 0), (across, 0), (across, up), (0, up))
        for corner, spot, extra in zip(corners, spots, extras, strict=True):
            self._vertices += (*corner, *colour, *spot, tile, *extra)
        self._faces.append((reach_m, *facing, switch, margin_m))

    def mesh(self) -> Mesh:
        vertices = np.array(self._vertices, np.float32).reshape(-1, 4, 12)
        vertices[..., 3:6] /= 255
        faces = np.reshape(self._faces, (-1, 5)).repeat(2, axis=0)
        return Mesh.of(vertices[:, QUAD], faces[:, 0], faces[:, 1:3], faces[:, 3], faces[:, 4])
