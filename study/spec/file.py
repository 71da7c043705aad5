"""The study file: what to record, which cells to train, where to test them, what to compare."""

import itertools
import math
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd
from pydantic import Field, model_validator

from collect.settings import RecordingSettings
from evaluate.scoring.metrics import DRILL_METRICS, METRICS, UNAIDED
from evaluate.settings import DEFAULT_WEATHER, DRILL_WEATHER, DriveSettings
from scenarios.generated.names import TownNames, Towns
from scenarios.weather import SETS
from steerlab_common.errors import suggestion
from steerlab_common.records import Record
from steerlab_common.settings import Many, Name, Names, Seed, setting
from study.spec.cells import NEW, SETUP_AXES, Cell, Mixes, Rounds, Selection, Size, Start, folding
from study.spec.comparisons import Comparison, Statement
from study.spec.metric import AUTONOMY_METRICS, Scale, find_scale
from training.settings import TrainingSettings

CELL_LIMIT = 50_000


class Collect(RecordingSettings):
    """How a study records. A sweep may name the towns instead."""

    town: Towns | None = setting(None, "where to record", also=("towns",))  # type: ignore[assignment]
    dagger_pct: float = setting(20, "the share of a mix after a DAgger round", gt=0, lt=100)


class Sweep(Record):
    """Every combination of these values is a cell."""

    composition: Mixes | None = None
    size: Many[Size] | None = None
    network: Names = ("pilotnet",)
    recipe: Names = ("default",)
    train_towns: Many[TownNames] | None = None
    train_weather: Many[Names] | None = None
    dagger_rounds: Many[Rounds] = (0,)
    start_from: Many[Start] = (NEW,)
    seed: Many[Seed] = (0,)


class Test(DriveSettings):
    """The drives that every model makes."""

    name: Name = setting("main", "needed where there are several tests", identity=False)
    baseline: bool = setting(False, "show the expert in each model's own report too")

    @property
    def weathers(self) -> tuple[str, ...]:
        """As the file names them. None are named where a route file brings its own."""
        usual = DRILL_WEATHER if self.drills else () if self.routes else (DEFAULT_WEATHER,)
        return self.weather or usual

    def measures(self, metric: str) -> bool:
        """A user's own metric takes any drive."""
        if metric in AUTONOMY_METRICS:
            return self.autonomy
        if self.autonomy and metric in UNAIDED:
            return False
        return metric not in (METRICS if self.drills else DRILL_METRICS)


class Study(Record):
    title: Name | None = None
    collect: Collect | None = None
    dataset: Many[Name] | None = None
    compositions: dict[Name, dict[str, Any]] = Field(default_factory=dict)
    maneuvers: dict[Name, Any] | Many[Name] = Field(default_factory=dict)  # entries, or their files
    recipes: dict[Name, dict[str, Any]] = Field(default_factory=dict)
    sweep: Many[Sweep]
    fit: TrainingSettings = TrainingSettings()
    evaluate: Many[Test]
    metric: Name | None = None
    margin: float | None = Field(None, ge=0, allow_inf_nan=False)
    rank_on: Selection = Selection()
    comparisons: tuple[Comparison, ...] = ()

    _home: Path = Path()

    @classmethod
    def from_yaml(cls, path: Path) -> Self:
        study = super().from_yaml(path)
        study._home = path.parent.resolve()
        return study

    @property
    def home(self) -> Path:
        """The folder in which its files and modules are looked for."""
        return self._home

    @cached_property
    def cells(self) -> list[Cell]:
        """Seed by seed, so that a run that is cut short has whole replicates."""
        cells: dict[str, Cell] = {}
        for sweep in self.sweep:
            for values in itertools.product(*self._axes(sweep)):
                cells.setdefault(str(values).casefold(), Cell(*values))
        seeds = {seed: at for at, seed in enumerate(dict.fromkeys(c.seed for c in cells.values()))}
        return sorted(cells.values(), key=lambda cell: seeds[cell.seed])

    @cached_property
    def models(self) -> list[Cell]:
        """All that is trained: the cells, and the parents that they start from."""
        models = list(self.cells)
        for model in models:
            models += [model.parent] if model.parent else []
        return list(dict.fromkeys(models))

    @cached_property
    def scale(self) -> Scale:
        drills = any(test.drills for test in self.evaluate)
        routes = "lane_score" if self.tests_of("lane_score") else "autonomy_pct"
        return find_scale(self.metric or ("drill_score" if drills else routes), self.home)

    @property
    def _column(self) -> str:
        """The metric's name. A user's own is not loaded until the file's folder is known."""
        module, _, function = (self.metric or "").rpartition(":")
        return function if module else self.scale.name

    @property
    def least_that_matters(self) -> float:
        """The margin: a smaller difference is no difference. NaN where there is none."""
        return self.scale.margin if self.margin is None else self.margin

    @property
    def statements(self) -> list[Statement]:
        """Those of every comparison, each on the drives that it is judged on."""
        return [one.on(self.rank_on) for comparison in self.comparisons for one in comparison.all]

    def tests_of(self, metric: str) -> list[str]:
        return [test.name for test in self.evaluate if test.measures(metric)]

    @property
    def cell_table(self) -> pd.DataFrame:
        return pd.DataFrame([cell.labels for cell in self.cells])

    @property
    def runs_per_cell(self) -> int:
        return sum(len(set(test.town)) for test in self.evaluate)

    def selections(self) -> Iterator[tuple[str, Selection]]:
        """Each, with where it stands in the file."""
        yield "rank_on", self.rank_on
        for comparison in self.comparisons:
            for statement in comparison.all:
                given = (value for _, value in statement if isinstance(value, Selection))
                yield from ((f"comparison {comparison.name!r}", value) for value in given)

    def idle_keys(self) -> Iterator[tuple[str, str]]:
        """The keys that would change nothing, each with the reason."""
        given = self.collect.given if self.collect else set()
        if "dagger_pct" in given and not any(cell.dagger_rounds for cell in self.models):
            yield "collect: dagger_pct", "no sweep has dagger_rounds"
        if self.maneuvers and not self.collect:
            yield "maneuvers", "the study records nothing"
        for key, axis in (("town", "train_towns"), ("weather", "train_weather")):
            if key in given and all(getattr(sweep, axis) for sweep in self.sweep):
                yield f"collect: {key}", f"every sweep has its own {axis}"
        for axis, defined in (("composition", self.compositions), ("recipe", self.recipes)):
            swept = {str(getattr(cell, axis)).casefold() for cell in self.models}
            for name in (name for name in defined if name.casefold() not in swept):
                yield f"{axis}s: {name}", f"no sweep has '{axis}: {name}'"
        overruled = (
            {"steps", "epochs"} if self.fit.epochs else {"steps"} if self.fit.steps else set()
        )
        for name, changes in self.recipes.items():
            for key in sorted(overruled & changes.keys()):
                yield f"recipes: {name}: {key}", "'fit' sets the length for every recipe"

    def _axes(self, sweep: Sweep) -> list[tuple[Any, ...]]:
        collect = self.collect
        otherwise = {
            "train_towns": (collect and collect.town) or (),
            "train_weather": collect.weather if collect else (),
        }
        return [values or (otherwise.get(axis),) for axis, values in sweep]

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        if (self.collect is None) == (self.dataset is None):
            raise ValueError("give either 'collect', to record, or 'dataset', to use recordings.")
        count = sum(math.prod(map(len, self._axes(sweep))) for sweep in self.sweep)
        if count > CELL_LIMIT:
            raise ValueError(f"the sweep has {count:,} cells, and the limit is {CELL_LIMIT:,}.")
        for sweep in self.sweep:
            self._check_sweep(sweep)
        if len({test.name.casefold() for test in self.evaluate}) < len(self.evaluate):
            raise ValueError("evaluate: give each test a 'name' of its own.")
        for key, defined in (("compositions", self.compositions), ("recipes", self.recipes)):
            if len({name.casefold() for name in defined}) < len(defined):
                raise ValueError(f"{key}: two names differ only in letter case. Rename one.")
        if setup_axes := self.rank_on.wanted.keys() & set(SETUP_AXES):
            raise ValueError(f"rank_on chooses drives, so it cannot name {min(setup_axes)}.")
        if not self.tests_of(metric := self._column):
            needs = "'drills: N'" if metric in DRILL_METRICS else "routes"
            needs += " and 'autonomy: true'" if metric in AUTONOMY_METRICS else ""
            needs += " and no 'autonomy'" if metric in UNAIDED else ""
            raise ValueError(f"metric: no test measures {metric}, which needs one with {needs}.")
        for source, selection in self.selections():
            self._check_selection(selection, source)
        for comparison in self.comparisons:
            for statement in comparison.all:
                self._check_statement(statement, f"comparison {comparison.name!r}")
        return self

    def _check_sweep(self, sweep: Sweep) -> None:
        if self.collect is None:
            if any(model.dagger_rounds for model in self.models):
                raise ValueError("DAgger rounds record frames: give 'collect', not 'dataset'.")
        elif not (sweep.composition and sweep.size):
            raise ValueError("sweep: give a composition and a size, which say what to record.")
        elif not (sweep.train_towns or self.collect.town):
            raise ValueError("collect: give the towns to record in, such as 'towns: [Town01]'.")

    def _check_statement(self, statement: Statement, source: str) -> None:
        setups = self.cell_table[list(SETUP_AXES)].drop_duplicates()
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
            raise ValueError(
                f"{source}: the sweep has no pair of setups that differ only as it says."
            )

    def _check_selection(self, selection: Selection, source: str) -> None:
        """Names are checked now, so that a slip does not come to light after the last run."""
        cells, metric = self.cell_table, self._column
        tests = [test for test in self.evaluate if test.measures(metric)]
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
                    some = key not in SETUP_AXES and len(tests) < len(self.evaluate)
                    raise ValueError(
                        f"{source}: this study has no {key} {wanted!r}"
                        + (f" with {metric}. " if some else ". ")
                        + suggestion(wanted, sorted(known[key]))
                    )
