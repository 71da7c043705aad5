"""The CARLA Leaderboard's rule sets, as data, and the penalty that they give."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum


class Kind(StrEnum):
    """Infractions, under the names and in the order of the Leaderboard's result files."""

    PEDESTRIAN = "collisions_pedestrian"
    VEHICLE = "collisions_vehicle"
    LAYOUT = "collisions_layout"
    RED_LIGHT = "red_light"
    STOP_SIGN = "stop_infraction"
    OUTSIDE_LANES = "outside_route_lanes"
    DEVIATION = "route_dev"
    TIMEOUT = "route_timeout"
    BLOCKED = "vehicle_blocked"
    NO_YIELD = "yield_emergency_vehicle_infractions"
    SCENARIO_TIMEOUT = "scenario_timeouts"
    MIN_SPEED = "min_speed_infractions"


COLLISIONS = (Kind.PEDESTRIAN, Kind.VEHICLE, Kind.LAYOUT)


class Status(StrEnum):
    COMPLETED = "Completed"
    PERFECT = "Perfect"
    STARTED = "Started"
    TIMED_OUT = "Failed - Agent timed out"
    OVER_LIMIT = "Failed - TickRuntime"  # Bench2Drive's, for its limit on any drive's time
    DEVIATED = "Failed - Agent deviated from the route"
    BLOCKED = "Failed - Agent got blocked"
    AGENT_CRASHED = "Failed - Agent crashed"
    SENSORS_INVALID = "Failed - Agent's sensors were invalid"  # only in others' result files
    SIMULATOR_CRASHED = "Failed - Simulation crashed"
    NOT_DRIVEN = "Not driven"  # ours alone, so a result file says it another way


@dataclass(frozen=True)
class Infraction:
    """In someone else's result file, only the kind, the share and the metres are known."""

    kind: str  # a `Kind`, or a fork's own
    tick: int = 0  # when it happened, or began
    place: tuple[float, ...] = ()  # x, y and z of the car, or of the light or sign
    other_id: int | str = 0  # of what was hit, or of the light or sign
    other_type: str = ""  # what was hit, as CARLA names it
    share: float = 0.0  # of the route outside its lanes, or of the traffic's speed
    metres: float = 0.0  # outside the lanes


@dataclass(frozen=True)
class Rules:
    name: str
    generation: int  # 1 or 2: which Leaderboard's criteria and file layout
    costs: Mapping[str, float]  # per event: a factor, or a weight where `additive`
    additive: bool
    lane_margin_m: float  # how far past the edge of the road the car's centre may be
    stop_line_widths: float  # how far a light's stop line reaches each side of the lane's centre
    stop_reach_m: float  # how far short of a stop sign's line a halt still counts
    base_time_s: float
    route_time_s_per_m: float  # granted at the start, for the whole route
    earned_time_s_per_m: float  # granted as the route is passed
    time_limit_s: float = math.inf  # however long the route
    blocked_s: float = 180  # how long a car may stand still

    @property
    def title(self) -> str:
        if self.name == "nocrash":
            return "the CARLA Leaderboard's 1.0 rules, with NoCrash's time limit"
        return f"the CARLA Leaderboard's {self.name} rules"

    def allowed_s(self, route_m: float, passed_m: float) -> float:
        granted_s = int(self.base_time_s + self.route_time_s_per_m * route_m)
        return granted_s + self.earned_time_s_per_m * passed_m

    def penalty(self, infractions: Sequence[Infraction]) -> float:
        """The factor, from 0 to 1, by which they multiply the completion."""
        events = [
            (cost, 1 - each.share if kind == Kind.MIN_SPEED else 1)
            for kind, cost in self.costs.items()
            for each in infractions
            if each.kind == kind
        ]
        on_lanes = math.prod(1 - i.share for i in infractions if i.kind == Kind.OUTSIDE_LANES)
        if self.additive:
            return on_lanes / (1 + sum(weight * gravity for weight, gravity in events))
        return on_lanes * math.prod(1 - (1 - factor) * gravity for factor, gravity in events)


def _without(rules: Rules, name: str, unscored: Kind) -> Rules:
    costs = {kind: cost for kind, cost in rules.costs.items() if kind != unscored}
    return replace(rules, name=name, costs=costs)


_ONE = Rules(
    name="1.0",
    generation=1,
    costs={
        Kind.PEDESTRIAN: 0.5,
        Kind.VEHICLE: 0.6,
        Kind.LAYOUT: 0.65,
        Kind.RED_LIGHT: 0.7,
        Kind.STOP_SIGN: 0.8,
    },
    additive=False,
    lane_margin_m=1.3,
    stop_line_widths=0.4,
    stop_reach_m=20,
    base_time_s=5,
    route_time_s_per_m=0.8,
    earned_time_s_per_m=0,
)
_TWO = Rules(
    name="2.0",
    generation=2,
    costs={**_ONE.costs, Kind.NO_YIELD: 0.7, Kind.SCENARIO_TIMEOUT: 0.7, Kind.MIN_SPEED: 0.7},
    additive=False,
    lane_margin_m=0.5,
    stop_line_widths=0.6,
    stop_reach_m=4,
    base_time_s=300,
    route_time_s_per_m=0,
    earned_time_s_per_m=1.2,  # a tenth of CARLA's default speed limit, 30 km/h
)
_TWO_ONE = replace(
    _TWO,
    name="2.1",
    costs={
        Kind.PEDESTRIAN: 1.0,
        Kind.VEHICLE: 0.7,
        Kind.LAYOUT: 0.6,
        Kind.RED_LIGHT: 0.4,
        Kind.STOP_SIGN: 0.25,
        Kind.NO_YIELD: 0.4,
        Kind.SCENARIO_TIMEOUT: 0.4,
        Kind.MIN_SPEED: 0.4,
    },
    additive=True,
)

RULES = {
    rules.name: rules
    for rules in (
        _ONE,
        _TWO,
        _TWO_ONE,
        _without(_ONE, "longest6", Kind.STOP_SIGN),
        replace(_without(_TWO, "bench2drive", Kind.MIN_SPEED), time_limit_s=200, blocked_s=60),
        # NoCrash counts only success. Its penalties here are those of 1.0.
        replace(_ONE, name="nocrash", base_time_s=20, route_time_s_per_m=0.72),
    )
}
