"""Which episodes a fit may draw on, and whether they belong together."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from recordings.episode import Episode, EpisodeInfo
from recordings.store import episode_files, list_episodes, no_episodes
from scenarios.camera import Camera
from scenarios.towns import town_key
from scenarios.weather import SETS
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.records import YAML_SUFFIXES


def read_datasets(data: Sequence[Path]) -> list[Episode]:
    for folder in map(Path, data):
        if not episode_files(folder):
            raise no_episodes(folder)
    return list_episodes(*data)


def select(
    episodes: Sequence[Episode], towns: Sequence[str] | None, weather: Sequence[str] | None
) -> list[Episode]:
    chosen = list(episodes)
    if towns:
        wanted = _recorded(towns, "town", chosen)
        chosen = [episode for episode in chosen if episode.info.town in wanted]
    if weather:
        wanted = _recorded(_spelt_out(weather, chosen), "weather", chosen)
        chosen = [episode for episode in chosen if episode.info.weather in wanted]
    return chosen


def _spelt_out(names: Sequence[str], episodes: Sequence[Episode]) -> list[str]:
    """A set of weathers stands for those of its members that were recorded."""
    recorded = {episode.info.weather for episode in episodes}
    return [
        member
        for name in names
        for member in [m for m in SETS.get(str(name).casefold(), ()) if m in recorded] or [name]
    ]


def _recorded(names: Iterable[str], label: str, episodes: Sequence[Episode]) -> set[str]:
    """The data's own spellings of these names. A map or weather file goes by its name."""
    known, key = labels(episodes, label), town_key if label == "town" else str.casefold
    wanted = set()
    for given in map(str, names):
        is_file = Path(given).suffix.lower() in (".xodr", *YAML_SUFFIXES)
        name = key((Path(given).stem if is_file else given).strip())
        if not (spellings := {option for option in known if key(option) == name}):
            raise UserError(
                f"No selected episode has the {label} {given!r}. They have "
                f"{', '.join(known) or f'no {label}'}: choose from those, or record more."
            )
        wanted |= spellings
    return wanted


def labels(episodes: Iterable[Episode], label: str) -> tuple[str, ...]:
    """The known values of one of `EpisodeInfo`'s labels."""
    return tuple(sorted({getattr(episode.info, label) for episode in episodes} - {None}))


def check_unmixed(episodes: Sequence[Episode]) -> None:
    infos = [episode.info for episode in episodes]
    for what, kinds in (
        ("cameras", {_camera_name(info) for info in infos}),
        ("simulators", {info.simulator or "unknown" for info in infos}),
    ):
        if len(kinds) > 1:
            raise UserError(
                f"The data comes from different {what}: {'; '.join(sorted(kinds))}. Narrow it "
                "with --data, --town or --weather, or pass --allow-mixed to train on all of it."
            )


def _camera_name(info: EpisodeInfo) -> str:
    size = "x".join(map(str, info.image_size or ()))
    return str(info.camera or f"unknown {size}".strip())


def check_commands(episodes: Sequence[Episode], network: str) -> None:
    if lacking := [episode.path for episode in episodes if not episode.info.has_commands]:
        raise UserError(
            f"{network} learns from turn commands, and {len(lacking):,} of the {len(episodes):,} "
            f"episodes have none, such as {lacking[0]}. Leave those out, or choose a --network "
            "that takes no command."
        )


def driving_camera(episodes: Sequence[Episode]) -> Camera | None:
    """The known camera that recorded the most frames."""
    frames: Counter[Camera] = Counter()
    for episode in episodes:
        if episode.info.camera:
            frames[episode.info.camera] += episode.info.frames
    if not frames:
        log.warning("The data's camera is unknown, so this model can be trained but not driven.")
        return None
    camera = frames.most_common(1)[0][0]
    if len(frames) > 1:
        log.info(f"The model will drive with the data's most common camera: {camera}.")
    return camera
