"""Whether what a study file ranks on and compares is there to be found in its results."""

from pathlib import Path
from typing import TYPE_CHECKING

from evaluate.scoring.metrics import DRILL_METRICS, UNAIDED
from scenarios.weather import SETS
from steerlab_common.errors import suggestion
from study.spec.cells import SETUP_AXES, Selection, folding
from study.spec.comparisons import Statement
from study.spec.metric import AUTONOMY_METRICS

if TYPE_CHECKING:
    from study.spec.file import Study


def check_metric(study: "Study", metric: str, source: str) -> None:
    if not study.tests_of(metric):
        needs = "'drills: N'" if metric in DRILL_METRICS else "routes"
        needs += " and 'autonomy: true'" if metric in AUTONOMY_METRICS else ""
        needs += " and no 'autonomy'" if metric in UNAIDED else ""
        raise ValueError(f"{source}: no test measures {metric}, which needs one with {needs}.")


def check_statement(study: "Study", statement: Statement, source: str) -> None:
    setups = study.cell_table[list(SETUP_AXES)].drop_duplicates()
    if statement.best:
        field = statement.where.of(setups)
        if (found := len(statement.best.of(field))) != 1 or len(field) < 2:
            raise ValueError(
                f"{source}: 'best' must name one setup among several, "
                f"and names {found} of {len(field)}."
            )
    elif statement.better == statement.than:
        raise ValueError(f"{source}: 'better' and 'than' are the same.")
    elif any(weights.empty for _, weights in statement.weights(setups)):
        raise ValueError(f"{source}: the sweep has no pair of setups that differ only as it says.")


def check_selection(study: "Study", selection: Selection, source: str, metric: str) -> None:
    """Names are checked now, so that a slip does not come to light after the last run."""
    cells = study.cell_table
    tests = [test for test in study.evaluate if test.measures(metric)]
    if selection.skill and not any(test.drills for test in tests):
        raise ValueError(f"{source}: only drills have a skill, and none measures {metric}.")
    known = {axis: set(cells[axis]) for axis in SETUP_AXES} | {
        "test": {test.name for test in tests},
        "town": {Path(town).stem for test in tests for town in test.town},
    }
    # A route file brings weathers of its own, and a weather file a name of its own.
    weathers = [name for test in tests for name in test.weathers or [""]]
    if all(name.isalnum() for name in weathers):
        known["weather"] = {w for name in weathers for w in SETS.get(name.lower(), [name])}
    for key, labels in selection.wanted.items():
        for wanted in labels if key in known else ():
            if folding(key)(wanted) not in map(folding(key), known[key]):
                some = key not in SETUP_AXES and len(tests) < len(study.evaluate)
                raise ValueError(
                    f"{source}: this study has no {key} {wanted!r}"
                    + (f" with {metric}. " if some else ". ")
                    + suggestion(wanted, sorted(known[key]))
                )
