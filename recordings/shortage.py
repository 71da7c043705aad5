"""Whether recordings can fill a mix, and what they lack if they cannot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from recordings.episode import Episode
from recordings.store import frames_by_maneuver
from scenarios.compositions import Composition
from scenarios.maneuvers import MANEUVERS

RECORDED = "recorded"
"""The name of the mix that keeps the recorded shares."""


@dataclass(frozen=True)
class Shortage:
    mix: Composition
    size: int
    largest: int  # the size that the data can fill
    short: dict[str, tuple[int, int]]  # the frames that a maneuver has and needs, scarcest first

    def __str__(self) -> str:
        name = self.mix.name
        what = "the recorded shares" if name == RECORDED else f"composition {name}"
        counts = (f"{name} has {has:,} of {needs:,}" for name, (has, needs) in self.short.items())
        return (
            f"The data has too few frames for {what} at size {self.size:,}: {', '.join(counts)}. "
            f"The largest possible size is {self.largest}."
        )


def spelt_as_recorded(composition: Composition | None, episodes: Sequence[Episode]) -> Composition:
    """The mix under the data's own names. With no composition, the recorded shares."""
    available = frames_by_maneuver(episodes)
    if composition is None:
        return Composition(RECORDED, available)
    return composition.spelt_as([*MANEUVERS, *available])


def find_shortage(
    episodes: Sequence[Episode], mix: Composition, size: int | None
) -> Shortage | None:
    """With no size, any size above 0 will do."""
    available = frames_by_maneuver(episodes)
    if (largest := mix.largest_size(available)) >= (size or 1):
        return None
    size = size or sum(available.values())
    counts = {name: (available.get(name, 0), math.ceil(s * size)) for name, s in mix.shares.items()}
    order = sorted(counts, key=lambda name: counts[name][0] / counts[name][1])
    return Shortage(
        mix, size, largest, {n: counts[n] for n in order if counts[n][0] < counts[n][1]}
    )
