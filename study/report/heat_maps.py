"""A study's heat maps. Their colours span far more than chance does, so noise stays pale."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from steerlab_common.pages import plot_text
from study.report.figures import SETUPS_DRAWN, WIDTH_IN, new_figure, panels, stacked, tick
from study.spec.metric import Scale

_GAPS_SPANNED = 4
_COLUMNS_NUMBERED = 24


def colour_range(means: pd.DataFrame, scale: Scale, chance_gap: float) -> tuple[float, float]:
    """That of the means, widened to several times what chance could make of equal setups."""
    low, high = means.min(axis=None), means.max(axis=None)
    least, most = scale.limits
    # Where nothing says how large chance is, the size of the values themselves must do.
    wanted = _GAPS_SPANNED * chance_gap or max(abs(low), abs(high)) or 1
    span = min(max(high - low, wanted), most - least)
    start = float(np.clip((low + high - span) / 2, least, most - span))
    return start, start + span


def mix_and_size(ranked: pd.DataFrame, scale: Scale, chance_gap: float) -> Figure:
    groups = panels(ranked, "composition", "size")
    mixes = ranked.sort_index()["composition"].unique()
    sizes = sorted(set(ranked["size"]), key=lambda size: -float(size or "inf"))
    longest = max(len(tick(mix)) for mix in mixes)
    figure = new_figure(len(groups) * (1.1 + 0.4 * len(sizes) + 0.07 * longest))
    figure.set_figwidth(min(WIDTH_IN, 3.5 + 0.9 * len(mixes)))
    limits = colour_range(ranked[["mean"]], scale, chance_gap)
    for axes, (title, table) in zip(stacked(figure, len(groups)), groups, strict=True):
        grid = table.pivot(index="size", columns="composition", values="mean")
        grid = grid.reindex(index=sizes, columns=mixes).rename(
            index=lambda size: f"{int(size):,}" if size else "all", columns={"": "recorded"}
        )
        image = _draw(axes, grid, scale, limits)
        axes.tick_params("x", labelrotation=90 if longest > 5 and longest * len(mixes) > 30 else 0)
        axes.set(title=plot_text(title), xlabel="mix", ylabel="frames")
    figure.colorbar(image, ax=figure.axes, label=scale.name)
    return figure


def by_skill(grid: pd.DataFrame, scale: Scale) -> Figure:
    """A skill has few drills, so its colours span all that the metric can be, where that ends."""
    grid = grid.head(SETUPS_DRAWN)
    figure = new_figure(2 + 0.27 * len(grid))
    axes = figure.subplots()
    limits = scale.limits if np.isfinite(scale.limits).all() else colour_range(grid, scale, 0)
    figure.colorbar(_draw(axes, grid, scale, limits), label=scale.name)
    axes.set_xticks(
        axes.get_xticks(), grid.columns, rotation=45, ha="right", rotation_mode="anchor"
    )
    return figure


def _draw(axes: Axes, grid: pd.DataFrame, scale: Scale, limits: tuple[float, float]) -> AxesImage:
    values = grid.to_numpy(float)
    image = axes.imshow(values, "viridis" if scale.sign > 0 else "viridis_r", aspect="auto")
    image.set_clim(limits)
    numbered = len(grid.columns) <= _COLUMNS_NUMBERED
    for row, column in np.argwhere(np.isfinite(values)) if numbered else ():
        value = values[row, column]
        ink = "black" if image.to_rgba(value)[1] > 0.55 else "white"
        axes.text(column, row, scale.text(value), ha="center", va="center", color=ink, size=7.5)
    axes.set_xticks(range(len(grid.columns)), map(tick, grid.columns), size=9)
    axes.set_yticks(range(len(grid)), [tick(name, 50) for name in grid.index], size=9)
    return image
