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
from study.analysis import skills, summaries
from study.analysis.effects import SPARE_MIXES, Effects, study_effects
from study.analysis.grid import ScoreGrid
from study.analysis.power import chance_gap
from study.analysis.rows import SETTINGS_FILE, Rows
from study.analysis.verdicts import judge
from study.report import effects, figures, heat_maps, sentences
from study.report.facts import facts, mixes
from study.report.summary import lone_tables, own_page, ranking_table, summary, with_intervals
from study.settings import SHIPPED, StudySettings
from study.spec.cells import describe, telling_axes
from study.spec.file import Study

_FIGURES = {"ranking", "skills", "effects", "heat_map", "size", "seen_unseen", "validation"}
# The keys that decide what is in the rows. The others only say how to read them.
_MAKING = ("collect", "dataset", "compositions", "maneuvers", "recipes", "fit", "evaluate")


def redraw(study: str | Path, out: Path | None = None) -> Path:
    """Draw the report again from runs.csv and drives.csv, with no model, map or trace."""
    asked = StudySettings.checked({"study": study, "out": out, "embedded": True}, "redraw")
    path, folder = asked.file, asked.folder
    settings, rows = Study.from_yaml(path), Rows.read(folder)
    if (folder / SETTINGS_FILE).exists():
        as_run = Study.from_yaml(folder / SETTINGS_FILE)
        changed = [key for key in _MAKING if getattr(settings, key) != getattr(as_run, key)]
        if changed and path.parent == SHIPPED:
            log.info("These rows are those of %s, and are drawn by it.", folder / SETTINGS_FILE)
            settings = as_run
        elif changed:
            raise UserError(
                f"The rows in {folder} were made with another '{changed[0]}' than {path} has: "
                f"see {SETTINGS_FILE} there. Run the study again, without --redraw."
            )
    metric = settings.scale.name
    if metric not in rows.drives or (len(rows.drives) and rows.drives[metric].isna().all()):
        raise UserError(
            f"{folder / 'drives.csv'} holds no {metric}, by which {path} ranks. Give the file that "
            "made these rows, or run the study without --redraw, which measures it."
        )
    if ScoreGrid(settings, rows).runs.empty:
        raise UserError(f"{folder / 'runs.csv'} holds no cell of {path}. Is it another study's?")
    with claim(folder):
        report = write_report(settings, path.stem, rows, folder)
    log.info(summary(settings, rows, report))
    return report


def write_report(study: Study, name: str, rows: Rows, folder: Path) -> Path:
    scores = ScoreGrid(study, rows)
    ranked, findings = summaries.ranking(scores), judge(scores)
    conditions, drills = summaries.by_condition(scores), skills.on_drills(scores)
    by_skill = skills.by_skill(drills)
    write_csv(ranked.drop(columns=["name", "by_seed"]), folder / "ranking.csv")
    write_csv(findings, folder / "comparisons.csv")
    fit, fitted_on = study_effects(drills) or (None, "")
    _write_if_any(by_skill.drop(columns="name"), folder / "skills.csv")
    _write_if_any(fit.table if fit else pd.DataFrame(), folder / "effects.csv")
    lone = len(scores.cells) == 1  # one model is a number, not a picture
    drawn = _figures(scores, ranked, conditions, by_skill, fit) if len(ranked) and not lone else ()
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
        lone=lone,
        alone=list(lone_tables(scores)) if lone and len(ranked) else [],
        weakest=list(sentences.weakest_skills(scores)) if lone else [],
        decimals=decimals,
        facts=list(facts(scores)),
        notes=list(sentences.notes(scores, ranked)),
        headline=summaries.headline(ranked),
        spread=list(sentences.seed_spread(scores)),
        ranking=ranking_table(scores, ranked),
        findings=findings,
        skill_metric=drills.metric,
        skills=_side_by_side(
            dict(list(by_skill.groupby("skill", sort=False))), ranked, drills.scale.decimals
        ),
        losses=list(sentences.skill_losses(scores, ranked)),
        agreement=list(sentences.agreement(scores)),
        mixes=mixes(scores),
        effects=list(effects.sentences(fit, fitted_on, drills.scale)) if fit else [],
        effect_errors=fit and effects.errors_table(fit),
        effect_decimals=drills.scale.decimals,
        spare_mixes=SPARE_MIXES,
        conditions=_side_by_side(conditions, ranked, decimals),
        tests=_side_by_side(summaries.by_test(scores), ranked, decimals),
        figures=pictures,
        limits={"setups": figures.SETUPS_DRAWN, "panels": figures.PANELS_DRAWN},
        runs=_runs(scores, folder),
        run_figures=_run_figures(study),
    )
    return folder / "report.html"


def _write_if_any(table: pd.DataFrame, path: Path) -> None:
    if len(table):
        write_csv(table, path)
    else:
        remove(path)


def _figures(
    scores: ScoreGrid,
    ranked: pd.DataFrame,
    conditions: Mapping[str, pd.DataFrame],
    by_skill: pd.DataFrame,
    fit: Effects | None,
) -> Iterator[tuple[str, Figure]]:
    scale, gap = scores.scale, chance_gap(scores)
    references = summaries.references(scores, scores.study.rank_on)[scores.metric]
    yield "ranking", figures.ranking(ranked, references, scale)
    if len(by_skill):
        grid = skills.skill_grid(by_skill, ranked).rename(ranked["name"])
        yield "skills", heat_maps.by_skill(grid, skills.on_drills(scores).scale)
    if fit and fit.table["effect"].notna().any():
        yield "effects", effects.effects_map(fit, skills.on_drills(scores).scale)
    if any(figures.panels(ranked, "composition", "size")):
        yield "heat_map", heat_maps.mix_and_size(ranked, scale, gap)
    sized = ranked[ranked["size"] != ""]
    if any(figures.panels(sized, "size")):
        yield "size", figures.against_size(sized, scale)
    if len(conditions) > 1:
        yield "seen_unseen", figures.conditions(conditions, ranked, scale)
    networks = skills.networks(scores).dropna(axis="columns", how="all")
    if min(networks.shape) > 1:
        yield "validation", figures.against_driving(networks)


def _run_figures(study: Study) -> dict[str, int]:
    """The columns of the table of runs, with their decimals."""
    shown = {"drill_score": 1, "gap_m": 3, "passed": 2, "lane_score": 1, "driving_score": 1}
    shown |= {"success": 2, "mean_offset_m": 2, "interventions_per_km": 1}
    shown.setdefault(study.scale.name, study.scale.decimals)
    return {name: decimals for name, decimals in shown.items() if study.tests_of(name)}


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
        link = f"./{quote(page)}" if run["evaluation"] and (folder / page).is_file() else None
        name = describe(pd.Series({axis: run[axis] for axis in axes}))
        shows = own_page(scores.study, run["test"])
        runs.append(run | {"name": name, "link": link, "shows": shows})
    return runs
