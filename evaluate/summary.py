"""What the terminal shows once an evaluation is over."""

import pandas as pd

from evaluate.folder import REPORT_FILE, Evaluation
from evaluate.notes import notes_on
from evaluate.totals import show_totals, totals
from steerlab_common.cli import log
from steerlab_common.tables import show_table

_ROWS_SHOWN = 30
_CAUSES_SHOWN = 5
_COLUMNS = ["town", "route", "weather", "driving_score", "in_lane_pct", "lane_score", "status"]


def log_summary(evaluation: Evaluation, retries: int) -> None:
    info, routes = evaluation.info, evaluation.routes
    driven = routes[routes["driven"]]
    log.info("\n%s, by rules %s. Simulator: %s.", info.driver, info.rules, info.simulator)
    if 0 < len(driven) <= _ROWS_SHOWN:
        log.info("%s\n", show_table(driven[_COLUMNS], decimals=1))
    if len(driven):
        log.info("%s", show_totals(routes))
    if evaluation.expert is not None and evaluation.expert["driven"].all():
        expert = totals(evaluation.expert).iloc[0]
        scores = expert["driving_score"], expert["lane_score"]
        log.info("The expert on these routes: driving_score %.1f, lane_score %.1f.", *scores)
    for note in notes_on(evaluation):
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


def _log_causes(culprit: str, routes: pd.DataFrame) -> None:
    for cause, count in routes["error"].value_counts().head(_CAUSES_SHOWN).items():
        log.warning("%s failed in %d of the drives: %s", culprit, count, cause)
