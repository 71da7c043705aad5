"""Where a failure began, and the frames that lead from there to it."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from agents.expert import expert_steer
from evaluate.driving.trace import FRAME_TICKS, Trace
from evaluate.scoring.rules import Infraction
from evaluate.scoring.score import ScoredDrive
from scenarios.geometry import Pose
from scenarios.roads.network import RoadNetwork
from scenarios.roads.path import LanePath, PathTracker
from simulator.world import TICK_HZ

# About what the expert steers to come back from a third of a metre off centre.
_PARTED_STEER = 0.1
_SMOOTHED_TICKS = TICK_HZ // 3
_AGREED_TICKS = TICK_HZ
# For a failure that owes nothing to the steering, such as a red light.
_PLAIN_TICKS = 3 * TICK_HZ
_FRAMES_EACH = 6


class LeadUp(NamedTuple):
    infraction: Infraction | None  # None for the agent's own failure
    tick: int
    parted: int | None  # when the steering left the expert's, if it did so since the last failure
    frames: list[int]  # ticks


def lead_ups(drive: ScoredDrive, pictured: Collection[int]) -> Iterator[LeadUp]:
    """Each failure in turn. Those of one excursion share out the `pictured` ticks."""
    trace = drive.trace
    failures: list[tuple[Infraction | None, int]] = [(i, i.tick) for i in drive.score.infractions]
    failures += [(None, len(trace) - 1)] if drive.error and len(trace) else []
    if not failures:
        return
    gap = trace.ticks["steer"] - trace.ticks["expert_steer"]
    gap = gap.rolling(_SMOOTHED_TICKS, min_periods=1, center=True).mean().abs()
    agreed = np.flatnonzero(gap.rolling(_AGREED_TICKS, min_periods=1).max() < _PARTED_STEER)
    shown_to = -1
    for infraction, tick in failures:
        parted = int(agreed[agreed <= tick].max(initial=-1)) + 1
        first = parted - parted % FRAME_TICKS if parted <= tick else tick - _PLAIN_TICKS + 1
        frames = [at for at in sorted(pictured) if max(first, shown_to + 1) <= at <= tick]
        picks = np.linspace(0, len(frames) - 1, min(len(frames), _FRAMES_EACH)).round().astype(int)
        began = parted if shown_to < parted <= tick else None
        yield LeadUp(infraction, tick, began, [frames[n] for n in picks])
        shown_to = tick


def on_the_way_taken(trace: Trace, roads: RoadNetwork) -> Trace:
    """With the expert's steering for the exits that the car took.

    During the drive the expert steers for the planned exit until the car has plainly left by
    another, which would read as the driver's mistake.
    """
    if not trace.replanned_at:
        return trace
    path, steers = LanePath(roads, trace.plans[-1]), trace["expert_steer"].copy()
    tracker = PathTracker(path)
    before = trace.ticks[[*Pose._fields, "speed_mps"]].iloc[: trace.replanned_at[-1]]
    for tick, (x, y, z, yaw_rad, speed_mps) in enumerate(before.to_numpy().tolist()):
        index = tracker.update(x, y).index
        steers[tick] = expert_steer(path, index, Pose(x, y, z, yaw_rad), speed_mps)
    return replace(trace, ticks=trace.ticks.assign(expert_steer=steers))
