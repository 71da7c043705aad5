"""routes.csv: a row for each drive."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from steerlab_common.tables import from_text

_TEXT, _COUNT, _NUMBER = "str", "Int64", "float64"
COLUMNS = {
    "simulator": _TEXT,
    "map": _TEXT,
    "town": _TEXT,
    "route": _TEXT,
    "weather": _TEXT,
    "repeat": _COUNT,
    "status": _TEXT,
    "route_length_m": _NUMBER,
    "completion_pct": _NUMBER,
    "penalty": _NUMBER,
    "driving_score": _NUMBER,
    "success": "boolean",
    "in_lane_pct": _NUMBER,
    "lane_score": _NUMBER,
    "mean_offset_m": _NUMBER,
    "max_offset_m": _NUMBER,
    "steer_change": _NUMBER,
    "infractions": _COUNT,
    "m_per_infraction": _NUMBER,
    "collisions": _COUNT,
    "lane_invasions": _COUNT,
    "lane_invasions_per_km": _NUMBER,
    "outside_lanes_m": _NUMBER,
    "red_lights": _COUNT,
    "stop_signs": _COUNT,
    "left_turns": _COUNT,
    "right_turns": _COUNT,
    "wrong_turns": _COUNT,
    "junctions_met": _COUNT,
    "exits_taken": _COUNT,
    "distinct_road_pct": _NUMBER,
    "dead_end": "boolean",
    "driven_m": _NUMBER,
    "duration_s": _NUMBER,
    "driver": _TEXT,
    "rules": _TEXT,
    "drive": _TEXT,
    "driven": "bool",
    "error": _TEXT,
}


def route_table(rows: Iterable[Mapping[str, object]]) -> pd.DataFrame:
    """What a row does not give stays empty."""
    return pd.DataFrame(list(rows), columns=list(COLUMNS)).astype(COLUMNS).round(6)


def read_route_table(path: Path) -> pd.DataFrame:
    # A route may be named "NA" or "007", so only an empty cell is missing and no type is guessed.
    table = pd.read_csv(path, dtype=COLUMNS, keep_default_na=False, na_values=[""])
    words = [name for name, kind in COLUMNS.items() if kind == _TEXT]
    return table.assign(**{name: table[name].map(from_text) for name in words}).astype(COLUMNS)
