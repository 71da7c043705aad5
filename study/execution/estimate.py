"""Rough costs of a study's steps, for --dry-run and for the time left."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from collect.goal import Goal
from scenarios.camera import Camera
from simulator.world import TICK_HZ
from steerlab_common.tables import show_table
from study.analysis.rows import FAILED, FINISHED
from study.execution.progress import Progress
from study.execution.steps import Dagger, Evaluate, Recorded, Step, Train
from study.spec.cells import telling_axes

# One core of a two-core server, with the default camera. CARLA's figures are guesses.
_RECORD_TICK_S = {"embedded": 0.0014, "carla": 0.05}
_DRIVE_TICK_S = {"embedded": 0.002, "carla": 0.05}
_DRAW_S, _INPUT_PIXEL_S = 0.0003, 8.3e-8
_STEP_START_S = 5
_UNRENDERED_SHARE = 0.15  # of a tick's time, for a driver that needs no picture
_FRAME_MB, _MODEL_MB, _TICK_MB, _REPORT_MB = 0.008, 8, 0.00005, 1
_DRILL_SHARE = 0.5  # of a tick's time, since in drills a network decides at 10 Hz
# By whether a model drives, and whether they are drills.
_DRIVING = {
    (True, False): "drives",
    (True, True): "drills",
    (False, False): "routes for the expert and straight",
    (False, True): "drills for the expert and straight",
}


class Cost(NamedTuple):
    seconds: float  # of one worker
    megabytes: float


def cost(step: Step) -> Cost:
    if isinstance(step, Train):
        seen = step.settings.recipe.preprocessing(step.network)
        draw_s = _DRAW_S + seen.width * seen.height * _INPUT_PIXEL_S
        return Cost(_STEP_START_S + step.draws * draw_s, _MODEL_MB)
    if isinstance(step, Dagger):
        return _recording(step.source, sum(step.source.goal.frames.values()))
    assert isinstance(step, Evaluate)
    ticks = step.town_test.metres / (step.town_test.settings.speed / 3.6) * TICK_HZ
    if step.town_test.simulator == "embedded":
        ticks *= (_DRILL_SHARE if step.town_test.skills else 1) if step.model else _UNRENDERED_SHARE
    seconds = _STEP_START_S + ticks * _DRIVE_TICK_S[step.town_test.simulator]
    return Cost(seconds, _REPORT_MB + ticks * _TICK_MB)


def _recording(source: Recorded, frames: int) -> Cost:
    pictures = frames * _pictures(source.goal)
    skipped = frames * (source.goal.conditions.keep_every - 1) * _UNRENDERED_SHARE
    return Cost((pictures + skipped) * _RECORD_TICK_S[source.simulator], pictures * _FRAME_MB)


def _pictures(goal: Goal) -> float:
    """A frame's pictures, counted in those of the default camera."""
    usual = Camera().width * Camera().height
    return (3 if goal.side_cameras else 1) * goal.camera.width * goal.camera.height / usual


def to_record(progress: Progress) -> list[Recorded]:
    """The scripted recordings that the waiting models draw on."""
    firsts = (step.sources[0] for step in progress.waiting.values() if isinstance(step, Train))
    return list(dict.fromkeys(source for source in firsts if isinstance(source, Recorded)))


def _frames_lacking(sources: Iterable[Recorded]) -> int:
    quotas = [q for source in sources for q in source.goal.quotas(source.simulator, source.data)]
    largest = {quota.series.key: quota for quota in sorted(quotas, key=lambda q: q.frames)}
    return sum(quota.lacking for quota in largest.values() if quota.missing_numbers())


def work_left(progress: Progress, workers: int) -> str:
    """A table of what is still to do, with its time and disk space."""
    sources = to_record(progress)
    frames = _frames_lacking(sources)
    rows = [(f"frames to record: {frames:,}", *_recording(sources[0], frames))] if frames else []
    for sort, words in ((Train, "models to train: {:,}"), (Dagger, "DAgger rounds: {:,}")):
        if steps := [step for step in progress.waiting.values() if isinstance(step, sort)]:
            rows.append((words.format(len(steps)), *_total(steps)))
    evaluations = [step for step in progress.waiting.values() if isinstance(step, Evaluate)]
    for kind, words in _DRIVING.items():
        if drives := [e for e in evaluations if (bool(e.model), bool(e.town_test.skills)) == kind]:
            rows.append((f"{words}: {sum(d.town_test.drives for d in drives):,}", *_total(drives)))
    if not rows:
        return "There is nothing to record, train or drive."
    rows.append(("in all", sum(row[1] for row in rows), sum(row[2] for row in rows)))
    shown = [(work, duration(seconds / workers), _size(mb)) for work, seconds, mb in rows]
    return show_table(pd.DataFrame(shown, columns=["work", "time (rough)", "disk (rough)"]))


def cell_states(progress: Progress) -> str:
    """A table of the cells, with what each still needs."""
    cells = pd.DataFrame([cell.labels for cell in progress.plan.cells])
    table = cells[[*telling_axes(cells), "seed"]].assign(
        state=[_state(progress, drives) for drives in progress.plan.cells.values()]
    )
    tests = [drive.town_test for drive in next(iter(progress.plan.cells.values()))]
    notes = [f"{test.town}: {note}" for test in tests for note in test.notes]
    return "\n".join([show_table(table), *dict.fromkeys([*progress.failures.values(), *notes])])


def _state(progress: Progress, drives: list[Evaluate]) -> str:
    states = {progress.status(drive) for drive in drives}
    if FAILED in states:
        return "the dataset cannot fill it"
    if states == {FINISHED}:
        return FINISHED
    return "to drive" if progress.status(*drives[0].after) == FINISHED else "to train"


def _total(steps: Iterable[Step]) -> Cost:
    return Cost(*map(sum, zip(*map(cost, steps), strict=True)))


def duration(seconds: float) -> str:
    hours, minutes = divmod(max(1, round(seconds / 60)), 60)
    return f"{hours:,} h {minutes:02} min" if hours else f"{minutes} min"


def _size(megabytes: float) -> str:
    return f"{megabytes / 1000:,.1f} GB" if megabytes >= 1000 else f"{megabytes:.0f} MB"
