"""Do the drives along routes that a folder still lacks."""

from functools import partial

from tqdm import tqdm

from agents.choice import AgentSpec
from evaluate.driving.drive import DriveJob, play
from evaluate.driving.schedule import Schedule
from evaluate.folder import (
    REPORT_FILE,
    ROUTES_FILE,
    Evaluation,
    default_folder,
    open_evaluation,
    update_metrics,
)
from evaluate.results import Results
from evaluate.scoring.metrics import Metric
from evaluate.settings import EvaluateSettings
from simulator.session import Session
from steerlab_common.cli import log
from steerlab_common.files import claim, remove
from steerlab_common.registry import Registry


def run_routes(
    session: Session,
    schedule: Schedule,
    driver: AgentSpec,
    metrics: Registry[Metric],
    settings: EvaluateSettings,
) -> Evaluation:
    info = schedule.info(driver).measuring(metrics)
    folder = settings.out or default_folder(info.driver, schedule.towns, info.identity)
    with claim(folder):
        generated = () if settings.routes else schedule.routes
        evaluation = open_evaluation(folder, info, schedule.towns, generated)
        jobs = list(schedule.jobs(driver, evaluation, settings.show, settings.report))
        results = _drive_the_rest(session, evaluation, jobs, metrics)
        if settings.report and not (folder / REPORT_FILE).exists():
            from evaluate.report.page import write_report

            details = {name: r.detail for name, r in results.by_drive.items() if r.detail}
            write_report(folder, details)
    return evaluation


def _drive_the_rest(
    session: Session, evaluation: Evaluation, jobs: list[DriveJob], metrics: Registry[Metric]
) -> Results:
    """The scores are written before and after, so an unfinished folder always says that it is."""
    folder, results = evaluation.folder, Results(evaluation, evaluation.rules, metrics)
    results.score_saved()
    update_metrics(evaluation)
    todo = [job for job in jobs if not _is_done(job, results)]
    if done := len(jobs) - len(todo):
        log.info("%d of %d drives are already in %s.", done, len(jobs), folder)
    if todo:
        remove(folder / REPORT_FILE)
        results.write(folder)
    own = [metric.code for metric in metrics.values() if metric.code]
    outcomes = session.run(partial(play, metrics=own), todo)
    try:
        for job, outcome in tqdm(
            outcomes, total=len(jobs), initial=done, unit="drive", disable=None
        ):
            results.add(job.name, outcome)
    finally:
        table = folder / ROUTES_FILE
        before = table.is_file() and table.read_bytes()
        results.write(folder)
        if table.read_bytes() != before:
            remove(folder / REPORT_FILE)
    return results


def _is_done(job: DriveJob, results: Results) -> bool:
    """A drive whose clip is gone is made again, unless it ended before there was a picture."""
    result = results.by_drive.get(job.name)
    return bool(result and (not job.video or job.video.exists() or not result.score.duration_s))
