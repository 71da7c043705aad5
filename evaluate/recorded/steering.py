"""What a driver steers on each frame of an episode, and whether it holds and answers."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from agents import drivers
from agents.choice import AgentSpec
from agents.model_card import Crop, Preprocessing
from recordings.episode import Episode, picture_id
from scenarios.camera import Camera, Image
from scenarios.commands import Command
from scenarios.vehicle import CRUISE_MPS, FULL_LOCK_DEG
from steerlab_common.errors import UserError
from training.samples.viewpoint import Viewpoints

STRAIGHT = 0.02
"""A frame is straight if its label lies within this of 0."""

HOLDS = 0.1
"""On a straight frame, a driver holds if it steers within this of 0."""

TURN_DEG, ANSWERS = 8.0, 0.03
"""It answers if it steers back by this much when the picture is turned by that angle, each way."""


class Job(NamedTuple):
    driver: AgentSpec
    episode: Episode


def steer_episode(job: Job) -> pd.DataFrame:
    """A row for each frame. All steering is in shares of our car's full lock."""
    driver, episode = job
    info, agent = episode.info, driver.agent
    stored = episode.read(["image", "steer", "command", "speed_kmh"])
    speeds_mps = np.nan_to_num(stored["speed_kmh"].to_numpy() / 3.6, nan=CRUISE_MPS).tolist()
    images = stored["image"].to_pylist()
    commands = [Command(name or Command.FOLLOW) for name in stored["command"].to_pylist()]
    label = (stored["steer"].to_numpy() * info.full_lock_deg / FULL_LOCK_DEG).clip(-1, 1)
    # The margin keeps a label of 0.056 at a lock of 25° from rounding out.
    straight = np.abs(label) <= STRAIGHT + 1e-9
    follow = [Command.FOLLOW] * info.frames

    def steer(frames: Iterable[int], told: list[Command], turn_deg: float = 0) -> np.ndarray:
        if agent is None:
            return np.zeros(info.frames)
        steered, frame, turned = np.full(info.frames, np.nan), 0, turning(agent.camera, turn_deg)
        try:
            drivers.reset(agent)
            for frame in frames:
                image = turned(episode.decode(images[frame]))
                if agent.uses_pedals:
                    seen = drivers.Observation(image, told[frame], speeds_mps[frame])
                    steered[frame] = drivers.acting(agent, seen).steer
                else:
                    steered[frame] = drivers.steering(agent, image, told[frame])
        except drivers.AgentFailure as failure:
            raise UserError(
                f"{driver.name} failed on frame {frame} of {episode.path}: {failure}."
            ) from None
        return steered

    told = commands if driver.uses_command else follow
    predicted = steer(range(info.frames), told)
    # A user's agent may remember, so it sees the whole episode again from each turned camera.
    again = range(info.frames) if driver.code and straight.any() else np.flatnonzero(straight)
    ahead = predicted if told == follow else steer(again, follow)
    left, right = (steer(again, follow, side * TURN_DEG) for side in (-1, 1))
    probes = pd.DataFrame({"ahead": ahead, "turned_left": left, "turned_right": right})
    probes["holds"] = pd.array(np.abs(ahead) <= HOLDS, "boolean")
    probes["answers"] = pd.array((left - ahead >= ANSWERS) & (ahead - right >= ANSWERS), "boolean")
    return pd.DataFrame(
        {
            "episode": info.name,
            "frame": range(info.frames),
            "picture": map(picture_id, images),
            **{name: getattr(info, name) for name in ("maneuver", "town", "weather")},
            "command": [command.value for command in told],
            "steer": label,
            "predicted": predicted,
        }
    ).join(probes[straight])


def turning(camera: Camera, right_deg: float) -> Callable[[Image], Image]:
    """Redraws a picture as if the camera were turned about the vertical where it stands."""
    if right_deg == 0:
        return lambda image: image
    nearest = camera.kind == "segmentation"
    uncut = Preprocessing(crop=Crop(), width=camera.width, height=camera.height, nearest=nearest)
    whole = Viewpoints(camera, uncut)
    turn_rad = math.radians(right_deg)
    # The car turns about its own middle, and is then moved to put the camera back.
    back = complex(camera.x_m, camera.y_m) * (1 - complex(math.cos(turn_rad), math.sin(turn_rad)))
    return lambda image: np.asarray(whole.seen_from(image, back.imag, turn_rad, back.real))
