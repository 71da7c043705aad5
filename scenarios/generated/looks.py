"""A seed's look, as the keys of a look's file. It has a stream of its own, apart from the plan."""

from typing import Any

from scenarios.generated.dice import Dice
from scenarios.generated.kinds import Kind, kind_of

Keys = dict[str, Any]
Colour = tuple[int, int, int]

# Each landscape's ground, its foliage, and what grows or lies there.
_LANDSCAPES: tuple[tuple[Colour, Colour, tuple[str, ...]], ...] = (
    ((104, 130, 66), (84, 118, 56), ("broadleaf", "broadleaf", "poplar", "conifer", "bush")),
    ((84, 106, 62), (62, 98, 60), ("conifer", "conifer", "conifer", "rock", "bush")),
    ((134, 138, 78), (104, 124, 60), ("broadleaf", "poplar", "conifer", "bush")),
    ((150, 132, 84), (150, 112, 52), ("broadleaf", "broadleaf", "poplar", "bush")),
    ((176, 156, 118), (106, 128, 70), ("palm", "palm", "rock", "bush")),
    ((120, 104, 82), (90, 108, 64), ("conifer", "broadleaf", "rock", "bush")),
)
_PLANTS_M = {"conifer": 13, "broadleaf": 8, "poplar": 11, "palm": 7, "bush": 1.8, "rock": 2}
_FACADES: dict[str, tuple[Colour, ...]] = {
    "plaster": ((220, 212, 194), (208, 178, 128), (186, 136, 116), (164, 180, 184)),
    "brick": ((152, 86, 66), (118, 80, 68), (184, 152, 118)),
    "boards": ((204, 202, 192), (146, 70, 56), (134, 102, 74), (124, 146, 156)),
    "concrete": ((196, 194, 188), (150, 150, 152), (112, 112, 116)),
    "glass": ((158, 166, 174), (92, 104, 118)),
}
_ROOFS: tuple[Colour, ...] = ((146, 86, 60), (78, 76, 80), (108, 90, 78))
# Each with its colours and its range of heights.
_BARRIERS: dict[str, tuple[tuple[Colour, ...], tuple[float, float]]] = {
    "planks": (((142, 112, 80), (200, 196, 188), (110, 102, 94)), (0.9, 1.9)),
    "railing": (((62, 66, 68), (196, 198, 198), (96, 70, 58)), (1.0, 2.3)),
    "brick": (((154, 94, 72), (178, 146, 116)), (0.7, 2.2)),
    "stone": (((156, 148, 134), (118, 118, 118), (192, 176, 146)), (0.7, 2.8)),
    "hedge": (((76, 108, 52), (102, 114, 64)), (0.9, 2.1)),
    "guard_rail": (((182, 184, 186),), (0.7, 0.9)),
}
_IN_TOWN = ("planks", "railing", "brick", "stone", "hedge")


def draw_look(seed: int) -> Keys:
    dice, kind = Dice("look", seed), kind_of(seed)
    land, foliage, species = dice.pick(_LANDSCAPES)
    # Asphalt runs from fresh to bleached, and from bluish to warm.
    grey, warmth = dice.between(108, 184), dice.between(-3, 6)
    paved = grey * 0.3 + dice.between(95, 140)

    def plants() -> list[Keys]:
        return [_plant(dice, dice.pick(species), foliage) for _ in range(dice.whole(3, 4))]

    return {
        "seed": dice.whole(0, 2**31 - 1),
        "road": _near(dice, (grey + warmth, grey, grey - warmth), 1),
        "sidewalk": _near(dice, (paved + dice.between(0, 14), paved, paved - 6), 3),
        "kerb": _near(dice, (paved + 3, paved, paved - 4), 2, shade=0.12),
        "land": _near(dice, land, 8, shade=0.1),
        "white_paint": _near(dice, (238, 238, 232), 3, shade=0.05),
        "yellow_paint": _near(dice, (228, 190, 62), 12),
        "grain": dice.between(0.2, 0.85, 2),
        "wear": dice.between(0.05, 0.7, 2),
        "slab_m": dice.pick((0.4, 0.6, 0.8, 1, 1.5, 2, 3)),
        "dash_m": dice.between(1.5, 3.5, 1),
        "gap_m": dice.between(3, 8, 1),
        "kerbs": dice.chance(kind.kerbs),
        "kerb_m": dice.between(0.08, 0.16, 2),
        "stop_lines": dice.chance(0.55),
        "driveways": dice.between(0.03, 0.2, 2),
        "plazas": dice.between(0.05, 0.35, 2),
        "forecourt_m": dice.between(1, 10, 1) if dice.chance(kind.built[0]) else 0,
        "hills_m": dice.between(2, 30, 0),
        "skyline": _near(dice, tuple((own + 104) / 2 for own in foliage), 8, shade=0.15),
        "skyline_deg": dice.between(1, 7, 1),
        "street": _street(dice, kind) | {"plants": plants()},
        "country": _country(dice, kind) | {"plants": plants()},
    }


def _street(dice: Dice, kind: Kind) -> Keys:
    return {
        "built": dice.between(*kind.built, 2),
        "buildings": [_building(dice, kind.storeys) for _ in range(dice.whole(3, 5))],
        "fenced": dice.between(0.5, 1, 2),
        "barriers": [_barrier(dice, name) for name in dice.shuffled(_IN_TOWN)[:3]],
        "plants_per_100_m": dice.whole(5, 26),
        "parked": dice.between(0.05, 0.3, 2),
        "pole_spacing_m": dice.whole(25, 55),
    }


def _country(dice: Dice, kind: Kind) -> Keys:
    barriers = dice.shuffled((*_IN_TOWN, "planks", *["guard_rail"] * 3))[: dice.whole(1, 3)]
    built = dice.between(0, kind.built[0], 2)
    return {
        "built": built,
        "buildings": [_building(dice, storeys=2, back_m=5) for _ in range(2)],
        "fenced": dice.between(0.15, 1, 2),
        "barriers": [_barrier(dice, name) for name in barriers],
        "plants_per_100_m": dice.whole(6, 32),
        "parked": round(built / 2, 3),
        "pole_spacing_m": dice.whole(45, 120),
    }


def _building(dice: Dice, storeys: int, back_m: float = 0) -> Keys:
    most = dice.whole(min(2, storeys), storeys)
    is_low = most <= 3
    facade = dice.pick(("plaster", "brick", *(["boards"] if is_low else ["concrete", "glass"])))
    width_m = dice.whole(7, 12) + most
    setback_m = back_m + dice.pick((1, 1, 2, 4, 6) if is_low else (1, 1, 2))
    keys = {
        "facade": facade,
        "colours": [_near(dice, dice.pick(_FACADES[facade]), 10, shade=0.1) for _ in range(3)],
        "storeys": [(most + 1) // 2, most],
        "width_m": [width_m, width_m + dice.whole(3, 8)],
        "setback_m": [setback_m, setback_m + dice.whole(1, 4)],
        "shops": dice.between(0, 0.7, 2) if setback_m < 3 else 0,
    }
    return keys | ({"roof": _near(dice, dice.pick(_ROOFS), 8)} if is_low else {})


def _barrier(dice: Dice, name: str) -> Keys:
    colours, heights_m = _BARRIERS[name]
    colour = _near(dice, dice.pick(colours), 6, shade=0.1)
    return {"kind": name, "colour": colour, "height_m": dice.between(*heights_m, 1)}


def _plant(dice: Dice, name: str, foliage: Colour) -> Keys:
    colour = {"rock": (166, 156, 142), "conifer": (72, 106, 60)}.get(name, foliage)
    height_m = _PLANTS_M[name] * dice.between(0.8, 1.25)
    return {
        "kind": name,
        "colour": _near(dice, colour, 10, shade=0.15),
        "height_m": [round(height_m * share, 1) for share in (0.72, 1.3)],
    }


def _near(dice: Dice, colour: tuple[float, ...], tint: float, shade: float = 0) -> list[int]:
    """A colour made lighter or darker by up to a share, with each channel moved a little."""
    gain = 1 + dice.between(-shade, shade)
    return [min(round(channel * gain + dice.between(-tint, tint)), 255) for channel in colour]
