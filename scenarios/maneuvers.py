"""Maneuvers are data: where one is played, and how the car is led astray there."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from scenarios.sites import SiteKind
from scenarios.traffic import HazardName
from steerlab_common.records import Record, load_yaml
from steerlab_common.registry import Registry
from steerlab_common.settings import Many, Name, one_of, setting


def _range(low: float, high: float) -> AfterValidator:
    def check(ends: tuple[float, float]) -> tuple[float, float]:
        if not low <= ends[0] <= ends[1] <= high:
            raise ValueError(f"expected [least, most] within {low:g} to {high:g}, got {list(ends)}")
        return ends

    return AfterValidator(check)


class Swerve(Record):
    """Steering held at one value. It is recorded, and so is the recovery."""

    steer: float = Field(ge=0, le=1)
    seconds: float = Field(1.0, gt=0, le=10)


class Stray(Record):
    """A drift off the lane's centre. Only the recovery is recorded."""

    lanes: Annotated[tuple[float, float], _range(0.01, 3)]  # how far, in lane widths
    side: Annotated[Name, one_of(("left", "both"), "side")] = "both"
    begin: Annotated[tuple[float, float], _range(0, 1)]  # where, as a share of the site
    angle_deg: Annotated[tuple[float, float], _range(1, 80)]  # how steeply


class Weave(Record):
    """Driving from side to side of the lane, all of which is recorded."""

    aside_m: float = Field(gt=0, le=10)  # how far from the lane's centre, at most
    every_m: Annotated[tuple[float, float], _range(0.1, 100)]  # how long each line is kept


class Maneuver(Record):
    name: str = Field(pattern=r"^[a-z][a-z0-9_]{0,47}$")  # it is part of a file's name
    title: Name = setting("your own maneuver", "what is recorded", identity=False)
    sites: Many[Annotated[SiteKind, BeforeValidator(lambda site: str(site).strip().lower())]]
    swerve: Swerve | None = None
    stray: Stray | None = None
    weave: Weave | None = None
    # A network drives the site, and this far past it.
    driven_m: float | None = Field(None, ge=0, le=30)
    hazard: HazardName | None = None
    seconds: float | None = Field(None, ge=1, le=20)  # how long it lasts, in place of the site
    # The car starts up to this far off the lane's centre and heading, so no two passes are equal.
    start_off_m: float = Field(0.1, ge=0, le=10)
    start_off_deg: float = Field(1.0, ge=0, le=80)

    @model_validator(mode="after")
    def _has_one_driver(self) -> Self:
        keys = [k for k in ("swerve", "stray", "weave", "driven_m") if getattr(self, k) is not None]
        if len(keys) > 1:
            raise ValueError(f"give {keys[0]} or {keys[1]}, not both")
        for key in (key for key in ("swerve", "stray") if key in keys and self.seconds):
            raise ValueError(f"a {key} lasts until the car has recovered, so leave out seconds")
        if self.hazard and self.hazard.needs_light and self.sites != (SiteKind.TRAFFIC_LIGHT,):
            raise ValueError(f"the hazard {self.hazard} needs 'sites: [traffic_light]'")
        return self

    @property
    def two_sided(self) -> bool:
        """Whether its episodes go left and right in turn."""
        return bool(
            (self.swerve and self.swerve.steer) or (self.stray and self.stray.side == "both")
        )


def read_maneuvers(path: Path) -> dict[str, Maneuver]:
    return maneuvers_in(load_yaml(path), path)


def maneuvers_in(entries: Any, source: object) -> dict[str, Maneuver]:
    """From each maneuver's name with its keys."""
    return Maneuver.by_name(entries, source, "gentle: {sites: [road], swerve: {steer: 0.15}}")


MANEUVERS = Registry("maneuver", read_maneuvers(Path(__file__).parent / "data" / "maneuvers.yaml"))
DAGGER = "dagger"


def choose_maneuvers(given: Iterable[str | Path]) -> tuple[Registry[Maneuver], list[str]]:
    """`all` stands for the reference study's ten."""
    return MANEUVERS.choose(map(str, given), read_maneuvers, list(MANEUVERS)[:10])
