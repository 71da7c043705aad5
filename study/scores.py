"""One metric of every finished model, laid out by setup and seed for the statistics."""

import numpy as np
import pandas as pd

from study.cells import AXES, SETUP_AXES, Selection, describe, telling_axes
from study.metrics import METRICS
from study.rows import FINISHED, Rows
from study.statistics import Floats


class Scores:
    """Only models that have finished every test count, so all are paired on the same drives."""

    def __init__(self, cells: pd.DataFrame, rows: Rows, metric: str, runs_per_cell: int) -> None:
        self.metric = metric
        self.setups = cells[list(SETUP_AXES)].drop_duplicates(ignore_index=True)
        self.names = self.setups[telling_axes(cells)].apply(describe, axis=1)
        self.cells = cells.assign(
            setup=cells.groupby(list(SETUP_AXES), sort=False).ngroup(),
            replicate=pd.factorize(cells["seed"])[0],
        )
        self.runs = self.cells.merge(rows.runs, on=list(AXES))
        finished = self.runs[self.runs["status"] == FINISHED]
        whole = finished.groupby(["setup", "replicate"])["run"].transform("size") >= runs_per_cell
        self.counted = finished[whole]
        """The runs of the models that count."""
        facts = ["run", "setup", "replicate", "test", "town", "seen_town"]
        self.drives = self.counted[facts].merge(rows.drives, on="run")

    def values(self, among: Selection, metric: str | None = None) -> Floats:
        """Setups × seeds: each model's mean over the drives selected."""
        drives = among.of(self.drives)
        means = drives.groupby(["setup", "replicate"])[metric or self.metric].mean()
        values = np.full((len(self.setups), self.cells["replicate"].max() + 1), np.nan)
        if len(means):
            values[tuple(zip(*means.index, strict=True))] = means
        return values

    def merits(self, among: Selection) -> Floats:
        """As `values`, with the sign turned where less is better."""
        return METRICS[self.metric].sign * self.values(among)
