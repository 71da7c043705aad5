"""A town from above, for the pages that show where a car has been."""

from typing import TYPE_CHECKING

import numpy as np

from scenarios.geometry import Floats, Pose
from scenarios.roads.lanes import Lane
from scenarios.roads.network import RoadNetwork
from scenarios.traffic import Shape

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = {"sidewalk": "#e9ecf0", "driving": "#c4cad3"}
"""The kinds of lane that are drawn, from the bottom up."""


def outline(lane: Lane) -> Floats:
    """(n, 2) corners of the lane's surface, about 2 m apart."""
    kept = [*range(0, len(lane.points) - 1, 4), -1]
    return np.concatenate([lane.edge(-1)[kept], lane.edge(1)[kept][::-1]])[:, :2]


def footprint(pose: Pose, shape: Shape, least_m: float) -> Floats:
    """(4, 2) corners of an actor, enlarged where it would be too small to see."""
    return np.array(pose.corners(max(shape.length_m, least_m), max(shape.width_m, least_m)))


def draw_roads(axes: "Axes", roads: RoadNetwork) -> None:
    """In metres, with y growing down the page, so that a right turn looks like one."""
    from matplotlib.collections import PolyCollection  # slow to load, and reports do without it

    for kind, colour in COLOURS.items():
        outlines = [outline(lane) for lane in roads.lanes if lane.kind == kind]
        axes.add_collection(PolyCollection(outlines, color=colour, linewidth=0.4, zorder=0))
    axes.autoscale_view()
    axes.set_aspect("equal")
    axes.yaxis.set_inverted(True)
