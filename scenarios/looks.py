"""How a town looks in the embedded simulator: its surfaces, and what stands beside its roads."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from scenarios.generated.looks import draw_look
from scenarios.generated.names import LIMIT_TOWNS, seed_of
from scenarios.towns import Town, town_key
from steerlab_common.errors import UserError
from steerlab_common.records import Record, find_yaml, yaml_names
from steerlab_common.settings import Share, in_order

LOOKS = Path(__file__).parent / "data" / "looks"


def _three_channels(colour: object) -> object:
    if not isinstance(colour, list | tuple) or len(colour) != 3:
        raise ValueError(f"expected [red, green, blue], each from 0 to 255, got {colour!r:.40}")
    return colour


Channel = Annotated[int, Field(ge=0, le=255)]
Colour = Annotated[tuple[Channel, Channel, Channel], BeforeValidator(_three_channels)]
Palette = Annotated[tuple[Colour, ...], Field(min_length=1, max_length=100)]
Size = Annotated[float, Field(ge=1, le=60)]
Span = Annotated[tuple[Size, Size], AfterValidator(in_order)]

Facade = Literal["brick", "plaster", "boards", "concrete", "glass"]
BarrierKind = Literal["planks", "railing", "brick", "stone", "hedge", "guard_rail"]
Species = Literal["conifer", "broadleaf", "poplar", "palm", "bush", "rock"]


class Building(Record):
    facade: Facade = "plaster"
    colours: Palette = ((205, 198, 184), (176, 170, 165))
    storeys: Span = (1, 3)
    width_m: Span = (9, 18)
    setback_m: Span = (2, 6)
    roof: Colour | None = Field(None, description="a pitched roof of this colour; else flat")
    shops: Share = Field(0.0, description="the share with a shop front")


class Barrier(Record):
    kind: BarrierKind
    colour: Colour = (150, 145, 138)
    height_m: float = Field(1.2, ge=0.3, le=5)


class Plant(Record):
    kind: Species
    colour: Colour = (84, 116, 54)
    height_m: Span = (7, 13)


class Roadside(Record):
    """What lines a road, plot by plot. Each list is drawn from evenly."""

    built: Share = Field(0.0, description="the share of plots with a building")
    buildings: tuple[Building, ...] = Field((Building(),), min_length=1)
    fenced: Share = Field(0.8, description="the share of open plots with a barrier")
    barriers: tuple[Barrier, ...] = Field((Barrier(kind="planks"),), min_length=1)
    plants: tuple[Plant, ...] = Field((Plant(kind="broadleaf"),), min_length=1)
    plants_per_100_m: float = Field(12.0, ge=0, le=100)
    parked: Share = Field(0.1, description="the share of plots with a parked car")
    pole_spacing_m: float = Field(40.0, ge=10, le=1000)


class Look(Record):
    seed: int = Field(0, ge=0, lt=2**31)
    road: Colour = (160, 157, 150)
    sidewalk: Colour = (156, 152, 146)
    kerb: Colour = (150, 147, 141)
    land: Colour = (104, 122, 68)
    white_paint: Colour = (238, 238, 232)
    yellow_paint: Colour = (232, 196, 52)
    grain: Share = Field(0.5, description="how coarse the asphalt is")
    wear: Share = Field(0.3, description="stains, patches and cracks")
    slab_m: float = Field(1.0, ge=0.2, le=8)
    dash_m: float = Field(2.0, ge=0.2, le=20)
    gap_m: float = Field(5.0, ge=0.2, le=40)
    kerbs: bool = Field(False, description="also along roads that have no sidewalk")
    kerb_m: float = Field(0.11, ge=0, le=0.3, description="a kerb's height; 0 hides it")
    paint: Share = Field(1.0, description="how strong the markings are; 0 hides them")
    stop_lines: bool = True
    driveways: Share = Field(0.12, description="about the share of the kerb that they drop")
    plazas: Share = Field(0.25, description="about the share of the sidewalk with one behind it")
    variety: Share = Field(1.0, description="the share of recorded episodes that vary the look")
    forecourt_m: float = Field(0.0, ge=0, le=30, description="paving behind the sidewalk")
    hills_m: float = Field(10.0, ge=0, le=60)
    skyline: Colour = (78, 104, 76)
    skyline_deg: float = Field(3.0, ge=0, le=15)
    street: Roadside = Field(Roadside(built=0.7), description="beside a sidewalk")
    country: Roadside = Field(Roadside(), description="beside any other road")


def load_look(name: str | Path) -> Look:
    """A shipped look or a generated town's by name, or a user's YAML file."""
    if (seed := seed_of(name)) is not None:
        return _generated(seed)
    return Look.from_yaml(find_yaml(name, LOOKS, "look"))


@lru_cache(LIMIT_TOWNS)
def _generated(seed: int) -> Look:
    return Look.model_validate(draw_look(seed))


def look_of(town: Town) -> Look:
    """The look that the town chooses, else the one named after it, else the default."""
    if town.look is not None:
        try:
            return load_look(town.look)
        except UserError as error:
            raise UserError(f"{town.origin}: look: {error}") from None
    name = town_key(town.name)
    return _shipped(name if name in map(str.casefold, yaml_names(LOOKS)) else "default")


# Users' files may be edited while a notebook runs, so only ours are kept.
_shipped = cache(load_look)
