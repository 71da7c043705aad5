"""A study's page and figures, drawn from its file and its tables alone."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from steerlab_common.files import atomic, remove
from steerlab_common.pages import figure_uri, write_page
from steerlab_common.tables import write_csv
from study.analysis import skills, summaries
from study.analysis.effects import SPARE_MIXES, Effects, study_effects
from study.analysis.grid import ScoreGrid
from study.analysis.power import chance_gap
from study.analysis.rows import Rows
from study.analysis.verdicts import judge
from study.report import effects, figures, heat_maps, sentences
from study.report.facts import facts, mixes
from study.report.summary import lone_tables, own_page, ranking_table, with_intervals
from study.spec.cells import describe, telling_axes
from study.spec.file import Study
from study.spec.search import TRIALS_FOLDER

_FIGURES = {"ranking", "skills", "effects", "heat_map", "size", "seen_unseen", "validation"}


def write_report(study: Study, name: str, rows: Rows, folder: Path) -> Path:
    scores = ScoreGrid(study, rows)
    ranked, findings = summaries.ranking(scores), judge(scores)
    conditions, drills = summaries.by_condition(scores), skills.on_drills(scores)
    by_skill = skills.by_skill(drills)
    write_csv(ranked.drop(columns=["name", "by_seed"]), folder / "ranking.csv")
    write_csv(findings.drop(columns="decimals"), folder / "comparisons.csv")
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
        searched=list(sentences.searched(scores)),
        trials_page=_link(folder, f"{TRIALS_FOLDER}/report.html") if study.is_final_test else None,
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


def _link(folder: Path, page: str) -> str | None:
    return f"./{quote(page)}" if (folder / page).is_file() else None


def _runs(scores: ScoreGrid, folder: Path) -> list[dict[str, object]]:
    axes = [*telling_axes(scores.cells), "seed"]
    runs = []
    for run in scores.runs.sort_values(["setup", "replicate"], kind="stable").to_dict("records"):
        link = _link(folder, f"{run['evaluation']}/report.html") if run["evaluation"] else None
        name = describe(pd.Series({axis: run[axis] for axis in axes}))
        shows = own_page(scores.study, run["test"])
        runs.append(run | {"name": name, "link": link, "shows": shows})
    return runs
