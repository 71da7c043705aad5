"""A study's figures, drawn from the tables of `study.analysis`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import StrMethodFormatter

from steerlab_common.pages import plot_text
from study.analysis.skills import correlations
from study.analysis.summaries import BEHIND, BEST, LEADS, TIED, UNRIVALLED, UNTESTED
from study.spec.cells import SETUP_AXES, describe
from study.spec.metric import Scale

SETUPS_DRAWN = 40
PANELS_DRAWN = 6

WIDTH_IN = 9.5
_STANDINGS = {
    BEST: "#2e7d32",
    LEADS: "#0d2f6b",
    TIED: "#3d8fe0",
    BEHIND: "#c25400",
    UNRIVALLED: "#3d8fe0",
    UNTESTED: "#5c6775",
}
_MARKERS = "os^DvPX*h"


def ranking(ranked: pd.DataFrame, references: "pd.Series[float]", scale: Scale) -> Figure:
    shown = ranked.head(SETUPS_DRAWN)
    figure, axes = _setup_rows(shown["name"], scale, row_in=0.27)
    colours = shown["standing"].map(_STANDINGS)
    rows = np.arange(len(shown))
    axes.hlines(rows, shown["low"], shown["high"], colors=colours)
    axes.scatter(shown["mean"], rows, c=colours, zorder=3)
    seeds = np.concatenate(shown["by_seed"].to_list())
    axes.scatter(seeds, rows.repeat(shown["seeds"]), marker="|", c="black", linewidths=0.8)
    key = [
        Line2D([], [], marker="o", color=colour, label=standing)
        for standing, colour in _STANDINGS.items()
        if standing in set(shown["standing"])
    ]
    key.append(Line2D([], [], marker="|", color="black", linestyle="", label="a seed's own score"))
    for (driver, score), dashes in zip(references.dropna().items(), ("--", ":"), strict=False):
        key.append(axes.axvline(score, color="#5c6775", linestyle=dashes, label=driver))
    figure.legend(handles=key, loc="outside upper center", ncols=6, frameon=False)
    axes.set_xlim(_possible(axes.get_xlim(), scale))
    return figure


def conditions(tables: Mapping[str, pd.DataFrame], ranked: pd.DataFrame, scale: Scale) -> Figure:
    shown = ranked.head(SETUPS_DRAWN)
    figure, axes = _setup_rows(shown["name"], scale, row_in=0.16 + 0.06 * len(tables))
    for number, (condition, table) in enumerate(tables.items()):
        table = table.reindex(shown.index)
        rows = np.arange(len(shown)) + 0.18 * (number - (len(tables) - 1) / 2)
        axes.hlines(rows, table["low"], table["high"], colors=f"C{number}", linewidths=0.8)
        axes.plot(table["mean"], rows, _MARKERS[number], color=f"C{number}", ms=4, label=condition)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    axes.set_xlim(_possible(axes.get_xlim(), scale))
    return figure


def against_size(ranked: pd.DataFrame, scale: Scale) -> Figure:
    groups = panels(ranked, "size")
    figure = new_figure(3.8 * len(groups))
    for axes, (title, table) in zip(stacked(figure, len(groups)), groups, strict=True):
        table = table.astype({"size": int}).sort_index()
        curves = [curve for _, curve in table.groupby("composition", sort=False)]
        curves = [curve for curve in curves if len(curve) > 1] or curves
        for number, curve in enumerate(curves[:SETUPS_DRAWN]):
            curve = curve.sort_values("size")
            # A nudge sideways keeps one mix's intervals from hiding another's.
            frames = curve["size"] + table["size"].max() * 0.004 * (number - (len(curves) - 1) / 2)
            colour, name = f"C{number}", tick(curve["composition"].iloc[0] or "recorded")
            axes.vlines(frames, curve["low"], curve["high"], colour, linewidths=0.8, alpha=0.6)
            marker = _MARKERS[number // 10]
            axes.plot(frames, curve["mean"], color=colour, marker=marker, label=f" {name}")
        axes.set(title=plot_text(title), xlabel="frames", ylabel=scale.name)
        axes.set(xticks=sorted(set(table["size"])), xlim=(0, 1.1 * table["size"].max()))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.set_ylim(_possible(axes.get_ylim(), scale))
        axes.legend(title="mix", loc=(1.01, 0), ncols=1 + len(curves) // 11, frameon=False)
    return figure


def against_driving(networks: pd.DataFrame) -> Figure:
    *guides, driving = networks.columns
    figure = new_figure(3.6)
    titles = {
        g: f"Spearman's ρ = {rho:.2f} over {n:,} networks" for g, rho, n in correlations(networks)
    }
    for axes, guide in zip(figure.subplots(1, len(guides), squeeze=False)[0], guides, strict=True):
        axes.scatter(networks[guide], networks[driving], s=16, alpha=0.7)
        axes.set(xlabel=guide, ylabel=driving)
        axes.locator_params("x", nbins=5)
        axes.set_title(titles.get(guide, ""), size=10)
    return figure


def new_figure(height_in: float) -> Figure:
    return Figure((WIDTH_IN, height_in), layout="constrained")


def stacked(figure: Figure, count: int) -> list[Axes]:
    return list(figure.subplots(count, squeeze=False)[:, 0])


def _setup_rows(names: "pd.Series[str]", scale: Scale, row_in: float) -> tuple[Figure, Axes]:
    figure = new_figure(1.3 + row_in * len(names))
    axes = figure.subplots()
    axes.set_yticks(range(len(names)), [tick(name, 70) for name in names], size=9)
    axes.set(ylim=(len(names) - 0.4, -0.6), xlabel=scale.name)
    axes.grid(color="#e6e9ee")
    axes.set_axisbelow(True)
    return figure, axes


def panels(ranked: pd.DataFrame, *varied: str) -> list[tuple[str, pd.DataFrame]]:
    """The groups of setups that differ only in mix and size, and in one of `varied`, best first."""
    others = [axis for axis in SETUP_AXES if axis not in ("composition", "size")]
    telling = [axis for axis in others if ranked[axis].nunique() > 1]
    groups = (table for _, table in ranked.groupby(others, sort=False))
    found = [table for table in groups if table[list(varied)].nunique().max() > 1]
    return [(describe(table[telling].iloc[0]), table) for table in found[:PANELS_DRAWN]]


def tick(text: str, limit: int = 28) -> str:
    return plot_text(text if len(text) <= limit else f"{text[: limit - 1]}…")


def _possible(limits: tuple[float, float], scale: Scale) -> tuple[float, float]:
    """An interval from few seeds can reach far past what the metric can be."""
    least, most = scale.limits
    top = abs(limits[1]) if np.isinf(most) else most
    return max(limits[0], least - 0.02 * top), min(limits[1], most + 0.01 * top)
