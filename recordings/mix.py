"""Filling a mix: which frames train a network, and which episodes are held out to validate it."""

import math
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import chain, zip_longest

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recordings.episode import Episode, EpisodeInfo
from recordings.neighbours import Indices, Neighbours
from recordings.shortage import find_shortage, spelt_as_recorded
from recordings.store import frames_by_maneuver
from scenarios.compositions import Composition
from scenarios.town_shares import TownShares
from steerlab_common.cli import log
from steerlab_common.errors import UserError

VALIDATION = Fraction(1, 10)
"""Validation frames for each training frame."""

_Pools = Mapping[str, Sequence[EpisodeInfo]]
_Frames = Sequence[tuple[EpisodeInfo, Indices]]


def frames_to_record(composition: Composition, size: int, surplus: int) -> dict[str, int]:
    """Frames of each maneuver that fill this mix, with the surplus and validation frames."""
    return {
        maneuver: math.ceil(count * surplus * (1 + VALIDATION))
        for maneuver, count in composition.counts(size).items()
        if count
    }


def draw_sample(
    episodes: Sequence[Episode],
    composition: Composition | None,
    size: int | None,
    seed: int,
    towns: TownShares | None = None,
) -> pd.DataFrame:
    """Exactly `size` distinct training frames, and validation frames that lie apart from them.

    With no composition the recorded shares are kept, and with no size as many frames are taken
    as the data allows. The columns are episode, frame, maneuver and split.
    """
    if not episodes:
        raise UserError("There are no episodes to draw on. Record some with 'steerlab collect'.")
    if size is not None and size < 1:
        raise UserError(f"A size is at least 1 frame, got {size}.")
    available = frames_by_maneuver(episodes)
    mix = spelt_as_recorded(composition, episodes)
    if shortage := find_shortage(episodes, mix, size):
        raise UserError(str(shortage))
    pools = {name: _shuffled(episodes, name, seed) for name in sorted(mix.weights)}
    neighbours = Neighbours([e for e in episodes if e.info.maneuver in pools])
    if size is None:
        size, split = _largest_with_validation(pools, neighbours, mix, available)
    else:
        split = _Split(pools, neighbours, mix.counts(size))
    parts: list[tuple[str, int, str, str]] = []
    for maneuver, count in sorted(mix.counts(size).items()):
        rng = _rng(seed, maneuver, "frames")
        free = [(info, split.free(info)) for info in pools[maneuver]]
        held = [(info, _usable(info)) for info in split.held[maneuver]]
        spare = min(_wanted(count), split.room[maneuver])
        _tell_of_scarce_validation(maneuver, count, spare, available[maneuver])
        for pool, frames in _by_town(free, count, towns) if towns else [(free, count)]:
            parts += _spread(pool, frames, "train", rng)
        parts += _spread(held, spare, "validation", rng)
    sample = pd.DataFrame(parts, columns=["episode", "frame", "maneuver", "split"])
    return sample.sort_values(["split", "episode", "frame"], ignore_index=True)


def _rng(seed: int, *purpose: str) -> np.random.Generator:
    """A stream for each maneuver, so that changing one's share leaves the others' frames alone."""
    return np.random.default_rng([seed, *(zlib.crc32(word.encode()) for word in purpose)])


def _scene(info: EpisodeInfo) -> tuple[str, str]:
    return info.town or "", info.weather or ""


def _shuffled(episodes: Sequence[Episode], maneuver: str, seed: int) -> list[EpisodeInfo]:
    """A maneuver's episodes in a random order in which the towns and weathers take turns."""
    rng = _rng(seed, maneuver, "episodes")
    infos = sorted((e.info for e in episodes if e.info.maneuver == maneuver), key=lambda i: i.name)
    scenes = defaultdict(list)
    for index in rng.permutation(len(infos)):
        scenes[_scene(infos[index])].append(infos[index])
    # The first are held out, so a scene with few episodes comes last and stays in training.
    turns = zip_longest(*sorted(scenes.values(), key=len, reverse=True))
    return [info for info in chain(*turns) if info is not None]


def _wanted(training_frames: int) -> int:
    return math.ceil(training_frames * VALIDATION)


def _usable(info: EpisodeInfo) -> Indices:
    """Validation keeps away from the ends where an episode runs on into another."""
    return np.arange(info.margins[0], info.frames - info.margins[1])


class _Split:
    """Holds out whole episodes, about one in eleven, as far as training can spare them.

    An episode costs training its own frames, and their copies and neighbours in other episodes.
    """

    def __init__(self, pools: _Pools, neighbours: Neighbours, counts: Mapping[str, int]) -> None:
        self.held: dict[str, list[EpisodeInfo]] = {name: [] for name in pools}
        self.room = dict.fromkeys(pools, 0)  # validation frames
        self._spans, self._barred = neighbours.spans, np.zeros(neighbours.total, bool)
        self._maneuver = np.zeros(neighbours.total, int)  # each frame's place in `pools`
        for place, pool in enumerate(pools.values()):
            for info in pool:
                self._maneuver[self._spans[info.name]] = place
        spare = self._count(~self._barred) - [counts[name] for name in pools]
        for name, pool in pools.items():
            wanted = _wanted(counts[name])
            fair = min(wanted, round(len(pool) * VALIDATION / (1 + VALIDATION)))
            for info in pool:
                if self.room[name] >= wanted and len(self.held[name]) >= fair:
                    break
                span, usable = self._spans[info.name], _usable(info)
                lost = np.union1d(np.r_[span], neighbours.near(span.start + usable))
                cost = self._count(lost[~self._barred[lost]])
                if len(usable) and (cost <= spare).all():
                    self.held[name].append(info)
                    self.room[name] += len(usable)
                    self._barred[lost] = True
                    spare -= cost
        self.left = dict(zip(pools, self._count(~self._barred).tolist(), strict=True))

    def free(self, info: EpisodeInfo) -> Indices:
        """The frames of an episode that training may use."""
        return np.flatnonzero(~self._barred[self._spans[info.name]])

    def _count(self, frames: NDArray) -> Indices:
        return np.bincount(self._maneuver[frames], minlength=len(self.held))


def _largest_with_validation(
    pools: _Pools, neighbours: Neighbours, mix: Composition, available: Mapping[str, int]
) -> tuple[int, _Split]:
    """The largest size, backed off only as far as it takes to keep half the usual validation."""
    options = []
    for percent in (100, 90, 80, 50):
        counts = mix.counts(math.ceil(mix.largest_size(available) * percent / 100))
        split = _Split(pools, neighbours, counts)
        size = max(mix.largest_size(split.left), sum(counts.values()))
        room = sum(min(_wanted(counts[name]), split.room[name]) for name in pools)
        if 2 * room >= _wanted(size):
            return size, split
        options.append((room, size, split))
    return max(options, key=lambda option: option[:2])[1:]


def _by_town(pool: _Frames, count: int, towns: TownShares) -> Iterator[tuple[_Frames, int]]:
    """One maneuver's frames and their count, for each group of towns that recorded it.

    Validation takes whole episodes, and what that leaves a group short of comes from the others.
    """
    counts = towns.among(info.town for info, _ in pool).counts(count)
    own = {name: [one for one in pool if towns.group_of(one[0].town) == name] for name in counts}
    spare = {name: sum(len(frames) for _, frames in own[name]) - counts[name] for name in counts}
    for name, wanted in counts.items():
        if (recorded := sum(info.frames for info, _ in own[name])) < wanted:
            raise UserError(
                f"--town-shares asks for {wanted:,} frames of {pool[0][0].maneuver} from {name}, "
                f"which has {recorded:,}. Run collect with the same --town-shares and --size."
            )
    short = 0
    for name in sorted(counts, key=spare.__getitem__):
        change = min(short, spare[name])
        counts[name], short = counts[name] + change, short - change
    return ((own[name], wanted) for name, wanted in counts.items())


def _spread(
    pool: _Frames, count: int, split: str, rng: np.random.Generator
) -> Iterator[tuple[str, int, str, str]]:
    """`count` frames: one from as many episodes as possible, and the rest evenly spaced."""
    pool = sorted((entry for entry in pool if len(entry[1])), key=lambda entry: _scene(entry[0]))
    quotas = np.zeros(len(pool), int)
    quotas[_evenly(len(pool), min(count, len(pool)), rng)] = 1
    if count > len(pool):
        ends = np.cumsum([len(frames) - 1 for _, frames in pool])
        others = _evenly(ends[-1], count - len(pool), rng)
        quotas += np.bincount(np.searchsorted(ends, others, "right"), minlength=len(pool))
    for (info, frames), quota in zip(pool, quotas, strict=True):
        for frame in frames[_evenly(len(frames), quota, rng)].tolist():
            yield info.name, frame, info.maneuver, split


def _evenly(total: int, count: int, rng: np.random.Generator) -> Indices:
    """`count` distinct numbers below `total`, at equal steps from a random start."""
    if count == 0:
        return np.zeros(0, np.int64)
    return (np.arange(count) * total + rng.integers(total)) // count


def _tell_of_scarce_validation(maneuver: str, count: int, spare: int, recorded: int) -> None:
    if 2 * spare < _wanted(count):
        log.warning(
            f"{maneuver} is scarce and gives up validation frames: {spare:,} of the usual "
            f"{_wanted(count):,} are left, as training takes {count:,} of its {recorded:,} "
            "and validation needs whole episodes that lie apart from those."
        )
