"""Refusing a mix that the data cannot fill, with the commands that record what it lacks."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from collect.settings import Conditions
from recordings.episode import Episode, EpisodeInfo
from recordings.shortage import RECORDED, Shortage, find_shortage
from scenarios.camera import Camera
from scenarios.compositions import Composition
from scenarios.maneuvers import DAGGER, MANEUVERS
from scenarios.weather import SETS
from steerlab_common.errors import UserError
from steerlab_common.settings import command_line

_WITH_VALIDATION = 1.25  # a tenth more, and room to hold that out as whole episodes


def check_fills(episodes: Sequence[Episode], mix: Composition, size: int | None) -> None:
    if (shortage := find_shortage(episodes, mix, size)) is None:
        return
    recorded = [episode for episode in episodes if not episode.info.imported]
    infos = [episode.info for episode in recorded]
    playable = {name: name for name in MANEUVERS}
    playable |= {info.maneuver: info.flags.get("maneuver", info.maneuver) for info in infos}
    if foreign := [name for name in shortage.short if not recorded or name not in playable]:
        raise UserError(
            f"{shortage} Import more {', '.join(foreign)} frames with 'steerlab recordings "
            "import' (--map renames your maneuvers), or choose another --size or --composition."
        )
    commands = (
        command_line("collect", town=_as_given(infos, "town"), **goal, **_conditions(recorded))
        for goal in _goals(shortage, playable, _as_given(infos, "driver"))
    )
    raise UserError("\n  ".join([f"{shortage} To record what is missing:", *commands]))


def _goals(
    shortage: Shortage, playable: dict[str, str], drivers: list[str]
) -> Iterator[dict[str, Any]]:
    """One goal where collect can play the whole mix, and else a goal for the short maneuvers."""
    mix = shortage.mix
    if mix.name != RECORDED and set(mix.weights) <= set(MANEUVERS) - {DAGGER}:
        yield {"composition": mix.as_flag, "size": shortage.size}
        return
    # --frames counts in each town, but a maneuver may have a place in only one of them.
    needs = {name: math.ceil(n * _WITH_VALIDATION) for name, (_, n) in shortage.short.items()}
    if dagger := needs.pop(DAGGER, 0):
        yield {"driver": drivers[-1] if drivers else "MODEL", "frames": dagger}
    if needs:
        yield {"maneuver": {playable[name] for name in needs}, "frames": max(needs.values())}


def _conditions(episodes: Sequence[Episode]) -> dict[str, Any]:
    """The settings, where they are not the defaults, that record more in the same conditions."""
    infos = [episode.info for episode in episodes]
    first, weathers = infos[0], _as_given(infos, "weather")
    camera, data = first.camera or Camera(), str(episodes[0].path.parents[1])
    return {
        "weather": set(weathers) != set(SETS["train"]) and weathers,
        "camera": camera.as_flag(first.flags.get("camera", "CAMERA.yaml")),
        "side_cameras": first.side_cameras,
        **{name: first.settings.get(name) for name in Conditions.model_fields},
        "carla": first.map == "server" and first.flags.get("carla", "HOST:PORT").split(),
        "maps": _as_given(infos, "maps")[:1],
        "seed": first.seed or None,
        "out": data != "data" and data,
    }


def _as_given(infos: Sequence[EpisodeInfo], flag: str) -> list[str]:
    """A flag's values as collect was given them: a town or a weather may have been a file."""
    values = (info.flags.get(flag) or getattr(info, flag, None) for info in infos)
    return sorted({value for value in values if value})
