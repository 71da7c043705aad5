"""How one episode's town differs from the next. It changes the picture only, never what is solid.

A network steers by whatever is always there. So each cue is sometimes faint and sometimes gone,
and light ranges as in CARLA's pictures, from a fixed, dark exposure to an adapted, pale one.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from scenarios.looks import Look

Gains = tuple[float, float, float]
_AS_IS = (1.0, 1.0, 1.0)


class Surfaces(NamedTuple):
    """The `Surfaces` block of shaders/common.glsl. Gains multiply what the look gives."""

    road: Gains = _AS_IS
    grain: float = 1.0
    sidewalk: Gains = _AS_IS
    joints: float = 1.0
    land: Gains = _AS_IS
    paved: float = 0.0  # how far the land takes the sidewalk's colour
    paint: Gains = _AS_IS
    paint_width: float = 1.2
    paint_gaps: float = 0.1  # from none at 0 to all at 1
    dash_rate: float = 1.0  # in twelfths, so that dashes stay in step from piece to piece
    dash_length: float = 1.0
    kerb_gaps: float = 0.2
    kerb_height: float = 1.0
    kerb_face: float = 1.0
    kerb_top: float = 1.0
    gloss: float = 1.0  # of a wet road
    walls: float = 0.85
    pale_walls: float = 0.0  # the share of walls that take the sidewalk's colour
    plants: float = 0.8
    shuffle: float = 0.0  # 0 to 1; moves stains, puddles, gaps and clouds


class Variation(NamedTuple):
    """The defaults are a town's fixed look."""

    surfaces: Surfaces = Surfaces()
    sun_turn_deg: float = 0.0
    sun_height: float = 1.0
    sunlight: float = 1.0
    sky: float = 1.0  # its brightness beside the ground's
    adaptation: float = 0.25  # the share of lost light that the camera gives back
    exposure: Gains = _AS_IS
    contrast: float = 0.3  # below 0 shadows are lifted, and above it crushed
    vignette: float = 0.25  # the share of the light that is lost in the corners
    streaks: float = 0.5  # how much of the falling rain shows
    car: Gains = (0.07, 0.15, 0.4)  # the blue that CARLA gives a Model 3


FIXED = Variation()


@lru_cache(8)
def variation_of(look: Look, seed: int | None) -> Variation:
    if seed is None:
        return FIXED
    rng = np.random.default_rng(seed)
    if rng.random() >= look.variety:
        return FIXED
    between = rng.uniform

    def gains(low: float, high: float, cast: float) -> Gains:
        red, green, blue = (between(low, high) * between(1 - cast, 1 + cast, 3)).tolist()
        return red, green, blue

    # One of the two may be missing altogether, but never both, or nothing would show the lane.
    # Kerbs go more often, since a network learns a sparse dashed line only where it has to.
    missing = rng.choice(["paint", "kerb", "neither"], p=[0.1, 0.35, 0.55])
    road = gains(0.7, 1.12, 0.03)
    is_plain = rng.random() < 0.5  # a sidewalk of the road's own colour
    like_road = np.multiply(road, look.road) / np.maximum(look.sidewalk, 1)
    red, green, blue = (like_road * between(0.92, 1.08)).tolist()
    surfaces = Surfaces(
        road=road,
        grain=between(0.3, 2.2),
        sidewalk=(red, green, blue) if is_plain else gains(0.65, 1.25, 0.05),
        joints=between(0, 1.3),
        land=gains(0.5, 1.3, 0.15),
        paved=float(np.clip(between(-1, 1.7), 0, 1)),
        paint=gains(0.75, 1.05, 0.06),
        paint_width=between(0.8, 1.7),
        paint_gaps=1 if missing == "paint" else between(0, 0.15 if missing == "kerb" else 0.45),
        dash_rate=int(rng.integers(9, 15)) / 12,
        dash_length=between(0.75, 1.35),
        kerb_gaps=1 if missing == "kerb" else between(0, 0.3 if missing == "paint" else 0.55),
        kerb_height=between(0.45, 1.6),
        kerb_face=between(0.3, 1.6),
        kerb_top=between(0.75, 1.2),
        gloss=between(0.6, 1.5),
        walls=between(0.3, 1.15),
        pale_walls=max(between(-0.5, 0.8), 0),
        plants=between(0.25, 1.15),
        shuffle=rng.random(),
    )
    return Variation(
        surfaces,
        sun_turn_deg=between(-180, 180),
        sun_height=between(0.4, 1.3),
        sunlight=between(0.5, 1.3),
        sky=between(0.75, 2.2),
        adaptation=between(0, 0.9),
        exposure=gains(0.75, 1.35, 0.04),
        contrast=round(between(-0.5, 0.9), 1),
        vignette=round(between(0, 0.5), 1),
        streaks=round(rng.random() ** 2, 1),
        car=gains(0.05, 0.7, 0.4),
    )
