import numpy as np
import pandas as pd
import pytest

from scenarios.weather import SETS
from study.analysis.rows import DRIVE_COLUMNS, RUN_COLUMNS, Rows
from study.spec.metric import STUDY_METRICS

SKILLS = ("keep_lane", "left_turn", "right_turn", "recover_offset")


def _named(weathers):
    return [weather for name in weathers for weather in SETS.get(name, [name])]


def simulated(study, truth, seed_sd=0.3, seed=0, skill_gain=lambda *_: 0, skills=SKILLS):
    """Rows for a study whose true score is `truth(cell, town)`, with noise by seed and route.

    A test has three routes, or a drill of each skill, in each weather.
    """
    rng = np.random.default_rng(seed)
    hardness = rng.normal(0, 3, len(skills))
    runs, drives = [], []
    for cell in study.cells:
        luck, error = rng.normal(0, seed_sd), rng.uniform(0.01, 0.03)
        for test, town in ((one, town) for one in study.evaluate for town in one.town):
            run, level = f"r{len(runs)}", truth(cell, town) + luck + rng.normal(0, seed_sd / 3)
            facts = {"test": test.name, "town": town, "status": "finished", "run": run}
            facts |= {"seen_town": str(town in cell.train_towns), "swept_network": cell.network}
            facts |= {"simulator": "embedded", "map": "plan", "steps": 500, "format_version": 1}
            facts |= dict.fromkeys(("error", "model", "evaluation", "shares"), "")
            facts |= {"validation_error": error, "training_note": "", "test_note": ""}
            metrics = list(filter(test.measures, STUDY_METRICS))
            runs.append(cell.labels | facts | dict.fromkeys(metrics, level))
            kinds = skills if test.drills else [""] * 3
            hard = hardness[: len(kinds)] - hardness[: len(kinds)].mean()
            drives += [
                {"run": run, "route": str(route), "weather": weather, "repeat": "0"}
                | {"seen_weather": str(weather in _named(cell.train_weather))}
                | {"not_driven": "", "skill": skill}
                | dict.fromkeys(metrics, level + hard[route] + skill_gain(cell, skill))
                for route, skill in enumerate(kinds)
                for weather in _named(test.weathers)
            ]
    return Rows(
        pd.DataFrame(runs, columns=RUN_COLUMNS), pd.DataFrame(drives, columns=DRIVE_COLUMNS)
    )


@pytest.fixture
def simulate():
    return simulated
