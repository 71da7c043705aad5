"""What was trained and how it was tested, for a study's page."""

from collections.abc import Iterator

import pandas as pd

from study.analysis.grid import ScoreGrid
from study.analysis.shares import percents
from study.spec.cells import axis_word, describe
from study.spec.sections import Test


def facts(scores: ScoreGrid) -> Iterator[tuple[str, str]]:
    study, runs = scores.study, scores.runs
    shared = _listing(scores.labels.iloc[0][scores.labels.nunique() == 1])
    steps = ", ".join(f"{n:,.0f}" for n in sorted(runs["steps"].dropna().unique()))
    steps = steps and f"; steps taken: {steps}"
    if len(scores.cells) == 1:
        yield "Model", shared + steps
    else:
        epochs = not study.fit.steps and study.fit.epochs
        budget = f"equal epochs ({epochs})" if epochs else "equal steps"
        yield "Metric", study.scale.name + (f", on {study.rank_on}" if study.rank_on.wanted else "")
        yield "Cells", f"{len(scores.cells):,}; setups: {len(scores.setups):,}"
        yield "The same for all", shared or "nothing"
        yield "Training", f"sizes are compared at {budget}{steps}"
    maps = (runs["town"] + " (" + runs["map"] + ")").unique()
    yield "Simulator", f"{', '.join(runs['simulator'].unique())}; maps: {', '.join(maps)}"
    for test in study.evaluate:
        yield f"Test {test.name}" if len(study.evaluate) > 1 else "Test", _test_facts(test)


def _test_facts(test: Test) -> str:
    weather = ", ".join(test.weathers) or "the routes' own"
    if test.drills:
        skills = ", ".join(test.skill or ["all that every network can be asked"])
        return f"{test.drills:,} drills a town; weather: {weather}; skills: {skills}"
    routes = test.routes or f"{test.route_count} routes of {test.route_length:g} m a town"
    weather += ", one to a route" if test.deal_weather else ""
    return (
        f"{routes}; weather: {weather}; junctions: {test.junction_rule}; "
        f"lights: {test.lights}; rules: {test.rules}"
        + ("; the car is put back when it strays" if test.autonomy else "")
    )


def _listing(labels: "pd.Series[str]") -> str:
    return "; ".join(f"{axis_word(axis)}: {value}" for axis, value in labels.items() if value)


def mixes(scores: ScoreGrid) -> pd.DataFrame:
    """A row for each mix that was trained on, with each maneuver's percent of its frames."""
    found: dict[str, pd.Series[float]] = {}
    table = percents(scores)
    for setup, shares in table.iterrows():
        mix, rounds = scores.setups.loc[setup, ["composition", "dagger_rounds"]]
        name = describe(pd.Series({"composition": mix, "dagger_rounds": int(rounds)}))
        # The recorded shares can differ from one setup to the next.
        if not found.setdefault(name or "as recorded", shares).equals(shares):
            found[scores.names[setup]] = shares
    return pd.DataFrame(list(found.values()), list(found), table.columns)
