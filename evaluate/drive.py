"""One drive: step the world until the rules end it, and keep the trace."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path

from agents.choice import EXPERT, AgentSpec
from agents.drivers import AgentFailure
from agents.loop import Driver, drive
from agents.navigator import Navigator
from evaluate.progress import Progress
from evaluate.rules import Rules
from evaluate.scoreboard import Result
from evaluate.trace import Contact, Trace, tick_table, write_trace
from evaluate.verdict import judge
from evaluate.watchers import ChangingWeather, FrameKeeper, LightLog, Watcher, filming, showing
from scenarios.roads.path import LanePath
from scenarios.towns import Town
from scenarios.weather import Weather
from simulator.world import Scene, World


@dataclass(frozen=True)
class DriveJob:
    entrant: AgentSpec
    town: Town
    path: LanePath
    weathers: tuple[tuple[float, Weather], ...]  # by route percentage
    any_exit: bool
    cycle_lights: bool
    rules: Rules
    seed: int
    trace: Path
    video: Path | None = None  # without its suffix
    relied_on: bool = False
    show: bool = False

    @property
    def name(self) -> str:
        return self.trace.stem


def play(world: World, job: DriveJob) -> Result:
    """Drive, judge, and save the trace last: a drive is done once its trace is there."""
    # The expert needs no pictures, which is what makes its drives cheap.
    has_camera = job.entrant != EXPERT or job.video is not None or job.show
    scene = Scene(
        job.town,
        job.weathers[0][1],
        job.path.pose(0),
        cameras=(job.entrant.camera,) if has_camera else (),
        cycle_lights=job.cycle_lights,
        seed=job.seed,
    )
    # A path caches what driving needs. On a copy, that is freed when the drive ends.
    navigator, keeper = Navigator(copy(job.path), job.any_exit), FrameKeeper(world)
    with ExitStack() as stack:
        watchers: list[Watcher] = [keeper] if has_camera else []
        if len({weather for _, weather in job.weathers}) > 1:
            watchers.append(ChangingWeather(world, job.weathers, job.path.length_m))
        if job.video:
            agent = job.entrant.agent if job.relied_on else None
            watchers.append(stack.enter_context(filming(world, job.video, navigator.path, agent)))
        if job.show:
            watchers.append(showing(world, job.name))
        trace = record_drive(world, scene, navigator, job.entrant.new_driver, job.rules, watchers)
    verdict = judge(trace, job.town.roads, job.rules)
    failures = [infraction.tick for infraction in verdict.infractions]
    failures += [len(trace) - 1] if trace.error else []
    write_trace(job.trace, replace(trace, frames=keeper.frames).keeping_frames_before(failures))
    return Result(verdict.record, verdict.columns)


def record_drive(
    world: World,
    scene: Scene,
    navigator: Navigator,
    new_driver: Callable[[], Driver],
    rules: Rules,
    watchers: Sequence[Watcher] = (),
) -> Trace:
    """A tick only notes what happened and checks for an ending. Judging comes afterwards."""
    began_s = time.perf_counter()
    rows: list[tuple[object, ...]] = []
    contacts: list[Contact] = []
    replanned_at: list[int] = []
    lights = LightLog(world, scene.town.roads)
    watchers = [*watchers, lights] if scene.cycle_lights else watchers
    progress = Progress(navigator.path, navigator.path.length_m, rules)
    error = None
    try:
        for number, tick in enumerate(drive(world, scene, navigator, new_driver())):
            state, control, waiting = tick.state, tick.control, tick.waiting
            time_s, pose, speed_mps = state.time_s, state.pose, state.speed_mps
            if navigator.path is not progress.path:
                replanned_at.append(number)
                so_far = Trace(tick_table(rows), (), contacts=tuple(contacts))
                progress = Progress.replay(so_far, navigator.path, progress.route_m, rules)
            told = tick.expert_steer, tick.guidance.command, waiting
            rows.append((time_s, *pose, speed_mps, *control, *told))
            if touched := state.collisions:
                contacts += [Contact(number, *collision) for collision in touched]
            for watch in watchers:
                watch(number, tick)
            if progress.update(time_s, pose.x_m, pose.y_m, speed_mps, waiting, bool(touched)):
                break
    except AgentFailure as failure:
        error = str(failure)
    return Trace(
        tick_table(rows),
        tuple(plan.places for plan in navigator.plans[: len(replanned_at) + 1]),
        tuple(replanned_at),
        tuple(contacts),
        tuple(lights.changes),
        error=error,
        wall_s=time.perf_counter() - began_s,
    )
