"""The folder of a driver's drills: what was asked for, a file for each batch, and drills.csv."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from evaluate.drills.batches import TICK_COLUMNS
from evaluate.folder import INFO_FILE as ROUTES_INFO
from evaluate.folder import REPORT_FILE, TownInfo, read_info, refuse_other_work
from evaluate.leaderboard.reading import OpenRecord
from evaluate.scoring.metrics import DRILL_METRICS, Metric
from evaluate.scoring.totals import least_mean
from evaluate.scoring.users_metrics import call_metric
from simulator.world import TICK_S
from steerlab_common.registry import Registry
from steerlab_common.tables import from_text

INFO_FILE = "drills.json"
DRILLS_FILE = "drills.csv"
BATCHES = "drills"

_SCORES = {name: DRILL_METRICS[name].dtype for name in reversed(list(DRILL_METRICS))}
_COLUMNS = {
    **dict.fromkeys(("town", "drill", "skill", "weather"), "str"),
    **_SCORES,
    **dict.fromkeys(("straight_score", "start_offset_m", "start_heading_deg"), "float64"),
    **dict.fromkeys(("hit", "error", "driver", "simulator", "map"), "str"),
    "driven": "bool",
}


class DrillsInfo(OpenRecord):
    """drills.json. Its other keys are the settings."""

    format_version: int
    release: str
    commit: str | None
    identity: str  # equal identities mean equal drills
    inputs: dict[str, str] = Field(default_factory=dict)  # of the maps, skills and weathers
    metrics: dict[str, str]  # of the users' own, by their columns
    driver: str
    driver_hash: str
    simulator: str
    towns: tuple[TownInfo, ...]
    notes: tuple[str, ...]  # what a reader of the scores must know


@dataclass(frozen=True)
class DrillEvaluation:
    folder: Path
    info: DrillsInfo

    @cached_property
    def drills(self) -> pd.DataFrame:
        """drills.csv. A drill that is not done has `driven` false and no scores."""
        path = self.folder / DRILLS_FILE
        table = pd.read_csv(path, dtype=_COLUMNS, keep_default_na=False, na_values=[""])
        words = [name for name, kind in _COLUMNS.items() if kind == "str"]
        return table.assign(**{name: table[name].map(from_text) for name in words})

    @property
    def skills(self) -> pd.DataFrame:
        """A row for each skill, with its mean scores and the 95% interval of `drill_score`."""
        return drill_totals(self.drills, ["skill"])

    @property
    def missing(self) -> int:
        """How many drills running the same command again would do."""
        return int((~self.drills["driven"] & self.drills["error"].isna()).sum())

    @property
    def finished(self) -> bool:
        return (self.folder / DRILLS_FILE).exists() and not self.missing

    def batch_path(self, name: str) -> Path:
        return self.folder / BATCHES / f"{name}.parquet"


def load_drills(folder: Path) -> DrillEvaluation:
    path = Path(folder) / INFO_FILE
    return DrillEvaluation(Path(folder), DrillsInfo.checked(read_info(path), path))


def check_same(evaluation: DrillEvaluation, resumable: bool) -> None:
    """Refuse a folder that holds anything but these very drills."""
    folder, info = evaluation.folder, evaluation.info
    changed = None
    if (folder / INFO_FILE).exists():
        stored = load_drills(folder).info
        same_driver = (stored.driver, stored.driver_hash) == (info.driver, info.driver_hash)
        changed = (
            [] if stored.identity == info.identity else ["drills" if same_driver else "driver"]
        )
    refuse_other_work(folder, changed, [REPORT_FILE, DRILLS_FILE, BATCHES, ROUTES_INFO], resumable)


def drill_table(
    planned: pd.DataFrame, played: pd.DataFrame, info: DrillsInfo, metrics: Registry[Metric]
) -> pd.DataFrame:
    """drills.csv, from the drills that are planned and the rows of the batches so far."""
    table = planned.merge(played, "left", ["town", "drill"]).assign(
        driver=info.driver, simulator=info.simulator
    )
    table["map"] = table["town"].map({town.name: town.map for town in info.towns})
    table["driven"] = table.reindex(columns=["drill_score"])["drill_score"].notna()
    own = {
        name: table[table["driven"]].apply(_measured, axis=1, args=(metric,), result_type="reduce")
        for name, metric in metrics.items()
        if metric.code
    }
    return table.reindex(columns=list(_COLUMNS)).astype(_COLUMNS).assign(**own).round(6)


def _measured(row: pd.Series, metric: Metric) -> float:
    ticks = pd.DataFrame(
        {name: row[name] for name in (*TICK_COLUMNS, "lane_offset_m")}, dtype=float
    )
    ticks.insert(0, "time_s", ticks.index * TICK_S)
    assert metric.code
    value = call_metric(metric.code, ticks)
    return np.nan if value is None else value


def drill_totals(drills: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each group of the columns `by`, or one for all. Only finished drills count."""
    groups = drills.groupby(list(by), sort=False) if by else [((), drills)]
    return pd.DataFrame(dict(zip(by, key, strict=True)) | _total(rows) for key, rows in groups)


def _total(drills: pd.DataFrame) -> dict[str, Any]:
    done = drills[drills["driven"]]
    shares = done["drill_score"].to_numpy() / 100
    figures = [*_SCORES, "straight_score", *drills.columns.difference(list(_COLUMNS))]
    return {
        "drills": len(done),
        "planned": len(drills),
        **done[figures].astype(float).mean(),
        "low": 100 * least_mean(shares),
        "high": 100 * (1 - least_mean(1 - shares)),
    }
