"""Recipes: every choice in training that is not the data, the network or the seed."""

import math
from collections.abc import Iterable, Mapping
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Discriminator, Field, InstanceOf, PlainSerializer, Tag

from agents.model_card import Crop, Preprocessing
from steerlab_common.errors import UserError, match_name
from steerlab_common.records import Record, find_yaml, load_yaml, yaml_names
from steerlab_common.settings import Share, in_order, setting
from steerlab_common.user_code import find_function
from training.networks import NETWORKS, Network, Size, find_network
from training.settings import TrainingSettings

RECIPES = Path(__file__).parent / "data" / "recipes"
FIRST_WEIGHTS = ("edge_gain", "zero_last_layer", "last_relu_shift", "dropout_scale")
"""The keys that say how a new network's layers are made."""


Factor = Annotated[float, Field(ge=0, le=10)]
Factors = Annotated[tuple[Factor, Factor], AfterValidator(in_order)]
Count = Annotated[int, Field(ge=1, le=100_000_000)]
SideLabels = Literal["none", "auto", "expert", "triangles", "line", "constant"]


class Augmentation(Record):
    """Random changes to each drawn picture. These defaults change nothing."""

    viewpoint: Share = 0.0
    mirror: Share = 0.0
    mirror_whitens: bool = False
    mirror_except: tuple[str, ...] = ()
    early_command: Share = 0.0
    other_speed: Share = 0.0
    shadow: Share = 0.0
    tint: Share = 0.0
    tilt_deg: float = Field(default=0.0, ge=0, le=90)  # of the shadow's and the tint's rectangles
    glare: Share = 0.0
    puddles: Share = 0.0
    clutter: Share = 0.0
    brightness: Factors = (1.0, 1.0)
    contrast: Factors = (1.0, 1.0)
    saturation: Factors = (1.0, 1.0)
    gamma: Factors = (1.0, 1.0)
    hue_deg: float = Field(default=0.0, ge=0, le=180)
    colour_cast: Share = 0.0
    blur: Share = 0.0
    noise: float = Field(default=0.0, ge=0, le=100)


class ExitWeights(Record):
    """How often a network with no command input draws the start of each way through a junction."""

    left: float = Field(default=1.0, ge=0, le=100)
    straight: float = Field(default=1.0, ge=0, le=100)
    right: float = Field(default=1.0, ge=0, le=100)


class GrowingSteps(Record):
    """A length that grows with the data. Two passes draw every frame, whatever its weight."""

    at_least: Count = 1
    passes: float = Field(default=2.0, gt=0, le=10_000)


Steps = Annotated[
    Annotated[Count, Tag("fixed")] | Annotated[GrowingSteps, Tag("growing")],
    Discriminator(lambda steps: "growing" if isinstance(steps, dict | GrowingSteps) else "fixed"),
]


class Recipe(Record):
    """These defaults use no technique at all; docs/training.md explains each setting."""

    name: str = setting("custom", "for messages and the folder's name", identity=False)
    base: str | None = setting(None, "the shipped recipe that this one changes", identity=False)

    # A user's function that makes and trains a network of its own.
    trainer: Annotated[InstanceOf[Network], PlainSerializer(lambda own: own.name)] | None = None

    crop: Crop = Crop()
    resize: Size | None = None
    even_light: bool = False
    label: Literal["expert", "applied"] = "expert"
    side_cameras: SideLabels = "none"
    side_correction_deg: float = Field(default=5.0, ge=0, le=90)

    draws: Literal["passes", "random"] = "passes"
    drop_near_zero: Share = 0.0
    near_zero_deg: float = Field(default=2.5, ge=0, le=90)
    decision_share: float = Field(default=0.0, ge=0, le=0.9)
    exit_weights: ExitWeights = ExitWeights()
    augment: Augmentation = Augmentation()

    epochs: int = Field(default=10, ge=1, le=10_000)
    draws_per_epoch: Count | None = None
    steps: Steps | None = None
    batch_size: int = Field(default=64, ge=2, le=4096)
    loss: Literal["squared", "absolute", "huber"] = "squared"
    huber_delta: float = Field(default=0.1, gt=0, le=2)
    optimiser: Literal["adam", "muon"] = "adam"
    learning_rate: float = Field(default=1e-3, gt=0, le=1)
    schedule: Literal["constant", "cosine"] = "constant"
    warm_up: Share = 0.0
    freeze_batch_norm_last: Share = 0.0
    dropout_scale: float = Field(default=1.0, ge=0, le=1.9)
    batch_norm_momentum: float | None = Field(default=None, ge=0, lt=1)
    zero_last_layer: bool = False
    last_relu_shift: float = Field(default=0.0, ge=0, le=10)
    edge_gain: float | None = Field(default=None, gt=0, le=100)

    batch_parts: int = Field(default=2, ge=1, le=64)
    precision: Literal["auto", "float32"] = "auto"

    networks: dict[str, dict[str, Any]] = Field(default_factory=dict)

    def changed(self, changes: Mapping[str, Any], source: object = "The recipe") -> Self:
        """This recipe with other settings, which then hold for every network."""
        settings = self._settings()
        settings["networks"] = {
            network: _without(own, changes) for network, own in self.networks.items()
        }
        if changes.get("steps"):
            settings["draws_per_epoch"] = None
        return self.checked(_merged(settings, changes), source)

    def for_network(self, network: Network | str, source: object = "The recipe") -> Self:
        """This recipe with the settings that it keeps for one network, and none for others."""
        network = find_network(network)
        if self.trainer and network not in (self.trainer, NETWORKS["pilotnet"]):
            raise UserError(
                f"--network {network.name} has no effect with recipe {self.name}, whose trainer "
                f"{self.trainer.name} makes its own network. Leave it out."
            )
        network = self.trainer or network
        recipe = self._own(network.name, source)
        if recipe.resize and min(recipe.resize) < network.smallest_side:
            raise UserError(
                f"{source}: resize: {network.name} needs at least {network.smallest_side} pixels "
                f"each way, got {list(recipe.resize)}."
            )
        recipe._refuse_idle(network)
        return recipe

    def refuse(self, keys: Iterable[str], why: str, copied: bool = True) -> None:
        """Refuse those of these keys that the user changed, as in "it has no effect `why`".

        A recipe with no base may have been `copied` from a shipped one, which serves all cases.
        """
        shipped = [self.base] if self.base else yaml_names(RECIPES) if copied else []
        usual = [Recipe(), *(variant for name in shipped for variant in _variants(name))]
        for key in keys:
            if (value := attrgetter(key))(self) not in map(value, usual):
                raise UserError(f"Recipe {self.name}: {key} has no effect {why}. Leave it out.")

    def _settings(self) -> dict[str, Any]:
        return self.model_dump() | {"trainer": self.trainer}

    def _own(self, network: str, source: object = "The recipe") -> Self:
        own = _merged(self._settings(), self.networks.get(network, {}))
        return self.checked(own | {"networks": {}}, f"{source}: networks: {network}")

    def _refuse_idle(self, network: Network) -> None:
        augment, constant = self.augment, self.side_cameras == "constant"
        for keys, used, why in (
            ("huber_delta", self.loss == "huber", "unless loss is huber"),
            ("side_correction_deg", constant, "without side_cameras: constant"),
            ("near_zero_deg", self.drop_near_zero, "without drop_near_zero"),
            ("draws_per_epoch", not self.steps, "while steps sets the length"),
            ("augment.mirror_whitens augment.mirror_except", augment.mirror, "without mirror"),
            ("augment.tilt_deg", augment.shadow or augment.tint, "without shadow or tint"),
        ):
            self.refuse([] if used else keys.split(), why, copied=False)
        if self.trainer:
            norms = ["batch_norm_momentum", "freeze_batch_norm_last"]
            self.refuse([*FIRST_WEIGHTS, *norms], "with a trainer of your own")
        if not network.is_table:
            self.refuse(["batch_parts", "precision"], "on a network of your own")
        if self.trainer and self.trainer.uses_pedals:
            raise UserError(
                f"The trainer {self.trainer.name} can only learn to steer. For the pedals, give a "
                "Keras network as --network, or drive with an agent that has act."
            )
        if not network.uses_pedals:
            self.refuse(["augment.other_speed"], f"on {network.name}, which is not told its speed")
        unused = ["decision_share", "augment.early_command"]
        self.refuse(
            ["exit_weights"] if network.uses_command else unused,
            f"on {network.name}, which takes {'a' if network.uses_command else 'no'} command "
            "(`networks` holds settings for one network alone)",
        )

    def lasting(self, settings: TrainingSettings) -> Self:
        """This recipe at the length that --epochs and --steps ask for, if either does."""
        if not (settings.epochs or settings.steps):
            return self
        return self.changed({"epochs": settings.epochs or self.epochs, "steps": settings.steps})

    def steps_for(self, frames: int, side_cameras: bool = False) -> int:
        """The length of a fit on this many training frames."""
        pictures = frames * (3 if side_cameras and self.side_cameras != "none" else 1)
        if isinstance(self.steps, GrowingSteps):
            needed = math.ceil(self.steps.passes * pictures / self.batch_size)
            return max(self.steps.at_least, needed)
        per_epoch = math.ceil((self.draws_per_epoch or pictures) / self.batch_size)
        return self.steps or self.epochs * per_epoch

    def preprocessing(self, network: Network) -> Preprocessing:
        width, height = self.resize or network.size
        return Preprocessing(crop=self.crop, width=width, height=height, even_light=self.even_light)


def load_recipe(given: str | Path | Mapping[str, Any] | Recipe, folder: Path = Path()) -> Recipe:
    """A shipped recipe's name, a YAML file, or settings. Either may change a shipped `base`.

    A trainer's module is looked for beside the recipe's file, and then in `folder`.
    """
    if isinstance(given, Recipe):
        return given
    if isinstance(given, Mapping):
        return _from_settings({"name": "custom", **given}, "The recipe", folder)
    path = find_yaml(given, RECIPES, "recipe")
    settings = load_yaml(path)
    if not isinstance(settings, dict):
        raise UserError(f"{path}: expected settings with values, such as 'epochs: 10'.")
    module = str(settings.get("trainer")).partition(":")[0].partition(".")[0]
    if any((path.parent / name).exists() for name in (module, f"{module}.py")):
        folder = path.parent
    recipe = _from_settings({"name": path.stem, **settings}, path, folder)
    return recipe.model_copy(update={"base": path.stem}) if path.parent == RECIPES else recipe


@cache
def _variants(name: str) -> list[Recipe]:
    """A shipped recipe, as it is for each network."""
    recipe = load_recipe(name)
    return [recipe, *map(recipe._own, recipe.networks)]


def _from_settings(settings: dict[str, Any], source: object, folder: Path) -> Recipe:
    base = Recipe()
    if "base" in settings:
        name = str(settings.pop("base") or "")
        base = load_recipe(match_name(name, yaml_names(RECIPES), f"base in {source}:"))
    if settings.get("trainer") is not None:
        settings["trainer"] = Network.of(find_function(settings["trainer"], "trainer", folder))
    if isinstance(networks := settings.get("networks"), Mapping):
        known = [*NETWORKS, *(name for name in map(str, networks) if ":" in name)]
        what = f"network in {source}:"
        settings["networks"] = {match_name(str(n), known, what): networks[n] for n in networks}
    recipe = base.changed(settings, source)
    for network in settings.get("networks", ()):
        recipe._own(network, source)
    return recipe


def _merged(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(settings)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(settings.get(key), Mapping)
        merged[key] = _merged(settings[key], value) if nested else value
    return merged


def _without(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in settings.items() if key not in changes}
    for key, value in settings.items():
        if isinstance(value, Mapping) and isinstance(changes.get(key), Mapping):
            kept[key] = _without(value, changes[key])
    return kept
