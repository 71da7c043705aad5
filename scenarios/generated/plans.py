"""A seed's street plan: the first of its draws that passes every check."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from statistics import fmean

from scenarios.generated.checks import check
from scenarios.generated.dice import Dice
from scenarios.generated.kinds import Kind, kind_of
from scenarios.generated.layout import OFF_THE_TIE_M
from scenarios.generated.names import town_name
from scenarios.generated.styles import Styles
from scenarios.plans.build import build_roads
from scenarios.plans.opendrive import Junction
from scenarios.plans.plan import Plan, Point
from steerlab_common.errors import UserError


def generate_plan(seed: int) -> Plan:
    """Most draws pass, so this needs no limit, and no seed is left without a town."""
    draws = count()
    while True:
        with suppress(UserError):
            plan = draw_plan(kind_of(seed), Dice("plan", seed, next(draws)))
            return plan.model_copy(update={"look": town_name(seed)})


def draw_plan(kind: Kind, dice: Dice) -> Plan:
    """One draw. It raises a `UserError` if it cannot be built, or fails a check."""
    styles = Styles(dice)
    plan = kind.lay_out(dice, styles).plan()
    plan = plan.model_copy(update={"centre_colour": styles.centre_colour})
    roads, junctions = build_roads(plan)
    check(roads, junctions)
    return plan.model_copy(update=_signals(junctions, kind, dice))


def _signals(junctions: Sequence[Junction], kind: Kind, dice: Dice) -> dict[str, tuple[Point, ...]]:
    """Which of the small junctions have stop signs or nothing, in place of lights."""
    chosen: dict[str, tuple[Point, ...]] = {"stop_signs": (), "no_signals": ()}
    for junction in junctions:
        movements = [road for road in junction.roads if road.before]
        is_small = all(len(road.right) == 1 for road in movements)
        if junction.signs and is_small and not dice.chance(kind.lights):
            ends = [end for road in movements for end in (road.line.start, road.line.end)]
            middle = tuple(
                round(fmean(end[axis] for end in ends) + OFF_THE_TIE_M) for axis in (0, 1)
            )
            chosen[dice.pick(("stop_signs", "stop_signs", "no_signals"))] += (middle,)
    return chosen
