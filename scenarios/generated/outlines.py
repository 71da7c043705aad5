"""The shapes of ring roads, from which all other streets grow, and of the land."""

import math
from collections.abc import Callable

from scenarios.generated.dice import Dice

Corners = list[tuple[float, float]]


def blocky(
    dice: Dice, width_m: float, height_m: float, cut_m: tuple[float, float], cuts: int
) -> Corners:
    """A rectangle round the origin. Up to `cuts` of its corners are notched, so that it bends
    both ways, or cut off at a slant."""
    corners: Corners = []
    square = (-1, -1), (1, -1), (1, 1), (-1, 1)
    cut = dice.shuffled(square)[: dice.whole(1, cuts)]
    for x, y in square:
        outer_x, outer_y = x * width_m / 2, y * height_m / 2
        inner_x = outer_x - x * min(dice.between(*cut_m), 0.36 * width_m)
        inner_y = outer_y - y * min(dice.between(*cut_m), 0.36 * height_m)
        notch = [(outer_x, inner_y), (inner_x, inner_y), (inner_x, outer_y)][:: x * y]
        corners += dice.pick([notch, notch, notch[::2]]) if (x, y) in cut else [(outer_x, outer_y)]
    return corners[:: dice.sign()]


def winding(dice: Dice, radius_m: float, count: int, roughness: float) -> Corners:
    """Corners all round the origin, each nearer or further by up to `roughness` of the radius."""
    stretch = dice.between(0.8, 1.25)
    corners = []
    for number in range(count):
        bearing_rad = math.tau * (number + dice.between(-0.2, 0.2)) / count
        away_m = radius_m * (1 + dice.between(-roughness, roughness))
        corners.append(
            (away_m * stretch * math.cos(bearing_rad), away_m / stretch * math.sin(bearing_rad))
        )
    return corners


def hills(dice: Dice) -> Callable[[float, float], float]:
    """The height of rolling land, which is nowhere steeper than about 4%."""
    waves = [(dice.between(50, 90), dice.between(0, math.tau)) for _ in range(2)]
    slope = dice.between(0.01, 0.03)

    def height_m(*place_m: float) -> float:
        return sum(
            slope * scale_m * math.sin(at_m / scale_m + phase)
            for at_m, (scale_m, phase) in zip(place_m, waves, strict=True)
        )

    return height_m
