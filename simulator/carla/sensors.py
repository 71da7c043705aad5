"""The car's cameras and its collision sensor.

A callback never blocks, or exit would hang. Nor does it refer to the client: the client's own
thread drops the callback, and the process aborts if that thread drops the client with it.
"""

import threading
from collections import deque
from typing import Any

import carla
import cv2
import numpy as np

from scenarios.camera import CAMERA_TYPE_IDS, Camera, Image
from scenarios.segmentation import coloured
from simulator.carla.claim import ROLE
from simulator.carla.link import Link, NoAnswer
from simulator.world import Collision, SimulatorError


def blueprint(link: Link, type_id: str, **attributes: object) -> Any:
    found = link.world.get_blueprint_library().find(type_id)
    for key, value in {"role_name": ROLE, **attributes}.items():
        found.set_attribute(key, str(value))
    return found


class _Mailbox:
    """Keeps only the newest image, since no later frame exists until we tick."""

    def __init__(self) -> None:
        self._newest: Any = None
        self._arrived = threading.Condition()

    def put(self, image: Any) -> None:
        with self._arrived:
            if self._newest is None or image.frame > self._newest.frame:
                self._newest = image
                self._arrived.notify_all()

    def since(self, frame: int, within_s: float) -> Any:
        """The image of that frame or a later one, or None if none comes in time."""
        with self._arrived:
            came = self._arrived.wait_for(
                lambda: self._newest is not None and self._newest.frame >= frame, within_s
            )
            return self._newest if came else None


class CameraFeed:
    def __init__(self, link: Link, car: Any, camera: Camera, look_seed: int | None) -> None:
        self._link = link
        self.kind = camera.kind
        self._mailbox = _Mailbox()
        lens = {"image_size_x": camera.width, "image_size_y": camera.height, "fov": camera.fov_deg}
        if link.label == "embedded" and look_seed is not None:
            lens["look_seed"] = look_seed
        mount = carla.Transform(
            carla.Location(camera.x_m, camera.y_m, camera.z_m),
            carla.Rotation(pitch=camera.pitch_deg, yaw=camera.yaw_deg),
        )
        self.actor = link.world.spawn_actor(
            blueprint(link, CAMERA_TYPE_IDS[camera.kind], **lens), mount, attach_to=car
        )
        self.actor.listen(self._mailbox.put)

    def has_begun(self, within_s: float) -> bool:
        return self._mailbox.since(0, within_s) is not None

    def image(self, frame: int) -> Image:
        link = self._link
        image = self._mailbox.since(frame, link.timeout_s)
        if image is None:
            raise NoAnswer(f"{link.address} sent no image of frame {frame} in {link.timeout_s:g} s")
        if image.frame != frame:
            raise SimulatorError(f"{link.address} sent frame {image.frame} in place of {frame}")
        # The conversion is also the copy: the client reuses this buffer for a later image.
        bgra = np.frombuffer(image.raw_data, np.uint8).reshape(image.height, image.width, 4)
        if self.kind == "segmentation":
            return coloured(bgra[..., 2])
        return np.asarray(cv2.cvtColor(bgra, cv2.COLOR_BGRA2RGB), np.uint8)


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
