"""Small towns, and traces made up by hand so that the right score is known."""

import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from evaluate.driving.trace import COLUMNS, Trace
from evaluate.scoring.rules import RULES
from evaluate.scoring.score import score_drive
from scenarios.roads.planner import path_through
from scenarios.towns import load_town

# Along x from 0 to 300, in the lane at y = 2, with a crossing at x = 200.
CROSSING = """
streets:
  - {points: [[0, 0], [300, 0]], dead_end: true}
  - {points: [[200, -80], [200, 80]], dead_end: true}
"""
STOP_SIGN = CROSSING + "stop_signs: [[200, 0]]"
AVENUE = "streets: [{points: [[0, 0], [300, 0]], lanes: 2, dead_end: true}]"


@cache
def town(plan=CROSSING, look="bare"):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "Small.yaml")
        path.write_text(f"{plan}\nlook: '{Path(__file__).with_name(f'{look}_look.yaml')}'")
        return load_town(path)


def route(*points, plan=CROSSING):
    """The lane path through (x, y) points."""
    return path_through(town(plan).roads, [(x, y, 0, None) for x, y in points])


def through(*points, step_m=0.1):
    """Places every `step_m` along straight lines through (x, y) points."""
    points = np.array(points, float)
    s_m = np.append(0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)))
    at = np.arange(0, s_m[-1] + step_m / 2, step_m)
    return np.column_stack([np.interp(at, s_m, points[:, 0]), np.interp(at, s_m, points[:, 1])])


def standing(point, seconds):
    return np.tile(np.array(point, float), (round(30 * seconds), 1))


def trace_of(path, *stretches, **events):
    """A car at each of these places in turn, a tick apart, facing the way that it moves."""
    xy = np.concatenate(stretches)
    moves = np.diff(xy, axis=0, append=xy[-1:])
    speed_mps = 30 * np.hypot(*moves.T)
    yaw_rad = pd.Series(np.where(speed_mps > 0, np.arctan2(moves[:, 1], moves[:, 0]), np.nan))
    ticks = pd.DataFrame(
        {
            "time_s": np.arange(len(xy)) / 30,
            "x_m": xy[:, 0],
            "y_m": xy[:, 1],
            "yaw_rad": yaw_rad.ffill().fillna(0),
            "speed_mps": speed_mps,
            "command": "follow",
        }
    )
    ticks = ticks.reindex(columns=list(COLUMNS), fill_value=0).astype(COLUMNS)
    return Trace(ticks, (path.places,), **events)


def score_of(path, *stretches, rules="1.0", **events):
    return score_drive(trace_of(path, *stretches, **events), path.roads, RULES[rules])


def earned(scored):
    return dict(Counter(infraction.kind for infraction in scored.score.infractions))
