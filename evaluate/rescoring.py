"""Scoring again by other rules, without driving."""

import math
import re
from pathlib import Path

import pandas as pd

from evaluate.folder import (
    INFO_FILE,
    RESULTS_FILE,
    ROUTES_FILE,
    SCORE_FILES,
    Evaluation,
    load_evaluation,
    refuse_other_scores,
    write_about,
)
from evaluate.leaderboard.reading import ResultFile, RouteRecord, read_results
from evaluate.leaderboard.writing import Entry, write_results
from evaluate.report.terminal import log_totals
from evaluate.results import Results
from evaluate.scoring.metrics import measure
from evaluate.scoring.rules import RULES, Kind, Rules, Status
from evaluate.scoring.score import CUT_SHORT
from evaluate.scoring.totals import route_table
from evaluate.scoring.users_metrics import choose_metrics
from evaluate.settings import RescoreSettings
from steerlab_common.cli import log
from steerlab_common.files import claim
from steerlab_common.identity import identity
from steerlab_common.release import stamp
from steerlab_common.settings import command_line, takes
from steerlab_common.tables import write_csv


@takes(RescoreSettings, "results", "out", "rules")
def rescore(settings: RescoreSettings) -> pd.DataFrame:
    """Write results.json and routes.csv in `out`, and return the latter.

    An evaluation is scored from its traces, and a Leaderboard result file from its infractions.
    """
    source, out = settings.results, settings.out
    if (source / RESULTS_FILE).exists() and not (source / INFO_FILE).exists():
        source /= RESULTS_FILE
    routes = (_from_traces if source.is_dir() else _from_infractions)(source, settings)
    written = (str(out / name) for name in (RESULTS_FILE, ROUTES_FILE) if (out / name).exists())
    log.info("\nWrote %s.", " and ".join(written))
    other = "2.0" if settings.rules == "2.1" else "2.1"
    again = command_line("rescore", source, rules=other, out=f"{out}-{other}")
    log.info("Next, see what other rules give: %s", again)
    return routes


def _from_traces(folder: Path, settings: RescoreSettings) -> pd.DataFrame:
    evaluation = load_evaluation(folder)
    info = evaluation.info
    rules = RULES[settings.rules or info.rules]
    metrics = choose_metrics(settings.metric or ())
    results = Results(evaluation, rules, metrics)
    results.score_saved()
    with claim(settings.out):
        _reserve(settings.out, rules, info.identity or folder / INFO_FILE)
        results.write(settings.out)
    rescored = Evaluation(settings.out, info.measuring(metrics))
    log_totals(rescored.tables, rules, metrics)
    for note in info.notes:
        log.info("%s", note)
    if cut := (rescored.routes["outcome"] == CUT_SHORT).sum():
        log.warning(
            "%d of the drives were ended sooner than the %s rules would end them, so their scores "
            "may be too low. To drive them to the end, evaluate with --rules %s.",
            *(cut, rules.name, rules.name),
        )
    if rescored.missing:
        _warn_unfinished(len(info.all_drives) - rescored.missing, len(info.all_drives))
    return rescored.routes


def _from_infractions(path: Path, settings: RescoreSettings) -> pd.DataFrame:
    settings.refuse(["metric"], "on a result file, which has no traces to measure")
    rules, stored, out = RULES[settings.rules or "1.0"], read_results(path), settings.out
    records = stored.checkpoint.records
    entries = [
        Entry(record.scored(rules), record.model_dump(exclude_none=True)) for record in records
    ]
    # A route that was planned and never begun has no record, yet it has a row.
    never_begun = [{"status": Status.NOT_DRIVEN, "driven": False}] * (stored.planned - len(entries))
    routes = route_table([*map(_row, entries), *never_begun])
    # A result file of ours says which simulator it came from, and must go on saying so.
    ours = getattr(stored, "steerlab", None)
    provenance = {k: v for k, v in ours.items() if k != "rules"} if isinstance(ours, dict) else {}
    if "simulator" in provenance:
        routes["simulator"] = str(provenance["simulator"])
    with claim(out):
        _reserve(out, rules, path)
        write_results(
            out / RESULTS_FILE,
            entries,
            rules,
            planned=stored.planned,
            finished=stored.finished,
            sensors=stored.sensors,
            provenance=provenance | stamp(),
        )
        write_csv(routes, out / ROUTES_FILE)
    if len(routes):
        log_totals({"": routes}, rules)
    _compare(records, rules)
    _qualify(stored, routes["driven"].sum())
    return routes


def _row(entry: Entry) -> dict[str, object]:
    score, keys = entry
    driven = score.status not in (Status.STARTED, Status.SIMULATOR_CRASHED, Status.NOT_DRIVEN)
    route, repeat = str(keys["route_id"]), None
    if repeated := re.fullmatch(r"(.+)_rep([0-9]{1,6})", route):
        route, repeat = repeated[1], int(repeated[2])
    return {
        "town": keys.get("town_name"),
        "route": route,
        "repeat": repeat,
        "weather": keys.get("weather_id"),
        "status": score.status,
        "rules": score.rules.name,
        "driven": driven,
        "error": keys.get("not_driven"),
        **(measure(score) if driven else {}),
    }


def _reserve(out: Path, rules: Rules, source: str | Path) -> None:
    path, key = out / "rescore.json", identity(source, rules.name)
    refuse_other_scores(path, key, [INFO_FILE, *SCORE_FILES])
    write_about(path, key, rules=rules.name)


def _compare(records: list[RouteRecord], rules: Rules) -> None:
    """A result file does not name its rules, so say which ones give its stored scores."""
    matches = {name: sum(_agrees(r, other) for r in records) for name, other in RULES.items()}
    agreeing, best = matches[rules.name], max(matches, key=matches.__getitem__)
    log.info(
        "The %s rules give the stored score on %d of %d routes.", rules.name, agreeing, len(records)
    )
    if matches[best] > agreeing:
        log.info("--rules %s gives it on %d.", best, matches[best])
    listed = {kind for record in records for kind, some in record.infractions.items() if some}
    if unknown := sorted(listed - set(Kind)):
        log.warning("Not Leaderboard infractions, so not scored: %s.", ", ".join(unknown))


def _agrees(record: RouteRecord, rules: Rules) -> bool:
    stored, score = record.scores.score_composed, record.scored(rules).driving_score
    # Messages round the off-lane share to two decimals.
    return stored is not None and math.isclose(stored, score, abs_tol=0.01)


def _qualify(stored: ResultFile, driven: int) -> None:
    """Say where the means may not be the ones that the file's authors would give."""
    if not stored.finished:
        _warn_unfinished(driven, stored.planned)
    elif crashed := stored.planned - driven:
        log.warning(
            "%d of %d routes have no score: the simulation crashed, or they cannot be driven. %s "
            "counts them, as the Leaderboard does, and the means above leave them out.",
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


def _warn_unfinished(done: int, planned: int) -> None:
    log.warning("UNFINISHED: %d of %d drives are done, and only they are counted.", done, planned)
