"""Streets end at a roundabout's ring, and do not cross its island."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scenarios.plans.carriageways import SAME_LEVEL_M, Carriageway
from scenarios.plans.curves import Curve
from scenarios.plans.plan import Roundabout, where
from steerlab_common.errors import UserError

_STEP_M = 0.5


def outside_islands(way: Carriageway, roundabouts: Sequence[Roundabout]) -> list[Carriageway]:
    """The parts of a carriageway that are left when each is stopped in the middle of a ring."""
    if not roundabouts:
        return [way]
    line = way.line
    along_m = np.linspace(0, line.length_m, int(line.length_m / _STEP_M) + 2)
    points = np.array([line.at(s_m)[:3] for s_m in along_m.tolist()])
    outside = np.ones(len(points), bool)
    for roundabout in roundabouts:
        apart_m = points - roundabout.middle
        inside = np.hypot(apart_m[:, 0], apart_m[:, 1]) < roundabout.radius_m
        outside &= ~(inside & (np.abs(apart_m[:, 2]) < SAME_LEVEL_M))
    if outside.all():
        return [way]
    runs = np.flatnonzero(np.diff(outside, prepend=False, append=False)).reshape(-1, 2).tolist()
    parts = [line.between(float(along_m[a]), float(along_m[b - 1])) for a, b in runs]
    if way.street.loop and outside[0]:
        parts = [*parts[1:-1], Curve(parts[-1].pieces + parts[0].pieces)]
    if not (parts := [part for part in parts if part.pieces]):
        raise UserError(
            f"the street from {where(*way.street.corners[0][:2])} lies wholly inside a "
            "roundabout. Move it away, or remove it."
        )
    opened = way.street.model_copy(update={"loop": False})
    return [replace(way, street=opened, line=part) for part in parts]
