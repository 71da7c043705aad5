"""Drills a second, beside a plain loop that must give the same scores."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from agents.choice import choose_agent
from benchmarks.timing import Row, alone
from evaluate.drills.play import find_drill, judge, track
from evaluate.drills.schedule import make_drill_schedule
from evaluate.run import evaluate
from evaluate.settings import DriveSettings
from scenarios.towns import load_town
from simulator.embedded.world import EmbeddedWorld

TOWN, DRILLS = "Town02", 400


def rows(scratch: Path, model: Path) -> Iterator[Row]:
    (ours, score), (plain, plain_score) = alone(_ours, model, scratch), alone(_plain_loop, model)
    work, against = f"Drills/s, to {score:.2f}", f"reset/step at 30 Hz, to {plain_score:.2f}"
    yield Row(work, ours, plain, against, 4)


def _ours(model: Path, out: Path) -> tuple[float, float]:
    """The whole call, with its start-up, `straight`'s drills and the report."""
    began_s = time.perf_counter()
    drills = evaluate(TOWN, model=model, drills=DRILLS, out=out).drills
    return DRILLS / (time.perf_counter() - began_s), drills["drill_score"].mean()


def _plain_loop(model: Path) -> tuple[float, float]:
    """One process, with the same ONNX network. Its start-up is left out, and it writes nothing."""
    agent, town, world = choose_agent(model, None), load_town(TOWN), EmbeddedWorld()
    schedule = make_drill_schedule(
        DriveSettings(town=TOWN, drills=DRILLS), [town], "embedded", False
    )
    scores, began_s = [], time.perf_counter()
    for batch in schedule.batches:
        for number, weather in batch.weathers.items():
            drill = find_drill(world, town, weather, batch.skill, number, 0, any_exit=True)
            assert drill is not None
            scene = replace(drill.scene, cameras=(agent.camera,))
            driven = track(world, scene, drill.start.path, batch.skill, agent.new_driver)
            scores.append(judge(driven, drill).drill_score)
    return DRILLS / (time.perf_counter() - began_s), fmean(scores)
