"""Putting a log's frames in order, and cutting them into blocks that can be episodes."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from recordings.episode import Mark, Origin
from recordings.logs.frames import Frame
from recordings.runs import DIGITS, by_number, folder_and_name
from steerlab_common.identity import identity

PAUSE_S = 0.5
"""A longer step in time, and five times the log's usual one, starts a new recording."""

GAP_S = 1.0
GAP_FRAMES = 15
"""How far validation keeps from another block: in time, or in frames where the log has none."""

BLOCK_FRAMES = 300
BLOCK_MB = 64
_SLOWEST_STEP_S = 2.0  # a usual step above this means that the log's time is not in seconds
_FASTEST_STEP_S = 0.002


class Timeline:
    """A log's frames in the order in which they were driven."""

    def __init__(self, frames: Sequence[Frame]) -> None:
        numbered = sorted(frames, key=lambda f: by_number(f.name)) if _numbered(frames) else None
        # Where the names and the rows disagree on the order, the time stamps decide.
        self.frames = min(filter(None, [numbered, frames]), key=_steps_back)
        if 4 * _steps_back(self.frames) > max(len(frames), 8):  # the rows were shuffled
            self.frames = sorted(frames, key=lambda frame: frame.values.get("time_s", 0))
        self._in_name_order = self.frames is numbered
        self._id = identity(" ".join(frame.pictures[0].id for frame in self.frames))
        times = _times(self.frames)
        steps = np.diff(times)
        forward = steps[steps > 0]
        usual = float(np.quantile(forward, 0.5, method="lower")) if len(forward) else 0.0
        self.in_other_units = usual > _SLOWEST_STEP_S and len(forward) > 2
        pause = max(PAUSE_S, 5 * usual if self.in_other_units or usual <= _SLOWEST_STEP_S else 0)
        self._paused = (steps < 0) | (steps > pause)
        # A clock time as a float is good to a microsecond.
        first_s = np.nan if self.in_other_units else np.fmin.reduce(times)
        self.times_s = np.round(times - first_s, 6)
        timed = _FASTEST_STEP_S <= usual <= _SLOWEST_STEP_S
        self._gap = math.ceil(round(GAP_S / usual, 3)) if timed else GAP_FRAMES

    def blocks(self, kinds: Sequence[object]) -> Iterator[range]:
        """Unbroken stretches of one kind, with long ones cut into equal blocks."""
        cuts = [i for i in range(1, len(kinds)) if kinds[i] != kinds[i - 1] or self._breaks(i)]
        for start, stop in pairwise([0, *cuts, len(kinds)]):
            length = stop - start
            weight = sum(p.weight for frame in self.frames[start:stop] for p in frame.pictures)
            count = max(
                math.ceil(length / BLOCK_FRAMES),
                min(length, math.ceil(weight / (BLOCK_MB * 1e6))),
                # Eleven blocks let one be held out, if each is longer than its two margins.
                min(11, length // (3 * self._gap + 5)),
            )
            edges = [start + length * step // count for step in range(count + 1)]
            yield from (range(*ends) for ends in pairwise(edges))

    def margins(self, block: range) -> tuple[int, int]:
        """The frames at each end of a block that lie within the gap of the next block."""
        start, end = (
            self._gap if 0 < edge < len(self.frames) and self._runs_on(edge) else 0
            for edge in (block.start, block.stop)
        )
        return min(start, len(block)), min(end, len(block))

    def origin(self, block: range) -> Origin:
        marks = []
        for row in block:
            frame = self.frames[row]
            folder, name = folder_and_name(frame.pictures[0].path)
            if not self._in_name_order:
                time_s = frame.values.get("time_s")
                name = f"{self._id} {row}" if time_s is None else f"{time_s:.6f}"
            pictures = " ".join(picture.id for picture in frame.pictures)
            marks.append(Mark(pictures, frame.values["steer"], name))
        return Origin(log=self._id, folder=folder, gap_frames=self._gap, marks=marks)

    def _runs_on(self, index: int) -> bool:
        """Where there are times, a drive may run on into another folder or episode."""
        return not (
            self._breaks(index) if np.isnan(self.times_s[index]) else self._paused[index - 1]
        )

    def _breaks(self, index: int) -> bool:
        """Whether this frame belongs to another recording than the one before it."""
        before, frame = self.frames[index - 1], self.frames[index]
        return bool(self._paused[index - 1]) or _recording(before) != _recording(frame)


def _recording(frame: Frame) -> tuple[str, str | None]:
    return frame.name.rpartition("/")[0], frame.values.get("episode")


def _times(frames: Sequence[Frame]) -> np.ndarray:
    return np.array([frame.values.get("time_s", np.nan) for frame in frames], float)


def _steps_back(frames: Sequence[Frame]) -> int:
    return int(np.sum(np.diff(_times(frames)) < 0))


def _numbered(frames: Sequence[Frame]) -> bool:
    """Names that differ in more than their numbers, as random ones do, say nothing of order."""
    patterns = {DIGITS.sub("0", frame.name.rpartition("/")[2]) for frame in frames}
    return 2 * len(patterns) <= len(frames)
