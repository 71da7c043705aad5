"""A dataset: a folder of episode files, each written whole or not at all and never changed."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from recordings.episode import SCHEMA, UNLABELLED, Episode, EpisodeInfo, open_episode, to_parquet
from steerlab_common.errors import UserError
from steerlab_common.files import atomic
from steerlab_common.release import FORMAT_VERSION, stamp


def episode_path(data: Path, name: str) -> Path:
    return data / "episodes" / f"{name}.parquet"


def write_episode(data: Path, info: EpisodeInfo, columns: Mapping[str, Any]) -> Episode:
    """Store an episode, unless it is there already. `columns` holds a list or array for each.

    The identity and label columns come from `info`, and its frame count from the columns.
    Absent columns and NaN are stored as null.
    """
    size = info.image_size or (info.camera and (info.camera.width, info.camera.height))
    info = info.model_copy(update={"frames": len(columns["steer"]), "image_size": size})
    if info.format_version == FORMAT_VERSION and info.release is None:
        info = info.model_copy(update=stamp())
    path = episode_path(data, info.name)
    if not path.exists():
        with atomic(path) as draft:
            draft.write_bytes(to_parquet(info, _table(info, columns)))
    episode = open_episode(path)
    if _made_with(episode.info) != _made_with(info):
        raise UserError(f"{path} was made with other settings. Choose another --out.")
    return episode


def _made_with(info: EpisodeInfo) -> dict[str, Any]:
    """The same map, model or log may be reached by another path, so paths do not count."""
    aside: Any = {"commit": True, "origin": True, "settings": {"flags", "imported_from"}}
    return info.model_dump(mode="json", exclude=aside)


def _table(info: EpisodeInfo, columns: Mapping[str, Any]) -> pa.Table:
    if unknown := set(columns) - set(SCHEMA.names):
        raise ValueError(f"an episode has no column {sorted(unknown)}")
    if info.frames == 0:
        raise ValueError(f"episode {info.name} has no frames")
    labels = {
        "episode": info.name,
        "maneuver": None if info.maneuver == UNLABELLED else info.maneuver,
        "town": info.town,
        "weather": info.weather,
        "simulator": info.simulator,
    }
    filled = {name: [label] * info.frames for name, label in labels.items()}
    values = {**columns, **filled, "frame": range(info.frames)}
    arrays = [
        pa.array(values[field.name], field.type, from_pandas=True)
        if field.name in values
        else pa.nulls(info.frames, field.type)
        for field in SCHEMA
    ]
    return pa.Table.from_arrays(arrays, schema=SCHEMA)


def episode_files(data: Path) -> list[Path]:
    """The finished files of a dataset, which may be named by its `episodes` folder too."""
    folder = data / "episodes"
    if data.name == "episodes" and not folder.is_dir():
        folder = data
    return sorted(folder.glob("[!.]*.parquet"), key=lambda path: path.name)


def list_episodes(*data: Path) -> list[Episode]:
    """The episodes of these datasets by name. A copy counts once; a damaged file is an error."""
    episodes: dict[str, Episode] = {}
    for folder in data:
        for episode in map(open_episode, episode_files(Path(folder))):
            # An import's name ends in a digest of what it holds, whatever folder that came from.
            name, is_import = episode.info.name, episode.info.origin is not None
            first = episodes.setdefault(name.rpartition("-")[2] if is_import else name, episode)
            if not (is_import or first.checksum == episode.checksum or _equal(first, episode)):
                raise UserError(
                    f"{first.path} and {episode.path} are different episodes with one name. "
                    "Leave one out, or record one of the datasets with another --seed."
                )
    return sorted(episodes.values(), key=lambda episode: episode.info.name)


def _equal(one: Episode, other: Episode) -> bool:
    """Files that two commits wrote differ in their bytes, and may yet hold one episode."""
    return _made_with(one.info) == _made_with(other.info) and one.read() == other.read()


def read_datasets(*data: Path) -> list[Episode]:
    """As `list_episodes`, for a command that needs some from each folder."""
    for folder in data:
        dataset_files(folder)
    return list_episodes(*data)


def dataset_files(data: Path) -> list[Path]:
    if files := episode_files(data):
        return files
    raise UserError(
        f"There are no episodes in {data}. Record some with 'steerlab collect', "
        "or bring your own with 'steerlab recordings import'."
    )


def frames_by_maneuver(episodes: Iterable[Episode]) -> dict[str, int]:
    frames: Counter[str] = Counter()
    for episode in episodes:
        frames[episode.info.maneuver] += episode.info.frames
    return dict(sorted(frames.items()))
