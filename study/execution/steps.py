"""The steps of a study. Each is named by its settings and inputs, and can run in any worker."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from agents.model_card import CARD_FILE
from collect.goal import Goal
from collect.run import meet_goals
from evaluate.folder import REPORT_FILE, Evaluation, load_evaluation
from evaluate.run import evaluate
from recordings.episode import Episode
from scenarios.compositions import Composition
from scenarios.towns import Town
from simulator.choice import Simulator
from simulator.session import Session
from simulator.world import SimulatorError
from steerlab_common.files import claim, slug
from steerlab_common.identity import identity
from study.spec.file import Test
from training.fit import fit
from training.recipes import Recipe


@dataclass(frozen=True, eq=False)
class Given:
    """Episodes of an existing dataset."""

    episodes: tuple[Episode, ...]

    @cached_property
    def key(self) -> str:
        return identity([episode.checksum for episode in self.episodes])

    def found(self) -> list[Episode]:
        return list(self.episodes)


@dataclass(frozen=True, eq=False)
class Recorded:
    """A fixed range of episodes, whatever else the dataset comes to hold."""

    goal: Goal
    simulator: str
    data: Path
    key: str

    def found(self) -> list[Episode]:
        return self.goal.stored(self.simulator, self.data)[0]


@dataclass(frozen=True, eq=False)
class Train:
    RESOURCE: ClassVar = "GPU"

    sources: tuple[Given | Recorded, ...]
    mix: Composition | None
    size: int | None
    network: str
    recipe: Recipe
    seed: int
    allow_mixed: bool
    work: Path
    after: "Dagger | None" = None
    fault: str | None = None  # why the dataset cannot fill it

    @cached_property
    def folder(self) -> Path:
        recipe = self.recipe.model_copy(update={"name": ""})
        sources, shares = [source.key for source in self.sources], self.mix and self.mix.shares
        key = identity(sources, shares, self.size, self.network, recipe, self.seed)
        mix = f"mix{slug(self.mix.name)[:20]}" if self.mix else "recorded"
        return self.work / "models" / f"{mix}-{self.size or 'all'}-seed{self.seed}-{key}"

    @property
    def draws(self) -> int:
        """About how many pictures the network is shown."""
        recipe = self.recipe
        if recipe.steps:
            return recipe.steps_for(self.size or 0) * recipe.batch_size
        every = (episode.info.frames for source in self.sources for episode in source.found())
        return recipe.epochs * (recipe.draws_per_epoch or self.size or sum(every))

    def is_finished(self) -> bool:
        return (self.folder / CARD_FILE).is_file()

    def run(self, _: Simulator, workers: int | None) -> None:
        fit(
            episodes=[episode for source in self.sources for episode in source.found()],
            composition=self.mix,
            size=self.size,
            network=self.network,
            recipe=self.recipe,
            seed=self.seed,
            allow_mixed=self.allow_mixed,
            out=self.folder,
            threads=workers,
        )

    def __str__(self) -> str:
        return f"train {self.folder.name}"


@dataclass(frozen=True, eq=False)
class Dagger:
    """A model drives while the expert labels."""

    RESOURCE: ClassVar = "CARLA"

    after: Train
    source: Recorded

    @property
    def folder(self) -> Path:
        return self.source.data

    def is_finished(self) -> bool:
        source = self.source
        return self.after.is_finished() and not source.goal.stored(source.simulator, source.data)[1]

    def run(self, simulator: Simulator, workers: int | None) -> None:
        with Session(simulator, workers) as session, claim(self.folder):
            meet_goals(session, [self.source.goal], self.folder)

    def __str__(self) -> str:
        return f"record {self.folder.name}"


@dataclass(frozen=True, eq=False)
class TownTest:
    """A test in one town: the drives that every model makes there."""

    test: Test  # narrowed to this town, and with whole paths
    town: Town
    simulator: str
    drives: int
    metres: float
    key: str


@dataclass(frozen=True, eq=False)
class Evaluate:
    RESOURCE: ClassVar = "CARLA"

    after: Train
    town_test: TownTest

    @cached_property
    def key(self) -> str:
        return identity(self.after.folder.name, self.town_test.key)

    @cached_property
    def folder(self) -> Path:
        model = self.after.folder.name.rpartition("-")[0]
        return (
            self.after.work / "evaluations" / f"{model}-{slug(self.town_test.town.name)}-{self.key}"
        )

    def result(self) -> Evaluation | None:
        if not (self.folder / REPORT_FILE).is_file():
            return None
        evaluation = load_evaluation(self.folder)
        return evaluation if evaluation.finished else None

    def run(self, simulator: Simulator, workers: int | None) -> None:
        evaluation = evaluate(
            **self.town_test.test.model_dump(exclude={"name"}),
            model=self.after.folder,
            out=self.folder,
            simulator=simulator,
            workers=workers,
        )
        if not evaluation.finished:
            raise SimulatorError("The simulator failed on some drives. Run the study again.")

    def __str__(self) -> str:
        return f"drive {self.folder.name}"


Step = Train | Dagger | Evaluate


def equal_steps(recipe: Recipe) -> int:
    """A budget for every size alike: the recipe's own, or what it would take at 15,000 frames."""
    return recipe.steps_for(15_000)
