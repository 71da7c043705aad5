"""Everything that decides a fit's weights, settled and checked before TensorFlow starts."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from agents.model_card import Provenance
from collect.shortage import check_fills
from recordings.episode import Episode
from recordings.mix import draw_sample
from recordings.shortage import spelt_as_recorded
from scenarios.compositions import Composition
from steerlab_common.files import digest, slug
from steerlab_common.release import RELEASE
from training.batches import Batches
from training.frames import Frames, load_frames
from training.networks import NETWORKS
from training.recipes import Recipe
from training.selection import check_commands, check_unmixed, labels


@dataclass(frozen=True)
class Plan:
    network: str
    recipe: Recipe
    seed: int
    composition: str | None
    asked: dict[str, float]  # each maneuver's share
    sample: pd.DataFrame  # episode, frame, maneuver, split
    episodes: dict[str, Episode]  # those that the sample draws on, by name

    @cached_property
    def fingerprint(self) -> str:
        return digest(
            RELEASE,
            self.network,
            repr(NETWORKS[self.network]),
            self.asked,
            self.recipe.model_dump(mode="json", exclude={"name"}),
            self.seed,
            hashlib.sha256(self.sample.to_csv(index=False).encode()).hexdigest(),
            [episode.checksum for episode in self.episodes.values()],
        )

    @property
    def default_folder(self) -> Path:
        mix = f"mix{slug(self.composition)}" if self.composition else "recorded"
        size = len(self.split("train"))
        words = self.network, slug(self.recipe.name), mix, size, f"seed{self.seed}"
        return Path("models", "-".join(map(str, (*words, self.fingerprint[:6]))))

    @property
    def full_lock_deg(self) -> float:
        """The widest in the data, so that converting a label never clips it."""
        return max(episode.info.full_lock_deg for episode in self.episodes.values())

    def split(self, name: str) -> pd.DataFrame:
        return self.sample[self.sample["split"] == name]

    def frames(self, split: str) -> Frames:
        """Validation uses the centre camera alone, as driving does."""
        recipe = self.recipe if split == "train" else self.recipe.changed({"side_cameras": "none"})
        preprocessing = recipe.preprocessing(self.network)
        return load_frames(
            self.split(split), self.episodes, recipe, preprocessing, self.full_lock_deg
        )

    def batches(self) -> Batches:
        uses_command = NETWORKS[self.network].uses_command
        return Batches(self.frames("train"), self.asked, self.recipe, uses_command, self.seed)

    def provenance(self, batches: Batches) -> Provenance:
        episodes, training = self.episodes.values(), self.split("train")
        table = batches.frames.table
        table = table.assign(draws=np.bincount(batches.drawn, minlength=len(table)))
        return Provenance(
            simulators=labels(episodes, "simulator"),
            towns=labels(episodes, "town"),
            unknown_towns=any(episode.info.town is None for episode in episodes),
            weathers=labels(episodes, "weather"),
            maps=labels(episodes, "map"),
            map_hashes=labels(episodes, "map_hash"),
            composition=self.composition,
            train_frames=len(training),
            validation_frames=len(self.split("validation")),
            shares=training["maneuver"].value_counts(normalize=True).sort_index().to_dict(),
            asked_shares=self.asked,
            drawn_shares=(table.groupby("maneuver")["draws"].sum() / len(batches.drawn)).to_dict(),
            drawn_frames=table["frame"][table["draws"] > 0].nunique(),
            train_pictures=len(table),
            drawn_pictures=(table["draws"] > 0).sum(),
        )


def make_plan(
    episodes: Sequence[Episode],
    composition: Composition | None,
    size: int | None,
    network: str,
    recipe: Recipe,
    seed: int,
    allow_mixed: bool,
) -> Plan:
    mix = spelt_as_recorded(composition, episodes)
    usable = [episode for episode in episodes if episode.info.maneuver in mix.weights]
    if not allow_mixed:
        check_unmixed(usable)
    if NETWORKS[network].uses_command:
        check_commands(usable, network)
    check_fills(episodes, mix, size)
    sample = draw_sample(episodes, composition, size, seed)
    by_name = {episode.info.name: episode for episode in usable}
    drawn = {name: by_name[name] for name in sample["episode"].unique()}
    asked = {name: float(share) for name, share in sorted(mix.shares.items())}
    return Plan(network, recipe, seed, composition and composition.name, asked, sample, drawn)
