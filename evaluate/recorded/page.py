"""report.html of a test on recorded frames: the figures, and the frames that went worst."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agents.choice import AgentSpec
from agents.model import NetworkAgent
from agents.overlay import at_width, draw_relied_on, draw_steering
from evaluate.recorded.result import RecordedTest
from recordings.episode import Episode, encode_image
from steerlab_common.errors import UserError
from steerlab_common.pages import data_uri, write_page
from training.learning.errors import TITLES

_SHOWN = 6  # frames under each heading
_APART_FRAMES = 15  # neighbours go wrong together, and would fill the page with one mistake
_WIDTH = 272
_DRIVER = (255, 160, 0)
_TITLES = TITLES | {
    "straight_frames": "straight frames",
    "holds_pct": "holds",
    "answers_pct": "answers",
}


def write_report(
    result: RecordedTest, driver: AgentSpec, episodes: Sequence[Episode], path: Path
) -> None:
    frames, by_name = result.frames, {episode.info.name: episode for episode in episodes}
    weakest = np.minimum(frames.turned_left - frames.ahead, frames.ahead - frames.turned_right)
    badness = {
        "The largest errors": (frames.predicted - frames.steer).abs(),
        "Straight frames on which it does not hold": frames.ahead.abs()[~frames.holds.fillna(True)],
        "Straight frames on which it does not answer": -weakest[~frames.answers.fillna(True)],
    }
    sections = {
        title: [_figure(row, by_name[row.episode], driver) for row in _worst(frames, ranks)]
        for title, ranks in badness.items()
        if len(ranks)
    }
    table = result.maneuvers[list(_TITLES)].copy()
    for share in ("holds_pct", "answers_pct"):
        table[share] = table[share].map("{:.0f}%".format, na_action="ignore")
    write_page(
        path,
        "evaluate.recorded",
        "recorded.html",
        result=result,
        table=table.rename(columns=_TITLES),
        sections=sections,
        explained=all(figure["relied_on"] for figures in sections.values() for figure in figures),
    )


def _worst(frames: pd.DataFrame, badness: pd.Series) -> Iterator[Any]:
    for _ in range(_SHOWN):
        if len(badness):
            yield (row := frames.loc[badness.idxmax()])
            near = (frames.episode == row.episode) & (
                (frames.frame - row.frame).abs() < _APART_FRAMES
            )
            badness = badness[~near[badness.index]]


def _figure(row: Any, episode: Episode, driver: AgentSpec) -> dict[str, Any]:
    image = episode.decode(episode.read(["image"], [row.frame])["image"][0].as_py())
    needles = draw_steering(
        draw_steering(at_width(image, _WIDTH), row.steer), row.predicted, _DRIVER
    )
    relied_on = None
    if isinstance(agent := driver.agent, NetworkAgent):
        with suppress(UserError):  # a network with no convolution cannot show it
            marked = draw_relied_on(image, agent.relied_on(image))
            relied_on = data_uri(encode_image(at_width(marked, _WIDTH)))
    turned = (
        None if pd.isna(row.ahead) else (row.turned_left - row.ahead, row.turned_right - row.ahead)
    )
    where = [text for text in (row.maneuver, row.town, row.weather) if isinstance(text, str)]
    return {
        "row": row,
        "picture": data_uri(encode_image(needles)),
        "relied_on": relied_on,
        "turned": turned,
        "where": where,
    }
