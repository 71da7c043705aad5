"""What was trained and how it was tested, for a study's page."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from scenarios.compositions import COMPOSITIONS, load_composition
from steerlab_common.records import yaml_names
from study.analysis.grid import ScoreGrid
from study.spec.cells import Weights, axis_word, describe
from study.spec.file import Study, Test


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
    runs = scores.counted.sort_values("setup", kind="stable")
    runs = runs.drop_duplicates(["composition", "dagger_rounds", "shares"])
    told = _told(scores.study)
    found: dict[str, dict[str, float]] = {}
    for _, run in runs.iterrows():
        if percents := _percents(run["shares"] or told.get(run["composition"])):
            rounds = run["dagger_rounds"] if int(run["dagger_rounds"]) else ""
            name = describe(pd.Series({"composition": run["composition"], "dagger_rounds": rounds}))
            # The recorded shares can differ from one setup to the next.
            if found.setdefault(name or "as recorded", percents) != percents:
                found[scores.names[run["setup"]]] = percents
    return pd.DataFrame.from_dict(found, "index").reindex(list(found)).sort_index(axis="columns")


def _percents(shares: str | Mapping[str, float] | None) -> dict[str, float]:
    exact = load_composition(shares).shares if shares else {}
    return {maneuver: round(100 * float(share), 1) for maneuver, share in exact.items()}


def _told(study: Study) -> dict[str, Any]:
    """Rows of format 1 have no shares, but their mix may be shipped or written in the study."""
    swept = {cell.composition for cell in study.cells}
    shipped = {name: name for name in yaml_names(COMPOSITIONS)}
    return {
        **shipped,
        **{m: m.weights for m in swept if isinstance(m, Weights)},
        **study.compositions,
    }
