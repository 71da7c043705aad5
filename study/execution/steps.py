"""The steps of a study. Each is named by its settings and inputs, and can run in any worker."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

from agents.choice import EXPERT
from agents.model_card import CARD_FILE, ModelCard, load_card
from collect.goal import Goal
from collect.run import meet_goals
from evaluate.drills.folder import DrillEvaluation, load_drills
from evaluate.drills.schedule import DrillSchedule
from evaluate.driving.schedule import Schedule
from evaluate.folder import REPORT_FILE, Evaluation, load_evaluation
from evaluate.run import evaluate
from evaluate.settings import DriveSettings, EvaluateSettings
from recordings.episode import Episode
from simulator.choice import Simulator
from simulator.session import Session
from simulator.world import SimulatorError
from steerlab_common.errors import UserError
from steerlab_common.files import claim, remove, slug, write_text
from steerlab_common.identity import identity
from steerlab_common.user_code import UserCode
from training.fit import fit
from training.networks import Network
from training.recipes import Recipe
from training.settings import FitSettings

_INPUTS_FILE = ".inputs"
_REFERENCES = {"agent": ("expert",), "report": False}  # `straight` comes with it


class Extent(NamedTuple):
    """How much there is to train on."""

    frames: int
    side_cameras: bool


@dataclass(frozen=True, eq=False)
class Given:
    """Episodes of an existing dataset."""

    episodes: tuple[Episode, ...]

    @cached_property
    def identity(self) -> str:
        return identity([episode.checksum for episode in self.episodes])

    def found(self) -> list[Episode]:
        return list(self.episodes)


@dataclass(frozen=True, eq=False)
class Recorded:
    """A fixed range of episodes, whatever else the dataset comes to hold."""

    goal: Goal
    simulator: str
    data: Path
    identity: str

    def found(self) -> list[Episode]:
        return self.goal.stored(self.simulator, self.data)[0]


class Step(ABC):
    """A folder's worth of work. Its name covers its settings, and those of the steps before it."""

    RESOURCE: ClassVar[str]  # what it needs of a cluster's worker
    VERB: ClassVar[str]

    @property
    @abstractmethod
    def folder(self) -> Path: ...

    @property
    @abstractmethod
    def after(self) -> Sequence["Step"]:
        """The steps whose results it takes."""

    @abstractmethod
    def _is_complete(self) -> bool: ...

    @abstractmethod
    def _work(self, simulator: Simulator, workers: int | None) -> None: ...

    def is_finished(self) -> bool:
        ready = all(step.is_finished() for step in self.after)
        return ready and self._has_these_inputs() and self._is_complete()

    def run(self, simulator: Simulator, workers: int | None) -> None:
        if not self._has_these_inputs():
            remove(self.folder)
            write_text(self.folder / _INPUTS_FILE, self._inputs())
        self._work(simulator, workers)

    def _inputs(self) -> str:
        """A model that is trained again keeps its name, but on a GPU not its weights."""
        return " ".join(
            identity(step.folder / CARD_FILE) if isinstance(step, Train) else step._inputs()
            for step in self.after
        )

    def _has_these_inputs(self) -> bool:
        noted = self.folder / _INPUTS_FILE
        return (noted.read_bytes() if noted.is_file() else b"") == self._inputs().encode()

    def __str__(self) -> str:
        return f"{self.VERB} {self.folder.name}"


@dataclass(frozen=True, eq=False)
class Train(Step):
    RESOURCE = "GPU"
    VERB = "train"

    settings: FitSettings  # but for its episodes, its parent and its folder
    network: Network  # what is trained, which may be a trainer's own or a parent's
    sources: tuple[Given | Recorded, ...]
    extent: Extent
    work: Path
    parent: "Train | Path | None" = None  # what it fine-tunes
    dagger: "Dagger | None" = None
    fault: str | None = None  # why the dataset cannot fill it

    @cached_property
    def folder(self) -> Path:
        # The network of a parent from outside the study is identified by its weights.
        parent = self.parent.folder.name if isinstance(self.parent, Train) else None
        fit, key = self.settings, identity(self.settings, self.network, self.sources, parent)
        mix = f"mix{slug(fit.composition.name)[:20]}" if fit.composition else "recorded"
        return self.work / "models" / f"{mix}-{fit.size or 'all'}-seed{fit.seed}-{key}"

    @property
    def after(self) -> Sequence[Step]:
        return [step for step in (self.parent, self.dagger) if isinstance(step, Step)]

    @cached_property
    def card(self) -> ModelCard:
        """Only once it is finished."""
        return load_card(self.folder)

    @property
    def draws(self) -> int:
        """About how many pictures the network is shown."""
        recipe: Recipe = self.settings.recipe
        return recipe.steps_for(*self.extent) * recipe.batch_size

    def _is_complete(self) -> bool:
        return (self.folder / CARD_FILE).is_file()

    def _work(self, _: Simulator, workers: int | None) -> None:
        episodes = [episode for source in self.sources for episode in source.found()]
        parent = self.parent.folder if isinstance(self.parent, Train) else self.parent
        where = {"episodes": episodes, "start_from": parent, "out": self.folder, "workers": workers}
        fit(self.settings.model_copy(update=where))


@dataclass(frozen=True, eq=False)
class Dagger(Step):
    """A model drives while the expert labels."""

    RESOURCE = "CARLA"
    VERB = "record"

    model: Train
    source: Recorded

    @property
    def folder(self) -> Path:
        return self.source.data

    @property
    def after(self) -> Sequence[Step]:
        return [self.model]

    def _is_complete(self) -> bool:
        source = self.source
        return not source.goal.stored(source.simulator, source.data)[1]

    def _work(self, simulator: Simulator, workers: int | None) -> None:
        with Session(simulator, workers) as session, claim(self.folder):
            meet_goals(session, [self.source.goal], self.folder)


@dataclass(frozen=True, eq=False)
class TownTest:
    """A test in one town: the drives that every model makes there. Small enough to send."""

    name: str
    settings: DriveSettings  # narrowed to this town, and with whole paths
    town: str
    map: str
    map_hash: str
    simulator: str
    drives: int  # that can be driven
    metres: float
    notes: tuple[str, ...]  # what a reader of its scores must know
    inputs: dict[str, str]
    identity: str
    skills: tuple[str, ...] = ()  # that its drills test

    @classmethod
    def of(cls, name: str, settings: DriveSettings, schedule: Schedule | DrillSchedule) -> Self:
        (town,) = schedule.towns
        where = town.name, town.map, town.map_hash, schedule.simulator
        if isinstance(schedule, DrillSchedule):
            drives, inputs = len(schedule.drills), schedule.inputs
            skills = tuple(schedule.drills["skill"].unique())
        else:
            drives = sum(not drive.undrivable for drive in schedule.drives)
            inputs, skills = schedule.info(EXPERT).inputs, ()
        extent = drives, schedule.metres
        return cls(
            name, settings, *where, *extent, schedule.notes, inputs, schedule.identity, skills
        )


@dataclass(frozen=True, eq=False)
class Evaluate(Step):
    RESOURCE = "CARLA"
    VERB = "drive"

    model: Train | None  # with none, the expert and `straight` drive, as ceiling and floor
    town_test: TownTest
    work: Path
    metric: UserCode | None  # the user's own, which is measured without driving again

    @cached_property
    def key(self) -> str:
        return identity(self.model and self.model.folder.name, self.town_test)

    @cached_property
    def folder(self) -> Path:
        driver = self.model.folder.name.rpartition("-")[0] if self.model else "references"
        return self.work / "evaluations" / f"{driver}-{slug(self.town_test.town)}-{self.key}"

    @property
    def after(self) -> Sequence[Step]:
        return [self.model] if self.model else []

    def result(self) -> Evaluation | DrillEvaluation:
        return (load_drills if self.town_test.settings.drills else load_evaluation)(self.folder)

    def _is_complete(self) -> bool:
        try:
            if self.model and not (self.model.card and (self.folder / REPORT_FILE).is_file()):
                return False
            evaluation = self.result()
            own = self.metric
            if own and evaluation.info.metrics.get(own.name) != own.identity:
                return False
            return evaluation.finished and evaluation.info.inputs == self.town_test.inputs
        except UserError:
            return False  # running it gives the same error, which then fails this step alone

    def _work(self, simulator: Simulator, workers: int | None) -> None:
        who = {"model": (self.model.folder,)} if self.model else _REFERENCES
        where = {"out": self.folder, "workers": workers, **simulator.settings}
        where["metric"] = self.metric and (self.metric,)
        evaluation = evaluate(EvaluateSettings.of(self.town_test.settings, **who, **where))
        if evaluation.info.inputs != self.town_test.inputs:
            remove(self.folder)
            raise UserError(
                "A map, route, skill or weather changed while the study ran. Run it again."
            )
        if not evaluation.finished:
            raise SimulatorError("The simulator failed on some drives. Run the study again.")
