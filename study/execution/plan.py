"""From a study file to its steps. Every file and name in it is checked here, before any work."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from agents.choice import AgentSpec
from collect.goal import Goal
from collect.shortage import check_fills
from evaluate.drills.schedule import make_drill_schedule
from evaluate.driving.schedule import make_schedule
from recordings.mix import frames_to_record
from recordings.shortage import spelt_as_recorded
from recordings.store import frames_by_maneuver, read_datasets
from scenarios.camera import Camera
from scenarios.compositions import Composition, load_composition
from scenarios.maneuvers import DAGGER, MANEUVERS, Maneuver, maneuvers_in, read_maneuvers
from scenarios.skills import choose_skills
from scenarios.town_shares import TownShares
from scenarios.towns import Town, match_town
from simulator.session import Session
from steerlab_common.errors import UserError, suggestion
from steerlab_common.identity import identity
from steerlab_common.records import YAML_SUFFIXES
from steerlab_common.registry import Registry
from steerlab_common.settings import Names, Settings
from study.analysis.rows import TAKEN_NAMES
from study.execution.steps import Dagger, Evaluate, Extent, Given, Recorded, TownTest, Train
from study.spec.cells import Cell, Weights
from study.spec.file import Study
from study.spec.sections import STEPS_TIMES, Collect, Lengthening, Test
from training.networks import Network, find_network
from training.parent import Parent
from training.recipes import Recipe, load_recipe
from training.samples.selection import select
from training.settings import FitSettings

_FILE_SUFFIXES = (".xodr", ".xml", *YAML_SUFFIXES)


class Steps(NamedTuple):
    """A study's evaluations, which lead back through `after` to all else that it takes."""

    cells: dict[Cell, list[Evaluate]]
    references: list[Evaluate]

    @property
    def evaluations(self) -> list[Evaluate]:
        """The references come after the first cell, so that its model starts training at once."""
        first, *rest = self.cells.values()
        return [*first, *self.references, *chain.from_iterable(rest)]


def make_plan(study: Study, work: Path, session: Session, *, whole: bool = True) -> Steps:
    """A stage of a search is not the `whole` of its file, so it may leave some keys idle."""
    for key, reason in study.idle_keys() if whole else ():
        raise UserError(f"{key} has no effect, since {reason}. Use it, or leave it out.")
    if study.scale.metric.code and study.scale.name in TAKEN_NAMES:
        raise UserError(f"metric: a study's tables use the name {study.scale.name}. Rename yours.")
    evaluate = partial(Evaluate, work=work, metric=study.scale.metric.code)
    planner = _Planner(study, work, session)
    if whole:
        planner.refuse_idle_maneuvers()
    pairs = [(test, town) for test in study.evaluate for town in dict.fromkeys(test.town)]
    speeds = dict.fromkeys(cell.speed for cell in study.cells)
    tests = {speed: [planner.town_test(*pair, speed) for pair in pairs] for speed in speeds}
    _check_skills(study, [*chain.from_iterable(tests.values())])
    fastest = max(speeds, key=lambda speed: speed or 0)
    return Steps(
        {c: [evaluate(planner.model(c), test) for test in tests[c.speed]] for c in study.cells},
        [evaluate(None, planner.town_test(t.for_references(), town, fastest)) for t, town in pairs],
    )


def own_maneuvers(study: Study) -> tuple[Registry[Maneuver], dict[str, dict[str, Maneuver]]]:
    """All that the study knows, and its own by where they stand in its file."""
    given, known = study.maneuvers, MANEUVERS
    if isinstance(given, dict):
        sources = {"maneuvers": maneuvers_in(given, "maneuvers")} if given else {}
    else:
        sources = {f"maneuvers: {name}": read_maneuvers(study.path(name)) for name in given}
    for source, own in sources.items():
        known = known.plus(own, source)
    return known, sources


def _check_skills(study: Study, tests: list[TownTest]) -> None:
    """Only now is it known which skills the towns have places for, and the networks can do."""
    drilled = sorted({skill for test in tests for skill in test.skills})
    for source, selection, _ in study.selections():
        for skill in selection.skill or ():
            if skill.casefold() not in drilled:
                hint = suggestion(skill, drilled)
                raise UserError(f"{source}: this study has no drill of the skill {skill!r}. {hint}")


class _Planner:
    def __init__(self, study: Study, work: Path, session: Session) -> None:
        home = study.home
        self._study, self._home, self._work, self._label = study, home, work, session.label
        names = [town for test in study.evaluate for town in test.town]
        if study.collect:
            names += [town for cell in study.models for town in cell.train_towns]
        names = list(dict.fromkeys(names))
        self._towns = _by_name(names, session.towns(map(self._located, names)))
        self._dataset = read_datasets(*map(self._study.path, study.dataset or ()))
        # Thousands of cells share a few of each.
        self.model = cache(self._model)
        self._mix = cache(self._load_mix)
        self._network = cache(partial(find_network, folder=home))
        self._parent = cache(self._open_parent)
        self._recipe = cache(self._load_recipe)
        self._recorded = cache(self._record)
        self._chosen = cache(self._choose)
        self._maneuvers, self._own_maneuvers = own_maneuvers(study)
        self._extent = cache(self._measure)
        extents = (self._extent(*_frames(cell)) for cell in study.models)
        self._largest = Extent(*map(max, zip(*extents, strict=True)))

    def town_test(self, test: Test, town: str, speed: float | None) -> TownTest:
        """A test that names no speed has the one at which the cell records."""
        collect = self._study.collect
        speed = test.speed if "speed" in test.given else speed or (collect or test).speed
        settings = self._located(test.model_copy(update={"town": (town,), "speed": speed}))
        where = [self._towns[town]], self._label
        if not test.drills:
            return TownTest.of(test.name, settings, make_schedule(settings, *where))
        networks = [self.model(cell).network for cell in self._study.cells]
        able = all(n.uses_command for n in networks), all(n.uses_pedals for n in networks)
        # Left to itself, each driver would take "all" to mean all that it can do.
        every = [skill.name for skill in choose_skills(["all"], *able)]
        given = settings.skill or ["all"]
        skills = [one for name in given for one in (every if name.casefold() == "all" else [name])]
        settings = settings.model_copy(update={"skill": tuple(skills)})
        return TownTest.of(test.name, settings, make_drill_schedule(settings, *where, *able))

    def _model(self, cell: Cell) -> Train:
        if cell.dagger_rounds:
            return self._after_dagger(cell)
        own = self.model(cell.parent) if cell.parent else None
        outside = self._parent(cell.folder, cell.network) if cell.folder else None
        network = outside.network if outside else self._network(cell.network)
        recipe = self._recipe(cell.recipe, network)
        if (recipe.trainer and (own or outside)) or (own and own.settings.recipe.trainer):
            raise UserError(
                f"start_from: {cell.start_from}: fine-tuning cannot involve a recipe with a "
                "trainer, which makes its own network. Give that recipe a sweep of its own."
            )
        if outside:
            outside.adapt(recipe)  # refuses what the parent has settled
        frames = _frames(cell)
        source, fault = self._chosen(*frames) if self._dataset else (self._recorded(*frames), None)
        fit: dict[str, Any] = dict(self._located(self._study.fit))
        fit["town_shares"] = self._town_shares(cell)
        settings = FitSettings.model_construct(
            **fit,
            composition=self._mix(cell.composition) if cell.composition else None,
            size=cell.size,
            network=outside.given if outside else network,
            recipe=recipe,
            seed=cell.seed,
        )
        trained, extent = recipe.trainer or network, self._extent(*frames)
        parent = outside.folder if outside else own
        return Train(settings, trained, (source,), extent, self._work, parent, fault=fault)

    def _town_shares(self, cell: Cell) -> Mapping[str, float] | None:
        """Those of `fit`, or else of `collect`, for the towns that this cell trains in."""
        collect = self._study.collect
        if not (given := self._study.fit.town_shares or (collect and collect.town_shares)):
            return None
        shares = TownShares.load(given)
        names = [self._towns[name].name if collect else name for name in cell.train_towns]
        return (shares.among(names) if names else shares).weights

    def _open_parent(self, folder: str, network: str) -> Parent:
        """A model's folder brings its own network, unless a sweep names one beside it."""
        sweeps = (sweep for sweep in self._study.sweep if folder in sweep.start_from)
        named = any("network" in sweep.model_fields_set for sweep in sweeps)
        given = self._network(network) if named else None
        return Parent.open(self._study.path(folder), given)

    def _camera(self) -> Camera | None:
        """That of `collect`, or else that of the models' folders, which must all agree."""
        folders = sorted({(one.folder, one.network) for one in self._study.models if one.folder})
        camera = self._located(self._collect).chosen_camera
        for parent in (self._parent(*one) for one in folders):
            camera = camera or parent.card.camera
            if camera != parent.card.camera and not self._study.fit.allow_mixed:
                raise UserError(
                    f"{parent.folder} sees through the camera {parent.card.camera}, and this study "
                    f"records with {camera}. Use one camera, or give 'fit: {{allow_mixed: true}}'."
                )
        return camera

    def refuse_idle_maneuvers(self) -> None:
        for source, own in self._own_maneuvers.items():
            mixes = (self._mix(cell.composition) for cell in self._study.models)
            if all(own.keys().isdisjoint(mix.weights) for mix in mixes):
                raise UserError(
                    f"{source} has no effect, since no composition has {' or '.join(own)}. "
                    "Use it, or leave it out."
                )

    def _after_dagger(self, cell: Cell) -> Train:
        """With a share of its frames from all the rounds so far."""
        driver = self.model(cell._replace(dagger_rounds=cell.dagger_rounds - 1))
        first = self.model(cell._replace(dagger_rounds=0))
        (scripted,), plain = first.sources, first.settings.composition
        assert isinstance(scripted, Recorded) and cell.size
        fine_tunes = self._collect.dagger_fine_tunes
        if fine_tunes and first.settings.recipe.trainer:
            raise UserError(
                "collect: dagger_fine_tunes cannot go with a recipe's trainer, which makes its own "
                "network. Leave it out."
            )
        name = f"{plain.name}+dagger{cell.dagger_rounds}"
        pct, size = self._collect.dagger_pct, cell.size
        mix = plain.with_share(DAGGER, pct, name)
        if fine_tunes:  # it knows its scripted frames already, so they all stay
            counts = plain.counts(size) | {DAGGER: math.ceil(size * pct / (100 - pct))}
            mix, size = Composition(name, counts), sum(counts.values())
        frames = {DAGGER: frames_to_record(mix, size, self._collect.surplus).get(DAGGER, 1)}
        # Each round drives in other places.
        seed = scripted.goal.seed + cell.dagger_rounds
        goal = replace(
            scripted.goal, frames=frames, driver=AgentSpec.of_model(driver.folder), seed=seed
        )
        key = identity(driver.folder.name, frames, MANEUVERS[DAGGER])
        data = self._work / "dagger" / f"dagger-{driver.folder.name}"
        source = Recorded(goal, self._label, data, key)
        return replace(
            driver,
            sources=(*driver.sources, source),
            settings=driver.settings.model_copy(update={"composition": mix, "size": size}),
            parent=driver if fine_tunes else driver.parent,
            dagger=Dagger(driver, source),
        )

    def _record(
        self, mix_name: str, size: int, towns: Names, weather: Names, speed: float | None
    ) -> Recorded:
        mix, collect = self._mix(mix_name).spelt_as(self._maneuvers), self._collect
        changes = {"weather": weather, "speed": speed or collect.speed}
        if DAGGER in mix.weights:
            raise UserError(f"Composition {mix_name} has {DAGGER}. Sweep dagger_rounds instead.")
        goal = Goal.of(
            self._located(collect.model_copy(update=changes)),
            tuple(dict.fromkeys(self._towns[name] for name in towns)),
            frames_to_record(mix, size, collect.surplus),
            camera=self._camera(),
            maneuvers=self._maneuvers,
        )
        data = self._work / "data"
        quotas = sorted((q.series.key, q.frames) for q in goal.quotas(self._label, data))
        return Recorded(goal, self._label, data, identity(quotas))

    def _choose(
        self, name: str | None, size: int | None, towns: Names, weather: Names, speed: float | None
    ) -> tuple[Given, str | None]:
        episodes = select(self._dataset, towns, weather)
        if speed and not (episodes := [one for one in episodes if one.info.speed == speed]):
            raise UserError(f"speed: the dataset has no episodes recorded at {speed:g} km/h.")
        mix = spelt_as_recorded(self._mix(name) if name else None, episodes)
        source = Given(tuple(e for e in episodes if e.info.maneuver in mix.weights))
        try:
            check_fills(episodes, mix, size)
        except UserError as shortage:
            return source, str(shortage)
        return source, None

    def _measure(self, name: str | None, size: int | None, *conditions: Any) -> Extent:
        """A size that the dataset cannot fill is never trained, so it sets no length."""
        if not self._dataset:
            return Extent(size or 0, self._collect.side_cameras)
        source, fault = self._chosen(name, size, *conditions)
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

    def _load_recipe(self, name: str, network: Network) -> Recipe:
        changes = _defined(name, self._study.recipes)
        given, own = self._located(name), {}
        if changes is not None:
            given = {"base": "default", "name": name} | changes
            own = {STEPS_TIMES: given.pop(STEPS_TIMES)} if STEPS_TIMES in given else {}
        times = Lengthening.checked(own, f"recipes: {name}").steps_times
        fit = self._study.fit
        recipe = load_recipe(given, self._home).for_network(network).lasting(fit)
        # Every size gets the steps that the largest needs, so that they differ only in their data.
        steps = math.ceil(times * recipe.steps_for(*self._largest))
        return recipe if fit.epochs else recipe.changed({"steps": steps})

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
        return str(self._study.path(value)) if is_file else value


def _frames(cell: Cell) -> tuple[Any, ...]:
    """The axes that choose its training frames."""
    return cell.composition, cell.size, cell.train_towns, cell.train_weather, cell.speed


def _defined(name: str, definitions: Mapping[str, dict[str, Any]]) -> dict[str, Any] | None:
    return {key.casefold(): value for key, value in definitions.items()}.get(name.casefold())


def _by_name(names: list[str], towns: tuple[Town, ...]) -> dict[str, Town]:
    known = {town.name.casefold(): town for town in towns}
    if len(known) < len(towns):
        raise UserError("Two of this study's maps have the same name. Rename one.")
    return {name: known[match_town(Path(name).stem.strip(), known)] for name in names}
