"""Whether recordings can fill a mix, and what to run if they cannot."""

import math
import shlex
from collections.abc import Iterable, Iterator, Sequence

from recordings.episode import Episode, EpisodeInfo
from recordings.store import frames_by_maneuver
from scenarios.camera import Camera
from scenarios.compositions import Composition
from scenarios.maneuvers import DAGGER, MANEUVERS
from scenarios.weather import SETS
from steerlab_common.errors import UserError

RECORDED = "recorded"
"""The name of the mix that keeps the recorded shares."""

_WITH_VALIDATION = 1.25  # a tenth more, and room to hold that out as whole episodes


def spelt_as_recorded(composition: Composition | None, episodes: Sequence[Episode]) -> Composition:
    """The mix under the data's own names. With no composition, the recorded shares."""
    available = frames_by_maneuver(episodes)
    if composition is None:
        return Composition(RECORDED, available)
    return composition.spelt_as([*MANEUVERS, *available])


def check_fills(episodes: Sequence[Episode], mix: Composition, size: int | None) -> None:
    """Refuse a size that the episodes cannot fill. With no size, any size above 0 will do."""
    available = frames_by_maneuver(episodes)
    largest = mix.largest_size(available)
    if largest >= (size or 1):
        return
    size = size or sum(available.values())
    needs = {name: math.ceil(share * size) for name, share in mix.shares.items()}
    short = [name for name in needs if available.get(name, 0) < needs[name]]
    short.sort(key=lambda name: available.get(name, 0) / needs[name])
    counts = [f"{name} has {available.get(name, 0):,} of {needs[name]:,}" for name in short]
    what = "the recorded shares" if mix.name == RECORDED else f"composition {mix.name}"
    raise UserError(
        f"The data has too few frames for {what} at size {size:,}: {', '.join(counts)}. "
        f"The largest possible size is {largest}. " + _remedy(episodes, mix, size, short)
    )


def _remedy(episodes: Sequence[Episode], mix: Composition, size: int, short: Sequence[str]) -> str:
    recorded = [episode for episode in episodes if not episode.info.imported]
    foreign = [name for name in short if name not in MANEUVERS]
    if not recorded or foreign:
        return (
            f"Import more {', '.join(foreign if recorded else short)} frames with "
            "'python -m recordings import' (--map renames your maneuvers), "
            "or choose another --size or --composition."
        )
    infos = [episode.info for episode in recorded]
    commands = (
        ["python", "-m", "collect", "--town", *_as_given(infos, "town"), *goal, *_same(recorded)]
        for goal in _goals(infos, mix, size, short)
    )
    return "\n  ".join(["To record what is missing:", *map(shlex.join, commands)])


def _goals(
    infos: Sequence[EpisodeInfo], mix: Composition, size: int, short: Sequence[str]
) -> Iterator[list[str]]:
    """One goal where collect can play the whole mix, and else a goal for the short maneuvers."""
    if mix.name != RECORDED and set(mix.weights) <= set(MANEUVERS) - {DAGGER}:
        yield ["--composition", str(mix.path or mix.name), "--size", str(size)]
        return
    # --frames counts in each town, but a maneuver may have a place in only one of them.
    needs = {name: math.ceil(mix.shares[name] * size * _WITH_VALIDATION) for name in short}
    if dagger := needs.pop(DAGGER, 0):
        yield ["--driver", (_as_given(infos, "driver") or ["MODEL"])[-1], "--frames", str(dagger)]
    if needs:
        yield ["--maneuver", *needs, "--frames", str(max(needs.values()))]


def _same(episodes: Sequence[Episode]) -> Iterator[str]:
    """The flags, where they are not the defaults, that record more in the same conditions."""
    infos = [episode.info for episode in episodes]
    first = infos[0]
    if (weathers := _as_given(infos, "weather")) and set(weathers) != set(SETS["train"]):
        yield from ("--weather", *weathers)
    if (camera := first.camera) and camera != Camera():
        plain = camera == Camera(width=camera.width, height=camera.height)
        yield from ("--camera", str(camera) if plain else first.flags.get("camera", "CAMERA.yaml"))
    if first.side_cameras:
        yield "--side-cameras"
    if first.map == "server":
        yield from ("--carla", *first.flags.get("carla", "HOST:PORT").split())
    if maps := _as_given(infos, "maps"):
        yield from ("--maps", maps[0])
    if first.seed:
        yield from ("--seed", str(first.seed))
    if (data := str(episodes[0].path.parents[1])) != "data":
        yield from ("--out", data)


def _as_given(infos: Iterable[EpisodeInfo], flag: str) -> list[str]:
    """A flag's values as collect was given them: a town or a weather may have been a file."""
    values = (info.flags.get(flag) or getattr(info, flag, None) for info in infos)
    return sorted({value for value in values if value})
