"""What the terminal shows once an evaluation is over."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from evaluate.folder import REPORT_FILE, Evaluation
from evaluate.scoring.metrics import METRICS, Metric, headline
from evaluate.scoring.rules import Rules, Status
from evaluate.scoring.totals import totals
from steerlab_common.cli import log
from steerlab_common.registry import Registry
from steerlab_common.settings import command_line
from steerlab_common.tables import show_table

_ROWS_SHOWN = 30
CAUSES_SHOWN = 5
NEXT_RECORD = "Next, record frames to train a network on: " + command_line(
    "collect", town="Town01", composition=10, size=8000
)
NEXT_STUDY = "Next, see what it takes to compare mixes of training data: " + command_line(
    "study", "compositions", dry_run=True
)
_KEY = (
    "driving_score is the share of a route that was driven, less the penalties of {rules}. "
    "lane_score is that share times the share driven in lane. success "
    "is the share of drives finished with no collision. Brackets hold 95% intervals."
)
_AUTONOMY_KEY = (
    "autonomy_pct is the share of the time that the driver needed no help, where each intervention "
    "counts as 6 s."
)
_REFERENCES_KEY = " The expert follows the map and straight never steers: a ceiling and a floor."


def log_summary(evaluation: Evaluation, retries: int) -> None:
    info, tables = evaluation.info, evaluation.tables
    if len(routes := evaluation.routes) <= _ROWS_SHOWN:
        shown = routes.assign(turns=[turns(row) for _, row in routes.iterrows()])
        shown[list(info.metrics)] = shown[list(info.metrics)].map("{:.3f}".format, "ignore")
        names = ["town", "route", "weather", *main_scores(evaluation), *info.metrics]
        log.info("\n%s", show_table(shown[[*names, "turns", "ending"]], decimals=1))
    log_totals(tables, evaluation.rules, evaluation.metrics)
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
    else:
        log.info(NEXT_STUDY if info.has_camera else NEXT_RECORD)


def log_totals(
    tables: Mapping[str, pd.DataFrame], rules: Rules, metrics: Registry[Metric] = METRICS
) -> None:
    """The first driver in each town and weather, then each driver over all its drives."""
    first, *_ = tables
    parts = totals(tables[first], ["town", "weather"], metrics)
    rows = [_row(first, total, metrics) for _, total in parts.iterrows()] if len(parts) > 1 else []
    rows += [_row(who, totals(t, (), metrics).iloc[0], metrics) for who, t in tables.items()]
    shown = pd.DataFrame(rows).dropna(axis="columns", how="all")
    log.info("\n%s\n", show_table(shown.fillna({"town": "all", "weather": "all"})))
    key = _AUTONOMY_KEY if "autonomy_pct" in shown else _KEY.format(rules=rules.title)
    key += _REFERENCES_KEY * (len(tables) > 1)
    log.info("%s", textwrap.fill(key, 100))


def main_scores(evaluation: Evaluation) -> list[str]:
    autonomy = evaluation.info.settings.autonomy
    return ["autonomy_pct", "interventions"] if autonomy else ["driving_score", "lane_score"]


def turns(figures: Mapping[str, Any] | pd.Series) -> str | None:
    """Of one drive or of a total."""
    words = {"left_turns": "left", "right_turns": "right", "corners": "corners"}
    counts = (f"{figures[n]:.0f} {word}" for n, word in words.items() if not pd.isna(figures[n]))
    return ", ".join(counts).replace(" 1 corners", " 1 corner") or None


def _row(driver: str, total: pd.Series, metrics: Registry[Metric]) -> dict[str, object]:
    return {
        "driver": driver or None,
        **{name: total.get(name) for name in ("town", "weather")},
        "drives": f"{total['drives']:.0f} of {total['planned']:.0f}",
        **{name: _mean(total, name, metrics[name].decimals) for name in headline(metrics)},
        **{name: _mean(total, name, 1) for name in ("autonomy_pct", "interventions_per_km")},
        "turns": turns(total),
    }


def _mean(total: pd.Series, name: str, decimals: int) -> str | None:
    if pd.isna(total[name]):
        return None
    text = f"{total[name]:.{decimals}f}"
    if name in ("driving_score", "lane_score") and not pd.isna(low := total[f"{name}_low"]):
        text += f" ({low:.1f}-{total[f'{name}_high']:.1f})"
    count = total[f"{name}_count"]
    return text if count == total["drives"] else f"{text} in {count:.0f}"


def _failures(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    for driver, table in tables.items():
        for status, culprit in (
            (Status.AGENT_CRASHED, "The agent"),
            (Status.SIMULATOR_CRASHED, f"Under {driver}, the simulator"),
        ):
            causes = table["error"][table["status"] == status].value_counts()
            for cause, count in causes.head(CAUSES_SHOWN).items():
                yield f"{culprit} failed in {count} of the drives: {cause}"
