"""Everything that decides a fit's weights, settled and checked before TensorFlow starts."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from agents.model_card import Preprocessing
from recordings.episode import EpisodeInfo
from steerlab_common.cli import log
from steerlab_common.files import slug
from steerlab_common.identity import identity
from training.networks import NETWORKS, Network, find_network
from training.parent import Parent
from training.recipes import Recipe, load_recipe
from training.samples.blanking import body_outline
from training.samples.dataset import Samples
from training.samples.draws import Draws
from training.samples.frames import Frames, load_frames
from training.samples.selection import Selection, select_frames
from training.settings import SampleSettings


@dataclass(frozen=True, eq=False)
class FitJob:
    network: Network
    recipe: Recipe
    selection: Selection
    seed: int
    parent: Parent | None

    @classmethod
    def of(cls, settings: SampleSettings) -> Self:
        recipe, parent = load_recipe(settings.recipe), None
        given = None if settings.network is None else find_network(settings.network)
        if recipe.trainer:
            settings.refuse(["start_from"], "with a trainer, which makes its own network")
        elif settings.start_from:
            parent = Parent.open(settings.start_from, given)
        network = parent.network if parent else given or NETWORKS["pilotnet"]
        recipe = recipe.for_network(network).lasting(settings)
        network = recipe.trainer or network
        selection = select_frames(settings, network)
        if parent:
            if not settings.allow_mixed:
                parent.check(selection)
            recipe, selection = parent.adapt(recipe), parent.without_its_frames(selection)
        _refuse_idle(recipe, [episode.info for episode in selection.episodes.values()])
        return cls(network, recipe, selection, settings.seed, parent)

    @property
    def identity(self) -> str:
        return identity(self.network, self.recipe, self.selection, self.seed)

    @property
    def default_folder(self) -> Path:
        mix, size = self.selection.composition, len(self.selection.split("train"))
        words = [*map(slug, self.network.name.split("-")), *["tuned"] * bool(self.parent)]
        words += slug(self.recipe.name), f"mix{slug(mix)}" if mix else "recorded"
        return Path("models", f"{'-'.join(words)}-{size}-seed{self.seed}-{self.identity[:6]}")

    @cached_property
    def preprocessing(self) -> Preprocessing:
        recipe, infos = self.recipe, [episode.info for episode in self.selection.episodes.values()]
        plain = self.parent.preprocessing if self.parent else recipe.preprocessing(self.network)
        if not self.parent and all(i.camera and i.camera.kind == "segmentation" for i in infos):
            recipe.refuse(["even_light"], "on a segmentation camera, whose colours are classes")
            plain = plain.model_copy(update={"nearest": True, "even_light": False})
        return plain.model_copy(update={"blank": body_outline(infos, recipe, plain)})

    @property
    def full_lock_deg(self) -> float:
        """The widest in the data, so that converting a label never clips it."""
        if self.parent:
            return self.parent.card.full_lock_deg
        return max(episode.info.full_lock_deg for episode in self.selection.episodes.values())

    def frames(self, split: str) -> Frames:
        """Validation uses the centre camera alone, as driving does."""
        recipe = self.recipe if split == "train" else self.recipe.changed({"side_cameras": "none"})
        table, episodes = self.selection.split(split), self.selection.episodes
        how = self.preprocessing, self.full_lock_deg, self.network.uses_pedals
        return load_frames(table, episodes, recipe, *how)

    def samples(self) -> Samples:
        frames, recipe, seed = self.frames("train"), self.recipe, self.seed
        order = Draws(frames.table, self.selection.asked, recipe, self.network.uses_command, seed)
        return Samples(frames, self.frames("validation"), order, order.one_pass(), recipe, seed)


def _refuse_idle(recipe: Recipe, infos: list[EpisodeInfo]) -> None:
    if recipe.side_cameras not in ("none", "auto") and not any(i.side_cameras for i in infos):
        recipe.refuse(["side_cameras"], "on data that was recorded without --side-cameras")
        log.warning(
            "The recipe uses side cameras and the data has none, so only the centre camera "
            "trains. Collect with --side-cameras to have them."
        )
    if not any(info.has_commands for info in infos):
        recipe.refuse(["exit_weights"], "on data that has no turn commands")
    if recipe.label != "expert" or all(info.imported for info in infos):
        recipe.refuse(["augment.viewpoint"], "without the labels of steerlab's own expert")
