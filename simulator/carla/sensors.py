"""The car's cameras and its collision sensor. Their callbacks never block, or exit would hang."""

import threading
from collections import deque
from typing import Any

import carla
import cv2
import numpy as np

from scenarios.camera import Camera, Image
from simulator.carla.claim import ROLE
from simulator.carla.link import Link, NoAnswer
from simulator.world import Collision, SimulatorError


def blueprint(link: Link, type_id: str, **attributes: object) -> Any:
    found = link.world.get_blueprint_library().find(type_id)
    for key, value in {"role_name": ROLE, **attributes}.items():
        found.set_attribute(key, str(value))
    return found


class CameraFeed:
    """Keeps only the newest image, since no later frame exists until we tick."""

    def __init__(self, link: Link, car: Any, camera: Camera) -> None:
        self._link = link
        self._newest: Any = None
        self._arrived = threading.Condition()
        lens = {"image_size_x": camera.width, "image_size_y": camera.height, "fov": camera.fov_deg}
        mount = carla.Transform(
            carla.Location(camera.x_m, camera.y_m, camera.z_m),
            carla.Rotation(pitch=camera.pitch_deg, yaw=camera.yaw_deg),
        )
        self.actor = link.world.spawn_actor(
            blueprint(link, "sensor.camera.rgb", **lens), mount, attach_to=car
        )
        self.actor.listen(self._receive)

    def shows(self, frame: int, within_s: float) -> bool:
        """Whether that frame's image comes in time."""
        with self._arrived:
            return self._arrived.wait_for(
                lambda: self._newest is not None and self._newest.frame >= frame, within_s
            )

    def image(self, frame: int) -> Image:
        link = self._link
        if not self.shows(frame, link.timeout_s):
            raise NoAnswer(f"{link.address} sent no image of frame {frame} in {link.timeout_s:g} s")
        image = self._newest
        if image.frame != frame:
            raise SimulatorError(f"{link.address} sent frame {image.frame} in place of {frame}")
        # The conversion is also the copy: the client reuses this buffer for a later image.
        bgra = np.frombuffer(image.raw_data, np.uint8).reshape(image.height, image.width, 4)
        return np.asarray(cv2.cvtColor(bgra, cv2.COLOR_BGRA2RGB), np.uint8)

    def _receive(self, image: Any) -> None:
        with self._arrived:
            if self._newest is None or image.frame > self._newest.frame:
                self._newest = image
                self._arrived.notify_all()


class CollisionFeed:
    def __init__(self, link: Link, car: Any) -> None:
        self._events: deque[Any] = deque()
        self.actor = link.world.spawn_actor(
            blueprint(link, "sensor.other.collision"), carla.Transform(), attach_to=car
        )
        self.actor.listen(self._events.append)

    def drain(self, since_frame: int) -> tuple[Collision, ...]:
        """Nothing says when a frame had no collision, so a slow event counts a tick late."""
        events = (self._events.popleft() for _ in range(len(self._events)))
        others = (event.other_actor for event in events if event.frame > since_frame)
        return tuple(dict.fromkeys(Collision(other.id, other.type_id) for other in others))
