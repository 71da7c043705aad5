"""Means, intervals and rates over the rows of routes.csv."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from steerlab_common.tables import show_table

SCORES = ("driving_score", "completion_pct", "success_pct", "in_lane_pct", "lane_score")
"""Each runs from 0 to 100, and has a 95% interval."""


def totals(routes: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each group of the columns `by`, or one for all. Only finished drives count."""
    groups = routes.groupby(list(by), sort=False, dropna=False) if by else [((), routes)]
    return pd.DataFrame(dict(zip(by, key, strict=True)) | _total(rows) for key, rows in groups)


def _total(routes: pd.DataFrame) -> dict[str, float]:
    done = routes[routes["driven"]]
    done = done.assign(success_pct=100 * done["success"].astype(float))
    total: dict[str, float] = {"drives": len(done), "planned": len(routes)}
    for score in SCORES:
        # Drives of one route are alike, so together they count once.
        by_route = done.groupby(["town", "route"], dropna=False)[score].mean().dropna()
        interval = _wilson if score == "success_pct" else _student
        total[score] = mean = done[score].mean()
        bounds = interval(mean, by_route) if len(by_route) > 1 else (np.nan, np.nan)
        total[f"{score}_low"], total[f"{score}_high"] = np.clip(bounds, 0, 100)

    def of(column: str) -> float:
        return done[column].astype(float).sum(min_count=1)

    km = of("driven_m") / 1000
    return total | {
        "mean_offset_m": done["mean_offset_m"].mean(),
        "km": km,
        "collisions_per_km": ratio(of("collisions"), km),
        "lane_invasions_per_km": ratio(of("lane_invasions"), km),
        "m_per_infraction": ratio(1000 * km, of("infractions")),
        "exits_taken_pct": ratio(100 * of("exits_taken"), of("junctions_met")),
    }


def _student(mean: float, by_route: pd.Series) -> tuple[float, float]:
    half = stdtrit(len(by_route) - 1, 0.975) * by_route.sem()
    return mean - half, mean + half


def _wilson(mean_pct: float, by_route: pd.Series) -> tuple[float, float]:
    """For a share: ten successes in ten have no spread, yet do not prove 100%."""
    share, pull = mean_pct / 100, ndtri(0.975) ** 2 / len(by_route)
    middle, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return 100 * (middle - half) / (1 + pull), 100 * (middle + half) / (1 + pull)


def ratio(amount: float, over: float) -> float:
    """NaN, which is written as an empty cell, where there is nothing to divide by."""
    return float(amount / over) if over > 0 else np.nan


def show_totals(routes: pd.DataFrame) -> str:
    """A table for the terminal: each town and weather, then all of them."""
    table = totals(routes, ["town", "weather"])
    if len(table) > 1:
        table = pd.concat([table, totals(routes).assign(town="all")], ignore_index=True)
    for score in ("driving_score", "lane_score"):
        figures = table[[score, f"{score}_low", f"{score}_high"]].itertuples(index=False)
        table[score] = [_with_interval(*row) for row in figures]
    shown = table[["town", "weather", "drives", *SCORES, "mean_offset_m"]]
    return show_table(shown.dropna(axis="columns", how="all"))


def _with_interval(mean: float, low: float, high: float) -> str | None:
    if np.isnan(mean):
        return None
    return f"{mean:.1f}" if np.isnan(low) else f"{mean:.1f} ({low:.1f}-{high:.1f})"
