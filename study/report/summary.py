"""The tables that the page and the terminal both show, and the terminal's summary."""

import math
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from evaluate.scoring.metrics import DRILL_METRICS
from steerlab_common.tables import show_table
from study.analysis import summaries
from study.analysis.grid import ScoreGrid
from study.analysis.rows import Rows
from study.analysis.summaries import TURNS
from study.analysis.verdicts import judge
from study.report.sentences import (
    agreement,
    notes,
    searched,
    seed_spread,
    skill_losses,
    weakest_skills,
)
from study.spec.cells import Cell, Selection
from study.spec.file import Study

_SETUPS_PRINTED = 20
_LONE_FIGURES = (
    "driving_score",
    "lane_score",
    "success",
    "mean_offset_m",
    "autonomy_pct",
    *DRILL_METRICS,
)
_REFERENCES = {"expert": "the expert (the ceiling)", "straight": "never steering (the floor)"}


def summary(study: Study, rows: Rows, report: Path) -> str:
    """The report in short."""
    scores = ScoreGrid(study, rows)
    ranked = summaries.ranking(scores)
    lines, pages = [], [f"Report: {report}"]
    if len(scores.cells) == 1 and len(ranked):
        lines += [f"{show_table(table)}\n" for table in lone_tables(scores)]
        lines += weakest_skills(scores)
        for run in scores.counted.itertuples():
            if (page := report.parent / str(run.evaluation) / "report.html").is_file():
                pages.append(f"{own_page(study, str(run.test)).capitalize()}: {page}")
    elif len(ranked):
        shown = ranked.head(_SETUPS_PRINTED)
        verdicts = judge(scores).drop_duplicates("comparison")
        lines += [show_table(ranking_table(scores, shown)), summaries.headline(ranked)]
        lines += [*seed_spread(scores), *skill_losses(scores, shown), *agreement(scores)]
        lines += [f"{row.comparison}: {row.verdict}" for row in verdicts.itertuples()]
        lines += searched(scores)
    return "\n".join([*lines, *notes(scores, ranked), *pages])


def own_page(study: Study, test: str) -> str:
    """What a model's own report shows of this test."""
    drills = test in study.tests_of("drill_score")
    return "each skill, and the worst drills" if drills else "the driven paths on the map"


def leading_cell(study: Study, rows: Rows) -> Cell:
    """The first seed of the setup with the best mean, or with no ranking the first cell."""
    scores = ScoreGrid(study, rows)
    leaders = [*summaries.ranking(scores).index, 0]
    return study.cells[scores.cells["setup"].to_list().index(leaders[0])]


def ranking_table(scores: ScoreGrid, ranked: pd.DataFrame) -> pd.DataFrame:
    """The setups, and below them the expert and `straight` on the same routes."""
    others, decimals = summaries.references(scores, scores.study.rank_on), scores.scale.decimals
    others = others.assign(mean=others[scores.metric], low=math.nan, high=math.nan, seeds=0)
    table = pd.concat(
        [ranked, others.assign(name=others.index.map(_REFERENCES))], ignore_index=True
    )
    return pd.DataFrame(
        {
            "setup": table["name"],
            "seeds": [str(seeds or "") for seeds in table["seeds"]],
            f"{scores.metric} (95% interval)": with_intervals(table, decimals),
            "turns a drive": [_turns(row) for _, row in table[TURNS].iterrows()],
            "standing": table["standing"].fillna(""),
        }
    ).drop(columns=[] if table[TURNS].notna().any(axis=None) else "turns a drive")


def lone_tables(scores: ScoreGrid) -> Iterator[pd.DataFrame]:
    """For a study of one model: its scores in each test, beside the expert's and `straight`'s."""
    study = scores.study
    for test in study.evaluate:
        figures = list(filter(test.measures, dict.fromkeys([*_LONE_FIGURES, scores.metric])))
        own, rows = scores.of_metric(figures[0]), []
        for _, run in scores.counted[scores.counted["test"] == test.name].iterrows():
            among = Selection(test=(test.name,), town=run["town"])
            others = summaries.references(own, among, *figures).rename(_REFERENCES)
            count = f"{run['drives']:.0f} of {run[['drives', 'not_driven']].sum():.0f}"
            for driver, means in [("the model", run), *others.iterrows()]:
                row = {"test": test.name, "town": run["town"], "driver": driver}
                row["drills" if test.drills else "drives"] = count if means is run else ""
                rows.append({**row, **means[figures], "turns a drive": _turns(means) or None})
        table = pd.DataFrame(rows).dropna(axis="columns", how="all")
        alike = sum(bool(other.drills) == bool(test.drills) for other in study.evaluate)
        yield table if alike > 1 else table.drop(columns="test")


def _turns(means: "pd.Series[float]") -> str:
    counts = means[TURNS].dropna().items()
    return ", ".join(f"{count:.1f} {name.removesuffix('_turns')}" for name, count in counts)


def with_intervals(table: pd.DataFrame, decimals: int) -> "pd.Series[str]":
    number = f"{{:.{decimals}f}}".format
    texts = [
        number(mean)
        + (_no_interval(seeds) if pd.isna(low) else f" ({number(low)} to {number(high)})")
        for mean, low, high, seeds in table[["mean", "low", "high", "seeds"]].to_numpy()
    ]
    return pd.Series(texts, table.index, str)


def _no_interval(seeds: int) -> str:
    return " (no interval: all seeds are equal)" if seeds > 1 else ""
