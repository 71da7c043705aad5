"""How well a finished network steers, measured on the ONNX file that will drive."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agents.model import OnnxNetwork
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from training.learning.errors import error_table, readable_errors
from training.learning.plots import plot_predictions
from training.samples.frames import COMMANDS, Frames

STALE_FRAMES = 256
STALE_SPREAD = 0.01
"""A network is stale when its steering varies by less than this share of its labels' spread."""

FLAT_LABELS = 0.02
"""Labels that lie this close to their median, on average, are rightly met by a constant."""


def validate(network: OnnxNetwork, training: Frames, held: Frames, plot: Path) -> dict[str, Any]:
    """Print and plot the errors on the held-out frames, and return them for the card."""
    if not len(held):
        log.warning("No episode was left for validation, so there is no validation error.")
        plot_predictions(predict(network, training.thinned(STALE_FRAMES)), "training", plot)
        return {}
    predictions = predict(network, held)
    plot_predictions(predictions, "validation", plot)
    errors = error_table(predictions)
    table = readable_errors(errors)
    log.info(f"Mean steering error on frames kept out of training, where 1 is full lock:\n{table}")
    *maneuvers, overall = errors.to_dict("records")
    if overall["mae"] > overall["zero_mae"] > FLAT_LABELS:
        log.warning("This network errs more than never steering would. Train it for longer.")
    return {
        **(_speed_errors(predictions) if held.has_speeds else {}),
        **{f"validation_{name}": overall[name] for name in ("mae", "mse", "zero_mae", "zero_mse")},
        "validation_by_maneuver": {row.pop("maneuver"): row for row in maneuvers},
    }


def _speed_errors(predictions: pd.DataFrame) -> dict[str, float]:
    wanted_kmh, given_kmh = (3.6 * predictions[name] for name in ("target_mps", "predicted_mps"))
    error, constant = ((wanted_kmh - kmh).abs().mean() for kmh in (given_kmh, wanted_kmh.median()))
    log.info(f"Mean speed error: {error:.2f} km/h, against {constant:.2f} for one steady speed.")
    return {"validation_speed_mae_kmh": error, "validation_steady_speed_mae_kmh": constant}


def predict(network: OnnxNetwork, frames: Frames) -> pd.DataFrame:
    """The frames' table, with the network's steering as `predicted`, and any `predicted_mps`."""
    table = frames.table
    speeds_mps = table["speed_mps"] if frames.has_speeds else np.zeros(len(table))
    readings = enumerate(zip(table["command"], speeds_mps, strict=True))
    outputs = [network.outputs(frames.picture(row), COMMANDS[c], mps) for row, (c, mps) in readings]
    columns = zip(("predicted", "predicted_mps"), np.array(outputs).T, strict=False)
    return table.assign(**dict(columns))


def check_not_stale(network: OnnxNetwork, training: Frames) -> None:
    few = training.thinned(STALE_FRAMES)
    steer = few.table["steer"].to_numpy()
    spread = np.abs(steer - np.median(steer)).mean()
    # One command for all, or a head's constant would pass for a reaction to the picture.
    outputs = np.array([network.output(few.picture(row), COMMANDS[0]) for row in range(len(few))])
    varies = spread < FLAT_LABELS or outputs.std() >= STALE_SPREAD * spread
    if not (varies and np.isfinite(outputs).all()):
        raise UserError(
            f"The network went stale: it steers {outputs.mean():.3f} whatever it sees, while its "
            f"labels run from {steer.min():.2f} to {steer.max():.2f}. No model was saved. Try "
            "more --epochs, another --seed, or a recipe with a lower learning_rate."
        )
