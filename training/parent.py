"""The model that a fine-tuning starts from."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from agents.model_card import (
    FRAMES_FILE,
    KERAS_FILE,
    ModelCard,
    Origin,
    Preprocessing,
    Provenance,
    load_card,
)
from recordings.neighbours import Neighbours
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.identity import identity
from steerlab_common.tables import read_csv
from steerlab_common.user_code import UserCode
from training.networks import NETWORKS, Network
from training.recipes import FIRST_WEIGHTS, Recipe
from training.samples.selection import Selection


@dataclass(frozen=True, eq=False)
class Parent:
    folder: Path
    card: ModelCard
    given: Network | None  # its network's function, if the user named that too

    @classmethod
    def open(cls, folder: Path, given: Network | None) -> Self:
        card = load_card(folder)
        if not (folder / KERAS_FILE).is_file():
            raise UserError(
                f"{folder} has no {KERAS_FILE} to start from, as a model made from an ONNX file "
                "has none. Choose a model that steerlab fit trained, or that came from Keras."
            )
        if given and given.name != card.network:
            raise UserError(
                f"--network {given.name} has no effect with --start-from, which goes on training "
                f"the {card.network} in {folder}. Leave it out."
            )
        return cls(folder, card, given)

    @cached_property
    def network(self) -> Network:
        card, size = self.card, (self.card.preprocessing.width, self.card.preprocessing.height)
        # An exported file may be named as anything, and only a fit has a recipe.
        is_table = bool(card.recipe and card.network in NETWORKS)
        own = self.given if self.given and not self.given.is_table else None
        content = identity(self.folder / KERAS_FILE, card.fingerprint, card.preprocessing, own)
        code = UserCode(card.network, content, str(self.folder), given=self.model)
        return Network(card.network, code, size, card.uses_command, 1, is_table, card.uses_pedals)

    @property
    def preprocessing(self) -> Preprocessing:
        """What its pictures went through in training, some of which its files do themselves."""
        seen = self.card.preprocessing
        evens = bool(self.card.settings.get("even_light")) and not seen.nearest
        return seen.model_copy(update={"even_light": evens})

    def model(self, shape: tuple[int, int, int]) -> Any:
        """Its Keras model. Layers that are a user's code come from their function, not the file."""
        from training.importing.conversion import load_keras
        from training.learning.layers import steering_model, without_even_light

        if self.given and not self.given.is_table:
            model = steering_model(self.given, shape)
            model.load_weights(self.folder / KERAS_FILE)
            return model
        try:
            model = load_keras(self.folder / KERAS_FILE)[0]
            return without_even_light(model) if self.preprocessing.even_light else model
        except UserError:
            if ":" not in self.card.network:
                raise
            raise UserError(
                f"{self.folder} has layers of its own, and steerlab never runs code from a model "
                "file. Name the function that built it too, with --network."
            ) from None

    def adapt(self, recipe: Recipe) -> Recipe:
        """The recipe, less what the parent has settled."""
        seen = self.preprocessing
        pictures = {"crop": seen.crop, "resize": (seen.width, seen.height)}
        pictures |= {"even_light": seen.even_light}
        differing = [key for key, value in pictures.items() if getattr(recipe, key) != value]
        recipe.refuse([*differing, *FIRST_WEIGHTS], "with --start-from, whose model has its own")
        plain = {key: getattr(Recipe(), key) for key in FIRST_WEIGHTS}
        return recipe.model_copy(update=pictures | plain)

    def check(self, selection: Selection) -> None:
        cameras = {episode.info.camera for episode in selection.episodes.values()}
        if others := cameras - {self.card.camera}:
            raise UserError(
                f"{self.folder} sees through the camera {self.card.camera or 'unknown'}, and this "
                f"data's is {others.pop() or 'unknown'}. Use data from its camera, or pass "
                "--allow-mixed to train on this all the same."
            )

    @cached_property
    def trained_on(self) -> pd.DataFrame:
        """The rows of frames.csv that it and its own parents learnt from, as the split `parent`."""
        if not (path := self.folder / FRAMES_FILE).is_file():
            return pd.DataFrame(columns=["episode", "picture"])
        frames = read_csv(path)
        return frames[frames["split"] != "validation"].assign(split="parent")

    def without_its_frames(self, selection: Selection) -> Selection:
        """What the parent learnt from, or lies next to that, cannot validate its child."""
        names, pictures = (set(self.trained_on.get(key, ())) for key in ("episode", "picture"))
        neighbours, table = Neighbours(list(selection.episodes.values())), selection.table
        learnt = np.zeros(neighbours.total, bool)
        for name, episode in selection.episodes.items():
            known = name in names or any(mark.centre in pictures for mark in episode.marks())
            learnt[neighbours.spans[name]] = known
        learnt[neighbours.near(np.flatnonzero(learnt))] = True
        firsts = table["episode"].map({name: span.start for name, span in neighbours.spans.items()})
        leaving = learnt[firsts + table["frame"]] & (table["split"] == "validation")
        if leaving.any():
            log.info(f"{leaving.sum():,} frames leave validation, as {self.folder} knows them.")
        return replace(selection, table=table[~leaving])

    def inherited(self, own: Provenance) -> Provenance:
        """What the child has seen, with the parent named."""
        card, theirs = self.card, self.card.data
        seen: dict[str, Any] = {
            key: tuple(sorted({*getattr(own, key), *getattr(theirs, key)}))
            for key in (
                "simulators",
                "towns",
                "weathers",
                "maps",
                "map_hashes",
                "speeds_kmh",
                "traffic",
            )
        }
        for key, names in (("unknown_towns", theirs.towns), ("unknown_weathers", theirs.weathers)):
            seen[key] = getattr(own, key) or getattr(theirs, key) or not names
        seen["parent"] = Origin(
            name=self.folder.resolve().name, fingerprint=card.fingerprint, data=theirs
        )
        return own.model_copy(update=seen)
