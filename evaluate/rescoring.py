"""Scoring again by other rules, without driving."""

import json
import math
import re
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from evaluate.folder import EXPERT_FILE, INFO_FILE, RESULTS_FILE, ROUTES_FILE, load_evaluation
from evaluate.leaderboard import ResultFile, RouteRecord, read_results
from evaluate.results_json import write_results
from evaluate.rules import RULES, Kind, Rules, Status, load_rules
from evaluate.scoreboard import Scoreboard
from evaluate.table import route_table
from evaluate.totals import show_totals
from evaluate.trace import FORMAT_VERSION
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.files import claim, digest, write_text
from steerlab_common.tables import write_csv

_SETTINGS_FILE = "rescore.json"


def rescore(results: Path, out: Path, rules: str | None = None) -> pd.DataFrame:
    """Write results.json and routes.csv in `out`, and return the latter.

    `results` is an evaluation's folder, which is judged from its traces and by default by its
    own rules, or a Leaderboard result file, which is scored from its infractions, by default 1.0.
    """
    results, out = Path(results), Path(out)
    if (results / RESULTS_FILE).exists() and not (results / INFO_FILE).exists():
        results /= RESULTS_FILE
    routes = (_from_traces if results.is_dir() else _from_infractions)(results, out, rules)
    if routes["driven"].any():
        log.info("%s", show_totals(routes))
    log.info("Wrote %s and %s.", out / RESULTS_FILE, out / ROUTES_FILE)
    return routes


def _from_traces(folder: Path, out: Path, name: str | None) -> pd.DataFrame:
    evaluation = load_evaluation(folder)
    info = evaluation.info
    rules = load_rules(name or info.rules)
    log.info("Judging %s (simulator: %s) by rules %s.", folder, info.simulator, rules.name)
    board = Scoreboard(evaluation, rules)
    board.judge_saved(tqdm([*info.drives, *info.expert_drives], unit="drive", disable=None))
    with claim(out):
        _reserve(out, rules, info.model_dump())
        routes = board.write(out)
    _warn_if_unfinished(routes["driven"].sum(), len(routes))
    return routes


def _from_infractions(path: Path, out: Path, name: str | None) -> pd.DataFrame:
    rules, stored = load_rules(name or "1.0"), read_results(path)
    records = [record.scored(rules) for record in stored.checkpoint.records]
    routes = route_table(_row(record, rules) for record in records)
    # A result file of ours says which simulator it came from, and must go on saying so.
    ours = getattr(stored, "steerlab", None)
    provenance = {k: v for k, v in ours.items() if k != "rules"} if isinstance(ours, dict) else {}
    if "simulator" in provenance:
        routes["simulator"] = str(provenance["simulator"])
    with claim(out):
        _reserve(out, rules, stored.model_dump())
        write_results(
            out / RESULTS_FILE,
            records,
            rules,
            planned=stored.planned,
            finished=stored.finished,
            sensors=stored.sensors,
            provenance=provenance,
        )
        write_csv(routes, out / ROUTES_FILE)
    _compare(stored.checkpoint.records, rules)
    _qualify(stored, routes["driven"].sum())
    return routes


def _row(record: RouteRecord, rules: Rules) -> dict[str, object]:
    driven = record.status not in (Status.STARTED, Status.SIMULATOR_CRASHED)
    route, repeat = str(record.route_id), None
    if repeated := re.fullmatch(r"(.+)_rep([0-9]{1,6})", route):
        route, repeat = repeated[1], int(repeated[2])
    return {
        "town": getattr(record, "town_name", None),
        "route": route,
        "repeat": repeat,
        "weather": getattr(record, "weather_id", None),
        "status": record.status,
        "rules": rules.name,
        "driven": driven,
        **(record.columns() if driven else {}),
    }


def _reserve(out: Path, rules: Rules, source: object) -> None:
    """Only the same rescoring may write over scores that are already there."""
    settings = json.dumps(
        {"format_version": FORMAT_VERSION, "rules": rules.name, "source_hash": digest(source)}
    )
    path = out / _SETTINGS_FILE
    if path.is_file() and path.read_text("utf-8") == settings:
        return
    if any((out / name).exists() for name in (INFO_FILE, RESULTS_FILE, ROUTES_FILE, EXPERT_FILE)):
        raise UserError(f"{out} already holds other scores. Choose another --out.")
    write_text(path, settings)


def _compare(records: list[RouteRecord], rules: Rules) -> None:
    """A result file does not name its rules, so say which ones give its stored scores."""
    matches = {name: sum(_agrees(r, other) for r in records) for name, other in RULES.items()}
    agreeing, best = matches[rules.name], max(matches, key=matches.__getitem__)
    log.info(
        "Rules %s give the stored score on %d of %d routes.", rules.name, agreeing, len(records)
    )
    if matches[best] > agreeing:
        log.info("--rules %s gives it on %d.", best, matches[best])
    listed = {kind for record in records for kind in record.infractions if record.count(kind)}
    if unknown := sorted(listed - set(Kind)):
        log.warning("Not Leaderboard infractions, so not scored: %s.", ", ".join(unknown))


def _agrees(record: RouteRecord, rules: Rules) -> bool:
    stored, score = record.scores.score_composed, record.scored(rules).scores.score_composed
    # Messages round the off-lane share to two decimals.
    return stored is not None and score is not None and math.isclose(stored, score, abs_tol=0.01)


def _qualify(stored: ResultFile, driven: int) -> None:
    """Say where the means may not be the ones that the file's authors would give."""
    if not stored.finished:
        _warn_if_unfinished(driven, stored.planned)
    elif crashed := stored.planned - driven:
        log.warning(
            "The simulation crashed on %d of %d routes. %s counts them, as the Leaderboard "
            "does, and the means below leave them out.",
            crashed,
            stored.planned,
            RESULTS_FILE,
        )
    if stored.planned and not stored.checkpoint.progress:
        log.warning(
            "The file does not say how many routes were planned, so any that it lacks are left "
            "out of the means. It has %d, and Bench2Drive's own mean is over 220.",
            stored.planned,
        )


def _warn_if_unfinished(done: int, planned: int) -> None:
    if done < planned or not planned:
        log.warning(
            "UNFINISHED: %d of %d drives are done, and only they are counted.", done, planned
        )
