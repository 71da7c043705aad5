"""Which frames show the same moment of a drive, or lie next to it, in whatever episode.

One run reaches a dataset in many ways: through two logs, a shuffled split, a copy, an export, or
a second recording with another camera. Holding out whole episodes is therefore not enough.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from recordings.episode import Episode, EpisodeInfo
from recordings.runs import Run, runs_of, same_runs

Indices = NDArray[np.int64]

_TELLING_LABELS = 10  # so many different labels in the same order are no coincidence


class Neighbours:
    """Numbers the frames of these episodes from 0, one episode after another."""

    def __init__(self, episodes: Sequence[Episode]) -> None:
        starts = list(accumulate((episode.info.frames for episode in episodes), initial=0))
        self.spans = {e.info.name: slice(*starts[i : i + 2]) for i, e in enumerate(episodes)}
        self.total = starts[-1]
        # steerlab's own episodes can meet only as one drive, which their descriptions tell.
        any_imported = any(episode.info.imported for episode in episodes)
        runs = runs_of(episodes, starts) if any_imported else []
        self._moment = self._moments([episode.info for episode in episodes], runs)
        self._frames = _links(self._moment, np.arange(self.total), (self.total, self.total))
        self._lay_out([*runs, *same_runs(runs)])

    def near(self, frames: Indices) -> Indices:
        """These frames, their copies, the neighbours of any of those, and their copies."""
        moments = np.unique(self._moment[frames])
        places = np.unique(self._places[moments].indices)
        reach = self._gaps[places].max(initial=0)
        steps = np.arange(-reach, reach + 1)
        around = (places[:, None] + steps)[np.abs(steps) <= self._gaps[places, None]]
        moments = np.union1d(moments, self._moments_at[np.unique(around)].indices)
        return self._frames[moments].indices

    def _moments(self, infos: Sequence[EpisodeInfo], runs: Sequence[Run]) -> Indices:
        """A number for each frame, which is the same for frames that have a mark in common."""
        marked: dict[Hashable, list[int]] = defaultdict(list)
        split = _split_in_format_1(infos)
        for info in infos:
            frames = range(self.total)[self.spans[info.name]]
            if info.number is not None:
                marked[info.town, info.maneuver, info.weather, info.seed, info.number] += frames
            elif (folder := _folder(info)) in split:
                marked["folder", folder] += frames
        for run in runs:
            for mark, frame in _marks(run):
                marked[mark].append(frame)
        shared = [frames for frames in marked.values() if len(frames) > 1]
        firsts = [frames[0] for frames in shared for _ in frames]
        others = [frame for frames in shared for frame in frames]
        return connected_components(_links(firsts, others, (self.total, self.total)))[1]

    def _lay_out(self, runs: Sequence[Run]) -> None:
        """Puts the runs along one line of places, with room between them."""
        frames, places, gaps = list[int](), list[int](), list[int]()
        for run in runs:
            start = len(gaps) + run.gap
            frames += run.frames
            places += [start + place for place in run.places]
            gaps += [run.gap] * (max(run.places) + 1 + 2 * run.gap)
        self._gaps = np.array(gaps, int)
        self._places = _links(self._moment[frames], places, (self.total, len(gaps)))
        self._moments_at = self._places.T.tocsr()


def _links(
    rows: object, columns: Sequence[int] | Indices, shape: tuple[int, int]
) -> sparse.csr_array:
    pairs = np.array([rows, columns], int)
    return sparse.csr_array((np.ones(len(columns), bool), pairs), shape)


def _marks(run: Run) -> Iterator[tuple[Hashable, int]]:
    for frame, mark in zip(run.frames, run.marks, strict=True):
        yield from ((picture, frame) for picture in mark.pictures.split())
    # A copy that was resized, mirrored or saved again has other pictures, and the same labels.
    labels = tuple(abs(mark.steer) for mark in run.marks)
    if len(set(labels)) >= _TELLING_LABELS:
        steering = hash(labels)
        yield from (((steering, row), frame) for row, frame in enumerate(run.frames))


def _folder(info: EpisodeInfo) -> str | None:
    return info.settings["imported_from"].partition("/")[0] if info.imported else None


def _split_in_format_1(infos: Sequence[EpisodeInfo]) -> set[str | None]:
    """Folders whose logs name different pictures, where format 1 did not keep their order."""
    logs: dict[str | None, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for info in (info for info in infos if info.imported):
        # A fingerprint starts with 14 characters that stand for the picture.
        pictures = (mark[:14] for mark in info.settings.get("fingerprints", "").split())
        logs[_folder(info)][info.settings["imported_from"]].update(pictures)
    return {folder for folder, named in logs.items() if len({*map(frozenset, named.values())}) > 1}
