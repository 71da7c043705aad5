"""Which drills an evaluation is made of."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from evaluate.drills.batches import Batch, drill_name
from evaluate.driving.schedule import check_names
from evaluate.settings import DRILL_WEATHER, DriveSettings
from scenarios.drills import has_start
from scenarios.looks import look_of
from scenarios.skills import Skill, choose_skills
from scenarios.towns import Town
from scenarios.weather import Weather, load_weathers
from steerlab_common.errors import UserError
from steerlab_common.files import slug
from steerlab_common.identity import identity

_BATCH_DRILLS = 16


@dataclass(frozen=True)
class DrillSchedule:
    """It needs no driver, so a study can count and name its drills before it has a model."""

    settings: DriveSettings
    simulator: str
    towns: tuple[Town, ...]
    skills: tuple[Skill, ...]
    weathers: tuple[Weather, ...]

    @cached_property
    def identity(self) -> str:
        return identity(self.settings, self.simulator, self._places, self.skills, self.weathers)

    @cached_property
    def inputs(self) -> dict[str, str]:
        """The identities of what files can change."""
        read = {"maps": self._places, "skills": self.skills, "weathers": self.weathers}
        return {name: identity(contents) for name, contents in read.items()}

    @property
    def _places(self) -> list[tuple[object, ...]]:
        return [(town.name, town.map, town.map_hash, look_of(town)) for town in self.towns]

    @cached_property
    def batches(self) -> list[Batch]:
        """Town by town, since a server loads one slowly."""
        return [batch for town in self.towns for batch in self._batches(town)]

    @property
    def drills(self) -> pd.DataFrame:
        rows = [
            (batch.town.name, drill_name(batch.skill, number), batch.skill.name, weather.name)
            for batch in self.batches
            for number, weather in batch.weathers.items()
        ]
        return pd.DataFrame(rows, columns=["town", "drill", "skill", "weather"])

    @property
    def metres(self) -> float:
        return sum(b.cruise_mps * b.skill.seconds * len(b.weathers) for b in self.batches)

    @property
    def notes(self) -> tuple[str, ...]:
        notes = []
        for town in self.towns:
            tested = {batch.skill.name for batch in self.batches if batch.town is town}
            if left_out := [skill.name for skill in self.skills if skill.name not in tested]:
                few = len(tested) == self.settings.drills
                why = "There are too few drills" if few else f"{town.name} has no place"
                notes.append(f"{why} for {', '.join(left_out)}, so the score leaves that out.")
        return tuple(dict.fromkeys(notes))

    def _batches(self, town: Town) -> Iterator[Batch]:
        settings, cruise_mps = self.settings, self.settings.speed / 3.6
        if not (skills := [one for one in self.skills if has_start(town.roads, one, cruise_mps)]):
            raise UserError(f"{town.name} has no place for any of these skills. Choose others.")
        for turn, skill in enumerate(skills):
            numbers = range(len(range(turn, settings.drills or 0, len(skills))))
            # A drill's weather depends on nothing but its name, as its start does.
            first = zlib.crc32(skill.name.encode())
            for begin in numbers[::_BATCH_DRILLS]:
                weathers = {
                    number: self.weathers[(first + number) % len(self.weathers)]
                    for number in numbers[begin : begin + _BATCH_DRILLS]
                }
                name = f"{self.towns.index(town)}-{slug(town.name)}-{skill.name}-{begin:05}"
                yield Batch(
                    town, skill, weathers, settings.seed, cruise_mps, settings.baseline, name
                )


def make_drill_schedule(
    settings: DriveSettings,
    towns: Sequence[Town],
    simulator: str,
    with_commands: bool,
    with_pedals: bool = False,
) -> DrillSchedule:
    """The last two say what every driver that is to be compared can do."""
    check_names(towns)
    skills = choose_skills(settings.skill or ["all"], with_commands, with_pedals)
    weathers = load_weathers(settings.weather or DRILL_WEATHER)
    schedule = DrillSchedule(settings, simulator, tuple(towns), skills, weathers)
    _ = schedule.batches  # refuses a town with no place, before any work
    return schedule
