"""The car's own body, as a camera on it sees it. It needs no OpenGL, so training can ask too."""

from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from scenarios.geometry import Floats
from simulator.embedded.view import View

# A Model 3's outline, from its published size and side view: x, half the width, and z, in metres.
_SHELL = (
    *((2.39, 0.35, 0.25), (2.39, 0.35, 0.62), (2.15, 0.8, 0.2), (2.15, 0.78, 0.72)),
    *((2.25, 0.35, 0.76), (1.85, 0.4, 0.91), (1.6, 0.92, 0.05), (1.6, 0.88, 0.88)),
    *((1.15, 0.45, 1.01), (0.9, 0.92, 0.96), (-1.7, 0.92, 0.05), (-1.7, 0.9, 1.02)),
    *((-2.39, 0.6, 0.35), (-2.33, 0.6, 1.06)),
)
_CABIN = (
    *((1.2, 0.45, 0.98), (1.0, 0.8, 0.95), (0.2, 0.5, 1.42), (0.1, 0.6, 1.39)),
    *((-0.35, 0.52, 1.47), (-1.0, 0.52, 1.41), (-1.5, 0.8, 1.0), (-1.95, 0.55, 1.06)),
)
_MOST_RAYS_ACROSS = 320


class Bodywork(NamedTuple):
    """A value for each pixel of the rows from `top` down."""

    top: int
    cover: NDArray[np.bool_]
    diffuse: NDArray[np.float32]  # how much of the paint's colour shows
    sheen: NDArray[np.float32]  # how much of the sky it mirrors


@lru_cache(8)
def bodywork(mount: View) -> Bodywork | None:
    """`mount` is a view from a car at the origin that faces along x. None if it sees no body."""
    eye, rays = np.array(mount[:3]), _rays(mount)
    shell_m, shell_normal, _ = _cast(_planes(_SHELL), eye, rays)
    cabin_m, cabin_normal, is_inside = _cast(_planes(_CABIN), eye, rays)
    _, aside_m, up_m = np.abs(eye + rays * np.minimum(cabin_m, 99)[..., None]).transpose(2, 0, 1)
    is_pillar = (np.abs(cabin_normal[..., 0]) > 0.25) & (aside_m > 1.17 - 0.45 * up_m)
    is_glass = (up_m < 1.39) & ~is_pillar
    if is_inside:
        cabin_m[is_glass] = np.inf
    if not (cover := np.isfinite(np.minimum(shell_m, cabin_m))).any():
        return None
    is_cabin = cabin_m < shell_m
    facets = np.where(is_cabin[..., None], cabin_normal, shell_normal) * cover[..., None]
    # Blurring rounds the facets.
    normal = np.asarray(cv2.GaussianBlur(facets, (0, 0), rays.shape[1] / 60), float)
    normal /= np.linalg.norm(normal, axis=2, keepdims=True) + 1e-6
    diffuse = (0.6 + 0.4 * normal[..., 2]) * np.where(is_cabin & (is_glass | is_inside), 0.2, 1)
    sheen = (0.06 + 0.7 * (1 - np.abs((normal * rays).sum(axis=2))) ** 3) * ~(is_cabin & is_inside)
    coarse = np.dstack([cover, diffuse, sheen]).astype(np.float32)
    layers = np.asarray(cv2.resize(coarse, (mount.width, mount.height)), np.float32)
    top = int((layers[..., 0] >= 0.5).any(axis=1).argmax())
    return Bodywork(top, layers[top:, :, 0] >= 0.5, layers[top:, :, 1], layers[top:, :, 2])


def _rays(mount: View) -> Floats:
    shrink = min(_MOST_RAYS_ACROSS / max(mount.width, mount.height), 1)
    across, down = (
        ((np.arange(count) + 0.5) / count - 0.5) * pixels / mount.focal_px
        for pixels in (mount.width, mount.height)
        for count in [max(round(pixels * shrink), 1)]
    )
    rays = np.dstack(np.broadcast_arrays(across, down[:, None], 1.0)) @ mount.axes()
    return rays / np.linalg.norm(rays, axis=2, keepdims=True)


@cache
def _planes(half: tuple[tuple[float, float, float], ...]) -> Floats:
    """Rows of an outward normal and an offset, for the hull of these points and their mirror."""
    hull = ConvexHull(np.concatenate([half, np.multiply(half, (1, -1, 1))]))
    return np.unique(hull.equations.round(6), axis=0)


def _cast(planes: Floats, eye: Floats, rays: Floats) -> tuple[Floats, Floats, bool]:
    """How far each ray runs to a convex hull, the normal there, and whether the eye is inside."""
    outside_m = (planes[:, :3] @ eye + planes[:, 3]).astype(np.float32)
    leaving = (rays @ planes[:, :3].T).astype(np.float32) + 1e-9
    crossing_m = -outside_m / leaving
    entries_m, exits_m = (
        np.where(leaving < 0, crossing_m, 0),
        np.where(leaving > 0, crossing_m, 1e6),
    )
    if outside_m.max() < 0:
        return exits_m.min(axis=2), -planes[exits_m.argmin(axis=2), :3], True
    entry_m = entries_m.max(axis=2)
    entry_m[entry_m >= exits_m.min(axis=2)] = np.inf
    return entry_m, planes[entries_m.argmax(axis=2), :3], False
