"""The score of one drive: a pure function of its trace, the map and the rules."""

from dataclasses import dataclass

from evaluate.driving.trace import Contact, Trace
from evaluate.scoring import infractions as find
from evaluate.scoring.lanes import LaneKeeping
from evaluate.scoring.progress import Progress
from evaluate.scoring.rules import Infraction, Rules, Status
from evaluate.scoring.turns import Crossing, crossings
from scenarios.roads.network import RoadNetwork
from scenarios.roads.path import LanePath

CUT_SHORT = "Cut short by the rules that it was driven under"
_ENDINGS: dict[str, str] = {
    Status.COMPLETED: "Completed",
    Status.DEVIATED: "Left the route",
    Status.BLOCKED: "Got stuck",
    Status.TIMED_OUT: "Ran out of time",
    Status.OVER_LIMIT: "Ran out of time",
    Status.AGENT_CRASHED: "The agent failed",
}


@dataclass(frozen=True)
class RouteScore:
    """What the Leaderboard knows of a drive, be it one of ours or one in anyone's result file."""

    rules: Rules
    ended: str  # a `Status`, or a fork's own
    completion_pct: float = 0.0
    infractions: tuple[Infraction, ...] = ()  # ours are in the order that they happened
    route_length_m: float | None = None
    duration_s: float | None = None
    wall_s: float | None = None

    @property
    def completed(self) -> bool:
        return self.ended in (Status.COMPLETED, Status.PERFECT)

    @property
    def status(self) -> str:
        if not self.completed:
            return str(self.ended)
        faultless = self.rules.generation == 2 and not self.infractions
        return str(Status.PERFECT if faultless else Status.COMPLETED)

    @property
    def penalty(self) -> float:
        return self.rules.penalty(self.infractions)

    @property
    def driving_score(self) -> float:
        return self.completion_pct * self.penalty

    def of_kind(self, *kinds: str) -> list[Infraction]:
        return [infraction for infraction in self.infractions if infraction.kind in kinds]


@dataclass(frozen=True, eq=False)
class ScoredDrive:
    """All that metrics are measured from, up to the tick in which the rules end the drive."""

    score: RouteScore
    trace: Trace
    progress: Progress
    lanes: LaneKeeping
    crossings: list[Crossing]
    crash: Contact | None  # the one that ended the drive

    @property
    def error(self) -> str | None:
        return self.trace.error if self.score.ended is Status.AGENT_CRASHED else None

    @property
    def outcome(self) -> str:
        """How the drive ended, in plain words."""
        if self.crash:
            return f"Crashed ({thing_hit(self.crash.type_id)})"
        return _ENDINGS[self.score.ended] if self.progress.ending or self.error else CUT_SHORT

    @property
    def ending(self) -> str:
        """The outcome, with its place."""
        if self.score.completed or not len(self.trace):
            return self.outcome
        x, y, _ = self.trace.xyz[self.crash.tick if self.crash else -1]
        return f"{self.outcome} at x={x:z.0f}, y={y:z.0f}"


def thing_hit(type_id: str) -> str:
    """A vehicle's or a walker's type goes on to name its model, and scenery's what it is."""
    parts = type_id.replace("_", " ").split(".")
    return {"vehicle": "vehicle", "walker": "pedestrian"}.get(parts[0], parts[-1])


def score_drive(trace: Trace, roads: RoadNetwork, rules: Rules) -> ScoredDrive:
    """Judged against the last plan, which begins as the others do and is the way really taken."""
    route_m = LanePath(roads, trace.plans[0]).length_m
    progress = Progress.replay(trace, LanePath(roads, trace.plans[-1]), route_m, rules)
    return score_progress(trace, progress, rules)


def score_progress(trace: Trace, progress: Progress, rules: Rules) -> ScoredDrive:
    """For a drive whose progress is known already, as it is when the drive has just ended."""
    roads, route_m = progress.path.roads, progress.route_m
    # A trace that stops short of any ending either failed, or ran out of time by other rules.
    status = progress.ending or (Status.AGENT_CRASHED if trace.error else Status.TIMED_OUT)
    trace = trace.first(len(progress.passed))
    stalled = status in (Status.BLOCKED, Status.TIMED_OUT, Status.OVER_LIMIT)
    crash = find.last_crash(trace) if stalled else None
    # Both cost only the rest of the route, but a timeout names no place and blames the clock.
    # A format 1 drive keeps the status that its files give it.
    if crash and trace.format_version > 1:
        status = Status.BLOCKED
    found = [
        *find.collisions(trace, rules),
        *find.red_lights(trace, roads, rules),
        *find.stop_signs(trace, roads, rules),
        *find.outside_lanes(trace, progress, rules),
        *find.slow_quarters(trace, progress, rules),
        *find.ending(trace, progress, status),
    ]
    score = RouteScore(
        rules,
        status,
        progress.completion_pct,
        tuple(sorted(found, key=lambda infraction: infraction.tick)),
        route_length_m=round(route_m, 3),
        duration_s=round(float(trace["time_s"].max(initial=0)), 3),
        wall_s=round(trace.wall_s, 3),
    )
    lanes = LaneKeeping(trace, progress)
    return ScoredDrive(score, trace, progress, lanes, crossings(trace, progress), crash)
