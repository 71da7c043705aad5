"""What the terminal shows once an evaluation is over."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from evaluate.folder import REPORT_FILE, Evaluation
from evaluate.scoring.metrics import HEADLINE, METRICS
from evaluate.scoring.rules import Rules, Status
from evaluate.scoring.totals import totals
from steerlab_common.cli import log
from steerlab_common.settings import command_line
from steerlab_common.tables import show_table

_ROWS_SHOWN = 30
_CAUSES_SHOWN = 5
_KEY = (
    "driving_score is the share of a route that was driven, less the penalties of the CARLA "
    "Leaderboard's {rules} rules. lane_score is that share times the share driven in lane. success "
    "is the share of drives finished with no collision. Brackets hold 95% intervals."
)
_REFERENCES_KEY = " The expert follows the map and straight never steers: a ceiling and a floor."


def log_summary(evaluation: Evaluation, retries: int) -> None:
    info, tables = evaluation.info, evaluation.tables
    if len(routes := evaluation.routes) <= _ROWS_SHOWN:
        shown = routes.assign(turns=[turns(row) for _, row in routes.iterrows()])
        names = ["town", "route", "weather", "driving_score", "lane_score", "turns", "ending"]
        log.info("\n%s", show_table(shown[names], decimals=1))
    log_totals(tables, evaluation.rules)
    for note in info.notes:
        log.info("%s", note)
    for warning in _failures(tables):
        log.warning("%s", warning)
    if retries:
        log.warning("Drives begun again after a failure of the simulator: %d.", retries)
    report = evaluation.folder / REPORT_FILE
    log.info("\nResults: %s", report if report.exists() else evaluation.folder)
    if evaluation.missing:
        log.warning(
            "UNFINISHED: %d of %d drives are not done. Next, run the same command to go on.",
            evaluation.missing,
            len(info.all_drives),
        )
    elif info.has_camera:
        dry_run = command_line("study", "compositions", dry_run=True)
        log.info("Next, see what it takes to compare mixes of training data: %s", dry_run)
    else:
        record = command_line("collect", town="Town01", composition=10, size=8000)
        log.info("Next, record frames to train a network on: %s", record)


def log_totals(tables: Mapping[str, pd.DataFrame], rules: Rules) -> None:
    """The first driver in each town and weather, then each driver over all its drives."""
    first, *_ = tables
    parts = totals(tables[first], ["town", "weather"])
    rows = [_row(first, total) for _, total in parts.iterrows()] if len(parts) > 1 else []
    rows += [_row(driver, totals(table).iloc[0]) for driver, table in tables.items()]
    shown = pd.DataFrame(rows).dropna(axis="columns", how="all")
    log.info("\n%s\n", show_table(shown.fillna({"town": "all", "weather": "all"})))
    key = _KEY.format(rules=rules.name) + _REFERENCES_KEY * (len(tables) > 1)
    log.info("%s", textwrap.fill(key, 100))


def turns(figures: Mapping[str, Any] | pd.Series) -> str | None:
    """Of one drive or of a total."""
    words = {"left_turns": "left", "right_turns": "right", "corners": "corners"}
    counts = (f"{figures[n]:.0f} {word}" for n, word in words.items() if not pd.isna(figures[n]))
    return ", ".join(counts).replace(" 1 corners", " 1 corner") or None


def _row(driver: str, total: pd.Series) -> dict[str, object]:
    where = {name: total.get(name) for name in ("town", "weather")}
    row = {
        "driver": driver or None,
        **where,
        "drives": "{drives:.0f} of {planned:.0f}".format(**total),
    }
    for name in HEADLINE:
        low, mean, high = (
            f"{total[key]:.{METRICS[name].decimals}f}"
            for key in (f"{name}_low", name, f"{name}_high")
        )
        bounded = name.endswith("_score") and low != "nan"
        row[name] = f"{mean} ({low}-{high})" if bounded else None if mean == "nan" else mean
    return row | {"turns": turns(total)}


def _failures(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    for driver, table in tables.items():
        for status, culprit in (
            (Status.AGENT_CRASHED, "The agent"),
            (Status.SIMULATOR_CRASHED, f"Under {driver}, the simulator"),
        ):
            causes = table["error"][table["status"] == status].value_counts()
            for cause, count in causes.head(_CAUSES_SHOWN).items():
                yield f"{culprit} failed in {count} of the drives: {cause}"
