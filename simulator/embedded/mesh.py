"""Triangles, and the choice of those worth drawing from a place."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simulator.embedded.noise import Field
from simulator.embedded.view import View

SIGHT_M = 190.0
"""Nothing farther is drawn. The shaders sink the world below the horizon before this distance."""

STEP_M = 5.0
RISE_M = 1.0
HEADINGS = 24
QUAD = (0, 1, 2, 0, 2, 3)

Point = Sequence[float]
Indices = NDArray[np.intp]


class Outlook(NamedTuple):
    """A view, rounded so that one choice of triangles serves many frames."""

    x_m: float
    y_m: float
    z_m: float
    yaw_rad: float
    spread_rad: float  # to either side, at the height of the eye
    lean: float  # how many metres wider the view may be for each metre above or below the eye
    zoom: float  # how much farther small things show than in the default camera

    @classmethod
    def of(cls, view: View) -> "Outlook":
        turn = math.tau / HEADINGS
        wide = (view.width + view.height * abs(math.sin(view.roll_rad))) / 2 / view.focal_px
        diagonal = math.hypot(view.width, view.height) / 2 / view.focal_px
        return cls(
            round(view.x_m / STEP_M) * STEP_M,
            round(view.y_m / STEP_M) * STEP_M,
            round(view.z_m / RISE_M) * RISE_M,
            round(view.yaw_rad / turn) % HEADINGS * turn,
            math.ceil(math.atan(wide * abs(math.cos(view.pitch_rad))) * 20) / 20 + turn / 2,
            math.ceil(diagonal * abs(math.sin(view.pitch_rad)) * 3) / 3,
            view.zoom,
        )


@dataclass(frozen=True, eq=False)
class Mesh:
    """Each array has an entry for each triangle."""

    # (n, 3, 12): position, colour, and two triples whose meaning each vertex shader gives.
    vertices: Field
    # (11, n): a bounding sphere, the way it faces, and a point with two distances from it.
    # The triangle shows between those distances, in the default camera.
    bounds: Field
    switch: NDArray[np.int32]  # 0, or the number of the bulb that it shows when lit
    tags: NDArray[np.uint8]  # its class, for a segmentation camera

    @classmethod
    def of(
        cls,
        vertices: ArrayLike,
        tags: ArrayLike,
        reach_m: ArrayLike = SIGHT_M,
        facing: ArrayLike = (0, 0, 0),
        switch: ArrayLike = 0,
        margin_m: ArrayLike = 0,
        band: ArrayLike | None = None,
    ) -> "Mesh":
        """`margin_m` is how far a shader may move a corner. `band` takes the place of `reach_m`."""
        triangles = np.asarray(vertices, np.float32).reshape(-1, 3, 12)
        corners, count = triangles[..., :3], len(triangles)
        # The middle of the longest side lies in the triangle's plane and gives a small sphere.
        following = np.roll(corners, 1, axis=1)
        longest = np.linalg.norm(corners - following, axis=2).argmax(axis=1)
        middle = (corners + following)[np.arange(count), longest] / 2
        radius = np.linalg.norm(corners - middle[:, None], axis=2).max(axis=1) + margin_m
        if band is None:
            band = np.column_stack([middle[:, :2], 0 * radius, reach_m + radius])
        bounds = np.column_stack([middle, radius, np.full((count, 3), facing), band])
        switches, tagged = np.full(count, switch, np.int32), np.full(count, tags, np.uint8)
        return cls(triangles, bounds.T.astype(np.float32, "C"), switches, tagged)

    def around(self, x_m: float, y_m: float, radius_m: float) -> Indices:
        """The triangles that reach into a square."""
        x, y, _, radius = self.bounds[:4]
        return np.flatnonzero(np.maximum(np.abs(x - x_m), np.abs(y - y_m)) < radius + radius_m)

    def visible(self, outlook: Outlook, among: Indices) -> Indices:
        """The triangles that some view with this outlook could see, nearest first."""
        x, y, z, radius, *facing, pivot_x, pivot_y, near_m, far_m = self.bounds.take(among, axis=1)
        x, y, z, slack = x - outlook.x_m, y - outlook.y_m, z - outlook.z_m, STEP_M * 0.71
        distance = np.sqrt(x * x + y * y)
        away = np.sqrt((pivot_x - outlook.x_m) ** 2 + (pivot_y - outlook.y_m) ** 2) / outlook.zoom
        seen = (distance - radius < SIGHT_M) & (near_m <= away) & (away < far_m)

        cos, sin = math.cos(outlook.yaw_rad), math.sin(outlook.yaw_rad)
        ahead, aside = x * cos + y * sin, np.abs(y * cos - x * sin)
        outside = aside * math.cos(outlook.spread_rad) - ahead * math.sin(outlook.spread_rad)
        seen &= outside < radius + slack + outlook.lean * (np.abs(z) + radius + RISE_M)
        behind = x * facing[0] + y * facing[1] + z * facing[2]
        seen &= behind < slack * (np.abs(facing[0]) + np.abs(facing[1])) + RISE_M
        return among[seen][np.argsort(distance[seen], kind="stable")]


class Quads:
    """Gathers the four-sided faces of a mesh one at a time."""

    def __init__(self) -> None:
        self.tag = 0
        """The class of the faces that are added next."""
        self._vertices: list[float] = []
        self._faces: list[tuple[float, ...]] = []

    def add(
        self,
        corners: Sequence[Point],
        colour: Point,
        tile: int,
        extras: Sequence[Point],
        reach_m: float,
        spots: Sequence[Point] = ((0, 0), (1, 0), (1, 1), (0, 1)),
        facing: Point = (0, 0, 0),
        switch: int = 0,
        margin_m: float = 0,
    ) -> None:
        """Corners run bottom left, bottom right, top right, top left, as do `spots` in the tile.

        The top two may be the same. Colours are 0 to 255.
        """
        for corner, spot, extra in zip(corners, spots, extras, strict=True):
            self._vertices += (*corner, *colour, *spot, tile, *extra)
        self._faces.append((reach_m, *facing, switch, margin_m, self.tag))

    def mesh(self) -> Mesh:
        vertices = np.array(self._vertices, np.float32).reshape(-1, 4, 12)
        vertices[..., 3:6] /= 255
        has_top = (vertices[:, 2] != vertices[:, 3]).any(axis=1)
        kept = np.column_stack([np.ones_like(has_top), has_top]).ravel()
        faces = np.reshape(self._faces, (-1, 7)).repeat(2, axis=0)[kept]
        triangles = vertices[:, QUAD].reshape(-1, 3, 12)[kept]
        return Mesh.of(triangles, faces[:, 6], faces[:, 0], faces[:, 1:4], faces[:, 4], faces[:, 5])
