"""What the page and the terminal both say of a study, and the terminal's summary."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from evaluate.scoring.metrics import DRILL_METRICS
from steerlab_common.tables import show_table
from study.analysis import summaries
from study.analysis.rows import FAILED, UNKNOWN, Rows
from study.analysis.summaries import TURNS, ScoreGrid
from study.analysis.verdicts import judge
from study.spec.cells import NEW, Cell, Selection
from study.spec.file import Study
from study.spec.metric import find_scale

_SETUPS_PRINTED = 20
_LONE_FIGURES = ("driving_score", "lane_score", "success", "mean_offset_m", *DRILL_METRICS)
_REFERENCES = {"expert": "the expert (the ceiling)", "straight": "never steering (the floor)"}


def scores_of(study: Study, rows: Rows, metric: str | None = None) -> ScoreGrid:
    tests = rows.runs["test"].isin([test.name for test in study.evaluate])
    kept = replace(rows, runs=rows.runs[tests])
    return ScoreGrid(study, kept, find_scale(metric) if metric else study.scale)


def summary(study: Study, rows: Rows, report: Path) -> str:
    """The report in short."""
    scores = scores_of(study, rows)
    ranked = summaries.ranking(scores, study.rank_on)
    lines, pages = [], [f"Report: {report}"]
    if len(scores.cells) == 1 and len(ranked):
        lines.append(show_table(lone_table(scores)))
        own = (report.parent / folder / "report.html" for folder in scores.counted["evaluation"])
        pages += [f"The driven paths on the map: {page}" for page in own if page.is_file()]
    elif len(ranked):
        table = ranking_table(scores, ranked.head(_SETUPS_PRINTED), study.rank_on)
        verdicts = judge(study.comparisons, scores).drop_duplicates("comparison")
        lines += [show_table(table), summaries.headline(ranked)]
        lines += [f"{row.comparison}: {row.verdict}" for row in verdicts.itertuples()]
    return "\n".join([*lines, *notes(study, scores, ranked), *pages])


def leading_cell(study: Study, rows: Rows) -> Cell:
    """The first seed of the setup with the best mean, or with no ranking the first cell."""
    scores = scores_of(study, rows)
    leaders = [*summaries.ranking(scores, study.rank_on).index, 0]
    return study.cells[scores.cells["setup"].to_list().index(leaders[0])]


def ranking_table(scores: ScoreGrid, ranked: pd.DataFrame, among: Selection) -> pd.DataFrame:
    """The setups, and below them the expert and `straight` on the same routes."""
    others, decimals = summaries.references(scores, among), scores.scale.decimals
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


def lone_table(scores: ScoreGrid) -> pd.DataFrame:
    """For a study of one model: its scores in each test, beside the expert's and `straight`'s."""
    figures, rows = list(dict.fromkeys([*_LONE_FIGURES, scores.metric])), []
    for _, run in scores.counted.iterrows():
        others = summaries.references(
            scores, Selection(test=run["test"], town=run["town"]), *figures
        )
        drives = f"{run['drives']:.0f} of {run[['drives', 'not_driven']].sum():.0f}"
        for driver, means in [("the model", run), *others.rename(_REFERENCES).iterrows()]:
            where = {"test": run["test"], "town": run["town"], "driver": driver}
            where["drives"] = drives if means is run else ""
            rows.append({**where, **means[figures], "turns a drive": _turns(means)})
    table = pd.DataFrame(rows).dropna(axis="columns", how="all")
    return table if table["test"].nunique() > 1 else table.drop(columns="test")


def _turns(means: "pd.Series[float]") -> str:
    counts = means[TURNS].dropna().items()
    return ", ".join(f"{count:.1f} {name.removesuffix('_turns')}" for name, count in counts)


def notes(study: Study, scores: ScoreGrid, ranked: pd.DataFrame) -> Iterator[str]:
    """What a reader must know before trusting the figures."""
    done = len(scores.counted.drop_duplicates(["setup", "replicate"]))
    failures = scores.runs[scores.runs["status"] == FAILED]
    failed = len(failures.drop_duplicates(["setup", "replicate"]))
    if done < len(scores.cells):
        yield (
            f"Unfinished: {done:,} of {len(scores.cells):,} cells are finished"
            + (f" and {failed:,} failed" if failed else "")
            + ". The ranking and the verdicts rest on the finished ones, and may change."
        )
    if len(scores.setups) > 1 and (sentence := summaries.saturation(ranked, study.scale)):
        yield sentence
    if study.rank_on.wanted and (sentence := summaries.unfairness(scores, study.rank_on)):
        yield sentence
    yield from _training_notes(scores)
    if (scores.setups["start_from"] != NEW).any():
        yield "A fine-tuned model has had its parent's frames and steps as well as its own."
    noted = scores.runs[scores.runs["test_note"] != ""]
    yield from (noted["town"] + ": " + noted["test_note"]).unique()
    driven = scores.drives[scores.drives["not_driven"] == ""]
    if blank := driven[scores.metric].isna().sum():
        yield (
            f"{scores.metric} has no value for {blank:,} of the {len(driven):,} drives, "
            "and its means are over the rest."
        )
    for column in ("seen_town", "seen_weather"):
        if UNKNOWN in set(scores.drives[column]):
            what = column.removeprefix("seen_")
            yield f"Some training frames name no {what}, so a test {what} may have been seen."
    if "embedded" in set(scores.runs["simulator"]):
        yield "These are results of the embedded simulator. They are not CARLA scores."
    if any(test.junction_rule == "any" and not test.drills for test in study.evaluate):
        yield "Any legal exit from a junction is accepted: wrong turns cost nothing."


def _training_notes(scores: ScoreGrid) -> Iterator[str]:
    """Where a mix was changed or frames went unused, by each setup's first seed."""
    noted = scores.counted[scores.counted["training_note"] != ""].drop_duplicates("setup")
    for note, runs in noted.groupby("training_note", sort=False):
        yield f"{'; '.join(scores.names[runs['setup']])}: {note}"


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
