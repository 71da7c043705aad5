"""Several drivers on the same drills or routes: paired differences, and a verdict on each."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from agents.choice import AgentSpec
from evaluate.drills.folder import DrillEvaluation
from evaluate.folder import REPORT_FILE, Evaluation, refuse_taken
from evaluate.report.terminal import NEXT_STUDY
from evaluate.scoring.totals import mean_interval
from evaluate.scoring.verdicts import MARGIN, Verdict, verdict
from evaluate.settings import EvaluateSettings
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.files import claim, slug
from steerlab_common.pages import write_page
from steerlab_common.tables import plain_rows, show_table, write_csv

COMPARISON_FILE = "comparison.csv"
_COLUMNS = ["model", "against", "metric", "difference", "low", "high", "verdict"]
_SCOPE = (
    "This compares these very networks, not the ways in which they were trained: another training "
    "seed gives another network. To compare mixes or recipes, run a study with several seeds."
)
_KEY = (
    "A difference is the first driver's score less the second's on the same {units}. The intervals "
    "hold together with 95% confidence. 'supported' means that the first is ahead, 'contradicted' "
    f"that it is behind, and 'no difference' that any gap is under {MARGIN:g} points."
)


@dataclass(frozen=True)
class Comparison:
    folder: Path
    evaluations: Mapping[str, Evaluation | DrillEvaluation]  # by driver
    differences: pd.DataFrame  # comparison.csv

    @property
    def finished(self) -> bool:
        return all(evaluation.finished for evaluation in self.evaluations.values())


@contextmanager
def comparison_folder(folder: Path, drivers: Sequence[AgentSpec]) -> Iterator[dict[str, Path]]:
    """Claims it, and gives each driver a name and a folder of its own inside."""
    folders: dict[str, Path] = {}
    for number, driver in enumerate(drivers, start=1):
        if drivers.count(driver) > 1:
            raise UserError(f"{driver.name} is given twice. Compare it with another driver.")
        taken = sum(
            slug(other.name).casefold() == slug(driver.name).casefold() for other in drivers
        )
        suffix = f"_{number}" if taken > 1 else ""
        folders[driver.name + suffix] = folder / (slug(driver.name) + suffix)
    with claim(folder):
        if not (folder / COMPARISON_FILE).exists():
            refuse_taken(folder)
        yield folders


def compare(
    folder: Path,
    evaluations: Mapping[str, Evaluation | DrillEvaluation],
    settings: EvaluateSettings,
) -> Comparison:
    """Write comparison.csv and the page. Only what every driver has finished counts."""
    tables = {
        name: each.drills if isinstance(each, DrillEvaluation) else each.routes
        for name, each in evaluations.items()
    }
    unit, part = ("drill", "skill") if settings.drills else ("route", "town")
    on_routes = ["autonomy_pct"] if settings.autonomy else ["lane_score", "driving_score"]
    metrics = ["drill_score"] if settings.drills else on_routes
    labels = next(iter(tables.values()))
    scores = {
        metric: pd.DataFrame({name: table[metric] for name, table in tables.items()}).dropna()
        for metric in metrics
    }
    # Drives of one route are alike, so together they count once.
    by_unit = {m: s.groupby([labels["town"], labels[unit]]).mean() for m, s in scores.items()}
    differences = pd.DataFrame(_differences(by_unit), columns=_COLUMNS).round(6)
    write_csv(differences, folder / COMPARISON_FILE)

    main = scores[metrics[0]]
    parts = pd.concat(
        [main.groupby(labels[part], sort=False).mean(), main.mean().to_frame("all").T]
    )
    sentences = list(_sentences(differences[differences["metric"] == metrics[0]], unit))
    notes = [*_failures(tables, unit), *_notes(evaluations, len(main), len(labels))]
    if not np.isnan(floor := _floor(next(iter(evaluations.values())), metrics[0])):
        notes.insert(0, f"A car that never steers has a mean {metrics[0]} of {floor:.1f}.")
    key = _KEY.format(units=f"{unit}s")
    if settings.report:
        write_page(
            folder / REPORT_FILE,
            "evaluate.report",
            "comparison.html",
            sentences=sentences,
            notes=notes,
            key=key,
            differences=plain_rows(differences),
            metric=metrics[0],
            part=part,
            parts=zip(parts.index, plain_rows(parts), strict=True),
            links={name: f"{each.folder.name}/{REPORT_FILE}" for name, each in evaluations.items()},
        )
    log.info("\n%s by %s:\n%s", metrics[0], part, parts.to_string(float_format="{:.1f}".format))
    log.info("\n%s\n\n%s", show_table(differences, decimals=1), textwrap.fill(key, 100))
    log.info("\n%s", "\n".join([*sentences, *notes]))
    log.info("\nResults: %s", folder / REPORT_FILE if settings.report else folder)
    log.info(NEXT_STUDY)
    return Comparison(folder, evaluations, differences)


def _differences(scores: Mapping[str, pd.DataFrame]) -> Iterator[tuple[object, ...]]:
    pairs = [(*pair, metric) for metric, table in scores.items() for pair in combinations(table, 2)]
    tail = 0.025 / len(pairs)
    for first, second, metric in pairs:
        gaps = (scores[metric][first] - scores[metric][second]).to_numpy()
        low, high = mean_interval(gaps, -100, 100, tail)
        mean = gaps.mean() if len(gaps) else np.nan
        yield first, second, metric, mean, low, high, str(verdict(low, high, MARGIN))


def _sentences(differences: pd.DataFrame, unit: str) -> Iterator[str]:
    for row in differences.itertuples():
        ahead, behind = (row.model, row.against)[:: 1 if row.difference > 0 else -1]
        if row.verdict == Verdict.NO_DIFFERENCE:
            yield f"{row.model} and {row.against} drive equally well, to {MARGIN:g} points."
        elif row.verdict == Verdict.UNDECIDED:
            yield f"These {unit}s cannot tell {row.model} from {row.against}: drive more of them."
        else:
            yield f"{ahead} drives better than {behind}, by {abs(row.difference):.1f} points."


def _floor(evaluation: Evaluation | DrillEvaluation, metric: str) -> float:
    if isinstance(evaluation, DrillEvaluation):
        return evaluation.drills["straight_score"].mean()
    straight = evaluation.references.get("straight")
    return np.nan if straight is None else straight[metric].mean()


def _failures(tables: Mapping[str, pd.DataFrame], unit: str) -> Iterator[str]:
    """A broken agent's score is not how it drives."""
    for name, table in tables.items():
        if len(errors := table["error"][table["driven"]].dropna()):
            yield f"{name} failed in {len(errors)} of the {unit}s: {errors.mode()[0]}"


def _notes(
    evaluations: Mapping[str, Evaluation | DrillEvaluation], counted: int, planned: int
) -> Iterator[str]:
    yield _SCOPE
    if counted < planned:
        yield f"Only {counted} of {planned} drives count: the rest lack some driver's score."
    infos = {name: evaluation.info for name, evaluation in evaluations.items()}
    if any(info.simulator == "embedded" for info in infos.values()):
        yield "These are scores of the embedded simulator, not CARLA's."
    for note in dict.fromkeys(note for info in infos.values() for note in info.notes):
        whose = [name for name, info in infos.items() if note in info.notes]
        yield note if len(whose) == len(infos) else f"{', '.join(whose)}: {note}"
