"""Putting episodes together again as the runs that they were cut from."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from recordings.episode import Episode, Mark
from simulator.world import TICK_HZ

DIGITS = re.compile(r"(\d{1,30})", re.ASCII)
_SIDE = r"(?<![a-z])(?:left|right|cent(?:er|re)|front|middle)(?![a-z])"
_SIDES = re.compile(rf"[\W_]*{_SIDE}[\W_]*", re.IGNORECASE)
_CAMERA_FOLDER = re.compile(r"|rgb|cam(era)?|(img|image)s?", re.IGNORECASE)
_PARTS_LIMIT = 10  # a run is split into a few logs or folders, and never into hundreds


def by_number(name: str) -> tuple[str | int, ...]:
    """2.png comes before 10.png."""
    return tuple(int(part) if index % 2 else part for index, part in enumerate(DIGITS.split(name)))


def folder_and_name(path: str) -> tuple[str, str]:
    """Where a picture lies, and its name there. The folders of one car's cameras count as one."""
    *folders, last, name = ["", *path.split("/")]
    plain = _SIDES.sub("", last)
    if plain != last and _CAMERA_FOLDER.fullmatch(plain):
        last, name = plain, f"{re.findall(_SIDE, last.casefold())[0]}/{name}"
    return "/".join([*folders[-2:], last]), name.rpartition(".")[0] or name


@dataclass
class Run:
    """What one log took from one folder, or else one episode."""

    folder: str | None = None
    gap: int = TICK_HZ  # frames this far apart are neighbours
    frames: list[int] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)

    @cached_property
    def keys(self) -> list[tuple[str | int, ...]]:
        """They sort in the order of driving, and are equal for the cameras of one moment."""
        return [by_number(_SIDES.sub("", mark.name)) for mark in self.marks]

    @cached_property
    def places(self) -> list[int]:
        order = {key: place for place, key in enumerate(sorted(set(self.keys)))}
        return [order[key] for key in self.keys]

    @cached_property
    def pictures(self) -> dict[str, str]:
        return {mark.name: mark.centre for mark in self.marks}


def runs_of(episodes: Sequence[Episode], starts: Sequence[int]) -> list[Run]:
    runs: dict[object, Run] = defaultdict(Run)
    for episode, start in zip(episodes, starts, strict=False):
        origin = episode.info.origin
        run = runs[(origin.log, origin.folder) if origin else episode.info.name]
        run.frames += range(start, start + episode.info.frames)
        run.marks += episode.marks()
        if origin:
            run.folder, run.gap = origin.folder, origin.gap_frames
    return list(runs.values())


def same_runs(runs: Sequence[Run]) -> Iterator[Run]:
    """Each pair that may be parts of one run, as a shuffled split's are, joined."""
    runs = [run for run in runs if run.folder is not None]
    for first, second in sorted({tuple(sorted(pair)) for pair in _touching(runs)}):
        one, other = runs[first], runs[second]
        if any(other.pictures.get(name, own) != own for name, own in one.pictures.items()):
            continue
        both = Run(
            None, max(one.gap, other.gap), one.frames + other.frames, one.marks + other.marks
        )
        if one.folder == other.folder or _steers_smoothly(both, len(one.frames)):
            yield both


def _touching(runs: Sequence[Run]) -> Iterator[tuple[int, int]]:
    """Pairs whose numbers overlap or follow on, from the folders that are most alike."""
    ends = [(min(run.keys), max(run.keys)) for run in runs]
    order = {key: rank for rank, key in enumerate(sorted({key for two in ends for key in two}))}
    low, high = np.array([(order[a], order[b]) for a, b in ends], int).reshape(-1, 2).T
    # Thousands of routes all start with a picture 0 of their own, and are told apart at once.
    name = pd.Series([run.marks[0].name for run in runs]).factorize()[0]
    picture = pd.Series([run.marks[0].centre for run in runs]).factorize()[0]
    words = [set(re.split(r"[\W_]+", run.folder or "")) for run in runs]
    for index in range(len(runs)):
        following = low[low > high[index]].min(initial=len(order))
        touches = (high >= low[index]) & (low <= following)
        touches &= (name != name[index]) | (picture == picture[index])
        touches[index] = False
        alike = sorted(np.flatnonzero(touches).tolist(), key=lambda i: len(words[i] ^ words[index]))
        yield from ((index, other) for other in alike[:_PARTS_LIMIT])


def _steers_smoothly(both: Run, split: int) -> bool:
    """Two drives whose numbers interleave by chance jump between their labels at each change."""
    order = np.argsort(both.places, kind="stable")
    steer, first = np.array([mark.steer for mark in both.marks])[order], order < split
    jumps = np.abs(np.diff(steer))[first[1:] != first[:-1]]
    if len(jumps) < 10:
        return True
    own = max(np.abs(np.diff(steer[part])).mean() for part in (first, ~first))
    return bool(jumps.mean() <= 3 * own)
