"""Drive a model or an agent along routes, and score it."""

from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from agents.choice import choose_agent
from agents.model import check_simulator
from agents.viewer import Viewer
from evaluate.driving.drive import DriveJob, play
from evaluate.driving.schedule import make_schedule
from evaluate.folder import REPORT_FILE, ROUTES_FILE, Evaluation, open_evaluation, update_metrics
from evaluate.report.terminal import log_summary
from evaluate.results import Results
from evaluate.scoring.metrics import Metric
from evaluate.scoring.users_metrics import choose_metrics
from evaluate.settings import EvaluateSettings
from simulator.session import Session
from steerlab_common.cli import log
from steerlab_common.files import claim, remove, slug
from steerlab_common.registry import Registry
from steerlab_common.settings import takes


@takes(EvaluateSettings, "town")
def evaluate(settings: EvaluateSettings) -> Any:
    """Do the drives that `out` still lacks, and score them all.

    Returns the evaluation, whose `routes` is a DataFrame with a row for each drive. With `on`,
    it returns a `RecordedTest`, whose `frames` and `maneuvers` are DataFrames.
    """
    if settings.on:
        from evaluate.recorded.run import evaluate_on

        return evaluate_on(settings.on, settings)
    metrics = choose_metrics(settings.metric or ())
    driver = choose_agent(settings.model, settings.agent)
    if settings.show:
        Viewer()  # refuses at once where there is no display
    workers = 1 if settings.show else driver.workers(settings.workers)
    with Session(settings.simulator, workers) as session:
        schedule = make_schedule(settings, session.towns(settings.town), session.label)
        if card := driver.card:
            check_simulator(card, session.label, settings.cross_simulator)
        info = schedule.info(driver).measuring(metrics)
        towns = slug("_".join(town.name for town in info.towns))
        folder = settings.out or Path("results", f"{slug(info.driver)}-{towns}-{info.identity[:8]}")
        with claim(folder):
            generated = () if settings.routes else schedule.routes
            evaluation = open_evaluation(folder, info, schedule.towns, generated)
            jobs = list(schedule.jobs(driver, evaluation, settings.show))
            _drive_the_rest(session, evaluation, jobs, metrics)
            if settings.report and not (folder / REPORT_FILE).exists():
                from evaluate.report.page import write_report

                write_report(folder)
    log_summary(evaluation, session.retries)
    return evaluation


def _drive_the_rest(
    session: Session, evaluation: Evaluation, jobs: list[DriveJob], metrics: Registry[Metric]
) -> None:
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


def _is_done(job: DriveJob, results: Results) -> bool:
    """A drive whose clip is gone is made again, unless it ended before there was a picture."""
    result = results.by_drive.get(job.name)
    return bool(result and (not job.video or job.video.exists() or not result.score.duration_s))
