"""Do the drills that a folder still lacks."""

from pathlib import Path

import pandas as pd
from tqdm import tqdm

from agents.choice import AgentSpec
from evaluate.drills.batches import Batch, play_batch, read_batch
from evaluate.drills.folder import BATCHES, DRILLS_FILE, DrillEvaluation, DrillsInfo, drill_table
from evaluate.drills.report import write_report
from evaluate.drills.schedule import DrillSchedule
from evaluate.driving.schedule import model_notes
from evaluate.folder import REPORT_FILE, default_folder
from evaluate.scoring.metrics import Metric
from evaluate.settings import EvaluateSettings
from simulator.session import Session
from simulator.world import SimulatorError
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.files import claim, remove
from steerlab_common.registry import Registry
from steerlab_common.tables import write_csv


def run_drills(
    session: Session,
    schedule: DrillSchedule,
    driver: AgentSpec,
    metrics: Registry[Metric],
    settings: EvaluateSettings,
) -> DrillEvaluation:
    speeds_kmh = driver.card.data.speeds_kmh if driver.card and driver.uses_pedals else ()
    if speeds_kmh and settings.speed not in speeds_kmh:
        raise UserError(
            f"{driver.name} chooses its own speed, and learnt to cruise at {speeds_kmh[0]:g} km/h. "
            f"Drills compare it with the expert, so give --speed {speeds_kmh[0]:g}."
        )
    notes = model_notes(driver, schedule.towns, schedule.simulator, settings.speed)
    info = DrillsInfo.of(schedule, driver, notes).measuring(metrics)
    folder = settings.out or default_folder(f"{driver.name}-drills", schedule.towns, info.identity)
    evaluation = DrillEvaluation(folder, info)
    paths = {batch.name: evaluation.batch_path(batch.name) for batch in schedule.batches}
    with claim(folder):
        info.check_folder(folder, [DRILLS_FILE, BATCHES])
        # Scores go first, so that a kill cannot leave old ones under an edited metric's name.
        remove(folder / REPORT_FILE)
        remove(folder / DRILLS_FILE)
        info.write(folder)
        todo = [batch for batch in schedule.batches if not paths[batch.name].exists()]
        try:
            _play(session, [(batch, driver, paths[batch.name]) for batch in todo], schedule)
        finally:
            played = _read([path for path in paths.values() if path.exists()])
            write_csv(drill_table(schedule.drills, played, info, metrics), folder / DRILLS_FILE)
        if evaluation.finished and not evaluation.drills["driven"].any():
            raise UserError(
                "The expert itself fails every one of these drills, so there is no score. Give "
                "the skills milder starts, or more seconds."
            )
        if settings.report:
            write_report(evaluation, schedule, played, driver)
    return evaluation


def _play(
    session: Session, jobs: list[tuple[Batch, AgentSpec, Path]], schedule: DrillSchedule
) -> None:
    total = len(schedule.drills)
    if done := total - sum(len(batch.weathers) for batch, *_ in jobs):
        log.info("%d of %d drills are already done.", done, total)
    with tqdm(total=total, initial=done, unit="drill", disable=None) as bar:
        for (batch, *_), outcome in session.run(play_batch, jobs):
            if isinstance(outcome, SimulatorError):
                log.warning("The simulator failed in drills of %s: %s", batch.skill.name, outcome)
            bar.update(len(batch.weathers))


def _read(paths: list[Path]) -> pd.DataFrame:
    if not paths:
        return pd.DataFrame({"town": [], "drill": []}, dtype="str")
    return pd.concat(map(read_batch, paths), ignore_index=True)
