"""Tables of what a dataset holds, made from its episodes' descriptions alone."""

from collections.abc import Sequence

import pandas as pd

from recordings.episode import Episode, EpisodeInfo
from recordings.store import frames_by_maneuver
from scenarios.compositions import shipped_compositions

UNKNOWN = "unknown"


def frames_table(episodes: Sequence[Episode], by: str) -> pd.DataFrame:
    """Frames of each maneuver in each town or weather, with totals."""
    infos = [episode.info for episode in episodes]
    table = pd.crosstab(
        pd.Series([info.maneuver for info in infos], name="maneuver"),
        pd.Series([getattr(info, by) or UNKNOWN for info in infos], name=by),
        pd.Series([info.frames for info in infos]),
        aggfunc="sum",
    )
    table = table.fillna(0).astype(int).rename_axis(columns=None)
    table.insert(len(table.columns), "total", table.sum(axis=1), allow_duplicates=True)
    table = pd.concat([table, table.sum().to_frame("total").T]).map("{:,}".format)
    return table.reset_index(names="maneuver", allow_duplicates=True)


def sources_table(episodes: Sequence[Episode]) -> pd.DataFrame:
    """A row for each simulator, map and camera that the data came from."""
    table = pd.DataFrame(
        {
            "simulator": info.simulator or UNKNOWN,
            "town": info.town or UNKNOWN,
            "map": "street plan" if info.map == "plan" else info.map or UNKNOWN,
            "camera": _camera(info),
            "full lock": f"{info.full_lock_deg:g}°",
            "episodes": 1,
            "frames": info.frames,
        }
        for info in (episode.info for episode in episodes)
    )
    return table.groupby(list(table.columns[:-2])).sum().map("{:,}".format).reset_index()


def _camera(info: EpisodeInfo) -> str:
    size = "{}x{}, ".format(*info.image_size) if info.image_size else ""
    return f"{info.camera or f'{size}lens {UNKNOWN}'}{' + sides' if info.side_cameras else ''}"


def sizes_table(episodes: Sequence[Episode]) -> pd.DataFrame:
    """The largest size of each shipped composition, and the maneuver that runs out first."""
    available = frames_by_maneuver(episodes)
    rows = []
    for composition in shipped_compositions():
        room = {name: available.get(name, 0) / share for name, share in composition.shares.items()}
        scarcest, *others = (name for name in room if room[name] == min(room.values()))
        limit = f"{scarcest} and {len(others)} more" if others else scarcest
        rows.append((composition.name, f"{composition.largest_size(available):,}", limit))
    return pd.DataFrame(rows, columns=["composition", "largest size", "limited by"])


def summary_tables(episodes: Sequence[Episode]) -> dict[str, pd.DataFrame]:
    return {
        "Sources": sources_table(episodes),
        "Frames by town": frames_table(episodes, "town"),
        "Frames by weather": frames_table(episodes, "weather"),
        "The largest --size of each shipped composition": sizes_table(episodes),
    }
