"""The pictures in a model folder."""

import math
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from agents.overlay import draw_steering
from steerlab_common.files import atomic
from steerlab_common.pages import plot_text
from training.samples.dataset import AnySample
from training.samples.frames import COMMANDS

SHEET_COLUMNS, SHEET_ROWS = 6, 4
SHEET_TILE_PIXELS = 300
PANEL_COLUMNS = 4


def plot_learning_curves(curve: pd.DataFrame, loss: str, path: Path) -> None:
    figure = Figure((6.4, 4))
    axes = figure.subplots(gridspec_kw={"left": 0.14, "right": 0.97, "bottom": 0.13, "top": 0.96})
    axes.plot(curve["steps"], curve["train_loss"], "o-", label="training, as drawn and augmented")
    if curve["validation_loss"].notna().any():
        axes.plot(curve["steps"], curve["validation_loss"], "o-", label="validation")
    axes.set(xlabel="training steps", ylabel=f"{loss} loss", xlim=0, ylim=0)
    axes.legend(frameon=False)
    _save(figure, path)


def plot_predictions(predictions: pd.DataFrame, split: str, path: Path) -> None:
    """Predicted against true steering, with a panel for each maneuver."""
    maneuvers = predictions.groupby("maneuver")
    columns = min(PANEL_COLUMNS, len(maneuvers))
    rows = math.ceil(len(maneuvers) / columns)
    width_in, height_in = 2.8 * columns + 0.9, 2.9 * rows + 0.7
    figure = Figure((width_in, height_in))
    # Margins by hand: a layout engine would take longer than all the drawing.
    grid = figure.add_gridspec(rows, columns, hspace=0.3, wspace=0.25)
    grid.update(left=0.85 / width_in, right=0.98, bottom=0.65 / height_in, top=1 - 0.35 / height_in)
    reach = math.ceil(10 * predictions[["steer", "predicted"]].abs().max().max() + 0.01) / 10
    limits, ticks = (-reach, reach), (-reach, 0, reach)
    for cell, (maneuver, frames) in enumerate(maneuvers):
        axes = figure.add_subplot(grid[cell], xlim=limits, ylim=limits, xticks=ticks, yticks=ticks)
        axes.plot(limits, limits, color="0.75", linewidth=1)
        axes.plot(frames["steer"], frames["predicted"], ".", markersize=3, alpha=0.6)
        axes.set_title(plot_text(maneuver), fontsize=9, y=1)
    figure.supxlabel(f"true steering, {split} frames", fontsize=10)
    figure.supylabel("predicted steering", fontsize=10)
    _save(figure, path)


def plot_samples(batch: AnySample, path: Path) -> None:
    """A batch as the network saw it, enlarged, with each label drawn on."""
    scale = max(1, round(SHEET_TILE_PIXELS / batch.image.shape[2]))
    tiles = [
        _tile(draw_steering(picture, steer, scale=scale), steer, COMMANDS[command.argmax()])
        for picture, command, steer in islice(
            zip(*batch[:3], strict=True), SHEET_COLUMNS * SHEET_ROWS
        )
    ]
    sheet = cv2.cvtColor(_tiled(tiles), cv2.COLOR_RGB2BGR)
    with atomic(path) as draft:
        draft.write_bytes(cv2.imencode(path.suffix, sheet)[1].tobytes())


def _tile(picture: np.ndarray, steer: float, command: str) -> np.ndarray:
    tile = cv2.copyMakeBorder(picture, 2, 22, 2, 2, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    caption, corner = f"{steer:+.2f} {command}", (4, tile.shape[0] - 6)
    return cv2.putText(tile, caption, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0))


def _tiled(tiles: Sequence[np.ndarray]) -> np.ndarray:
    tiles = [*tiles, *[np.full_like(tiles[0], 255)] * (-len(tiles) % SHEET_COLUMNS)]
    starts = range(0, len(tiles), SHEET_COLUMNS)
    return np.vstack([np.hstack(tiles[start : start + SHEET_COLUMNS]) for start in starts])


def _save(figure: Figure, path: Path) -> None:
    with atomic(path) as draft:
        figure.savefig(draft, dpi=100)
