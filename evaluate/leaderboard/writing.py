"""Writes results.json in the Leaderboard's layout, with its totals."""

import json
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from evaluate.scoring.rules import COLLISIONS, Infraction, Kind, Rules, Status
from evaluate.scoring.score import RouteScore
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
_MESSAGES: dict[str, str] = {
    **dict.fromkeys(
        COLLISIONS, "Agent collided against object with type={type} and id={id} at {place}"
    ),
    Kind.RED_LIGHT: "Agent ran a red light {id} at {place}",
    Kind.STOP_SIGN: "Agent ran a stop with id={id} at {place}",
    Kind.OUTSIDE_LANES: "Agent went outside its route lanes for about {metres} meters "
    "({percent}% of the completed route)",
    Kind.DEVIATION: "Agent deviated from the route at {place}",
    Kind.BLOCKED: "Agent got blocked at {place}",
    Kind.TIMEOUT: "Route timeout.",
    Kind.MIN_SPEED: "Average speed is {percent}% of the surrounding traffic's one",
}


class Entry(NamedTuple):
    score: RouteScore
    keys: dict[str, Any]  # route_id and other labels; from a result file, all that it had


def write_results(
    path: Path,
    entries: Sequence[Entry],
    rules: Rules,
    *,
    planned: int,
    finished: bool,
    sensors: Sequence[object],
    provenance: dict[str, object],
) -> None:
    """As in the Leaderboard, only a finished run has totals."""
    kinds = [kind for kind in Kind if rules.generation == 2 or kind not in _SECOND_GENERATION]
    scores = [entry.score for entry in entries]
    total, values, labels = _totals(entries, kinds, rules) if finished else ({}, [], [])
    entry_status = _entry_status(scores, finished, rules)
    unended = [Status.STARTED, Status.NOT_DRIVEN, *[Status.SIMULATOR_CRASHED] * (not finished)]
    document = {
        "_checkpoint": {
            "global_record": total,
            "progress": [sum(score.status not in unended for score in scores), planned],
            "records": [_record(entry, n, kinds) for n, entry in enumerate(entries)],
        },
        "entry_status": entry_status,
        "eligible": entry_status in ("Finished", "Finished with agent errors"),
        "sensors": list(sensors),
        "values": values,
        "labels": labels,
        "steerlab": {"rules": rules.name, **provenance},
    }
    write_text(path, json.dumps(document, indent=2) + "\n")


def message(infraction: Infraction) -> str:
    """In the Leaderboard's own words."""
    place = (
        f"{axis}={round(float(m), 3)}" for axis, m in zip("xyz", infraction.place, strict=False)
    )
    return _MESSAGES[infraction.kind].format(
        type=infraction.other_type,
        id=infraction.other_id,
        place=f"({', '.join(place)})",
        metres=round(infraction.metres, 3),
        percent=round(100 * infraction.share, 2),
    )


def _record(entry: Entry, index: int, kinds: list[Kind]) -> dict[str, Any]:
    score, keys = entry
    lengths = {
        "route_length": score.route_length_m,
        "duration_game": score.duration_s,
        "duration_system": score.wall_s,
    }
    messages = keys.get("infractions") or {k: list(map(message, score.of_kind(k))) for k in kinds}
    record: dict[str, Any] = {"index": index, **keys} | {
        "status": _status(score),
        "infractions": {kind: [] for kind in kinds} | messages,
        "scores": _scores(score),
        "meta": keys.get("meta") or {key: n for key, n in lengths.items() if n is not None},
    }
    if score.rules.generation == 2:
        record["num_infractions"] = len(score.infractions)
        record["scores"] = _rounded(record["scores"], 6)
    return record


def _status(score: RouteScore) -> str:
    """The Leaderboard has no status for a route that its map cannot carry."""
    return "Failed" if score.status == Status.NOT_DRIVEN else score.status


def _scores(score: RouteScore) -> dict[str, float]:
    values = score.driving_score, score.completion_pct, score.penalty
    return dict(zip(_SCORE_LABELS, map(float, values), strict=True))


def _rounded(scores: dict[str, float], decimals: int) -> dict[str, float]:
    return {name: round(score, decimals) for name, score in scores.items()}


def _entry_status(scores: Sequence[RouteScore], finished: bool, rules: Rules) -> str:
    if any(score.status == Status.SIMULATOR_CRASHED for score in scores):
        return "Crashed"
    if any(score.status == Status.SENSORS_INVALID for score in scores):
        return "Rejected"
    if not finished:
        return "Started"
    if any(score.status == Status.NOT_DRIVEN for score in scores):
        return "Finished with missing data" if rules.generation == 1 else "Invalid"
    if rules.generation == 1 and not all(score.completed for score in scores):
        return "Finished with agent errors"
    return "Finished"


def _totals(
    entries: Sequence[Entry], kinds: list[Kind], rules: Rules
) -> tuple[dict[str, Any], list[str], list[str]]:
    """The global record, and its figures as text with their labels."""
    scores = [entry.score for entry in entries]
    columns = {name: [_scores(score)[name] for score in scores] for name in _SCORE_LABELS}
    means = {name: statistics.fmean(each) for name, each in columns.items()}
    spreads = {name: statistics.stdev(each) if each[1:] else 0 for name, each in columns.items()}
    if rules.generation == 2:
        means, spreads = _rounded(means, 6), _rounded(spreads, 3)
    rates = _rates(scores, kinds, rules)
    failures = [
        [keys["route_id"], n, _status(score)]
        for n, (score, keys) in enumerate(entries)
        if not score.completed
    ]
    total = {
        "index": -1,
        "route_id": -1,
        "status": "Failed" if failures else Status.COMPLETED,
        "infractions": rates,
        "scores" if rules.generation == 1 else "scores_mean": means,
        "scores_std_dev": spreads,
        "meta": {
            "total_length": sum(score.route_length_m or 0 for score in scores),
            "duration_game": sum(score.duration_s or 0 for score in scores),
            "duration_system": sum(score.wall_s or 0 for score in scores),
            "exceptions": failures,
        },
    }
    if all(score.status == Status.PERFECT for score in scores):
        total["status"] = Status.PERFECT
    values = [_as_value(figure, rules) for figure in (*means.values(), *rates.values())]
    return total, values, [*_SCORE_LABELS.values(), *(_RATE_LABELS[kind] for kind in kinds)]


def _as_value(figure: float | None, rules: Rules) -> str:
    if figure is None:
        return ""
    return f"{figure:.3f}" if rules.generation == 1 else str(figure)


def _rates(
    scores: Sequence[RouteScore], kinds: list[Kind], rules: Rules
) -> dict[Kind, float | None]:
    """Total count over total km, in 1.0 too, whose own sum of rates grows with the routes."""
    if any(score.route_length_m is None and score.completion_pct > 0 for score in scores):
        return dict.fromkeys(kinds)
    km = max(sum(s.completion_pct / 100 * (s.route_length_m or 0) / 1000 for s in scores), 0.001)
    found = {kind: [each for score in scores for each in score.of_kind(kind)] for kind in kinds}
    rates = {kind: len(found[kind]) / km for kind in kinds}
    if rules.generation == 2:
        rates[Kind.OUTSIDE_LANES] = sum(each.metres for each in found[Kind.OUTSIDE_LANES]) / 1000
    return {kind: round(rate, 3) for kind, rate in rates.items()}
