"""A study's rows, laid out for the statistics."""

import numpy as np
import pandas as pd

from study.analysis.rows import FINISHED, SWEPT_NETWORK, Rows
from study.analysis.statistics import Floats
from study.spec.cells import AXES, SETUP_AXES, Selection, describe, telling_axes
from study.spec.file import Study
from study.spec.metric import Scale, find_scale


class ScoreGrid:
    """One metric of every finished model, laid out by setup and seed for the statistics.

    Only models that have finished every test count, so all are paired on the same drives.
    """

    def __init__(self, study: Study, rows: Rows, scale: Scale | None = None) -> None:
        self.study, self._rows, self.scale = study, rows, scale or study.scale
        self.metric = self.scale.name
        self._values: dict[str, Floats] = {}
        cells, runs_per_cell = study.cell_table, study.runs_per_cell
        self.setups = cells[list(SETUP_AXES)].drop_duplicates(ignore_index=True)
        self.cells = cells.assign(
            setup=cells.groupby(list(SETUP_AXES), sort=False).ngroup(),
            replicate=pd.factorize(cells["seed"])[0],
        )
        runs = rows.runs[rows.runs["test"].isin([test.name for test in study.evaluate])]
        runs = runs.rename(columns={"network": "trained", SWEPT_NETWORK: "network"})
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

    def of_metric(self, name: str) -> "ScoreGrid":
        return ScoreGrid(self.study, self._rows, find_scale(name, self.study.home))

    def values(self, among: Selection) -> Floats:
        """Setups × seeds: each model's mean over the drives selected."""
        key = str([item for item in among.wanted.items() if item[0] not in SETUP_AXES])
        if key not in self._values:
            means = among.of(self.drives).groupby(["setup", "replicate"])[self.metric].mean()
            values = np.full((len(self.setups), self.cells["replicate"].max() + 1), np.nan)
            if len(means):
                values[tuple(zip(*means.index, strict=True))] = means
            self._values[key] = values
        return self._values[key]

    def merits(self, among: Selection) -> Floats:
        """As `values`, with the sign turned where less is better."""
        return self.scale.sign * self.values(among)
