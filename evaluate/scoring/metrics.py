"""Every figure of a drive. routes.csv, the totals, the reports and studies all read this table."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from evaluate.scoring.infractions import red_lights_met
from evaluate.scoring.rules import COLLISIONS, Kind
from evaluate.scoring.score import RouteScore, ScoredDrive
from evaluate.scoring.turns import corners_rounded
from scenarios.commands import Command
from steerlab_common.registry import Registry
from steerlab_common.user_code import UserCode


@dataclass(frozen=True)
class Metric:
    label: str
    measure: Callable[[Any], float | None]  # of a `ScoredDrive`; None or NaN is not measured
    of_score: bool = False  # `measure` takes the `RouteScore`, which result files have too
    dtype: str = "float64"
    total: str | Callable[[pd.DataFrame], float] = "mean"  # over drives: pandas' name, or a rate
    decimals: int = 1
    higher_is_better: bool | None = None  # None where it only describes, and cannot rank
    best: float | None = None  # the value that cannot be bettered
    near: float = 0.01  # within this of the best, the metric no longer tells drivers apart
    code: UserCode | None = None  # of a user's own


def ratio(amount: float, over: float) -> float:
    """NaN, which is written as an empty cell, where there is nothing to divide by."""
    return float(amount / over) if over > 0 else math.nan


def _percent(label: str, measure: Callable[[Any], float], **options: Any) -> Metric:
    return Metric(label, measure, higher_is_better=True, best=100, near=1, **options)


def _fault(label: str, measure: Callable[[Any], float], **options: Any) -> Metric:
    return Metric(label, measure, higher_is_better=False, best=0, **options)


def _infractions(label: str, *kinds: Kind) -> Metric:
    return _fault(label, lambda score: len(score.of_kind(*kinds)), of_score=True, **_COUNT)


def _turns(label: str, way: Command) -> Metric:
    return Metric(
        label, lambda d: sum(c.came_out and c.command is way for c in d.crossings), **_COUNT
    )


def _rate(label: str, amount: str, over: str, scale: float = 1) -> Metric:
    """Its total is the sum of one column over the sum of another, not the mean of the rates."""

    def of_drive(drive: ScoredDrive) -> float:
        top, bottom = (_value(METRICS[name], drive) for name in (amount, over))
        return ratio(scale * top, bottom)

    def of_table(drives: pd.DataFrame) -> float:
        top, bottom = (drives[name].astype(float).sum(min_count=1) for name in (amount, over))
        return ratio(scale * top, bottom)

    return Metric(label, of_drive, total=of_table)


def _lane_score(drive: ScoredDrive) -> float:
    # With nothing of the route driven there is no in-lane share, but the product is 0.
    return (completion := drive.score.completion_pct) and completion * drive.lanes.in_lane_pct / 100


def _interventions(drive: ScoredDrive) -> float:
    return _count(drive.trace.interventions, drive)


def _count(ticks: Sequence[int] | None, drive: ScoredDrive) -> float:
    return math.nan if ticks is None else sum(tick < len(drive.trace) for tick in ticks)


def _autonomy_pct(drive: ScoredDrive) -> float:
    """Bojarski et al. (arXiv 1604.07316) charge each intervention 6 s of the time driven."""
    if drive.error and drive.trace.interventions is not None:
        return 0.0  # an agent that fails before it strays has not driven well
    helped = ratio(6 * _interventions(drive), drive.score.duration_s or 0)
    return 100 * (1 - min(helped, 1))  # in this order of arguments a NaN stays a NaN


def _success(score: RouteScore) -> bool:
    return score.completed and not score.of_kind(*COLLISIONS)


_COUNT: dict[str, Any] = {"dtype": "Int64", "total": "sum", "decimals": 0}
_SUM: dict[str, Any] = {"total": "sum", "decimals": 0}
_SHARE: dict[str, Any] = {"of_score": True, "decimals": 2, "higher_is_better": True, "best": 1}

METRICS = Registry[Metric]("metric").plus(
    {
        "driving_score": _percent("Driving score", lambda s: s.driving_score, of_score=True),
        "lane_score": _percent("Lane score", _lane_score),
        "completion_pct": _percent("Completion, %", lambda s: s.completion_pct, of_score=True),
        "in_lane_pct": _percent("In lane, %", lambda d: d.lanes.in_lane_pct),
        "success": Metric("Success, 0 to 1", _success, dtype="boolean", **_SHARE),
        "penalty": Metric("Penalty factor", lambda s: s.penalty, **_SHARE),
        "left_turns": _turns("Left turns", Command.LEFT),
        "right_turns": _turns("Right turns", Command.RIGHT),
        "corners": Metric("Corners", lambda d: corners_rounded(d.progress, d.lanes), **_COUNT),
        "junctions_met": Metric("Junctions met", lambda d: len(d.crossings), **_COUNT),
        "exits_taken": Metric(
            "Planned exits taken", lambda d: sum(c.as_planned for c in d.crossings), **_COUNT
        ),
        "wrong_turns": _fault(
            "Other exits taken", lambda d: sum(c.other_exit for c in d.crossings), **_COUNT
        ),
        "distinct_road_pct": Metric("Distinct road, %", lambda d: d.progress.distinct_road_pct),
        "mean_offset_m": _fault("Mean offset, m", lambda d: d.lanes.mean_offset_m, decimals=2),
        "max_offset_m": _fault(
            "Worst offset, m", lambda d: d.lanes.max_offset_m, total="max", decimals=2
        ),
        "steer_change": _fault(
            "Steering change per tick", lambda d: d.lanes.steer_change, decimals=4, near=0.001
        ),
        "lane_invasions": _fault("Lane invasions", lambda d: d.lanes.invasions, **_COUNT),
        "lane_invasions_per_km": _rate("Lane invasions per km", "lane_invasions", "driven_m", 1000),
        "lane_corrections": _fault(
            "Lane corrections", lambda d: _count(d.trace.corrections, d), **_COUNT
        ),
        "outside_lanes_m": _fault(
            "Outside the lanes, m",
            lambda d: sum(each.metres for each in d.score.of_kind(Kind.OUTSIDE_LANES)),
            **_SUM,
        ),
        "infractions": _fault("Infractions", lambda s: len(s.infractions), of_score=True, **_COUNT),
        "m_per_infraction": _rate("Metres per infraction", "driven_m", "infractions"),
        "collisions": _infractions("Collisions", *COLLISIONS),
        "vehicle_collisions": _infractions("Collisions with vehicles", Kind.VEHICLE),
        "pedestrian_collisions": _infractions("Collisions with pedestrians", Kind.PEDESTRIAN),
        "red_lights": _infractions("Red lights", Kind.RED_LIGHT),
        "red_lights_met": Metric(
            "Red lights met", lambda d: red_lights_met(d.trace, d.progress.path), **_COUNT
        ),
        "red_lights_run_pct": _rate("Red lights run, %", "red_lights", "red_lights_met", 100),
        "stop_signs": _infractions("Stop signs", Kind.STOP_SIGN),
        "autonomy_pct": _percent("Autonomy, %", _autonomy_pct),
        "interventions": _fault("Interventions", _interventions, **_COUNT),
        "interventions_per_km": _rate("Interventions per km", "interventions", "driven_m", 1000),
        "dead_end": Metric("Dead ends", lambda d: d.progress.dead_end, dtype="boolean", **_SUM),
        "route_length_m": Metric("Routes, m", lambda s: s.route_length_m, of_score=True, **_SUM),
        "driven_m": Metric("Driven, m", lambda d: d.trace.steps_m.sum(), **_SUM),
        "duration_s": Metric("Simulated time, s", lambda s: s.duration_s, of_score=True, **_SUM),
    }
)

DRILL_METRICS = Registry[Metric]("metric").plus(
    {
        "drill_score": _percent("Drill score", lambda judged: judged.drill_score),
        "gap_m": _fault("Gap to the expert, m", lambda judged: judged.gap_m, decimals=3),
        "passed": Metric(
            "Passed, 0 to 1",
            lambda judged: judged.passed,
            dtype="boolean",
            decimals=2,
            higher_is_better=True,
            best=1,
        ),
    }
)
"""Those of a drill, each measured on its `Judgement`."""


UNAIDED = ("driving_score", "lane_score", "completion_pct", "in_lane_pct", "success", "penalty")
"""A car that is put back finishes any route, so under `autonomy` these are not measured."""


def headline(metrics: Registry[Metric]) -> list[str]:
    """Those that a short table shows: the main scores, and all of the user's own."""
    main = ["driving_score", "lane_score", "completion_pct", "in_lane_pct", "success"]
    return main + [name for name in metrics if name not in METRICS]


def measure(drive: ScoredDrive | RouteScore, metrics: Registry[Metric] = METRICS) -> dict[str, Any]:
    """Each metric's value. A score without its trace has only those that need no more."""
    if isinstance(drive, RouteScore):
        return {name: metric.measure(drive) for name, metric in metrics.items() if metric.of_score}
    aided = () if drive.trace.interventions is None else UNAIDED
    return {name: _value(metric, drive) for name, metric in metrics.items() if name not in aided}


def _value(metric: Metric, drive: ScoredDrive) -> Any:
    return metric.measure(drive.score if metric.of_score else drive)
