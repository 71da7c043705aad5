"""The columns of an evaluation that a study keeps, and can rank by."""

from typing import NamedTuple


class Metric(NamedTuple):
    best: float  # the value that cannot be bettered
    near: float  # within this of the best, the metric no longer tells drivers apart

    @property
    def sign(self) -> int:
        """1 where more is better, and −1 where less is."""
        return 1 if self.best > 0 else -1

    @property
    def decimals(self) -> int:
        return 1 if self.near >= 1 else 3


METRICS = {
    "lane_score": Metric(100, 1),
    "driving_score": Metric(100, 1),
    "success": Metric(1, 0.01),
    "completion_pct": Metric(100, 1),
    "in_lane_pct": Metric(100, 1),
    "penalty": Metric(1, 0.01),
    "mean_offset_m": Metric(0, 0.01),
    "max_offset_m": Metric(0, 0.01),
    "steer_change": Metric(0, 0.001),
    "infractions": Metric(0, 0.01),
    "collisions": Metric(0, 0.01),
    "lane_invasions": Metric(0, 0.01),
    "outside_lanes_m": Metric(0, 0.01),
    "red_lights": Metric(0, 0.01),
    "stop_signs": Metric(0, 0.01),
    "wrong_turns": Metric(0, 0.01),
}
