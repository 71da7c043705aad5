"""Record what a study lacks, train and drive each of its cells, and compare them."""

import time
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import psutil

from collect.run import meet_goals
from simulator.carla.locks import reserved
from simulator.choice import EMBEDDED, Simulator
from simulator.session import Session
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.executor import Cluster, Pool, Workers
from steerlab_common.files import claim, confined
from study import estimate
from study.jobs import Workbench
from study.ledger import Ledger
from study.plan import make_plan
from study.publisher import Publisher
from study.release import check_release, mark_release
from study.report import study_folder, summary
from study.rows import Rows
from study.settings import Study, find_study
from study.steps import Drive, Step, Train

WORKER_MEMORY_GB = 3


@dataclass(frozen=True)
class Outcome:
    folder: Path
    runs: pd.DataFrame  # runs.csv
    finished: bool


def run_study(
    study: str | Path,
    *,
    out: Path | None = None,
    work: Path | None = None,
    dry_run: bool = False,
    simulator: Simulator = EMBEDDED,
    workers: Workers = None,
) -> Outcome:
    """Do what is missing of a study file, or of a shipped study.

    The tables and the report go to `out`. Recordings, models and evaluations go to `work`, which
    is `out` unless given, and which studies can share. A failed cell is a row, not an exception.
    """
    path = find_study(study)
    settings, folder = Study.from_yaml(path), study_folder(path, out)
    work = Path(work or folder).resolve()
    check_release(work)
    simulator = replace(simulator, maps=simulator.maps and Path(simulator.maps).resolve())
    if dry_run:
        with Session(simulator, 1) as session:
            ledger = Ledger(make_plan(settings, path.parent, work, session), folder)
        count = len(simulator.carla) or _local_workers(workers)
        log.info("%s\n\nWorkers: %d", estimate.cell_states(ledger), count)
        log.info(estimate.work_left(ledger, count))
    else:
        ledger = _carry_out(settings, path, folder, work, simulator, workers)
    rows = ledger.rows()
    return Outcome(folder, rows.runs, rows.finished)


def _carry_out(
    study: Study, path: Path, folder: Path, work: Path, simulator: Simulator, workers: Workers
) -> Ledger:
    with ExitStack() as held:
        pool = held.enter_context(_cell_pool(simulator, workers))
        if not isinstance(workers, Cluster):
            held.enter_context(reserved(simulator))  # between drives too, while a model trains
        with Session(simulator, workers) as session:
            plan = make_plan(study, path.parent, work, session)
            held.enter_context(claim(folder))
            held.enter_context(confined(work))
            mark_release(work)
            ledger = Ledger(plan, folder)
            publisher = Publisher(study, path, ledger, folder)
            log.info(estimate.work_left(ledger, max(pool.workers, len(simulator.carla))))
            if sources := estimate.to_record(ledger):
                with claim(work / "data"):
                    meet_goals(session, [source.goal for source in sources], work / "data")
        bench = Workbench(simulator, work / "logs")
        if isinstance(workers, Cluster):
            bench = replace(bench, own_server=bool(simulator.carla))
        elif pool.workers == 1 or ledger.models_left() == 1:
            # One step at a time, each spread over the cores or the servers.
            pool, bench = Pool(1), replace(bench, workers=workers, in_worker=False)
        try:
            _run_steps(ledger, pool, bench, publisher)
        finally:
            publisher.write_tables()
        report = publisher.write_report()
    log.info("\n%s", summary(study, Rows.read(folder), report))
    return ledger


def _cell_pool(simulator: Simulator, workers: Workers) -> Pool:
    """Where steps run side by side. Without a cluster, CARLA's servers take one step together."""
    if not isinstance(workers, Cluster):
        return Pool(1 if simulator.carla else _local_workers(workers))
    with ExitStack() as cleanup:
        pool = cleanup.enter_context(Pool(workers))
        if simulator.carla and not pool.offers(Drive.RESOURCE):
            raise UserError(
                "No worker of this cluster offers a CARLA server. "
                "Start some with --resources CARLA=1, each with its own $CARLA_SERVER."
            )
        cleanup.pop_all()
    return pool


def _local_workers(workers: Workers) -> int:
    if isinstance(workers, int):
        return workers
    room = psutil.virtual_memory().total // (WORKER_MEMORY_GB * 10**9)
    return max(1, min(Pool().workers, room))


def _run_steps(ledger: Ledger, pool: Pool, bench: Workbench, publisher: Publisher) -> None:
    def needs(step: Step) -> str | None:
        wanted = pool.offers(step.RESOURCE) if isinstance(step, Train) else bench.own_server
        return step.RESOURCE if wanted else None

    costs = {folder: estimate.cost(step).seconds for folder, step in ledger.waiting.items()}
    started, done_s = time.monotonic(), 0.0
    outcomes = pool.outcomes(bench.perform, ledger.ready(), then=ledger.freed_by, needs=needs)
    for step, fault in outcomes:
        if fault is None:
            ledger.finish(step)
            done_s += costs[step.folder]
        else:
            ledger.fail(step, str(fault))
        line = f"[{len(costs) - len(ledger.waiting)}/{len(costs)}] {step}: "
        line += "done." if fault is None else f"FAILED. {fault}"
        if ledger.waiting and done_s:
            # The other workers are about half-way through a step that does not count yet.
            in_hand_s = (min(pool.workers, len(ledger.waiting)) - 1) * costs[step.folder] / 2
            pace = (time.monotonic() - started) / (done_s + in_hand_s)
            left_s = pace * sum(costs[folder] for folder in ledger.waiting)
            line += f" About {estimate.duration(left_s)} left."
        log.info(line)
        if fault or isinstance(step, Drive):
            publisher.update()
