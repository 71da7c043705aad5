"""From a study file to its steps. Every file and name in it is checked here, before any work."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from training.selection import read_datasets, select

from agents.choice import AgentSpec
from collect.goal import Goal
from collect.shortage import check_fills
from evaluate.rules import load_rules
from evaluate.run import DRIVES_LIMIT
from evaluate.schedule import check_deal
from recordings.mix import frames_to_record
from recordings.shortage import spelt_as_recorded
from recordings.store import frames_by_maneuver
from scenarios.compositions import Composition, load_composition
from scenarios.looks import look_of
from scenarios.maneuvers import DAGGER, MANEUVERS
from scenarios.route_files import read_routes
from scenarios.routes import generate_routes
from scenarios.towns import Town, match_town
from scenarios.weather import Weather, load_weathers
from simulator.session import Session
from steerlab_common.errors import UserError, match_name
from steerlab_common.identity import identity
from steerlab_common.records import YAML_SUFFIXES
from steerlab_common.settings import Settings
from study.execution.steps import Dagger, Evaluate, Extent, Given, Recorded, TownTest, Train
from study.spec.cells import Cell, Weights
from study.spec.file import Collect, Study, Test
from training.networks import NETWORKS
from training.recipes import Recipe, load_recipe

_FILE_SUFFIXES = (".xodr", ".xml", *YAML_SUFFIXES)

Steps = dict[Cell, list[Evaluate]]
"""Each cell's drives, which lead back through `after` to all else that it takes."""


def make_plan(study: Study, home: Path, work: Path, session: Session) -> Steps:
    """`home` is the folder that the study file's paths start from."""
    for key, reason in study.idle_keys():
        raise UserError(f"{key} has no effect, since {reason}. Use it, or leave it out.")
    planner = _Planner(study, home.resolve(), work.resolve(), session)
    town_tests = [planner.town_test(test, town) for test in study.evaluate for town in test.towns]
    return {
        cell: [Evaluate(planner.model(cell), town_test) for town_test in town_tests]
        for cell in study.cells
    }


class _Planner:
    def __init__(self, study: Study, home: Path, work: Path, session: Session) -> None:
        self._study, self._home, self._work, self._label = study, home, work, session.label
        names = [town for test in study.evaluate for town in test.towns]
        if study.collect:
            names += [town for cell in study.cells for town in cell.train_towns]
        names = list(dict.fromkeys(names))
        self._towns = _by_name(names, session.towns(map(self._located, names)))
        self._dataset = read_datasets([home / Path(d).expanduser() for d in study.dataset or ()])
        # Thousands of cells share a few of each.
        self.model = cache(self._model)
        self._mix = cache(self._load_mix)
        self._recipe = cache(self._load_recipe)
        self._recorded = cache(self._record)
        self._chosen = cache(self._choose)
        self._extent = cache(self._measure)
        extents = (self._extent(*_frames(cell)) for cell in study.cells)
        self._largest = Extent(*map(max, zip(*extents, strict=True)))  # type: ignore[arg-type]

    def town_test(self, test: Test, town_name: str) -> TownTest:
        town, weathers = self._towns[town_name], self._weathers(test.weather or ())
        file = test.routes and self._home / Path(test.routes).expanduser()
        given = read_routes(file, town).routes if file else ()
        each = test.repeats * (1 if test.deal_weather else len(weathers) or 1)
        if (drives := each * (len(given) or test.route_count)) > DRIVES_LIMIT:
            raise UserError(
                f"Test {test.name!r} makes {drives:,} drives a model in {town.name}, "
                f"and the limit is {DRIVES_LIMIT:,}."
            )
        routes = given or generate_routes(
            town, test.route_count, test.route_seed, test.route_length_m
        )
        if test.deal_weather:
            check_deal(town.name, len(routes), len(weathers))
        test = test.model_copy(
            update={
                "towns": (self._located(town_name),),
                "weather": test.weather and tuple(map(self._located, test.weather)),
                "routes": file and str(file),
                "rules": load_rules(test.rules).name,
            }
        )
        key = identity(
            [self._label, town.name, town.map_hash, look_of(town), weathers, file],
            [route.path.checksum for route in routes],
            test.model_dump(exclude={"name", "towns", "weather", "routes", "cross_simulator"}),
        )
        metres = each * sum(route.path.length_m for route in routes)
        return TownTest(test, town, self._label, drives, metres, key)

    def _model(self, cell: Cell) -> Train:
        if cell.dagger_rounds:
            return self._after_dagger(cell)
        network = match_name(cell.network, NETWORKS, "network")
        mix = self._mix(cell.composition) if cell.composition else None
        frames = _frames(cell)
        source, fault = self._chosen(*frames) if self._dataset else (self._recorded(*frames), None)
        recipe, mixed = self._recipe(cell.recipe, network), self._study.fit.allow_mixed
        return Train(
            (source,),
            mix,
            cell.size,
            self._extent(*frames),
            network,
            recipe,
            cell.seed,
            mixed,
            self._work,
            fault=fault,
        )

    def _after_dagger(self, cell: Cell) -> Train:
        """From scratch again, on the same size, with a share from every round so far."""
        driver = self.model(cell._replace(dagger_rounds=cell.dagger_rounds - 1))
        first, share = self.model(cell._replace(dagger_rounds=0)), self._collect.dagger_pct
        (scripted,) = first.sources
        assert isinstance(scripted, Recorded) and first.mix and first.size
        weights = {name: float(part) * (100 - share) for name, part in first.mix.shares.items()}
        mix = Composition(f"{first.mix.name}+dagger{cell.dagger_rounds}", weights | {DAGGER: share})
        frames = {DAGGER: frames_to_record(mix, first.size, self._collect.surplus).get(DAGGER, 1)}
        # Each round drives in other places.
        seed = scripted.goal.seed + cell.dagger_rounds
        goal = replace(
            scripted.goal, frames=frames, driver=AgentSpec.of_model(driver.folder), seed=seed
        )
        key = identity(driver.folder.name, frames, MANEUVERS[DAGGER])
        data = self._work / "dagger" / f"dagger-{driver.folder.name}"
        source = Recorded(goal, self._label, data, key)
        return replace(
            driver, sources=(*driver.sources, source), mix=mix, dagger=Dagger(driver, source)
        )

    def _record(
        self, mix_name: str, size: int, towns: tuple[str, ...], weather: tuple[str, ...]
    ) -> Recorded:
        mix, collect = self._mix(mix_name).spelt_as(MANEUVERS), self._collect
        if DAGGER in mix.weights:
            raise UserError(f"Composition {mix_name} has {DAGGER}. Sweep dagger_rounds instead.")
        goal = Goal.of(
            self._located(collect.model_copy(update={"weather": weather})),
            tuple(dict.fromkeys(self._towns[name] for name in towns)),
            frames_to_record(mix, size, collect.surplus),
        )
        data = self._work / "data"
        quotas = sorted((q.series.key, q.frames) for q in goal.quotas(self._label, data))
        return Recorded(goal, self._label, data, identity(quotas))

    def _choose(
        self, name: str | None, size: int | None, towns: tuple[str, ...], weather: tuple[str, ...]
    ) -> tuple[Given, str | None]:
        episodes = select(self._dataset, towns, weather)
        mix = spelt_as_recorded(self._mix(name) if name else None, episodes)
        source = Given(tuple(e for e in episodes if e.info.maneuver in mix.weights))
        try:
            check_fills(episodes, mix, size)
        except UserError as shortage:
            return source, str(shortage)
        return source, None

    def _measure(
        self, name: str | None, size: int | None, towns: tuple[str, ...], weather: tuple[str, ...]
    ) -> Extent:
        """A size that the dataset cannot fill is never trained, so it sets no length."""
        if not self._dataset:
            return Extent(size or 0, self._collect.side_cameras)
        source, fault = self._chosen(name, size, towns, weather)
        mix = spelt_as_recorded(self._mix(name) if name else None, self._dataset)
        held = frames_by_maneuver(source.episodes)
        frames = size or (mix.largest_size(held) if name else sum(held.values()))
        return Extent(1 if fault else frames, any(e.info.side_cameras for e in source.episodes))

    @property
    def _collect(self) -> Collect:
        assert self._study.collect
        return self._study.collect

    def _load_mix(self, name: str) -> Composition:
        if isinstance(name, Weights):
            return load_composition(name.weights)
        if (weights := _defined(name, self._study.compositions)) is not None:
            return replace(load_composition(weights), name=name)
        return load_composition(self._located(name))

    def _load_recipe(self, name: str, network: str) -> Recipe:
        changes = _defined(name, self._study.recipes)
        given = (
            self._located(name) if changes is None else {"base": "default", "name": name} | changes
        )
        recipe, fit = load_recipe(given).for_network(network), self._study.fit
        if fit.epochs:
            return recipe.changed({"epochs": fit.epochs, "steps": None})
        # Every size gets the steps that the largest needs, so that they differ only in their data.
        return recipe.changed({"steps": fit.steps or recipe.steps_for(*self._largest)})

    def _weathers(self, names: Iterable[str]) -> tuple[Weather, ...]:
        return load_weathers(map(self._located, names))

    def _located(self, value: Any) -> Any:
        """With each file's whole path, which any worker can follow. A name stays as it is."""
        if isinstance(value, Settings):
            return value.model_copy(
                update={key: self._located(getattr(value, key)) for key in value.given}
            )
        if isinstance(value, tuple):
            return tuple(map(self._located, value))
        if isinstance(value, Path):
            return self._home / value
        is_file = isinstance(value, str) and Path(value).suffix.lower() in _FILE_SUFFIXES
        return str(self._home / Path(value).expanduser()) if is_file else value


def _frames(cell: Cell) -> tuple[Any, ...]:
    """The axes that choose its training frames."""
    return cell.composition, cell.size, cell.train_towns, cell.train_weather


def _defined(name: str, definitions: Mapping[str, dict[str, Any]]) -> dict[str, Any] | None:
    return {key.casefold(): value for key, value in definitions.items()}.get(name.casefold())


def _by_name(names: list[str], towns: tuple[Town, ...]) -> dict[str, Town]:
    known = {town.name.casefold(): town for town in towns}
    if len(known) < len(towns):
        raise UserError("Two of this study's maps have the same name. Rename one.")
    return {name: known[match_town(Path(name).stem.strip(), known)] for name in names}
