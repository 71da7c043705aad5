"""The part of a study's page that says what each maneuver teaches."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from study.analysis.effects import OVERALL, STEP_PCT, Effects
from study.report.figures import SETUPS_DRAWN, new_figure, tick
from study.spec.metric import Scale


def sentences(effects: Effects, setups: str, scale: Scale) -> Iterator[str]:
    which = setups and f" ({setups})"
    others = "the other maneuvers that vary" if effects.fixed else "the other maneuvers"
    yield (
        f"An effect is the change in {scale.name} for {STEP_PCT} more points of a maneuver's "
        f"share, taken from {others} in proportion to their mean shares. It comes from a straight "
        f"line through {effects.mixes:,} mixes{which}, and holds only near them."
    )
    fit, mean = effects.errors.loc[OVERALL]
    yield (
        f"The line misses the score of a mix that was left out of it by {scale.text(fit)} (root "
        f"mean square), and the other mixes' mean misses it by {scale.text(mean)}."
        + (" So the line is no guide to a new mix's overall score." if fit >= mean else "")
    )
    if effects.inseparable:
        yield (
            f"These mixes cannot separate the effects of {', '.join(effects.inseparable)}, so no "
            "figure is given. That takes mixes in which each of these changes by itself."
        )
    if effects.fixed:
        yield f"Every mix has the same share of {', '.join(effects.fixed)}, so no figure is given."


def errors_table(effects: Effects) -> pd.DataFrame:
    names = {"fit": "by the line", "mean": "by the other mixes' mean"}
    return effects.errors.rename(columns=names).reset_index(names="skill")


def effects_map(effects: Effects, scale: Scale) -> Figure:
    """Skills down, maneuvers across. What may be chance has no colour."""
    table = effects.table.dropna()
    order = {"index": table["skill"].unique(), "columns": table["maneuver"].unique()[:SETUPS_DRAWN]}
    effect, high = (
        table.pivot(index="skill", columns="maneuver", values=name).reindex(**order).to_numpy()
        for name in ("effect", "high")
    )
    reach = high - effect
    clear = np.abs(effect) > reach
    figure = new_figure(2.1 + 0.36 * len(effect))
    axes = figure.subplots()
    # Twice the margin at least, so that an effect too small to matter stays pale.
    span = np.fmax(np.abs(effect[clear]).max(initial=0), 2 * scale.margin) or 1
    colours = "RdBu" if scale.sign > 0 else "RdBu_r"
    image = axes.imshow(np.ma.array(effect, mask=~clear), colours, aspect="auto")
    image.set_clim(-span, span)
    for (row, column), value in np.ndenumerate(effect):
        ink = "#7b8594" if not clear[row, column] else "white" if abs(value) > span / 2 else "black"
        text = f"{value:+.{scale.decimals}f}\n±{scale.text(reach[row, column])}"
        axes.text(column, row, text, ha="center", va="center", color=ink, size=7.5)
    maneuvers = [tick(name, 36) for name in order["columns"]]
    axes.set_xticks(
        range(len(maneuvers)), maneuvers, size=9, rotation=35, ha="right", rotation_mode="anchor"
    )
    axes.set_yticks(range(len(effect)), map(tick, order["index"]), size=9)
    axes.axhline(0.5, color="black", linewidth=0.8)
    figure.colorbar(image, label=f"change in {scale.name}")
    return figure
