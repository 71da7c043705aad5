"""Which frames a fit trains and validates on, and whether they belong together."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from agents.model_card import Provenance
from collect.shortage import check_fills
from recordings.episode import Episode, EpisodeInfo
from recordings.mix import draw_sample
from recordings.shortage import spelt_as_recorded
from recordings.store import read_datasets
from scenarios.camera import Camera
from scenarios.compositions import load_composition
from scenarios.town_shares import TownShares
from scenarios.towns import town_key
from scenarios.weather import SETS
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.identity import identity
from steerlab_common.records import YAML_SUFFIXES
from training.networks import Network
from training.settings import SampleSettings


@dataclass(frozen=True, eq=False)
class Selection:
    composition: str | None
    asked: dict[str, float]  # each maneuver's share
    table: pd.DataFrame  # episode, frame, maneuver, split
    episodes: dict[str, Episode]  # those that the table draws on, by name

    @cached_property
    def identity(self) -> str:
        checksums = [episode.checksum for episode in self.episodes.values()]
        return identity(self.asked, self.table.to_csv(index=False).encode(), checksums)

    def split(self, name: str) -> pd.DataFrame:
        return self.table[self.table["split"] == name]

    def camera(self) -> Camera | None:
        """The known camera that recorded the most frames."""
        frames: Counter[Camera] = Counter()
        for episode in self.episodes.values():
            if episode.info.camera:
                frames[episode.info.camera] += episode.info.frames
        camera = max(frames, key=frames.__getitem__, default=None)
        if len(frames) > 1:
            log.info(f"The model will drive with the data's most common camera: {camera}.")
        return camera

    def provenance(self, drawn: pd.DataFrame) -> Provenance:
        """`drawn` has each training picture's frame, maneuver and number of draws."""
        episodes, training, used = self.episodes.values(), self.split("train"), drawn["draws"] > 0
        draws = drawn.groupby("maneuver")["draws"].sum()
        towns = training["episode"].map(lambda name: self.episodes[name].info.town)
        return Provenance(
            simulators=_labels(episodes, "simulator"),
            towns=_labels(episodes, "town"),
            unknown_towns=any(episode.info.town is None for episode in episodes),
            weathers=_labels(episodes, "weather"),
            unknown_weathers=any(episode.info.weather is None for episode in episodes),
            speeds_kmh=_labels(episodes, "speed"),
            traffic=_labels(episodes, "traffic"),
            maps=_labels(episodes, "map"),
            map_hashes=_labels(episodes, "map_hash"),
            composition=self.composition,
            train_frames=len(training),
            validation_frames=len(self.split("validation")),
            shares=training["maneuver"].value_counts(normalize=True).sort_index().to_dict(),
            asked_shares=self.asked,
            town_shares=towns.value_counts(normalize=True).sort_index().to_dict(),
            drawn_shares=(draws / draws.sum()).to_dict(),
            drawn_frames=drawn["frame"][used].nunique(),
            train_pictures=len(drawn),
            drawn_pictures=used.sum(),
        )


def select_frames(settings: SampleSettings, network: Network) -> Selection:
    composition = None if settings.composition is None else load_composition(settings.composition)
    episodes = settings.episodes or read_datasets(*settings.data)
    episodes = select(episodes, settings.town, settings.weather)
    mix = spelt_as_recorded(composition, episodes)
    usable = {e.info.name: e for e in episodes if e.info.maneuver in mix.weights}
    if not settings.allow_mixed:
        _check_unmixed([episode.info for episode in usable.values()])
    if network.uses_command:
        _check_commands(list(usable.values()), network.name)
    check_fills(episodes, mix, settings.size)
    towns = TownShares.load(settings.town_shares) if settings.town_shares else None
    if towns:
        settings.refuse([] if settings.size else ["town_shares"], "without --size")
        towns.check_used(episode.info.town for episode in usable.values())
    table = draw_sample(episodes, composition, settings.size, settings.seed, towns)
    return Selection(
        composition.name if composition else None,
        {name: float(share) for name, share in sorted(mix.shares.items())},
        table,
        {name: usable[name] for name in table["episode"].unique()},
    )


def select(
    episodes: Sequence[Episode], towns: Sequence[str] | None, weather: Sequence[str] | None
) -> list[Episode]:
    chosen = list(episodes)
    if towns:
        wanted = _recorded(towns, "town", chosen)
        chosen = [episode for episode in chosen if episode.info.town in wanted]
    if weather:
        wanted = _recorded(_spelt_out(weather, chosen), "weather", chosen)
        chosen = [episode for episode in chosen if episode.info.weather in wanted]
    return chosen


def _spelt_out(names: Sequence[str], episodes: Sequence[Episode]) -> list[str]:
    """A set of weathers stands for those of its members that were recorded."""
    recorded = {episode.info.weather for episode in episodes}
    return [
        member
        for name in names
        for member in [m for m in SETS.get(str(name).casefold(), ()) if m in recorded] or [name]
    ]


def _recorded(names: Iterable[str], label: str, episodes: Sequence[Episode]) -> set[str]:
    """The data's own spellings of these names. A map or weather file goes by its name."""
    known, key = _labels(episodes, label), town_key if label == "town" else str.casefold
    wanted = set()
    for given in map(str, names):
        is_file = Path(given).suffix.lower() in (".xodr", *YAML_SUFFIXES)
        name = key((Path(given).stem if is_file else given).strip())
        if not (spellings := {option for option in known if key(option) == name}):
            raise UserError(
                f"No selected episode has the {label} {given!r}. They have "
                f"{', '.join(known) or f'no {label}'}: choose from those, or record more."
            )
        wanted |= spellings
    return wanted


def _labels(episodes: Iterable[Episode], label: str) -> tuple[Any, ...]:
    """The known values of one of `EpisodeInfo`'s labels."""
    return tuple(sorted({getattr(episode.info, label) for episode in episodes} - {None}))


def _check_unmixed(infos: Sequence[EpisodeInfo]) -> None:
    for what, kinds in (
        ("cameras", {_camera_name(info) for info in infos}),
        ("simulators", {info.simulator or "unknown" for info in infos}),
        ("speeds", {f"{info.speed:g} km/h" for info in infos if info.speed}),
    ):
        if len(kinds) > 1:
            raise UserError(
                f"The data comes from different {what}: {'; '.join(sorted(kinds))}. Narrow it "
                "with --data, --town or --weather, or pass --allow-mixed to train on all of it."
            )


def _camera_name(info: EpisodeInfo) -> str:
    size = "x".join(map(str, info.image_size or ()))
    return str(info.camera or f"unknown {size}".strip())


def _check_commands(episodes: Sequence[Episode], network: str) -> None:
    if lacking := [episode.path for episode in episodes if not episode.info.has_commands]:
        raise UserError(
            f"{network} learns from turn commands, and {len(lacking):,} of the {len(episodes):,} "
            f"episodes have none, such as {lacking[0]}. Leave those out, or choose a --network "
            "that takes no command."
        )
