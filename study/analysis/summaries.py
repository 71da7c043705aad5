"""The tables behind a study's report, each a pure function of its scores."""

from itertools import product

import numpy as np
import pandas as pd

from study.analysis.rows import FINISHED, SWEPT_NETWORK, UNKNOWN, Rows
from study.analysis.statistics import Floats, Standing, seed_means
from study.spec.cells import AXES, SETUP_AXES, Selection, describe, telling_axes
from study.spec.file import Study
from study.spec.metric import Scale

_SEEN = {"True": "seen", "False": "unseen", UNKNOWN: "unknown"}

TURNS = ["left_turns", "right_turns", "corners"]

BEST, LEADS, TIED, BEHIND = "best", "leads", "cannot be told from the best", "behind"
UNTESTED, UNRIVALLED = "one seed", "not compared"


class ScoreGrid:
    """One metric of every finished model, laid out by setup and seed for the statistics.

    Only models that have finished every test count, so all are paired on the same drives.
    """

    def __init__(self, study: Study, rows: Rows, scale: Scale) -> None:
        self.scale, self.metric = scale, scale.name
        cells, runs_per_cell = study.cell_table, study.runs_per_cell
        self.setups = cells[list(SETUP_AXES)].drop_duplicates(ignore_index=True)
        self.cells = cells.assign(
            setup=cells.groupby(list(SETUP_AXES), sort=False).ngroup(),
            replicate=pd.factorize(cells["seed"])[0],
        )
        runs = rows.runs.rename(columns={"network": "trained", SWEPT_NETWORK: "network"})
        self.runs = self.cells.merge(runs, on=list(AXES))
        trained = self.runs.groupby("setup")["trained"].first()
        self.labels = self.setups.assign(network=trained.combine_first(self.setups["network"]))
        """The setups, each with the network that it really has."""
        self.names = self.labels[telling_axes(self.labels)].apply(describe, axis=1)
        finished = self.runs[self.runs["status"] == FINISHED]
        whole = finished.groupby(["setup", "replicate"])["run"].transform("size") >= runs_per_cell
        self.counted = finished[whole]
        """The runs of the models that count."""
        facts = ["run", "setup", "replicate", "test", "town", "seen_town"]
        self.all_drives = self.counted[facts].merge(rows.drives, on="run")
        self.drives = self.all_drives[self.all_drives["test"].isin(study.tests_of(self.metric))]
        """Those of the tests that have the metric."""
        self.references = rows.references

    def values(self, among: Selection) -> Floats:
        """Setups × seeds: each model's mean over the drives selected."""
        drives = among.of(self.drives)
        means = drives.groupby(["setup", "replicate"])[self.metric].mean()
        values = np.full((len(self.setups), self.cells["replicate"].max() + 1), np.nan)
        if len(means):
            values[tuple(zip(*means.index, strict=True))] = means
        return values

    def merits(self, among: Selection) -> Floats:
        """As `values`, with the sign turned where less is better."""
        return self.scale.sign * self.values(among)


def means(scores: ScoreGrid, among: Selection) -> pd.DataFrame:
    """Each setup that has a result: its axes, name, seeds, mean and 95% interval."""
    values = scores.values(among)
    estimate = seed_means(values)
    low, high = np.clip(estimate.interval(), *scores.scale.limits)
    seeds = np.isfinite(values).sum(axis=1)
    table = scores.labels.assign(name=scores.names, seeds=seeds)
    return table.assign(mean=estimate.mean, low=low, high=high)[seeds > 0]


def ranking(scores: ScoreGrid, among: Selection) -> pd.DataFrame:
    """`means`, best first, with each setup's standing and its seeds' own scores."""
    table = means(scores, among)
    table["by_seed"] = [seeds[np.isfinite(seeds)] for seeds in scores.values(among)[table.index]]
    table["standing"] = UNTESTED
    table[TURNS] = among.of(scores.drives).groupby("setup")[TURNS].mean()
    tested = table.index[table["seeds"] > 1]
    if len(tested) == 1:
        table.loc[tested, "standing"] = UNRIVALLED
    elif len(tested):
        standing = Standing(scores.merits(among)[tested])
        table.loc[tested, "standing"] = np.where(standing.beaten, BEHIND, TIED)
        wins = standing.has_winner and len(tested) == len(scores.setups)
        table.loc[tested[standing.leader], "standing"] = BEST if wins else LEADS
    return table.sort_values("mean", ascending=scores.scale.sign < 0, kind="stable")


def references(scores: ScoreGrid, among: Selection, *figures: str) -> pd.DataFrame:
    """The means of the expert and of `straight`, by driver, over the routes of these drives."""
    routes = among.of(scores.drives).value_counts(["test", "town", "route"]).reset_index()
    driven = routes.merge(scores.references)
    # A route counts as often as the models drove it.
    driven = driven.loc[driven.index.repeat(driven["count"])]
    columns = list(dict.fromkeys([scores.metric, *TURNS, *figures]))
    return driven.reindex(columns=["driver", *columns]).groupby("driver").mean().astype(float)


def headline(ranked: pd.DataFrame) -> str:
    if ranked.empty:
        return "There is no score to rank yet."
    tested = ranked[ranked["standing"] != UNTESTED]
    if tested.empty:
        return "With one seed there is no interval and no winner."
    if len(ranked) == 1:
        return "Only one setup has scores, so there is nothing to compare."
    if len(tested) == 1:
        return f"Nothing is compared: only {tested['name'].iloc[0]} has two seeds or more."
    (leader,) = tested["name"][tested["standing"].isin([BEST, LEADS])]
    if (tested["standing"] == BEST).any():
        return f"The winner is {leader}: every other setup lies behind it."
    leads = f"No winner: {leader} leads"
    if len(tested) < len(ranked):
        leads += f" the {len(tested)} setups that have two seeds or more"
    tied, others = (tested["standing"] == TIED).sum(), len(tested) - 1
    if tied == 0:
        return f"{leads}, but not every setup has the two seeds that a comparison takes."
    if tied == others:
        return f"{leads}, but no other can be told from it."
    return f"{leads}, and {tied} of the other {others} cannot be told from it."


def unfairness(scores: ScoreGrid, among: Selection) -> str | None:
    """A sentence if `among` picks other drives for some setups, as what is seen or unseen can."""
    drives = among.of(scores.drives).drop_duplicates(["setup", "test", "town", "weather"])
    shared = drives.groupby(["test", "town", "weather"])["setup"].size()
    if len(scores.counted) and drives.empty:
        return f"No finished drive has {among}, which rank_on asks for."
    if (shared < scores.counted["setup"].nunique()).any():
        return (
            f"The ranking is not a fair one: {among} picks other drives for some setups than for "
            "others. Have rank_on name a town or a weather instead."
        )
    return None


def saturation(ranked: pd.DataFrame, scale: Scale) -> str | None:
    """A sentence if the metric is at its ceiling, where it no longer tells good from better."""
    metric, best, near = scale.name, scale.metric.best, scale.metric.near
    if best is None:
        return None
    full = int(((ranked["mean"] - best).abs() <= near).sum())
    if full < min(2, len(ranked)) or ranked.empty:
        return None
    finer = "lane_score" if metric in ("driving_score", "success") else "mean_offset_m"
    return (
        f"{metric} saturates: {full} of {len(ranked)} setups are within {near:g} of {best:g}, "
        "where it cannot tell them apart. Test on harder drives"
        + ("." if metric == finer else f", or name a finer metric such as {finer} next time.")
    )


def by_condition(scores: ScoreGrid) -> dict[str, pd.DataFrame]:
    """`means` in seen and unseen towns and weather, for those that were driven."""
    driven = set(scores.drives[["seen_town", "seen_weather"]].itertuples(index=False, name=None))
    return {
        f"{_SEEN[town]} town, {_SEEN[weather]} weather": means(
            scores, Selection(seen_town=(town,), seen_weather=(weather,))
        )
        for town, weather in product(_SEEN, _SEEN)
        if (town, weather) in driven
    }


def by_test(scores: ScoreGrid) -> dict[str, pd.DataFrame]:
    """`means` for each test and town."""
    pairs = scores.drives[["test", "town"]].drop_duplicates()
    several = pairs["test"].nunique() > 1
    return {
        f"{test}: {town}" if several else town: means(scores, Selection(test=test, town=town))
        for test, town in pairs.itertuples(index=False)
    }


def models(scores: ScoreGrid, among: Selection) -> pd.DataFrame:
    """A row per model: its validation error, beside how it drove."""
    error = scores.counted.groupby(["setup", "replicate"])["validation_error"].first()
    driven = among.of(scores.drives).groupby(["setup", "replicate"])
    means = driven[list(dict.fromkeys(["driving_score", scores.metric]))].mean()
    return means.dropna(axis="columns", how="all").join(error).dropna()
