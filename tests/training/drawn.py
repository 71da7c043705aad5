"""Small datasets of drawn roads, which bend the way that their labels steer."""

import cv2
import numpy as np

from recordings.episode import EpisodeInfo, encode_image
from recordings.store import write_episode
from scenarios.camera import Camera
from training.job import FitJob
from training.settings import SampleSettings

RED_SKY = (200, 90, 60)


def road(steer, camera=None, label=""):
    """The sky is red, so that a swap of colour order shows. A label makes a picture unique."""
    camera = camera or Camera()
    width, height = camera.width, camera.height
    picture = np.full((height, width, 3), (40, 110, 70), np.uint8)
    picture[: height // 2] = RED_SKY
    cv2.putText(picture, str(label), (0, 10), cv2.FONT_HERSHEY_PLAIN, 0.8, (0, 0, 0))
    corners = [(0.15 * width, height), (0.85 * width, height), ((0.5 + steer) * width, height / 2)]
    return cv2.fillConvexPoly(picture, np.int32(corners), (220, 210, 120), cv2.LINE_AA)


def record(data, name, steer, columns=None, **info):
    """One episode, with a frame for each steering value."""
    known = {"maneuver": "forward", "town": "Town01", "weather": "ClearNoon", "camera": Camera()}
    known |= {"simulator": "embedded", "map": "plan", "has_commands": True}
    info = EpisodeInfo(name=name, **known | info)
    values = {
        "image": [encode_image(road(x, info.camera, f"{name} {n}")) for n, x in enumerate(steer)],
        "steer": steer,
        "command": ["follow" if info.has_commands else None] * len(steer),
        **dict.fromkeys(("speed_kmh", "target_speed_kmh"), [10] * len(steer)),
    }
    return write_episode(data, info, values | (columns or {}))


def record_bends(data, episodes=12, frames=20, **info):
    rng = np.random.default_rng(0)
    return [
        record(
            data,
            f"bend-{number:02}",
            rng.uniform(0, 0.4, frames) * (-1) ** number,
            maneuver="turn_left" if number % 2 else "turn_right",
            **info,
        )
        for number in range(episodes)
    ]


def job_for(episodes, network="nvidia-64", composition=None, size=None, **recipe):
    """With no size, every frame trains."""
    size = size or sum(episode.info.frames for episode in episodes)
    settings = {"composition": composition, "size": size, "network": network, "recipe": recipe}
    return FitJob.of(SampleSettings(episodes=episodes, allow_mixed=True, **settings))
