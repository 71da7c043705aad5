"""Maneuvers are data: where one is played, and how the car is led astray there."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import Field

from scenarios.sites import SiteKind
from steerlab_common.errors import UserError, match_name
from steerlab_common.records import Record, load_yaml


class Swerve(Record):
    """Steering held at one value. It is recorded, and so is the recovery."""

    steer: float = Field(ge=0, le=1)
    seconds: float = Field(1.0, gt=0)


class Stray(Record):
    """A drift off the lane's centre. Only the recovery is recorded."""

    lanes: tuple[float, float]  # the range of how far, in lane widths
    side: Literal["left", "both"] = "both"
    begin: tuple[float, float]  # the range of where, as a share of the site
    angle_deg: tuple[float, float]  # the range of how steeply


class Weave(Record):
    """Driving from side to side of the lane, all of which is recorded."""

    aside_m: float = Field(gt=0)  # how far from the lane's centre, at most
    every_m: tuple[float, float]  # the range of how long each line is kept


class Maneuver(Record):
    name: str
    title: str
    sites: tuple[SiteKind, ...]
    swerve: Swerve | None = None
    stray: Stray | None = None
    # A maneuver's settings name its episodes, so one that does not weave says nothing of it.
    weave: Weave | None = Field(None, exclude_if=lambda weave: weave is None)
    driven_m: float | None = None  # a network drives the site, and this far past it
    # The car starts up to this far off the lane's centre and heading, so no two passes are equal.
    start_off_m: float = 0.1
    start_off_deg: float = 1.0

    @property
    def two_sided(self) -> bool:
        """Whether its episodes go left and right in turn."""
        return bool(
            (self.swerve and self.swerve.steer) or (self.stray and self.stray.side == "both")
        )


_FILE = Path(__file__).parent / "data" / "maneuvers.yaml"
MANEUVERS = {
    name: Maneuver.checked({"name": name} | entry, _FILE)
    for name, entry in load_yaml(_FILE).items()
}
DAGGER = "dagger"


def maneuver_names(given: Iterable[str]) -> list[str]:
    """The known spellings, each once. `all` stands for the reference study's ten."""
    names: list[str] = []
    for name in given:
        if name.casefold() == "all":
            names += list(MANEUVERS)[:10]
        else:
            names.append(match_name(name, MANEUVERS, "maneuver"))
    if not names:
        raise UserError("Name at least one maneuver, or all.")
    return list(dict.fromkeys(names))
