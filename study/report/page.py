"""A study's page and figures, drawn from its file and its tables alone."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.files import atomic, claim, remove
from steerlab_common.pages import figure_uri, write_page
from steerlab_common.tables import write_csv
from study.analysis import summaries
from study.analysis.rows import SETTINGS_FILE, Rows
from study.analysis.summaries import ScoreGrid
from study.analysis.verdicts import judge
from study.report import figures
from study.report.summary import (
    lone_table,
    notes,
    ranking_table,
    scores_of,
    summary,
    with_intervals,
)
from study.settings import StudySettings
from study.spec.cells import describe, telling_axes
from study.spec.file import Study, Test

_FIGURES = {"ranking", "heat_map", "size", "seen_unseen", "validation"}


def redraw(study: str | Path, out: Path | None = None) -> Path:
    """Draw the report again from runs.csv and drives.csv, with no model, map or trace."""
    asked = StudySettings.checked({"study": study, "out": out, "embedded": True}, "redraw")
    path, folder = asked.file, asked.folder
    settings, rows = Study.from_yaml(path), Rows.read(folder)
    if settings.scale.name not in rows.drives:
        raise UserError(
            f"{folder / 'drives.csv'} has no column {settings.scale.name}. Run the study without "
            "--redraw, which measures it on the saved drives."
        )
    if scores_of(settings, rows).runs.empty:
        raise UserError(f"{folder / 'runs.csv'} holds no cell of {path}. Is it another study's?")
    if (folder / SETTINGS_FILE).exists():
        as_run = Study.from_yaml(folder / SETTINGS_FILE)
        for key in (
            "collect",
            "dataset",
            "compositions",
            "maneuvers",
            "recipes",
            "fit",
            "evaluate",
        ):
            if getattr(settings, key) != getattr(as_run, key):
                raise UserError(
                    f"The rows in {folder} were made with another '{key}' than {path} has: "
                    f"see {SETTINGS_FILE} there. Run the study again, without --redraw."
                )
    with claim(folder):
        report = write_report(settings, path.stem, rows, folder)
    log.info(summary(settings, rows, report))
    return report


def write_report(study: Study, name: str, rows: Rows, folder: Path) -> Path:
    scores = scores_of(study, rows)
    ranked = summaries.ranking(scores, study.rank_on)
    conditions = summaries.by_condition(scores)
    findings = judge(study.comparisons, scores)
    write_csv(ranked.drop(columns=["name", "by_seed"]), folder / "ranking.csv")
    write_csv(findings, folder / "comparisons.csv")
    drawn = _figures(study, scores, ranked, conditions) if len(ranked) else ()
    pictures = {key: _saved(figure, folder / "figures" / f"{key}.pdf") for key, figure in drawn}
    for left_over in _FIGURES - pictures.keys():
        remove(folder / "figures" / f"{left_over}.pdf")
    decimals = study.scale.decimals
    write_page(
        folder / "report.html",
        "study.report",
        "study.html",
        title=study.title or name,
        study=study,
        lone=len(scores.cells) == 1,
        alone=lone_table(scores) if len(scores.cells) == 1 and len(ranked) else None,
        decimals=decimals,
        facts=list(_facts(study, scores)),
        notes=list(notes(study, scores, ranked)),
        headline=summaries.headline(ranked),
        ranking=ranking_table(scores, ranked, study.rank_on),
        findings=findings,
        conditions=_side_by_side(conditions, ranked, decimals),
        tests=_side_by_side(summaries.by_test(scores), ranked, decimals),
        figures=pictures,
        limits={"setups": figures.SETUPS_DRAWN, "panels": figures.PANELS_DRAWN},
        runs=_runs(scores, folder),
    )
    return folder / "report.html"


def _facts(study: Study, scores: ScoreGrid) -> Iterator[tuple[str, str]]:
    runs = scores.runs
    shared = _listing(scores.labels.iloc[0][scores.labels.nunique() == 1])
    steps = ", ".join(f"{n:,.0f}" for n in sorted(runs["steps"].dropna().unique()))
    steps = steps and f"; steps taken: {steps}"
    if len(scores.cells) == 1:
        yield "Model", shared + steps
    else:
        epochs = not study.fit.steps and study.fit.epochs
        budget = f"equal epochs ({epochs})" if epochs else "equal steps"
        yield "Metric", study.scale.name + (f", on {study.rank_on}" if study.rank_on.wanted else "")
        yield "Cells", f"{len(scores.cells):,}; setups: {len(scores.setups):,}"
        yield "The same for all", shared or "nothing"
        yield "Training", f"sizes are compared at {budget}{steps}"
    maps = (runs["town"] + " (" + runs["map"] + ")").unique()
    yield "Simulator", f"{', '.join(runs['simulator'].unique())}; maps: {', '.join(maps)}"
    for test in study.evaluate:
        yield f"Test {test.name}" if len(study.evaluate) > 1 else "Test", _test_facts(test)


def _test_facts(test: Test) -> str:
    weather = ", ".join(test.weathers) or "the routes' own"
    if test.drills:
        skills = ", ".join(test.skill or ["all that every network can be asked"])
        return f"{test.drills:,} drills a town; weather: {weather}; skills: {skills}"
    routes = test.routes or f"{test.route_count} routes of {test.route_length:g} m a town"
    weather += ", one to a route" if test.deal_weather else ""
    return (
        f"{routes}; weather: {weather}; junctions: {test.junction_rule}; "
        f"lights: {test.lights}; rules: {test.rules}"
        + ("; the car is put back when it strays" if test.autonomy else "")
    )


def _listing(labels: "pd.Series[str]") -> str:
    return "; ".join(f"{axis}: {value}" for axis, value in labels.items() if value)


def _figures(
    study: Study, scores: ScoreGrid, ranked: pd.DataFrame, conditions: Mapping[str, pd.DataFrame]
) -> Iterator[tuple[str, Figure]]:
    # One setup is a number, not a picture.
    if len(scores.cells) == 1:
        return
    yield (
        "ranking",
        figures.ranking(
            ranked, summaries.references(scores, study.rank_on)[scores.metric], study.scale
        ),
    )
    yield "heat_map", figures.heat_map(ranked, study.scale)
    if (ranked["size"] != "").any():
        yield "size", figures.against_size(ranked, study.scale)
    if conditions:
        yield "seen_unseen", figures.conditions(conditions, ranked, study.scale)
    if len(models := summaries.models(scores, study.rank_on)):
        yield "validation", figures.validation(models)


def _saved(figure: Figure, path: Path) -> str:
    uri = figure_uri(figure)
    figure.set_layout_engine("none")  # the layout just found serves the PDF too
    # Publishers refuse Type 3 fonts, and a date would make every redraw a change.
    with atomic(path) as draft, matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(draft, metadata={"CreationDate": None})
    return uri


def _side_by_side(
    tables: Mapping[str, pd.DataFrame], ranked: pd.DataFrame, decimals: int
) -> pd.DataFrame:
    columns = {name: with_intervals(table, decimals) for name, table in tables.items()}
    return ranked[["name"]].rename(columns={"name": "setup"}).join(pd.DataFrame(columns))


def _runs(scores: ScoreGrid, folder: Path) -> list[dict[str, object]]:
    axes = [*telling_axes(scores.cells), "seed"]
    runs = []
    for run in scores.runs.sort_values(["setup", "replicate"], kind="stable").to_dict("records"):
        page = f"{run['evaluation']}/report.html"
        link = quote(page) if run["evaluation"] and (folder / page).is_file() else None
        name = describe(pd.Series({axis: run[axis] for axis in axes}))
        runs.append(run | {"name": name, "link": link and f"./{link}"})
    return runs
