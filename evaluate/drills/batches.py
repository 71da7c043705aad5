"""A batch of one skill's drills: the unit of work, and one file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agents.choice import STRAIGHT, AgentSpec
from agents.drivers import now_and_then
from agents.loop import Driver
from agents.model import NetworkAgent
from evaluate.drills.play import Drill, Track, find_drill, heedless, judge, track
from evaluate.driving.observers import small_jpeg
from evaluate.scoring.metrics import DRILL_METRICS
from scenarios.skills import Skill
from scenarios.towns import Town
from scenarios.weather import Weather
from simulator.world import World
from steerlab_common.errors import UserError
from steerlab_common.files import atomic
from steerlab_common.release import FORMAT_VERSION, check_format, stamp

DECIDE_EVERY_TICKS = 3
"""For a model folder, whose network has no memory. A user's agent sees every tick."""
TICK_COLUMNS = ("x_m", "y_m", "yaw_rad", "speed_mps", "steer")
_PICTURED = 2  # the worst drills of a batch keep their frames
_IMPOSSIBLE = "The expert fails this drill here, so no driver is asked to pass it."


@dataclass(frozen=True)
class Batch:
    town: Town
    skill: Skill
    weathers: dict[int, Weather]  # by the drill's number
    seed: int
    cruise_mps: float
    with_floor: bool  # whether `straight` drives them too
    name: str


def drill_name(skill: Skill, number: int) -> str:
    return f"{skill.name}-{number}"


def play_batch(world: World, job: tuple[Batch, AgentSpec, Path]) -> None:
    batch, driver, path = job
    rows = [_play(world, batch, driver, number) for number in batch.weathers]
    for rank, row in enumerate(sorted(rows, key=lambda row: row.get("drill_score", np.inf))):
        row["frames"] = [small_jpeg(image) for image in row.get("frames", ()) if rank < _PICTURED]
    table = pd.DataFrame(rows)
    table.attrs = {"format_version": FORMAT_VERSION, **stamp()}
    with atomic(path) as draft:
        table.to_parquet(draft, compression="zstd", write_page_checksum=True)


def read_batch(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_parquet(path, page_checksum_verification=True, use_threads=False)
        check_format(path, table.attrs["format_version"])
    except (OSError, ValueError, KeyError) as error:
        raise UserError(
            f"{path} is damaged ({error}). Delete it, and evaluate will drive it again."
        ) from None
    return table


def _play(world: World, batch: Batch, driver: AgentSpec, number: int) -> dict[str, Any]:
    skill, weather = batch.skill, batch.weathers[number]
    any_exit = not (skill.needs_command or (driver.agent and driver.uses_command))
    row: dict[str, Any] = {"town": batch.town.name, "drill": drill_name(skill, number)}
    where = batch.town, weather, skill, number, batch.seed
    drill = find_drill(world, *where, any_exit, batch.cruise_mps)
    if drill is None:
        return row | {"error": _IMPOSSIBLE}
    driven = _drive(world, drill, driver)
    judged = judge(driven, drill, driver.uses_pedals)
    expert = judged.expert
    if batch.with_floor:
        floor = judge(_drive(world, drill, STRAIGHT), drill, with_pedals=bool(skill.hazard))
        row["straight_score"] = floor.drill_score
    ticks = {name: getattr(driven, name) for name in TICK_COLUMNS} | {
        "lane_offset_m": expert.lane_offset_m + driven.across_m(expert),
        "expert_x_m": expert.x_m,
        "expert_y_m": expert.y_m,
    }
    return row | {
        **{name: metric.measure(judged) for name, metric in DRILL_METRICS.items()},
        "start_offset_m": drill.start.offset_m,
        "start_heading_deg": drill.start.heading_deg,
        "hit": driven.hit,
        "error": driven.error,
        "frames": driven.frames,
        **{name: values.astype(np.float32) for name, values in ticks.items()},
    }


def _drive(world: World, drill: Drill, driver: AgentSpec) -> Track:
    def new_driver() -> Driver:
        if driver == STRAIGHT and drill.skill.hazard:
            return heedless(drill.scene)
        return now_and_then(driver.new_driver(), DECIDE_EVERY_TICKS if driver.model else 1)

    cameras = (driver.camera,) if driver.agent else ()
    unseen = (
        driver.agent.card.preprocessing.crop.top if isinstance(driver.agent, NetworkAgent) else 0
    )
    scene = replace(drill.scene, cameras=cameras, unseen_top=unseen)
    driven = track(world, scene, drill.start.path, drill.skill, new_driver)
    return driven._replace(frames=[image[round(unseen * len(image)) :] for image in driven.frames])
