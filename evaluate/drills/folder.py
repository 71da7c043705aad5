"""The folder of a driver's drills: what was asked for, a file for each batch, and drills.csv."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evaluate.drills.batches import TICK_COLUMNS
from evaluate.folder import DRILLS_INFO_FILE, WorkInfo
from evaluate.scoring.metrics import DRILL_METRICS, Metric
from evaluate.scoring.totals import by_group, mean_interval
from evaluate.scoring.users_metrics import call_metric
from simulator.world import TICK_S
from steerlab_common.registry import Registry
from steerlab_common.tables import read_csv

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


class DrillsInfo(WorkInfo):
    FILE = DRILLS_INFO_FILE


@dataclass(frozen=True)
class DrillEvaluation:
    folder: Path
    info: DrillsInfo

    @cached_property
    def drills(self) -> pd.DataFrame:
        """drills.csv. A drill that is not done has `driven` false and no scores."""
        return read_csv(self.folder / DRILLS_FILE, _COLUMNS)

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
    return DrillEvaluation(Path(folder), DrillsInfo.read(Path(folder)))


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
    return by_group(drills, by, _total)


def _total(drills: pd.DataFrame) -> dict[str, Any]:
    done = drills[drills["driven"]]
    low, high = mean_interval(done["drill_score"].to_numpy(), 0, 100)
    figures = [*_SCORES, "straight_score", *drills.columns.difference(list(_COLUMNS))]
    return {
        "drills": len(done),
        "planned": len(drills),
        **done[figures].astype(float).mean(),
        "low": low,
        "high": high,
    }
