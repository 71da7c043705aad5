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
from recordings.shortage import find_shortage, spelt_as_recorded
from recordings.store import frames_by_maneuver
from scenarios.compositions import Composition
from steerlab_common.cli import log
from steerlab_common.errors import UserError

VALIDATION = Fraction(1, 10)
"""Validation frames for each training frame."""

_Infos = Sequence[EpisodeInfo]


def frames_to_record(composition: Composition, size: int, surplus: int) -> dict[str, int]:
    """Frames of each maneuver that fill this mix, with the surplus and validation frames."""
    return {
        maneuver: math.ceil(count * surplus * (1 + VALIDATION))
        for maneuver, count in composition.counts(size).items()
        if count
    }


def draw_sample(
    episodes: Sequence[Episode], composition: Composition | None, size: int | None, seed: int
) -> pd.DataFrame:
    """Exactly `size` distinct training frames, and validation frames from other episodes.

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
    pools = {name: _shuffled(episodes, name, seed) for name in mix.weights}
    if size is None:
        size, held = _largest_with_validation(pools, mix, available)
    else:
        held = _hold_out_each(pools, mix.counts(size))
    parts = []
    for maneuver, count in sorted(mix.counts(size).items()):
        rng = _rng(seed, maneuver, "frames")
        names = {info.name for info in held[maneuver]}
        kept = [info for info in pools[maneuver] if info.name not in names]
        spare = min(_wanted(count), _validation_room(held[maneuver]))
        _tell_of_scarce_validation(maneuver, count, spare, available[maneuver])
        parts += [
            *_spread(kept, count, "train", rng),
            *_spread(held[maneuver], spare, "validation", rng),
        ]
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


def _usable(info: EpisodeInfo, split: str) -> range:
    """Validation keeps away from the ends where an episode runs on into another."""
    start, end = info.margins if split == "validation" else (0, 0)
    return range(start, info.frames - end)


def _validation_room(infos: _Infos) -> int:
    return sum(len(_usable(info, "validation")) for info in infos)


def _hold_out_each(pools: Mapping[str, _Infos], counts: Mapping[str, int]) -> dict[str, _Infos]:
    return {maneuver: _hold_out(pools[maneuver], count) for maneuver, count in counts.items()}


def _hold_out(pool: _Infos, count: int) -> _Infos:
    """Whole episodes, about one in eleven, as far as `count` training frames can spare them."""
    spare = sum(info.frames for info in pool) - count
    wanted = _wanted(count)
    fair = min(wanted, round(len(pool) * VALIDATION / (1 + VALIDATION)))
    held: list[EpisodeInfo] = []
    room = 0
    for info in pool:
        if room >= wanted and len(held) >= fair:
            break
        if info.frames <= spare and (usable := len(_usable(info, "validation"))):
            held.append(info)
            spare -= info.frames
            room += usable
    return held


def _largest_with_validation(
    pools: Mapping[str, _Infos], mix: Composition, available: Mapping[str, int]
) -> tuple[int, dict[str, _Infos]]:
    """The largest size, backed off only as far as it takes to keep half the usual validation."""
    options = []
    for percent in (100, 90, 80, 50):
        counts = mix.counts(math.ceil(mix.largest_size(available) * percent / 100))
        held = _hold_out_each(pools, counts)
        left = {name: available[name] - sum(i.frames for i in held[name]) for name in held}
        size = max(mix.largest_size(left), sum(counts.values()))
        room = sum(min(_wanted(counts[name]), _validation_room(held[name])) for name in held)
        if 2 * room >= _wanted(size):
            return size, held
        options.append((room, size, held))
    return max(options, key=lambda option: option[:2])[1:]


def _spread(
    infos: _Infos, count: int, split: str, rng: np.random.Generator
) -> Iterator[tuple[str, int, str, str]]:
    """`count` frames: one from as many episodes as possible, and the rest evenly spaced."""
    infos = sorted(infos, key=_scene)
    ranges = [_usable(info, split) for info in infos]
    quotas = np.zeros(len(infos), int)
    quotas[_evenly(len(infos), min(count, len(infos)), rng)] = 1
    if count > len(infos):
        ends = np.cumsum([len(frames) - 1 for frames in ranges])
        others = _evenly(ends[-1], count - len(infos), rng)
        quotas += np.bincount(np.searchsorted(ends, others, "right"), minlength=len(infos))
    for info, frames, quota in zip(infos, ranges, quotas, strict=True):
        for index in _evenly(len(frames), quota, rng).tolist():
            yield info.name, frames[index], info.maneuver, split


def _evenly(total: int, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """`count` distinct numbers below `total`, at equal steps from a random start."""
    if count == 0:
        return np.zeros(0, np.int64)
    return (np.arange(count) * total + rng.integers(total)) // count


def _tell_of_scarce_validation(maneuver: str, count: int, spare: int, recorded: int) -> None:
    if 2 * spare < _wanted(count):
        log.warning(
            f"{maneuver} is scarce and gives up validation frames: {spare:,} of the usual "
            f"{_wanted(count):,} are left, as training takes {count:,} of its {recorded:,} "
            "and validation needs whole episodes."
        )
