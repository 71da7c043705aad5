"""One job of a collection: play an episode until a try is kept, label it and store it."""

import math
from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from agents.drivers import AgentFailure
from agents.expert import expert_steer
from agents.navigator import Navigator
from agents.viewer import Viewer
from collect.goal import Series
from collect.play import Take, play, scripts
from recordings.episode import IMAGES, EpisodeInfo
from recordings.frozen import frozen_camera
from recordings.store import write_episode
from scenarios.geometry import wrap
from simulator.world import TICK_S, SimulatorError, World
from steerlab_common.errors import UserError
from steerlab_common.identity import changed_settings

TRIES = 25


class Job(NamedTuple):
    series: Series
    number: int
    data: Path
    show: bool = False


class Recorded(NamedTuple):
    frames: int
    dropped: int  # tries that hit something


def record(world: World, job: Job) -> Recorded:
    try:
        return _record(world, job)
    except AgentFailure as failure:
        assert job.series.driver
        raise UserError(
            f"{job.series.driver.name} cannot drive: {failure}. Give another --driver."
        ) from None


def _record(world: World, job: Job) -> Recorded:
    series = job.series
    viewer, every = Viewer() if job.show else None, series.conditions.keep_every
    for dropped, script in enumerate(islice(scripts(series, job.number), TRIES)):
        if take := play(world, script, viewer, series.name(job.number), every):
            columns = _columns(series, take)
            if fault := frozen_camera(columns, series.camera):
                raise SimulatorError(
                    f"The camera froze, so {series.name(job.number)} was dropped: {fault}"
                )
            write_episode(job.data, _info(series, job.number), columns)
            return Recorded(len(take.images), dropped)
    raise UserError(
        f"{series.town.name} has too little room for {series.maneuver.name}: no place suited it, "
        f"or {TRIES} tries in a row hit something. Record it in another town. "
        "Finished episodes are kept."
    )


def _info(series: Series, number: int) -> EpisodeInfo:
    return EpisodeInfo(
        name=series.name(number),
        maneuver=series.maneuver.name,
        town=series.town.name,
        weather=series.weather.name,
        simulator=series.simulator,
        map=series.town.map,
        map_hash=series.town.map_hash,
        camera=series.camera,
        side_cameras=series.side_cameras,
        has_commands=True,
        seed=series.seed,
        number=number,
        settings={
            "maneuver": series.maneuver.model_dump(mode="json", exclude={"title"}),
            "weather": series.weather.model_dump(),
            **changed_settings(series.conditions),
            "flags": dict(series.flags),
        },
    )


def _columns(series: Series, take: Take) -> dict[str, Any]:
    """Labels follow the final plan, so a network's own choice of exit is never called a mistake."""
    path, columns = take.path, defaultdict(list)
    navigator = Navigator(path, first_index=take.ticks[0].guidance.index)
    side_m = series.camera.side_offset_m
    for number, tick in enumerate(take.ticks):
        pose, speed_mps = tick.state.pose, tick.state.speed_mps
        guidance = navigator.update(pose)
        if (images := take.images.get(number)) is None:
            continue
        row = {
            "time_s": number * TICK_S,
            **dict(zip(IMAGES, images, strict=False)),
            "steer": expert_steer(path, guidance.index, pose, speed_mps),
            "applied_steer": tick.control.steer,
            "throttle": tick.control.throttle,
            "brake": tick.control.brake,
            "speed_kmh": speed_mps * 3.6,
            "target_speed_kmh": tick.target_mps * 3.6,
            "x_m": pose.x_m,
            "y_m": pose.y_m,
            "yaw_deg": math.degrees(wrap(pose.yaw_rad)),
            "lane_offset_m": guidance.offset_m,
            "command": guidance.command.value,
        }
        if series.side_cameras:
            for column, right_m in (("steer_left", -side_m), ("steer_right", side_m)):
                row[column] = expert_steer(path, guidance.index, pose.moved(0, right_m), speed_mps)
        for column, value in row.items():
            columns[column].append(value)
    return columns
