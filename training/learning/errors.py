"""Steering errors by maneuver, for validation and for tests on recorded frames."""

import pandas as pd

from steerlab_common.tables import show_table

TITLES = {
    "maneuver": "maneuver",
    "frames": "frames",
    "mae": "the network",
    "zero_mae": "never steering",
}


def error_table(predictions: pd.DataFrame) -> pd.DataFrame:
    """Mean absolute and squared errors by maneuver and for all, beside those of steering 0."""
    miss, steer = predictions["predicted"] - predictions["steer"], predictions["steer"]
    errors = pd.DataFrame(
        {"mae": miss.abs(), "zero_mae": steer.abs(), "mse": miss**2, "zero_mse": steer**2}
    )
    groups = [*errors.groupby(predictions["maneuver"]), ("all", errors)]
    return pd.DataFrame(
        {"maneuver": name, "frames": len(group), **group.mean()} for name, group in groups
    )


def readable_errors(errors: pd.DataFrame) -> str:
    return show_table(errors[list(TITLES)].rename(columns=TITLES), 4)
