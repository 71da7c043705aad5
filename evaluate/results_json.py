"""Writes results.json in the Leaderboard's layout, with its totals."""

import json
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evaluate.leaderboard import RouteRecord, off_lane_km
from evaluate.rules import Kind, Rules, Status
from steerlab_common.files import write_text

_SCORE_LABELS = {
    "score_composed": "Avg. driving score",
    "score_route": "Avg. route completion",
    "score_penalty": "Avg. infraction penalty",
}
_RATE_LABELS = {
    Kind.PEDESTRIAN: "Collisions with pedestrians",
    Kind.VEHICLE: "Collisions with vehicles",
    Kind.LAYOUT: "Collisions with layout",
    Kind.RED_LIGHT: "Red lights infractions",
    Kind.STOP_SIGN: "Stop sign infractions",
    Kind.OUTSIDE_LANES: "Off-road infractions",
    Kind.DEVIATION: "Route deviations",
    Kind.TIMEOUT: "Route timeouts",
    Kind.BLOCKED: "Agent blocked",
    Kind.NO_YIELD: "Yield emergency vehicles infractions",
    Kind.SCENARIO_TIMEOUT: "Scenario timeouts",
    Kind.MIN_SPEED: "Min speed infractions",
}
_SECOND_GENERATION = (Kind.NO_YIELD, Kind.SCENARIO_TIMEOUT, Kind.MIN_SPEED)


def write_results(
    path: Path,
    records: Sequence[RouteRecord],
    rules: Rules,
    *,
    planned: int,
    finished: bool,
    sensors: Sequence[object],
    provenance: dict[str, object],
) -> None:
    """Write scored records. As in the Leaderboard, only a finished run has totals."""
    kinds = [kind for kind in Kind if rules.generation == 2 or kind not in _SECOND_GENERATION]
    total, values, labels = _totals(records, kinds, rules) if finished else ({}, [], [])
    entry_status = _entry_status(records, finished, rules)
    unended = (Status.STARTED,) if finished else (Status.STARTED, Status.SIMULATOR_CRASHED)
    document = {
        "_checkpoint": {
            "global_record": total,
            "progress": [sum(record.status not in unended for record in records), planned],
            "records": [_entry(record, n, kinds, rules) for n, record in enumerate(records)],
        },
        "entry_status": entry_status,
        "eligible": entry_status.startswith("Finished"),
        "sensors": list(sensors),
        "values": values,
        "labels": labels,
        "steerlab": {"rules": rules.name, **provenance},
    }
    write_text(path, json.dumps(document, indent=2) + "\n")


def _entry(record: RouteRecord, index: int, kinds: list[Kind], rules: Rules) -> dict[str, Any]:
    entry: dict[str, Any] = {"index": index} | record.model_dump(exclude_none=True)
    entry["infractions"] = {kind: [] for kind in kinds} | record.infractions
    if rules.generation == 2:
        entry["num_infractions"] = record.count(*record.infractions)
        entry["scores"] = _rounded(entry["scores"], 6)
    return entry


def _rounded(scores: dict[str, float], decimals: int) -> dict[str, float]:
    return {name: round(score, decimals) for name, score in scores.items()}


def _entry_status(records: Sequence[RouteRecord], finished: bool, rules: Rules) -> str:
    if any(record.status == Status.SIMULATOR_CRASHED for record in records):
        return "Crashed"
    if any(record.status == Status.SENSORS_INVALID for record in records):
        return "Rejected"
    if not finished:
        return "Started"
    if rules.generation == 1 and not all(record.completed for record in records):
        return "Finished with agent errors"
    return "Finished"


def _totals(
    records: Sequence[RouteRecord], kinds: list[Kind], rules: Rules
) -> tuple[dict[str, Any], list[str], list[str]]:
    """The global record, and its figures as text with their labels."""
    scores = {name: [getattr(r.scores, name) for r in records] for name in _SCORE_LABELS}
    means = {name: statistics.fmean(each) for name, each in scores.items()}
    spreads = {name: statistics.stdev(each) if each[1:] else 0 for name, each in scores.items()}
    if rules.generation == 2:
        means, spreads = _rounded(means, 6), _rounded(spreads, 3)
    rates = _rates(records, kinds, rules)
    failures = [[r.route_id, n, r.status] for n, r in enumerate(records) if not r.completed]
    total = {
        "index": -1,
        "route_id": -1,
        "status": "Failed" if failures else Status.COMPLETED,
        "infractions": rates,
        "scores" if rules.generation == 1 else "scores_mean": means,
        "scores_std_dev": spreads,
        "meta": {
            "total_length": sum(r.meta.route_length or 0 for r in records),
            "duration_game": sum(r.meta.duration_game or 0 for r in records),
            "duration_system": sum(r.meta.duration_system or 0 for r in records),
            "exceptions": failures,
        },
    }
    if rules.generation == 2 and all(record.status == Status.PERFECT for record in records):
        total["status"] = Status.PERFECT
    values = [_as_value(figure, rules) for figure in (*means.values(), *rates.values())]
    return total, values, [*_SCORE_LABELS.values(), *(_RATE_LABELS[kind] for kind in kinds)]


def _as_value(figure: float | None, rules: Rules) -> str:
    if figure is None:
        return ""
    return f"{figure:.3f}" if rules.generation == 1 else str(figure)


def _rates(
    records: Sequence[RouteRecord], kinds: list[Kind], rules: Rules
) -> dict[Kind, float | None]:
    """Total count over total km, in 1.0 too, whose own sum of rates grows with the routes."""
    if any(record.km is None and record.scores.score_route > 0 for record in records):
        return dict.fromkeys(kinds)
    km = max(sum(record.km or 0 for record in records), 0.001)
    rates = {kind: sum(record.count(kind) for record in records) / km for kind in kinds}
    if rules.generation == 2:
        rates[Kind.OUTSIDE_LANES] = sum(off_lane_km(record.infractions) for record in records)
    return {kind: round(rate, 3) for kind, rate in rates.items()}
