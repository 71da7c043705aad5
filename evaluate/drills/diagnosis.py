"""What drills say of a driver: how far off it can recover from, and what would teach it more."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from agents.choice import AgentSpec
from scenarios.skills import Ranges, Skill
from scenarios.towns import PLANS
from scenarios.traffic import CRUISE_KMH
from steerlab_common.records import yaml_names
from steerlab_common.settings import command_line

_WEAKEST = 3
_GOOD_ENOUGH = 97.0
# A start that is never further off than this tests something else than recovery.
_FAR = {"start_offset_m": 1.0, "start_heading_deg": 15.0}


class Reach(NamedTuple):
    """The starts of one skill to one side, from the mildest on."""

    skill: Skill
    side: str
    unit: str
    starts: list[tuple[float, bool]]  # how far off, and whether it passed

    @property
    def passed_up_to(self) -> float | None:
        """The furthest start before the first failure."""
        failures = (at for at, (_, passed) in enumerate(self.starts) if not passed)
        first = next(failures, len(self.starts))
        return self.starts[first - 1][0] if first else None


def reaches(drills: pd.DataFrame, skills: Sequence[Skill]) -> Iterator[Reach]:
    for skill in skills:
        if _tests_recovery(skill.offset_m, "start_offset_m"):
            column, unit = "start_offset_m", " m"
        elif _tests_recovery(skill.heading_deg, "start_heading_deg"):
            column, unit = "start_heading_deg", "°"
        else:
            continue
        done = drills[(drills["skill"] == skill.name) & drills["driven"]]
        for side, sign in (("left", -1), ("right", 1)):
            pairs = zip(sign * done[column], done["passed"], strict=True)
            if starts := sorted((off, bool(passed)) for off, passed in pairs if off > 0):
                yield Reach(skill, side, unit, starts)


def _tests_recovery(ranges: Ranges, column: str) -> bool:
    return max(abs(end) for ends in ranges for end in ends) >= _FAR[column]


def weakest(by_skill: pd.DataFrame, skills: Sequence[Skill]) -> list[Skill]:
    named = {skill.name: skill for skill in skills}
    weak = by_skill[by_skill["drill_score"] < _GOOD_ENOUGH].nsmallest(_WEAKEST, "drill_score")
    return [named[name] for name in weak["skill"]]


def collect_command(weak: Sequence[Skill], driver: AgentSpec) -> str | None:
    """Records what teaches these skills, where the model learnt, so that a test town stays one."""
    maneuvers = list(dict.fromkeys(name for skill in weak for name in skill.taught_by or ()))
    if not (maneuvers and driver.agent):
        return None
    learnt_in = driver.card.data.towns if driver.card else ()
    towns = [town for town in learnt_in if town in yaml_names(PLANS)] or ["Town01"]
    if any(name.startswith("lane_change") for name in maneuvers):
        towns.append("Town04")  # Town01 has one lane each way
    camera = driver.camera.as_flag("YOUR_CAMERA.yaml")
    speeds_kmh = driver.card.data.speeds_kmh if driver.card else ()
    speed = next((f"{kmh:g}" for kmh in speeds_kmh if kmh != CRUISE_KMH), None)
    return command_line(
        "collect", town=[*dict.fromkeys(towns)], maneuver=maneuvers, camera=camera, speed=speed
    )
