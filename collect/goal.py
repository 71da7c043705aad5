"""What a dataset should hold, as numbered series of episodes that never change."""

import math
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

from agents.choice import AgentSpec
from collect.settings import Conditions, RecordingSettings
from recordings.episode import Episode, open_episode
from recordings.store import episode_path
from scenarios.camera import Camera
from scenarios.looks import look_of
from scenarios.maneuvers import MANEUVERS, Maneuver
from scenarios.sites import SiteKind, has_site
from scenarios.town_shares import TownShares
from scenarios.towns import Town
from scenarios.weather import Weather, load_weathers
from simulator.traffic.model import counts_in
from simulator.world import TICK_HZ
from steerlab_common.errors import UserError
from steerlab_common.files import slug
from steerlab_common.identity import identity
from steerlab_common.registry import Registry

EPISODE_LIMIT_FRAMES = 20 * TICK_HZ

# A study's cells ask for the same few series thousands of times, and a look is a large record.
_identity = lru_cache(maxsize=4096)(identity)


@dataclass(frozen=True)
class Series:
    """The episodes of one maneuver in one town and weather. A number always gives the same one."""

    simulator: str
    town: Town
    weather: Weather
    maneuver: Maneuver
    camera: Camera
    side_cameras: bool
    seed: int
    driver: AgentSpec | None = None
    flags: Mapping[str, str] = field(default_factory=dict, compare=False)  # as the user typed them
    conditions: Conditions = field(default_factory=Conditions)

    @cached_property
    def key(self) -> str:
        """Changes with anything that changes an episode."""
        driver = self.driver and self.driver.identity
        return _identity(
            (self.simulator, self.town.name, self.town.map_hash, look_of(self.town), self.weather),
            (self.maneuver, self.camera, self.side_cameras, self.seed, driver),
            self.conditions,
        )

    @property
    def entropy(self) -> list[int]:
        """What its random streams come from. The camera and the release do not move the car."""
        names = self.town.name, self.weather.name, self.maneuver.name
        return [self.seed, *(zlib.crc32(name.encode()) for name in names)]

    def name(self, number: int) -> str:
        parts = (slug(self.town.name), self.maneuver.name, slug(self.weather.name), self.key[:8])
        return f"{'-'.join(parts).lstrip('_')}-{number:05d}"


class Quota:
    """At least so many frames of a series, from its first episodes in order."""

    def __init__(self, series: Series, frames: int, data: Path) -> None:
        self.series, self.frames, self._data = series, frames, data
        self.episodes: list[Episode] = []
        self._held = 0
        self._group = 2 if series.maneuver.two_sided else 1  # a left one comes with a right one
        self._longest = math.ceil(EPISODE_LIMIT_FRAMES / series.conditions.keep_every)

    @property
    def lacking(self) -> int:
        return max(self.frames - self._held, 0)

    def missing_numbers(self) -> list[int]:
        """Takes in what is stored, and gives the next episodes that are sure to be needed."""
        while self.lacking or len(self.episodes) % self._group:
            if not self._path(len(self.episodes)).exists():
                surely = len(self.episodes) + math.ceil(self.lacking / self._longest)
                numbers = range(len(self.episodes), math.ceil(surely / self._group) * self._group)
                return [number for number in numbers if not self._path(number).exists()]
            self.episodes.append(open_episode(self._path(len(self.episodes))))
            self._held += self.episodes[-1].info.frames
        return []

    def _path(self, number: int) -> Path:
        return episode_path(self._data, self.series.name(number))


@dataclass(frozen=True)
class Goal:
    """Frames of each maneuver, spread over the weathers and the towns that have a place."""

    towns: tuple[Town, ...]
    weathers: tuple[Weather, ...]
    frames: Mapping[str, int]
    camera: Camera = field(default_factory=Camera)
    side_cameras: bool = False
    seed: int = 0
    driver: AgentSpec | None = None  # who drives `dagger`
    town_shares: TownShares | None = None
    per_town: bool = False  # whether `frames` is for each town, or for all together
    # What the user typed, by flag, or as "town NAME" and "weather NAME" for one of several files.
    flags: Mapping[str, str] = field(default_factory=dict)
    maneuvers: Registry[Maneuver] = field(default_factory=lambda: MANEUVERS)
    conditions: Conditions = field(default_factory=Conditions)

    @classmethod
    def of(
        cls, how: RecordingSettings, towns: tuple[Town, ...], frames: Mapping[str, int], **rest: Any
    ) -> Self:
        """`towns` are those of `how`, as a session has found them."""
        camera = rest.pop("camera", None) or how.chosen_camera or Camera()
        weathers = load_weathers(how.weather)
        if how.town_shares:
            rest["town_shares"] = TownShares.load(how.town_shares)
        for town in towns:
            counts_in(town, how.traffic)  # refuses more than fit, before any work
        rest["conditions"] = Conditions(**how.model_dump(include=set(Conditions.model_fields)))
        return cls(towns, weathers, frames, camera, how.side_cameras, how.seed, **rest)

    def quotas(self, simulator: str, data: Path) -> Iterator[Quota]:
        for given, frames in self.frames.items():
            name = self.maneuvers.spelling(given)
            towns = self.towns_for(name)
            if self.maneuvers[name].driven_m is not None and self.driver is None:
                raise UserError(
                    f"The {name} maneuver needs a network to drive: give --driver MODEL."
                )
            if not towns:
                raise UserError(
                    f"{' and '.join(town.name for town in self.towns)} offers no place for {name} "
                    f"({self.maneuvers[name].title}). Add another --town, or leave it out."
                )
            for town, share in zip(towns, self._shares(towns), strict=True):
                each = math.ceil(frames * share / len(self.weathers))
                for weather in self.weathers:
                    yield Quota(self._series(simulator, town, weather, name), each, data)

    def _shares(self, towns: list[Town]) -> list[Fraction]:
        if self.town_shares is None:
            return [Fraction(1, 1 if self.per_town else len(towns))] * len(towns)
        groups = [self.town_shares.group_of(town.name) for town in towns]
        shares = self.town_shares.among(town.name for town in towns).shares
        return [shares[group] / groups.count(group) for group in groups]

    def towns_for(self, maneuver: str) -> list[Town]:
        kinds = self.maneuvers.find(maneuver).sites
        return [town for town in self.towns if not self._site_kinds[town].isdisjoint(kinds)]

    @cached_property
    def _site_kinds(self) -> dict[Town, set[SiteKind]]:
        """Found town by town, because only a few towns' roads stay in memory."""
        kinds = {kind for name in self.frames for kind in self.maneuvers.find(name).sites}
        return {town: {kind for kind in kinds if has_site(town, kind)} for town in self.towns}

    def _series(self, simulator: str, town: Town, weather: Weather, maneuver: str) -> Series:
        own = f"town {town.name}", f"weather {weather.name}", f"maneuver {maneuver}"
        typed = {
            flag.partition(" ")[0]: value
            for flag, value in self.flags.items()
            if " " not in flag or flag in own
        }
        driver = self.driver if self.maneuvers[maneuver].driven_m is not None else None
        how = self.camera, self.side_cameras, self.seed, driver, typed, self.conditions
        return Series(simulator, town, weather, self.maneuvers[maneuver], *how)

    def stored(self, simulator: str, data: Path) -> tuple[list[Episode], int]:
        """Without driving: the goal's episodes that are in `data`, and the frames that it lacks."""
        quotas = list(self.quotas(simulator, data))
        lacking = sum(max(quota.lacking, 1) for quota in quotas if quota.missing_numbers())
        return [episode for quota in quotas for episode in quota.episodes], lacking
