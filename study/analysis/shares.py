"""What each setup's mix contains."""

from typing import Any

import pandas as pd

from scenarios.compositions import COMPOSITIONS, load_composition
from steerlab_common.records import yaml_names
from study.analysis.grid import ScoreGrid
from study.spec.cells import Weights
from study.spec.file import Study


def percents(scores: ScoreGrid) -> pd.DataFrame:
    """A row for each finished setup, with each maneuver's percent, and NaN for those it lacks."""
    told, rows = _told(scores.study), {}
    for run in scores.counted.sort_values("setup").drop_duplicates("setup").itertuples():
        if mix := run.shares or told.get(str(run.composition)):
            exact = load_composition(mix).shares
            rows[run.setup] = {name: round(100 * float(one), 1) for name, one in exact.items()}
    return pd.DataFrame(list(rows.values()), list(rows)).sort_index(axis="columns")


def _told(study: Study) -> dict[str, Any]:
    """Rows of format 1 have no shares, but their mix may be shipped or written in the study."""
    swept = {cell.composition for cell in study.cells}
    shipped = {name: name for name in yaml_names(COMPOSITIONS)}
    return {
        **shipped,
        **{m: m.weights for m in swept if isinstance(m, Weights)},
        **study.compositions,
    }
