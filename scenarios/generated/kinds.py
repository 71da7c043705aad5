"""The kinds of town. Each lays a ring road, and then grows streets from it."""

from collections.abc import Callable
from typing import NamedTuple

from scenarios.generated.dice import Dice
from scenarios.generated.layout import Laid, Layout, Misfit
from scenarios.generated.outlines import blocky, hills, winding
from scenarios.generated.ramps import add_highway, add_slip_road
from scenarios.generated.streets import Course, add_roundabout, add_street, add_streets
from scenarios.generated.styles import Styles

_STRAIGHT = Course()
_BLOCK_OR_TWO = Course(crossings=(0, 1))
_ACROSS = Course(crossings=(1, 9))
_SKEW = Course(skew_deg=(15, 36), crossings=(0, 1))
_SKEW_ACROSS = Course(skew_deg=(10, 24), crossings=(1, 9))
_ELBOWS = Course(bends=2, leg_m=(38, 75))
_CURVING = Course(bends=5, turn_deg=(15, 55), leg_m=(40, 75), skew_deg=(0, 20))


def _old_town(dice: Dice, styles: Styles) -> Layout:
    layout = Layout(dice, corner_m=dice.between(2.8, 4.8, 1), gap_m=26)
    usual = styles.narrow()
    outline = blocky(dice, dice.between(210, 330), dice.between(170, 260), (40, 80), cuts=3)
    layout.streets.append(Laid(usual, outline, loop=True))
    add_street(layout, usual, Course(shortest_m=150))
    add_streets(layout, dice.whole(1, 2), lambda: usual, _ELBOWS)
    add_streets(layout, dice.whole(2, 3), lambda: usual, _STRAIGHT, _STRAIGHT, _BLOCK_OR_TWO)
    add_streets(layout, 1, dice.pick((styles.narrow, styles.alley)), _STRAIGHT, _SKEW, _ELBOWS)
    return layout


def _city(dice: Dice, styles: Styles) -> Layout:
    layout = Layout(dice, corner_m=dice.between(5, 9, 1), gap_m=32)
    outline = blocky(dice, dice.between(320, 400), dice.between(270, 340), (70, 95), cuts=1)
    layout.streets.append(Laid(styles.avenue(dice.pick((1, 2, 2, 2, 3))), outline, loop=True))
    has_roundabout = dice.chance(0.5)
    for course in (Course(shortest_m=270), _ACROSS):
        _need(add_street(layout, styles.avenue(2 if has_roundabout else dice.whole(2, 3)), course))
    if has_roundabout:
        _need(add_roundabout(layout))
    add_streets(layout, 1, lambda: styles.avenue(dice.whole(1, 2)), _SKEW, _SKEW_ACROSS)
    add_streets(layout, 2, lambda: styles.one_way(dice.whole(1, 4)), _ACROSS, _BLOCK_OR_TWO)
    add_streets(layout, 3, styles.street, _ACROSS, _BLOCK_OR_TWO, _ELBOWS)
    return layout


def _boulevards(dice: Dice, styles: Styles) -> Layout:
    layout = Layout(dice, corner_m=dice.between(6, 11, 1), gap_m=36)
    outline = blocky(dice, dice.between(440, 560), dice.between(300, 380), (90, 115), cuts=1)
    layout.streets.append(Laid(styles.boulevard(dice.pick((3, 4, 5, 5))), outline, loop=True))
    # A wide median has room to turn back in.
    median_m = dice.between(28, 48) if dice.chance(0.6) else 0
    _need(add_street(layout, styles.boulevard(dice.whole(3, 5), median_m), Course(shortest_m=300)))
    _need(add_street(layout, styles.boulevard(dice.whole(2, 3), dice.between(2, 8)), _ACROSS))
    for _ in range(2 if median_m else 0):
        add_slip_road(layout, styles.ramp(), leave_deg=(90, 90))
    add_streets(layout, 1, lambda: styles.boulevard(dice.whole(2, 5)), _ACROSS, _SKEW_ACROSS)
    for _ in range(3):
        add_slip_road(layout, styles.ramp(), leave_deg=(25, 60))
    _need(bool(layout.closed))
    add_streets(layout, 1, lambda: styles.boulevard(dice.whole(2, 4)), _BLOCK_OR_TWO)
    add_streets(layout, dice.whole(0, 1), styles.street, Course(shortest_m=100))
    return layout


def _countryside(dice: Dice, styles: Styles) -> Layout:
    layout = Layout(dice, corner_m=dice.between(4.5, 8, 1), gap_m=22)
    if is_hilly := dice.chance(0.6):
        layout.height_m = hills(dice)
    outline = winding(dice, dice.between(150, 200), dice.whole(11, 15), roughness=0.25)
    layout.streets.append(Laid(styles.country_road(), layout.on_the_ground(outline), loop=True))
    add_streets(layout, 2, styles.country_road, _CURVING._replace(crossings=(0, 1)))
    if not is_hilly:
        add_roundabout(layout)
    add_streets(layout, 2, lambda: styles.country_road((10, 25)), _CURVING, _ELBOWS)
    add_streets(layout, 2, styles.country_road, _STRAIGHT, _SKEW)
    return layout


def _highway(dice: Dice, styles: Styles) -> Layout:
    layout = Layout(dice, corner_m=dice.between(5, 8, 1), gap_m=22)
    local = styles.street((10, 18))
    add_highway(layout, styles.highway(), styles.ramp(), styles.country_road(), local)
    add_streets(layout, 2, lambda: local, _STRAIGHT, _SKEW, _ELBOWS)
    return layout


def _suburb(dice: Dice, styles: Styles) -> Layout:
    layout = Layout(dice, corner_m=dice.between(4.5, 6.5, 1), gap_m=26)
    main = styles.avenue(2, (45, 80)) if dice.chance(0.4) else styles.street((40, 80))
    outline = winding(dice, dice.between(160, 200), dice.whole(6, 8), roughness=0.15)
    layout.streets.append(Laid(main, outline, loop=True))
    add_street(layout, main, Course(shortest_m=280))
    add_street(layout, styles.street(), _ACROSS)
    _need(add_roundabout(layout) and add_roundabout(layout))
    add_streets(layout, 1, lambda: styles.street((25, 60)), _CURVING)
    if dice.chance(0.5):
        add_roundabout(layout)
    add_streets(layout, 3, lambda: styles.street((12, 45)), _CURVING, _ELBOWS, _SKEW)
    return layout


def _need(found_room: bool) -> None:
    if not found_room:
        raise Misfit("there is no room for what marks this kind of town")


class Kind(NamedTuple):
    name: str
    lay_out: Callable[[Dice, Styles], Layout]
    lights: float  # the share of its small junctions that have them; large ones all do
    built: tuple[float, float]  # the share of plots along a sidewalk that have a building
    storeys: int  # of its tallest buildings
    kerbs: float = 0.3  # the chance that roads with no sidewalk have a kerb


OLD_TOWN = Kind("old town", _old_town, lights=0.7, built=(0.5, 0.9), storeys=7)
BOULEVARDS = Kind("boulevards", _boulevards, lights=0.6, built=(0.3, 0.7), storeys=4, kerbs=0.65)
CITY = Kind("city", _city, lights=0.6, built=(0.7, 0.95), storeys=14, kerbs=0.9)
COUNTRYSIDE = Kind("countryside", _countryside, lights=0.1, built=(0.2, 0.5), storeys=2, kerbs=0)
HIGHWAY = Kind("highway", _highway, lights=0.4, built=(0.4, 0.8), storeys=5, kerbs=0.15)
SUBURB = Kind("suburb", _suburb, lights=0.25, built=(0.35, 0.75), storeys=3)

# By a seed's last digit, so that any ten seeds in a row hold every kind in the same shares.
_KINDS = (
    *(OLD_TOWN, BOULEVARDS, CITY, COUNTRYSIDE, OLD_TOWN),
    *(HIGHWAY, SUBURB, BOULEVARDS, OLD_TOWN, CITY),
)


def kind_of(seed: int) -> Kind:
    return _KINDS[seed % len(_KINDS)]
