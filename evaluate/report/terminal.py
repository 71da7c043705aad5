"""What the terminal shows once an evaluation is over."""

import numpy as np
import pandas as pd

from evaluate.folder import REPORT_FILE, Evaluation
from evaluate.scoring.totals import totals
from steerlab_common.cli import log
from steerlab_common.tables import show_table

_ROWS_SHOWN = 30
_CAUSES_SHOWN = 5
_COLUMNS = ["town", "route", "weather", "driving_score", "in_lane_pct", "lane_score", "status"]
_TOTALS = ["driving_score", "lane_score", "completion_pct", "in_lane_pct", "success"]


def log_summary(evaluation: Evaluation, retries: int) -> None:
    info, routes = evaluation.info, evaluation.routes
    driven = routes[routes["driven"]]
    if 0 < len(driven) <= _ROWS_SHOWN:
        log.info("\n%s\n", show_table(driven[_COLUMNS], decimals=1))
    if len(driven):
        log.info("%s", show_totals(routes))
    if evaluation.expert is not None and evaluation.expert["driven"].all():
        expert = totals(evaluation.expert).iloc[0]
        scores = expert["driving_score"], expert["lane_score"]
        log.info("The expert on these routes: driving_score %.1f, lane_score %.1f.", *scores)
    for note in info.notes:
        log.info("%s", note)
    _log_causes("The agent", driven)
    _log_causes("The simulator", routes[~routes["driven"]])
    if (baseline := evaluation.expert) is not None:
        _log_causes("Under the expert, the simulator", baseline[~baseline["driven"]])
    if retries:
        log.warning("Drives begun again after a failure of the simulator: %d.", retries)
    if not evaluation.finished:
        done = pd.concat([routes, evaluation.expert])["driven"]
        log.warning(
            "UNFINISHED: %d of %d drives are scored. Run the same command to go on.",
            done.sum(),
            len(done),
        )
    report = evaluation.folder / REPORT_FILE
    log.info("Results: %s", report if report.exists() else evaluation.folder)


def show_totals(routes: pd.DataFrame) -> str:
    """Each town and weather, then all of them."""
    table = totals(routes, ["town", "weather"])
    if len(table) > 1:
        table = pd.concat([table, totals(routes).assign(town="all")], ignore_index=True)
    for score in ("driving_score", "lane_score"):
        figures = table[[score, f"{score}_low", f"{score}_high"]].itertuples(index=False)
        table[score] = [_with_interval(*row) for row in figures]
    shown = table[["town", "weather", "drives", *_TOTALS]]
    return show_table(shown.dropna(axis="columns", how="all"))


def _with_interval(mean: float, low: float, high: float) -> str | None:
    if np.isnan(mean):
        return None
    return f"{mean:.1f}" if np.isnan(low) else f"{mean:.1f} ({low:.1f}-{high:.1f})"


def _log_causes(culprit: str, routes: pd.DataFrame) -> None:
    for cause, count in routes["error"].value_counts().head(_CAUSES_SHOWN).items():
        log.warning("%s failed in %d of the drives: %s", culprit, count, cause)
