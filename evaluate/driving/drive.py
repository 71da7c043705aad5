"""One drive: step the world until the rules end it, and keep the trace."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path

from agents.choice import AgentSpec
from agents.drivers import AgentFailure, now_and_then
from agents.loop import Driver, drive
from agents.navigator import Navigator
from evaluate.driving.observers import (
    ActorLog,
    ChangingWeather,
    FrameKeeper,
    LightLog,
    Observer,
    filming,
    showing,
)
from evaluate.driving.trace import Contact, Trace, tick_table, write_trace
from evaluate.report.drives import detail_of
from evaluate.results import DriveResult
from evaluate.scoring.lead_up import lead_ups, on_the_way_taken
from evaluate.scoring.progress import Progress
from evaluate.scoring.rules import RULES, Rules
from evaluate.scoring.score import ScoredDrive, score_progress
from evaluate.scoring.users_metrics import choose_metrics
from evaluate.settings import EvaluateSettings
from scenarios.roads.path import LanePath
from scenarios.routes import Weathers
from scenarios.towns import Town
from scenarios.traffic import EMPTY
from simulator.world import Scene, World
from steerlab_common.user_code import UserCode

STRAY_M = 1.0
"""Under `autonomy`, how far from its lane's centre the car is put back."""


@dataclass(frozen=True)
class DriveJob:
    settings: EvaluateSettings
    driver: AgentSpec
    town: Town
    path: LanePath
    weathers: Weathers
    seed: int
    trace: Path
    pictured: bool = False
    video: Path | None = None
    show: bool = False
    reported: bool = False

    @property
    def name(self) -> str:
        return self.trace.stem


def play(world: World, job: DriveJob, metrics: Sequence[UserCode] = ()) -> DriveResult:
    """Drive, score, and save the trace: the drive is then done, whatever a metric does."""
    settings, rules = job.settings, RULES[job.settings.rules]
    scene = Scene(
        job.town,
        job.weathers[0][1],
        job.path.pose(0),
        cameras=(job.driver.camera,) if job.pictured else (),
        cycle_lights=settings.lights == "cycle",
        seed=job.seed,
        cruise_mps=settings.speed / 3.6,
        traffic=settings.traffic,
    )
    # A path caches what driving needs. On a copy, that is freed when the drive ends.
    guided = settings.lane_guidance == "on" and job.driver.uses_command
    navigator = Navigator(copy(job.path), settings.junctions == "any", lane_guidance=guided)
    keeper = FrameKeeper(world)

    def new_driver() -> Driver:
        return now_and_then(
            job.driver.new_driver(), settings.decide_every if job.driver.agent else 1
        )

    with ExitStack() as stack:
        observers: list[Observer] = [keeper] if job.pictured else []
        if len({weather for _, weather in job.weathers}) > 1:
            observers.append(ChangingWeather(world, job.weathers, job.path.length_m))
        if job.video:
            agent = job.driver.agent if settings.relied_on else None
            observers.append(stack.enter_context(filming(world, job.video, navigator.path, agent)))
        if job.show:
            observers.append(showing(world, job.name))
        scored = record_drive(
            world, scene, navigator, new_driver, rules, observers, settings.autonomy
        )
    frames = keeper.frames
    kept = {at: frames[at] for lead_up in lead_ups(scored, frames) for at in lead_up.frames}
    scored = replace(scored, trace=replace(scored.trace, frames=kept))
    write_trace(job.trace, scored.trace)
    result = DriveResult.of(scored, choose_metrics(metrics))
    return result._replace(detail=detail_of(scored)) if job.reported else result


def record_drive(
    world: World,
    scene: Scene,
    navigator: Navigator,
    new_driver: Callable[[], Driver],
    rules: Rules,
    observers: Sequence[Observer] = (),
    autonomy: bool = False,
) -> ScoredDrive:
    """A tick only notes what happened and checks for an ending. Scoring comes afterwards."""
    began_s = time.perf_counter()
    rows: list[tuple[object, ...]] = []
    contacts: list[Contact] = []
    replanned_at: list[int] = []
    interventions: list[int] = []
    lights = LightLog(world, scene.town.roads)
    observers = [*observers, lights] if scene.cycle_lights else observers
    others = ActorLog()
    observers = [*observers, others] if scene.traffic != EMPTY else observers
    progress = Progress(navigator.path, navigator.path.length_m, rules)
    error = None
    try:
        ticks = drive(world, scene, navigator, new_driver(), stray_m=STRAY_M if autonomy else None)
        for number, tick in enumerate(ticks):
            interventions += [number] * tick.put_back
            state, control, waiting = tick.state, tick.control, tick.waiting
            time_s, pose, speed_mps = state.time_s, state.pose, state.speed_mps
            if navigator.path is not progress.path:
                replanned_at.append(number)
                progress = progress.along(navigator.path)
            told = tick.expert_steer, tick.guidance.command, waiting, tick.target_mps
            rows.append((time_s, *pose, speed_mps, *control, *told))
            if touched := state.collisions:
                contacts += [Contact(number, *collision) for collision in touched]
            for observe in observers:
                observe(number, tick)
            if progress.update(time_s, pose.x_m, pose.y_m, speed_mps, waiting, bool(touched)):
                break
    except AgentFailure as failure:
        error = str(failure)
    trace = Trace(
        tick_table(rows),
        tuple(plan.places for plan in navigator.plans[: len(replanned_at) + 1]),
        tuple(replanned_at),
        tuple(contacts),
        tuple(lights.changes),
        error=error,
        wall_s=time.perf_counter() - began_s,
        interventions=tuple(interventions) if autonomy else None,
        corrections=navigator.corrections,
        actors=others.table(),
        traffic_mps=tuple(others.mean_speeds_mps),
    )
    return score_progress(on_the_way_taken(trace, scene.town.roads), progress, rules)
