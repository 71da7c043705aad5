"""report.html: an evaluation's scores, and why its drives failed, in one self-contained page."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from evaluate.folder import REPORT_FILE, Evaluation, load_evaluation
from evaluate.report.drives import EVENTS_PICTURED, Detail, worst_drives
from evaluate.report.plots import CHART_HEIGHT, CHART_WIDTH, View, road_paths
from evaluate.report.terminal import main_scores, turns
from evaluate.scoring.metrics import UNAIDED, headline
from evaluate.scoring.rules import Status
from evaluate.scoring.totals import totals
from steerlab_common.pages import write_page
from steerlab_common.tables import plain_rows

_MAP_KINDS = {
    "plan": "steerlab's own street plan",
    "sketch": "a sketch, not CARLA's map",
    "opendrive": "an OpenDRIVE file",
    "server": "the server's map",
}


def write_report(folder: Path, details: Mapping[str, Detail] | None = None) -> Path:
    """Write the page of an evaluation, finished or not, from its saved files alone.

    `details` that were worked out while driving spare it scoring those drives again.
    """
    evaluation = load_evaluation(folder)
    info, routes, metrics = evaluation.info, evaluation.routes, evaluation.metrics
    roads = {town.name: evaluation.town(town.name).roads for town in info.towns}
    path = evaluation.folder / REPORT_FILE
    write_page(
        path,
        "evaluate.report",
        "report.html",
        info=info,
        rules=evaluation.rules,
        metrics=metrics,
        map_kinds=_MAP_KINDS,
        unfinished=list(_unfinished(evaluation)),
        main=main_scores(evaluation),
        headline=[
            name
            for name in dict.fromkeys([*main_scores(evaluation), *headline(metrics)])
            if not (info.settings.autonomy and name in UNAIDED)
        ],
        turns=turns,
        columns={
            name: plain_rows(totals(table, (), metrics))[0]
            for name, table in evaluation.tables.items()
        },
        endings=routes["outcome"]
        .fillna(routes["ending"])
        .fillna(routes["status"])
        .value_counts()
        .to_dict(),
        breakdowns=[(by, plain_rows(totals(routes, by, metrics))) for by in _groupings(routes)],
        maps={name: (View.around(net.points), road_paths(net)) for name, net in roads.items()},
        drives=list(worst_drives(evaluation, details or {})),
        events_pictured=EVENTS_PICTURED,
        chart_width=CHART_WIDTH,
        chart_height=CHART_HEIGHT,
    )
    return path


def _groupings(routes: pd.DataFrame) -> list[list[str]]:
    """Town, weather and both together, wherever there is more than one to compare."""
    varied = [name for name in ("town", "weather") if routes[name].nunique() > 1]
    return [[name] for name in varied] + ([varied] if len(varied) > 1 else [])


def _unfinished(evaluation: Evaluation) -> Iterator[str]:
    undrivable = [name for name, drive in evaluation.info.all_drives.items() if drive.undrivable]
    for driver, routes in evaluation.tables.items():
        if missing := (~routes["driven"] & ~routes["drive"].isin(undrivable)).sum():
            yield f"{missing:,} of the {len(routes):,} drives by {driver} are not done."
        if crashed := (routes["status"] == Status.SIMULATOR_CRASHED).sum():
            yield f"The simulator failed in {crashed:,}, at no cost to the driver."
