"""Whether recordings can fill a mix, and what to run if they cannot."""

import math
import shlex
from collections.abc import Iterable, Sequence

from common.errors import UserError
from recordings.episode import Episode, EpisodeInfo
from recordings.store import frames_by_maneuver
from scenarios.camera import Camera
from scenarios.compositions import Composition, load_composition
from scenarios.weather import SETS

MANEUVERS = [
    *load_composition(0).weights,
    *("lane_change_left", "lane_change_right", "junction_approach", "dagger"),
]


def spelt_as_recorded(composition: Composition | None, episodes: Sequence[Episode]) -> Composition:
    """The mix under the data's own names. With no composition, the recorded shares."""
    available = frames_by_maneuver(episodes)
    if composition is None:
        return Composition("recorded", available)
    return composition.spelt_as([*MANEUVERS, *available])


def check_fills(
    episodes: Sequence[Episode], mix: Composition, size: int | None, *, recorded_shares: bool
) -> None:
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
    what = "the recorded shares" if recorded_shares else f"composition {mix.name}"
    raise UserError(
        f"The data has too few frames for {what} at size {size:,}: {', '.join(counts)}. "
        f"The largest possible size is {largest}. "
        + _remedy(episodes, None if recorded_shares else mix, size, short)
    )


def _remedy(
    episodes: Sequence[Episode], mix: Composition | None, size: int, short: Sequence[str]
) -> str:
    recorded = [episode for episode in episodes if not episode.info.imported]
    foreign = [name for name in short if name not in MANEUVERS]
    if not recorded or foreign:
        return (
            f"Import more {', '.join(foreign or short)} frames with 'python -m recordings import', "
            "or choose another --size or --composition."
        )
    infos = [episode.info for episode in recorded]
    towns = _as_given(infos, "town")
    scripted = [name for name in short if name != "dagger"]
    if mix is not None and all(name in MANEUVERS and name != "dagger" for name in mix.weights):
        goals = [["--composition", str(mix.path or mix.name), "--size", str(size)]]
    else:
        # Twice what the hungriest maneuver needs leaves room for validation.
        shares = (mix or spelt_as_recorded(None, episodes)).shares
        frames = str(math.ceil(2 * size * max(shares[name] for name in short) / len(towns)))
        goals = [["--maneuver", *scripted, "--frames", frames]] if scripted else []
        if "dagger" in short:
            goals.append(["--driver", *(_as_given(infos, "driver") or ["MODEL"])[:1]])
            goals[-1] += ["--frames", frames]
    commands = (["python", "-m", "collect", "--town", *towns, *goal] for goal in goals)
    flags = _same_conditions(recorded)
    return "To record what is missing:\n  " + "\n  ".join(shlex.join(c + flags) for c in commands)


def _same_conditions(episodes: Sequence[Episode]) -> list[str]:
    """The flags, where they are not the defaults, that record more of the same."""
    infos = [episode.info for episode in episodes]
    first, flags = infos[0], []
    weathers = _as_given(infos, "weather")
    if weathers and set(weathers) != set(SETS["train"]):
        flags += ["--weather", *weathers]
    if first.camera not in (None, Camera()):
        flags += ["--camera", first.settings.get("flags", {}).get("camera") or _size(first.camera)]
    if first.side_cameras:
        flags += ["--side-cameras"]
    if first.map == "server":
        flags += ["--carla", first.settings.get("flags", {}).get("carla") or "HOST:PORT"]
    if maps := _as_given(infos, "maps"):
        flags += ["--maps", maps[0]]
    if first.seed:
        flags += ["--seed", str(first.seed)]
    if (data := str(episodes[0].path.parents[1])) != "data":
        flags += ["--out", data]
    return flags


def _size(camera: Camera | None) -> str:
    """A camera that differs in more than its size came from a file."""
    return "CAMERA.yaml" if " " in str(camera) else str(camera)


def _as_given(infos: Iterable[EpisodeInfo], flag: str) -> list[str]:
    """A flag's values as collect was given them: a town or a weather may have been a file."""
    values = (
        info.settings.get("flags", {}).get(flag) or getattr(info, flag, None) for info in infos
    )
    return sorted({str(value) for value in values if value})
