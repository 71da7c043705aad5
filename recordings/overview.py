"""Seeing a dataset: its tables, and a page of steering, coverage and sample frames."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from tqdm import tqdm

from agents.overlay import at_width, draw_steering
from recordings.episode import Episode, EpisodeInfo, encode_image
from recordings.frozen import frozen_in
from recordings.settings import ShowSettings
from recordings.store import frames_by_maneuver, read_datasets
from recordings.summary import UNKNOWN, summary_tables
from scenarios.drawing import draw_roads
from scenarios.towns import Town, load_town
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.pages import data_uri, figure_uri, plot_text, write_page
from steerlab_common.settings import command_line, takes
from steerlab_common.tables import show_table

PAGE_LIMIT_MANEUVERS = 20
PAGE_LIMIT_MAPS = 12
_SAMPLES = 4  # for each maneuver
_SAMPLE_WIDTH = 272
_EDGES = np.linspace(-1.025, 1.025, 42)  # 41 bins, so that 0 lies in the middle of one
_PATH_POINTS = 24
# tab20 pairs each colour with a paler one. The ten strong ones come first.
_COLOURS = [colormaps["tab20"](index) for index in (*range(0, 20, 2), *range(1, 20, 2))]


@dataclass
class _Coverage:
    info: EpisodeInfo  # of any episode on this map
    paths: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))


@takes(ShowSettings, "data", "out", "maps")
def show(settings: ShowSettings) -> Path:
    """Log a dataset's tables and write its page, by default to `data/overview.html`."""
    episodes = read_datasets(data := settings.data)
    out = settings.out or episodes[0].path.parents[1] / "overview.html"
    if out.suffix.lower() != ".html":
        raise UserError(f"--out names the page to write, such as overview.html, but is {out}.")
    if not any(episode.info.map_hash for episode in episodes):
        settings.refuse(["maps"], "on recordings that do not identify their map")
    tables = summary_tables(episodes)
    for title, table in tables.items():
        log.info(f"{title}\n{show_table(table)}\n")
    frames = frames_by_maneuver(episodes)
    shown = sorted(sorted(frames, key=lambda name: -frames[name])[:PAGE_LIMIT_MANEUVERS])
    lock_deg = max(episode.info.full_lock_deg for episode in episodes)
    counts, coverage, frozen = _survey(episodes, shown, lock_deg)
    for fault in frozen:
        log.warning(fault)
    write_page(
        out,
        "recordings",
        "overview.html",
        data=data,
        tables=tables,
        frozen=frozen,
        frames=sum(frames.values()),
        not_shown=len(frames) - len(shown),
        lock_deg=lock_deg,
        histograms=figure_uri(_histograms({name: counts[name] for name in shown})),
        maps=[_coverage_map(each, shown, settings.maps) for each in coverage[:PAGE_LIMIT_MAPS]],
        samples={name: _samples(episodes, name) for name in shown},
    )
    log.info(f"Open {out} to see the steering, the roads covered and sample frames.")
    log.info(f"Next, train a network on them: {command_line('fit', data=data)}")
    return out


def _survey(
    episodes: Sequence[Episode], shown: Sequence[str], lock_deg: float
) -> tuple[dict[str, np.ndarray], list[_Coverage], list[str]]:
    """Steering counts by maneuver, paths by map and frozen cameras, in one pass over the files."""
    frozen: list[str] = []
    counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(_EDGES) - 1, int))
    coverage: dict[tuple[str, str], _Coverage] = {}
    for episode in tqdm(episodes, "Reading", unit="episode", disable=None, leave=False):
        info, table = episode.info, episode.read()
        frozen += filter(None, [frozen_in(episode, table)])
        if info.maneuver not in shown:
            continue
        steer, x_m, y_m = (table[name].to_numpy() for name in ("steer", "x_m", "y_m"))
        counts[info.maneuver] += np.histogram(steer * info.full_lock_deg / lock_deg, _EDGES)[0]
        if len(path := np.column_stack([x_m, y_m])[~np.isnan(x_m + y_m)]):
            each = coverage.setdefault((info.town or "", info.map_hash or ""), _Coverage(info))
            each.paths[info.maneuver].append(path[_spaced(len(path), _PATH_POINTS)])
    return counts, [coverage[key] for key in sorted(coverage)], frozen


def _spaced(total: int, count: int) -> np.ndarray:
    return np.linspace(0, total - 1, min(total, count)).round().astype(int)


def _histograms(counts: dict[str, np.ndarray]) -> Figure:
    across = min(len(counts), 4)
    down = math.ceil(len(counts) / across)
    figure = Figure((max(2.55 * across, 5), 1.75 * down + 0.5), layout="constrained")
    for index, (name, bins) in enumerate(counts.items()):
        axes = figure.add_subplot(down, across, index + 1)
        axes.stairs(bins, _EDGES, fill=True, color=_COLOURS[index])
        axes.axvline(0, color="0.3", linewidth=0.5)
        axes.set_title(plot_text(name[:40]), fontsize=8.5)
        axes.set_xticks([-1, -0.5, 0, 0.5, 1])
        axes.tick_params(labelsize=7.5)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("steering label (right is positive)", fontsize=9)
    figure.supylabel("frames", fontsize=9)
    return figure


def _coverage_map(
    coverage: _Coverage, maneuvers: Sequence[str], maps: Path | None
) -> tuple[str, str]:
    """A picture and its caption."""
    figure = Figure((10, 6.5), layout="constrained")
    axes = figure.add_subplot()
    caption = coverage.info.town or f"Town {UNKNOWN}"
    if town := _recorded_town(coverage.info, maps):
        draw_roads(axes, town.roads)
        caption = str(town)
    else:
        axes.invert_yaxis()
        caption += (
            ". Its map was not found, so only the paths are drawn: --maps names its folder"
            if coverage.info.map_hash
            else ". These recordings do not identify their map, so only the paths are drawn"
        )
    # The commonest maneuver is drawn first, or it would hide the others.
    for name, paths in sorted(coverage.paths.items(), key=lambda item: -len(item[1])):
        colour = _COLOURS[maneuvers.index(name)]
        axes.add_collection(LineCollection(paths, colors=[colour], linewidths=1.4, zorder=5))
    axes.autoscale_view()
    axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")
    names = sorted(coverage.paths)
    keys = [Line2D([], [], color=_COLOURS[maneuvers.index(name)], linewidth=3) for name in names]
    labels = [plot_text(name[:40]) for name in names]
    figure.legend(keys, labels, loc="outside right upper", fontsize=8, frameon=False)
    return figure_uri(figure), f"{caption}."


def _recorded_town(info: EpisodeInfo, maps: Path | None) -> Town | None:
    """The very map that an episode was driven on, if it can still be found."""
    if info.town is None or info.map_hash is None:
        return None
    flags = info.flags
    for folder in dict.fromkeys([maps, Path(flags["maps"]) if flags.get("maps") else None]):
        try:
            town = load_town(flags.get("town") or info.town, folder)
        except UserError:
            continue
        if town.map_hash == info.map_hash:
            return town
    return None


def _samples(episodes: Sequence[Episode], maneuver: str) -> list[tuple[str, str]]:
    """Pictures with captions, from different towns and weathers and from early to late."""
    pool = [episode for episode in episodes if episode.info.maneuver == maneuver]
    pool.sort(key=lambda episode: (episode.info.town or "", episode.info.weather or ""))
    samples = {}
    for step in range(_SAMPLES):
        share = (step + 0.5) / _SAMPLES
        episode = pool[int(share * len(pool))]
        info, frame = episode.info, int(share * 0.8 * episode.info.frames)
        (row,) = episode.read(["image", "steer"], [frame]).to_pylist()
        picture = at_width(episode.decode(row["image"]), _SAMPLE_WIDTH)
        drawn = encode_image(draw_steering(picture, row["steer"]))
        words = (f"steer {row['steer']:+.2f}", info.town, info.weather, f"frame {frame}")
        samples[info.name, frame] = data_uri(drawn), " · ".join(filter(None, words))
    return list(samples.values())
