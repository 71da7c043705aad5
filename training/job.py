"""Everything that decides a fit's weights, settled and checked before TensorFlow starts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from agents.model_card import Preprocessing
from recordings.episode import EpisodeInfo
from steerlab_common.cli import log
from steerlab_common.files import slug
from steerlab_common.identity import identity
from training.networks import Network, find_network
from training.recipes import Recipe, load_recipe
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

    @classmethod
    def of(cls, settings: SampleSettings) -> Self:
        network = find_network(settings.network)
        recipe = load_recipe(settings.recipe).for_network(network).lasting(settings)
        selection = select_frames(settings, network)
        _refuse_idle(recipe, [episode.info for episode in selection.episodes.values()])
        return cls(network, recipe, selection, settings.seed)

    @property
    def identity(self) -> str:
        return identity(self.network, self.recipe, self.selection, self.seed)

    @property
    def default_folder(self) -> Path:
        mix, size = self.selection.composition, len(self.selection.split("train"))
        words = self.network.name, slug(self.recipe.name), f"mix{slug(mix)}" if mix else "recorded"
        return Path("models", f"{'-'.join(words)}-{size}-seed{self.seed}-{self.identity[:6]}")

    @property
    def preprocessing(self) -> Preprocessing:
        return self.recipe.preprocessing(self.network)

    @property
    def full_lock_deg(self) -> float:
        """The widest in the data, so that converting a label never clips it."""
        return max(episode.info.full_lock_deg for episode in self.selection.episodes.values())

    def frames(self, split: str) -> Frames:
        """Validation uses the centre camera alone, as driving does."""
        recipe = self.recipe if split == "train" else self.recipe.changed({"side_cameras": "none"})
        table, episodes = self.selection.split(split), self.selection.episodes
        return load_frames(table, episodes, recipe, self.preprocessing, self.full_lock_deg)

    def samples(self) -> Samples:
        """Every draw of the fit, in order."""
        frames, recipe = self.frames("train"), self.recipe
        order = Draws(
            frames.table, self.selection.asked, recipe, self.network.uses_command, self.seed
        )
        rows = order.rows(recipe.steps_for(order.per_pass) * recipe.batch_size)
        return Samples(frames, rows, recipe, self.seed)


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
