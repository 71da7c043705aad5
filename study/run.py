"""Record what a study lacks, train and drive each of its cells, and compare them."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from collect.run import meet_goals
from simulator.carla.locks import reserved
from simulator.choice import Simulator
from simulator.session import Session
from steerlab_common.cli import log
from steerlab_common.executor import Cluster, Pool
from steerlab_common.files import claim, confined, read_text, write_text
from steerlab_common.records import YAML_LIMIT_MB
from steerlab_common.settings import command_line, takes
from study.analysis.grid import ScoreGrid
from study.analysis.power import outlook
from study.analysis.rows import SETTINGS_FILE, Rows, refuse_foreign, set_aside
from study.execution import estimate
from study.execution.jobs import Runner, local_workers, run_steps, step_pool
from study.execution.plan import make_plan
from study.execution.progress import Progress
from study.execution.search import MixSearch
from study.report.page import write_report
from study.report.redrawing import redraw
from study.report.summary import leading_cell, summary
from study.settings import StudySettings
from study.spec.file import Study

# However large the study, writing its tables and its report each take no more of the time.
_WRITING_SHARE = 1 / 30


@dataclass(frozen=True)
class StudyResult:
    folder: Path
    runs: pd.DataFrame  # runs.csv
    finished: bool


@takes(StudySettings, "study")
def run_study(settings: StudySettings) -> StudyResult:
    """Do what is missing of a study. A cell that fails is a row of `runs`, not an exception."""
    if settings.redraw:
        folder = redraw(settings.file, settings.folder).parent
        rows = Rows.read(folder)
        again = command_line("study", settings.study, out=settings.out, dry_run=True)
        log.info("Next, see what it takes to run it again: %s", again)
        return StudyResult(settings.folder, rows.runs, rows.finished and folder == settings.folder)
    study, work = Study.from_yaml(settings.file), (settings.work or settings.folder).resolve()
    simulator = replace(settings.simulator, maps=settings.maps and settings.maps.resolve())
    with confined(work, settings.folder):
        if study.search:
            progress = _search(settings, study, work, simulator)
        elif settings.dry_run:
            with Session(simulator, 1) as session:
                progress = Progress(make_plan(study, work, session), settings.folder)
            _tell_of_work(settings, study, progress)
        else:
            progress = _run(settings, study, work, simulator, settings.folder)
    log.info(_next_step(settings, study, progress))
    return StudyResult(settings.folder, progress.rows().runs, progress.finished)


def _next_step(settings: StudySettings, study: Study, progress: Progress) -> str:
    given = {
        name: getattr(settings, name) for name in sorted(settings.given - {"study", "dry_run"})
    }
    again = command_line("study", settings.study, **given)
    if settings.dry_run:
        return f"Next, do this work: {again}"
    if not progress.finished:
        causes = dict.fromkeys(f"Failed: {cause}" for cause in progress.failures.values())
        return "\n".join([*causes, f"Next, mend what failed and finish the study: {again}"])
    evaluation = progress.plan.cells[leading_cell(study, Rows.read(settings.folder))][0]
    assert evaluation.model
    towns = [_short(town) for town in evaluation.town_test.settings.town]
    model = _short(evaluation.model.folder)
    watch = command_line(
        "evaluate", model=model, town=towns, maps=settings.maps, carla=settings.carla, video=True
    )
    return f"Next, film {'its' if len(study.cells) == 1 else 'the leading'} model's drives: {watch}"


def _short(path: str | Path) -> Path:
    """From the working folder, if it lies inside."""
    path = Path(path)
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _worker_count(settings: StudySettings) -> int:
    return len(settings.simulator.carla) or local_workers(settings.workers)


def _tell_of_work(settings: StudySettings, study: Study, progress: Progress) -> None:
    count = _worker_count(settings)
    log.info("%s\n\nWorkers: %d", estimate.cell_states(progress), count)
    log.info(estimate.work_left(progress, count))
    if sentences := list(outlook(ScoreGrid(study, progress.rows()))):
        log.info("\n%s\n", "\n".join(sentences))


def _search(settings: StudySettings, study: Study, work: Path, simulator: Simulator) -> Progress:
    """That of the final test, or of the round in which something failed."""
    refuse_foreign(settings.folder)
    search = MixSearch(study, work, settings.folder)
    with Session(simulator, 1) as session:
        search.catch_up(session)
        if settings.dry_run:
            rounds, test = search.forecast(session)
            log.info("\n%s\n%s", search, estimate.work_left(rounds, _worker_count(settings)))
            log.info("\nThen the final test, whose frames the search will mostly have recorded:")
            _tell_of_work(settings, study, test)
            return test
    while True:
        log.info("\n%s", search)
        progress = _run(settings, search.trials, work, simulator, search.folder)
        if not progress.finished:
            return progress
        if not search.finished:  # one that was finished already has only written its tables
            search.take(progress.rows())
        if search.finished:
            break
    log.info("\nThe search's choice is in %s. Now for its final test.", search.write_choice())
    return _run(settings, search.final_test(), work, simulator, settings.folder)


def _run(
    settings: StudySettings, study: Study, work: Path, simulator: Simulator, folder: Path
) -> Progress:
    path = settings.file
    workers = Cluster(settings.cluster) if settings.cluster else settings.workers
    with ExitStack() as held:
        pool = held.enter_context(step_pool(simulator, workers))
        if not isinstance(workers, Cluster):
            held.enter_context(reserved(simulator))  # between drives too, while a model trains
        with Session(simulator, workers) as session:
            steps = make_plan(study, work, session, whole=not study.search)
            held.enter_context(claim(folder))
            progress = Progress(steps, folder)
            set_aside(folder, progress.rows())
            write_text(folder / SETTINGS_FILE, read_text(path, YAML_LIMIT_MB))

            def write_tables() -> None:
                progress.rows().write(folder)

            def write_page() -> Path:
                return write_report(study, path.stem, Rows.read(folder), folder)

            publish = _now_and_then(write_tables, write_page)
            if progress.waiting:
                publish()
            log.info(estimate.work_left(progress, max(pool.workers, len(simulator.carla))))
            if sources := estimate.to_record(progress):
                with claim(work / "data"):
                    meet_goals(session, [source.goal for source in sources], work / "data")
        runner = Runner(simulator, work / "logs")
        if isinstance(workers, Cluster):
            runner = replace(runner, own_server=bool(simulator.carla))
        elif pool.workers == 1 or progress.models_left() == 1:
            # One step at a time, each spread over the cores or the servers.
            pool, runner = Pool(1), replace(runner, workers=workers, in_worker=False)
        try:
            run_steps(progress, pool, runner, publish)
        finally:
            write_tables()
        report = write_page()
    if folder == settings.folder:  # a search's own scores are not its result
        log.info("\n%s", summary(study, Rows.read(folder), report))
    return progress


def _now_and_then(*writers: Callable[[], object]) -> Callable[[], None]:
    """Keeps the results up with the work, so that half a run is already useful."""
    due = dict.fromkeys(writers, 0.0)

    def publish() -> None:
        for write in writers:
            if (start := time.monotonic()) >= due[write]:
                write()
                due[write] = start + (time.monotonic() - start) / _WRITING_SHARE

    return publish
