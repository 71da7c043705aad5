"""The tables behind a study's report, each a pure function of its scores."""

from itertools import product

import numpy as np
import pandas as pd

from evaluate.scoring.metrics import DRILL_METRICS
from study.analysis.grid import ScoreGrid
from study.analysis.rows import UNKNOWN
from study.analysis.statistics import seed_means
from study.analysis.verdicts import standing
from study.spec.cells import Selection
from study.spec.metric import Scale

_SEEN = {"True": "seen", "False": "unseen", UNKNOWN: "unknown"}

TURNS = ["left_turns", "right_turns", "corners"]

BEST, LEADS, TIED, BEHIND = "best", "leads", "cannot be told from the best", "behind"
UNTESTED, UNRIVALLED = "one seed", "not compared"


def means(scores: ScoreGrid, among: Selection) -> pd.DataFrame:
    """Each setup that has a result: its axes, name, seeds, mean and 95% interval."""
    values = scores.values(among)
    estimate = seed_means(values)
    low, high = np.clip(estimate.own_interval(), *scores.scale.limits)
    seeds = np.isfinite(values).sum(axis=1)
    table = scores.labels.assign(name=scores.names, seeds=seeds)
    return table.assign(mean=estimate.mean, low=low, high=high)[seeds > 0]


def ranking(scores: ScoreGrid) -> pd.DataFrame:
    """`means`, best first, with each setup's standing and its seeds' own scores."""
    among = scores.study.rank_on
    table = means(scores, among)
    table["by_seed"] = [seeds[np.isfinite(seeds)] for seeds in scores.values(among)[table.index]]
    table["standing"] = UNTESTED
    table[TURNS] = among.of(scores.drives).groupby("setup")[TURNS].mean()
    table = table.sort_values("mean", ascending=scores.scale.sign < 0, kind="stable")
    tested = table.index[table["seeds"] > 1]
    if len(tested) == 1:
        table.loc[tested, "standing"] = UNRIVALLED
    elif len(tested):
        pairs, first = standing(scores, among), tested[0]
        table.loc[tested, "standing"] = [BEHIND if pairs.is_behind(one) else TIED for one in tested]
        wins = pairs.lead_over(first, scores.setups.index.drop(first))[0] > 0
        table.loc[first, "standing"] = BEST if wins else LEADS
    return table


def leader(ranked: pd.DataFrame) -> int:
    """Of a ranking in which setups were compared."""
    return int(ranked.index[ranked["standing"].isin([BEST, LEADS])].item())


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
    first = ranked["name"][leader(ranked)]
    if (tested["standing"] == BEST).any():
        return f"The winner is {first}: every other setup lies behind it."
    leads = f"No winner: {first} leads"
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
    harder = "in more weathers or towns" if metric in DRILL_METRICS else "on drills ('drills: 400')"
    return (
        f"{metric} saturates: {full} of {len(ranked)} setups are within {near:g} of {best:g}, "
        f"where it cannot tell them apart. Test {harder}."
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
