import numpy as np
import pandas as pd
import pytest

from scenarios.weather import SETS
from study.analysis.rows import DRIVE_COLUMNS, RUN_COLUMNS, Rows
from study.spec.metric import STUDY_METRICS as METRICS


@pytest.fixture
def simulate():
    """Rows for a study whose true score is `truth(cell, town)`, with noise by seed and route."""

    def rows(study, truth, seed_sd=0.3, routes=3, seed=0):
        rng = np.random.default_rng(seed)
        (test,) = study.evaluate
        weathers = [w for name in test.weather or ["ClearNoon"] for w in SETS.get(name, [name])]
        hardness = rng.normal(0, 3, routes)
        hardness -= hardness.mean()
        runs, drives = [], []
        for cell in study.cells:
            luck, error = rng.normal(0, seed_sd), rng.uniform(0.01, 0.03)
            seen = [w for name in cell.train_weather for w in SETS.get(name, [name])]
            for town in test.town:
                run, level = f"r{len(runs)}", truth(cell, town) + luck + rng.normal(0, seed_sd / 3)
                facts = {"test": test.name, "town": town, "status": "finished", "run": run}
                facts |= {"seen_town": str(town in cell.train_towns), "map": "plan", "error": ""}
                facts |= {"simulator": "embedded", "model": "", "evaluation": "", "steps": 500}
                facts |= {
                    "validation_error": error,
                    "format_version": 1,
                    "training_note": "",
                    "test_note": "",
                }
                runs.append(
                    cell.labels
                    | {"swept_network": cell.network}
                    | facts
                    | dict.fromkeys(METRICS, level)
                )
                drives += [
                    [run, str(route), weather, "0", str(weather in seen)]
                    + [level + hardness[route]] * len(METRICS)
                    + ["", ""]
                    for route in range(routes)
                    for weather in weathers
                ]
        return Rows(
            pd.DataFrame(runs, columns=RUN_COLUMNS), pd.DataFrame(drives, columns=DRIVE_COLUMNS)
        )

    return rows
