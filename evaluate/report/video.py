"""A clip of one drive that a browser plays: the camera, the steering, the command and a map."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from agents.loop import Tick
from agents.overlay import draw_relied_on, draw_steering
from scenarios.camera import Image
from scenarios.drawing import footprint, outline
from scenarios.geometry import Floats, Pose
from scenarios.roads.network import RoadNetwork
from scenarios.roads.path import LanePath
from scenarios.traffic import SHAPES
from simulator.actors import Actors
from simulator.world import TICK_HZ
from steerlab_common.cli import quiet_stderr
from steerlab_common.files import atomic

FRAMES_PER_S = 10
"""Clips play in real time. Encoding costs more than driving, so most ticks are skipped."""

_LEAST_HEIGHT = 240
_PANEL_PX = 144
_PX_PER_M = 1.6
_SUBPIXEL_BITS = 3
_PAPER, _ROAD, _PLAN, _CAR = (29, 37, 48), (92, 103, 117), (235, 190, 60), (90, 200, 255)
_WHITE, _VEHICLE, _WALKER = (255, 255, 255), (150, 215, 150), (255, 110, 110)

Explain = Callable[[Image], NDArray[np.floating[Any]]]


class Clip:
    """Use it in a `with` block. The file appears only if the block ends well."""

    def __init__(self, path: Path, roads: RoadNetwork, plan: LanePath) -> None:
        self._path = path
        self._lanes = [outline(lane) for lane in roads.driving]
        self._boxes = np.array([(lane.min(axis=0), lane.max(axis=0)) for lane in self._lanes])
        self._plan = plan.points[::2, :2]
        self._trail: list[tuple[float, float]] = []
        self._ticks = 0
        self._writer: cv2.VideoWriter | None = None
        self._closing = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._closing.__exit__(*error)

    def add(self, image: Image, tick: Tick, relied_on: Explain | None = None) -> None:
        """Call it every tick. `relied_on` gives each pixel's weight, from 0 to 1."""
        time_s, skipped = self._ticks / TICK_HZ, self._ticks % (TICK_HZ // FRAMES_PER_S)
        self._ticks += 1
        if skipped:
            return
        pose, steer = tick.state.pose, tick.control.steer
        self._trail.append((pose.x_m, pose.y_m))
        if relied_on:
            image = draw_relied_on(image, relied_on(image))
        view = draw_steering(image, steer, scale=-(-_LEAST_HEIGHT // len(image)))
        speed = f"{tick.state.speed_mps * 3.6:z.0f} km/h"
        lines = [f"{time_s:.1f} s", tick.guidance.command, f"steer {steer:+.2f}", speed]
        panel = self._panel(len(view), tick, lines)
        frame = cv2.cvtColor(np.hstack([view, panel]), cv2.COLOR_RGB2BGR)
        # The codec stores colour for pixels two by two.
        frame = frame[: len(frame) // 2 * 2, : frame.shape[1] // 2 * 2]
        if self._writer is None:
            self._writer = self._closing.enter_context(self._recording(frame.shape[1], len(frame)))
        self._writer.write(frame)

    def _panel(self, height: int, tick: Tick, lines: list[str]) -> Image:
        panel = np.full((height, _PANEL_PX, 3), _PAPER, np.uint8)
        self._draw_map(panel[:_PANEL_PX], tick.state.pose, tick.actors)
        for row, line in enumerate(lines, start=1):
            corner = (10, _PANEL_PX + 21 * row)
            cv2.putText(panel, line, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.55, _WHITE, 1, cv2.LINE_AA)
        return panel

    def _draw_map(self, square: Image, pose: Pose, actors: Actors | None) -> None:
        """The roads around the car, the same way up as the report's maps."""
        here, reach_m = np.array(pose[:2]), _PANEL_PX / 2 / _PX_PER_M

        def pixels(points: Floats) -> list[NDArray[np.int32]]:
            return [((points - here + reach_m) * _PX_PER_M * 2**_SUBPIXEL_BITS).astype(np.int32)]

        near = (self._boxes[:, 0] < here + reach_m) & (self._boxes[:, 1] > here - reach_m)
        for lane in np.flatnonzero(near.all(axis=1)):
            cv2.fillPoly(square, pixels(self._lanes[lane]), _ROAD, cv2.LINE_AA, _SUBPIXEL_BITS)
        for line, colour in ((self._plan, _PLAN), (np.array(self._trail[-600:]), _CAR)):
            cv2.polylines(square, pixels(line), False, colour, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
        for row in actors.near(pose, 1.5 * reach_m) if actors else ():
            assert actors
            shape = SHAPES[actors.shapes[row]]
            box = footprint(Pose(*actors.poses[row, :4]), shape, least_m=1.5)
            colour = _WALKER if shape.is_walker else _VEHICLE
            cv2.fillPoly(square, pixels(box), colour, cv2.LINE_AA, _SUBPIXEL_BITS)
        arrow = np.array([pose.moved(*corner)[:2] for corner in ((4, 0), (-3, 2.5), (-3, -2.5))])
        cv2.fillPoly(square, pixels(arrow), _WHITE, cv2.LINE_AA, _SUBPIXEL_BITS)

    @contextmanager
    def _recording(self, width: int, height: int) -> Iterator[cv2.VideoWriter]:
        with atomic(self._path) as draft:
            # OpenCV prints that WebM does not support VP8, and then writes it.
            with quiet_stderr():
                codec = cv2.VideoWriter.fourcc(*"VP80")
                writer = cv2.VideoWriter(str(draft), codec, FRAMES_PER_S, (width, height))
            try:
                yield writer
            finally:
                writer.release()
            # OpenCV reports no failure to write, but a clip that was cut short has no length.
            if cv2.VideoCapture(str(draft)).get(cv2.CAP_PROP_FRAME_COUNT) != len(self._trail):
                raise OSError(f"{self._path} could not be written whole. Is the disk full?")
