"""Drills by skill, on a page and in the terminal."""

import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agents.choice import AgentSpec
from evaluate.drills.diagnosis import collect_command, reaches, weakest
from evaluate.drills.folder import DrillEvaluation, drill_totals
from evaluate.drills.play import GAP_SCALE_M, PASS_DEG, PASS_M
from evaluate.drills.schedule import DrillSchedule
from evaluate.folder import REPORT_FILE
from evaluate.report.plots import View, map_path, road_paths
from evaluate.report.terminal import CAUSES_SHOWN, NEXT_RECORD
from evaluate.scoring.score import thing_hit
from steerlab_common.cli import log
from steerlab_common.pages import data_uri, write_page
from steerlab_common.tables import plain_rows, show_table

KEY = (
    "gap_m is the car's mean distance, across the lane, from where the expert is at the same "
    f"moment of the same drill. drill_score is 100 for no gap, 37 for {GAP_SCALE_M:g} m, and 0 "
    f"after a collision. A drill is passed if the car ends within {PASS_M:g} m and {PASS_DEG:g}° "
    "of the expert. straight is the score of a car that never steers. "
    "Brackets hold 95% intervals."
)
_WORST_SHOWN, _WORST_OF_A_SKILL = 12, 2
_VIEW_M = 30.0


class ShownDrill(NamedTuple):
    row: dict[str, Any]
    view: View
    driven: str
    expert: str
    frames: list[str]


def write_report(
    evaluation: DrillEvaluation, schedule: DrillSchedule, played: pd.DataFrame, driver: AgentSpec
) -> None:
    drills, by_skill = evaluation.drills, evaluation.skills
    weak = weakest(by_skill, schedule.skills)
    weathers = [weather.name for weather in schedule.weathers]
    cells = drills.pivot_table("drill_score", "skill", "weather").reindex(by_skill["skill"])
    write_page(
        evaluation.folder / REPORT_FILE,
        "evaluate.report",
        "drills.html",
        info=evaluation.info,
        key=KEY,
        warnings=list(_warnings(evaluation)),
        total=plain_rows(drill_totals(drills))[0],
        by_town=plain_rows(drill_totals(drills, ["town"])),
        by_weather=drills.groupby("weather")["drill_score"].mean().dropna().to_dict(),
        skills=zip(plain_rows(by_skill), plain_rows(cells.reindex(columns=weathers)), strict=True),
        titles={skill.name: skill.title for skill in schedule.skills},
        weathers=weathers,
        reaches=list(reaches(drills, schedule.skills)),
        weak=weak,
        collect=collect_command(weak, driver),
        maps={town.name: road_paths(town.roads) for town in schedule.towns},
        worst=list(_worst(drills, played)),
        thing_hit=thing_hit,
    )


def _worst(drills: pd.DataFrame, played: pd.DataFrame) -> Iterator[ShownDrill]:
    """A few of each skill, so that one failing does not fill the page."""
    ranked = drills[drills["drill_score"] < 100].sort_values("drill_score", kind="stable")
    shown = ranked.groupby("skill").head(_WORST_OF_A_SKILL).head(_WORST_SHOWN)
    traces = played.set_index(["town", "drill"])
    for row in plain_rows(shown):
        trace = traces.loc[row["town"], row["drill"]]
        driven, expert = (
            np.column_stack([trace[f"{who}x_m"], trace[f"{who}y_m"]]).astype(float)
            for who in ("", "expert_")
        )
        view = View.around(np.vstack([driven, expert]), square=True, least_m=_VIEW_M)
        row |= {"x_m": driven[0, 0], "y_m": driven[0, 1]}
        frames = [data_uri(jpeg) for jpeg in trace["frames"]]
        yield ShownDrill(row, view, map_path(driven), map_path(expert), frames)


def log_summary(evaluation: DrillEvaluation, schedule: DrillSchedule, driver: AgentSpec) -> None:
    by_skill = evaluation.skills
    table = pd.concat([by_skill, drill_totals(evaluation.drills).assign(skill="all")])
    rows = (_row(total, list(evaluation.info.metrics)) for total in plain_rows(table))
    log.info("\n%s\n", show_table(pd.DataFrame(rows).dropna(axis="columns", how="all")))
    log.info("%s", textwrap.fill(KEY, 100))
    for note in evaluation.info.notes:
        log.info("%s", note)
    for warning in _warnings(evaluation):
        log.warning("%s", warning)
    report = evaluation.folder / REPORT_FILE
    log.info("\nResults: %s", report if report.exists() else evaluation.folder)
    weak = weakest(by_skill, schedule.skills)
    if evaluation.missing:
        log.info("Next, run the same command to go on.")
    elif evaluation.drills.query("driven")["error"].notna().any():
        log.info("Next, mend the agent and run the same command.")
    elif collect := collect_command(weak, driver):
        names = ", ".join(skill.name for skill in weak)
        log.info("Next, record what teaches the weakest skills (%s): %s", names, collect)
    else:
        log.info(NEXT_RECORD)


def _row(total: dict[str, Any], own: list[str]) -> dict[str, object]:
    def text(name: str, form: str) -> str | None:
        return None if total[name] is None else format(total[name], form)

    score, interval = text("drill_score", ".1f"), text("low", ".1f")
    return {
        "skill": total["skill"],
        "drills": f"{total['drills']} of {total['planned']}",
        "drill_score": f"{score} ({interval}-{total['high']:.1f})" if interval else score,
        "gap_m": text("gap_m", ".2f"),
        "passed": text("passed", ".0%"),
        "straight": text("straight_score", ".1f"),
        **{name: text(name, ".3f") for name in own},
    }


def _warnings(evaluation: DrillEvaluation) -> Iterator[str]:
    drills = evaluation.drills
    if missing := evaluation.missing:
        yield f"UNFINISHED: {missing} of {len(drills)} drills are not done, and are in no mean."
    for driven, words in ((True, "The agent failed in"), (False, "The means leave out")):
        causes = drills["error"][drills["driven"] == driven].value_counts()
        for cause, count in causes.head(CAUSES_SHOWN).items():
            yield f"{words} {count} of the drills: {cause}"
