"""Skills are data: where a drill of each begins, and how far off the car may start."""

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from scenarios.traffic import HazardName
from steerlab_common.errors import UserError
from steerlab_common.records import Record, load_yaml
from steerlab_common.registry import Registry
from steerlab_common.settings import Many, Name, setting


class DrillSite(StrEnum):
    STRAIGHT = "straight"
    TWO_WAY_STRAIGHT = "two_way_straight"
    LEFT_BEND = "left_bend"
    RIGHT_BEND = "right_bend"
    LEFT_TURN = "left_turn"
    RIGHT_TURN = "right_turn"
    T_JUNCTION = "t_junction"
    CROSSING = "crossing"
    LEFT_EXIT = "left_exit"
    STRAIGHT_EXIT = "straight_exit"
    RIGHT_EXIT = "right_exit"
    LEFT_LANE_CHANGE = "left_lane_change"
    RIGHT_LANE_CHANGE = "right_lane_change"
    TRAFFIC_LIGHT = "traffic_light"


def _ranges(limit: float) -> Any:
    def one_or_more(given: Any) -> Any:
        several = isinstance(given, list | tuple) and given and isinstance(given[0], list | tuple)
        return given if several else [given]

    def check(ranges: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
        for low, high in ranges:
            if not -limit <= low <= high <= limit:
                raise ValueError(f"expected [least, most] within ±{limit:g}, got {[low, high]}")
        return ranges

    return BeforeValidator(one_or_more), AfterValidator(check)


Ranges = tuple[tuple[float, float], ...]


class Skill(Record):
    name: str = Field(pattern=r"^[a-z][a-z0-9_]{0,47}$")  # it is part of a file's name
    title: Name = setting("your own skill", "what it tests", identity=False)
    site: Annotated[DrillSite, BeforeValidator(lambda site: str(site).strip().lower())]
    # From the lane's centre and its heading, right positive: a range, or several.
    offset_m: Annotated[Ranges, *_ranges(10)] = ((0.0, 0.0),)
    heading_deg: Annotated[Ranges, *_ranges(80)] = ((0.0, 0.0),)
    seconds: float = Field(4.5, ge=1, le=20)
    hazard: HazardName | None = None
    taught_by: Many[Name] | None = setting(None, "maneuvers to suggest", identity=False)

    @model_validator(mode="after")
    def _has_its_light(self) -> Self:
        if self.hazard and self.hazard.needs_light and self.site is not DrillSite.TRAFFIC_LIGHT:
            raise ValueError(f"the hazard {self.hazard} needs 'site: traffic_light'")
        return self

    @property
    def needs_command(self) -> bool:
        return self.site.endswith(("_exit", "_lane_change"))


def read_skills(path: Path) -> dict[str, Skill]:
    return Skill.by_name(load_yaml(path), path, "slight: {site: straight, offset_m: [-1, 1]}")


SKILLS = Registry("skill", read_skills(Path(__file__).parent / "data" / "skills.yaml"))


def choose_skills(
    given: Iterable[str], with_commands: bool, with_pedals: bool = False
) -> tuple[Skill, ...]:
    """The skills named, those of the YAML files named, and for `all` those that suit the driver."""

    def lacking(skill: Skill) -> str | None:
        if skill.needs_command and not with_commands:
            return "following a command, which not every driver here takes"
        if skill.hazard and not with_pedals:
            return "the pedals, which not every driver here works"
        return None

    usual = [skill.name for skill in SKILLS.values() if not lacking(skill)]
    known, names = SKILLS.choose(given, read_skills, usual)
    skills = tuple(known[name] for name in names)
    for skill in skills:
        if what := lacking(skill):
            raise UserError(f"The skill {skill.name} tests {what}. Leave it out.")
    return skills
