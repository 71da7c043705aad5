"""The study file: what to record, which cells to train, where to test them, what to compare."""

import itertools
import math
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd
from pydantic import Field, model_validator

from steerlab_common.records import Record
from steerlab_common.settings import Many, Name
from study.spec.cells import SETUP_AXES, Cell, Selection
from study.spec.checks import check_metric, check_selection, check_statement
from study.spec.comparisons import Comparison, Statement
from study.spec.metric import Scale, find_scale
from study.spec.search import BEST_MIX, Search
from study.spec.sections import STEPS_TIMES, Collect, Sweep, Test
from training.settings import TrainingSettings

CELL_LIMIT = 50_000
_ROUTE_SCORES = ("autonomy_pct", "lane_score")


def _searched_sweep(keys: dict[str, Any]) -> tuple[Sweep, ...]:
    """A search's cells are those of its final test."""
    search = keys.get("search")
    return (search.final_test(bool(keys.get("dataset"))),) if search else ()


def _searched_comparisons(keys: dict[str, Any]) -> tuple[Comparison, ...]:
    if not (search := keys.get("search")):
        return ()
    tests = keys.get("evaluate", ())
    by_drills = not keys.get("metric") and any(test.drills for test in tests)
    on_routes = (name for name in _ROUTE_SCORES for test in tests if test.measures(name))
    route_score = next(on_routes, None) if by_drills else None
    return tuple(search.comparisons(bool(keys.get("dataset")), route_score))


class Study(Record):
    title: Name | None = None
    collect: Collect | None = None
    dataset: Many[Name] | None = None
    compositions: dict[Name, dict[str, Any]] = Field(default_factory=dict)
    maneuvers: dict[Name, Any] | Many[Name] = Field(default_factory=dict)  # entries, or their files
    recipes: dict[Name, dict[str, Any]] = Field(default_factory=dict)
    search: Search | None = None
    sweep: Many[Sweep] = Field(default_factory=_searched_sweep)
    fit: TrainingSettings = TrainingSettings()
    evaluate: Many[Test]
    metric: Name | None = None
    margin: float | None = Field(None, ge=0, allow_inf_nan=False)
    rank_on: Selection = Selection()
    comparisons: tuple[Comparison, ...] = Field(default_factory=_searched_comparisons)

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

    def path(self, name: str) -> Path:
        return self.home / Path(name).expanduser()

    def changed(self, **keys: Any) -> "Study":
        """With other values, which are not checked. A plain copy would keep the old cells."""
        study = self.model_construct(
            **{k: getattr(self, k) for k in type(self).model_fields} | keys
        )
        study._home = self.home
        return study

    def trials(self, count: int) -> "Study":
        """The first so many trainings of its search, as a study of their own."""
        assert self.search
        test = self.search.validation
        metric = {} if test.measures(self._column) else {"metric": None, "margin": None}
        return self.changed(
            title=f"{self.title or 'A search'}: the mixes that were tried",
            sweep=self.search.trials(count),
            evaluate=(test,),
            rank_on=Selection(),
            comparisons=(),
            **metric,
        )

    @property
    def is_final_test(self) -> bool:
        """Whether it tests the choice of a search."""
        return bool(self.search) and self.cells[0].composition == BEST_MIX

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

    def metric_of(self, comparison: Comparison) -> str:
        return comparison.metric or self._column

    def as_judged(self, comparison: Comparison) -> list[Statement]:
        """Its statements, each on its drives. `rank_on` speaks only of the study's own metric."""
        own = self.metric_of(comparison) == self._column
        return [one.on(self.rank_on) if own else one for one in comparison.all]

    def statements(self, metric: str) -> list[Statement]:
        """Those of every comparison by this metric."""
        asked = (one for one in self.comparisons if self.metric_of(one) == metric)
        return [statement for comparison in asked for statement in self.as_judged(comparison)]

    def tests_of(self, metric: str) -> list[str]:
        return [test.name for test in self.evaluate if test.measures(metric)]

    @property
    def cell_table(self) -> pd.DataFrame:
        return pd.DataFrame([cell.labels for cell in self.cells])

    @property
    def runs_per_cell(self) -> int:
        return sum(len(set(test.town)) for test in self.evaluate)

    def selections(self) -> Iterator[tuple[str, Selection, str]]:
        """Each, with where it stands in the file and the metric that it is read by."""
        yield "rank_on", self.rank_on, self._column
        for comparison in self.comparisons:
            for statement in comparison.all:
                given = (value for _, value in statement if isinstance(value, Selection))
                yield from ((str(comparison), value, self.metric_of(comparison)) for value in given)

    def idle_keys(self) -> Iterator[tuple[str, str]]:
        """The keys that would change nothing, each with the reason."""
        given = self.collect.given if self.collect else set()
        for key in ("dagger_pct", "dagger_fine_tunes"):
            if key in given and not any(cell.dagger_rounds for cell in self.models):
                yield f"collect: {key}", "no sweep has dagger_rounds"
        if self.maneuvers and not self.collect:
            yield "maneuvers", "the study records nothing"
        for key, axis in (
            ("town", "train_towns"),
            ("weather", "train_weather"),
            ("speed", "speed"),
        ):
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
            if self.fit.epochs and STEPS_TIMES in changes:
                yield f"recipes: {name}: {STEPS_TIMES}", "'fit' sets the length in epochs"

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
        if (self.search is None) != ("sweep" in self.model_fields_set):
            raise ValueError("give either 'sweep', to list the mixes, or 'search', to find one.")
        if self.search:
            self.search.check_against(self.evaluate)
            if BEST_MIX in map(str.casefold, self.compositions):
                raise ValueError(f"compositions: {BEST_MIX} is the search's choice. Rename yours.")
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
        check_metric(self, self._column, "metric")
        for comparison in (one for one in self.comparisons if one.metric):
            check_metric(self, find_scale(str(comparison.metric)).name, str(comparison))
        for source, selection, metric in self.selections():
            check_selection(self, selection, source, metric)
        for comparison in self.comparisons:
            for statement in comparison.all:
                check_statement(self, statement, str(comparison))
        return self

    def _check_sweep(self, sweep: Sweep) -> None:
        if self.collect is None:
            if any(model.dagger_rounds for model in self.models):
                raise ValueError("DAgger rounds record frames: give 'collect', not 'dataset'.")
        elif not (sweep.composition and sweep.size):
            raise ValueError("sweep: give a composition and a size, which say what to record.")
        elif not (sweep.train_towns or self.collect.town):
            raise ValueError("collect: give the towns to record in, such as 'towns: [Town01]'.")
