"""Score models or agents on routes, on drills or on recorded frames."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from agents.choice import AgentSpec, agents_released, choose_agents
from agents.model import check_simulator
from agents.viewer import Viewer
from evaluate.comparison import compare, comparison_folder
from evaluate.drills import report as drill_report
from evaluate.drills.run import run_drills
from evaluate.drills.schedule import DrillSchedule, make_drill_schedule
from evaluate.driving.run import run_routes
from evaluate.driving.schedule import Schedule, make_schedule
from evaluate.folder import default_folder
from evaluate.report.terminal import log_summary
from evaluate.scoring.users_metrics import choose_metrics
from evaluate.settings import EvaluateSettings
from simulator.session import Session
from steerlab_common.identity import identity
from steerlab_common.settings import takes


@takes(EvaluateSettings, "town")
@agents_released()
def evaluate(settings: EvaluateSettings) -> Any:
    """Do the drives that `out` still lacks, and score them all.

    The result has its `folder`, and its tables as DataFrames: `routes`, with a row for each drive;
    with `drills`, `drills` and `skills`; with `on`, `frames` and `maneuvers`; and for several
    drivers, `differences`, beside each one's own result in `evaluations`.
    """
    if settings.on:
        from evaluate.recorded.run import evaluate_on

        return evaluate_on(settings.on, settings)
    metrics = choose_metrics(settings.metric or ())
    drivers = choose_agents(settings.model, settings.agent)
    if settings.show:
        Viewer()  # refuses at once where there is no display
    workers = next(filter(None, (driver.workers(settings.workers) for driver in drivers)), None)
    with Session(settings.simulator, 1 if settings.show else workers) as session:
        schedule = _schedule(settings, session, drivers)
        for card in filter(None, (driver.card for driver in drivers)):
            check_simulator(card, session.label, settings.cross_simulator)
        runner: Any = run_drills if settings.drills else run_routes
        run = partial(runner, session, schedule)
        if len(drivers) > 1:
            key = identity(schedule, [(driver.name, driver) for driver in drivers])
            folder = settings.out or default_folder("comparison", schedule.towns, key)
            with comparison_folder(folder, drivers) as folders:
                results = {
                    name: run(driver, metrics, settings.model_copy(update={"out": out}))
                    for driver, (name, out) in zip(drivers, folders.items(), strict=True)
                }
                return compare(folder, results, settings)
        result = run(drivers[0], metrics, settings)
    if isinstance(schedule, DrillSchedule):
        drill_report.log_summary(result, schedule, drivers[0])
    else:
        log_summary(result, session.retries)
    return result


def _schedule(
    settings: EvaluateSettings, session: Session, drivers: Sequence[AgentSpec]
) -> Schedule | DrillSchedule:
    towns = session.towns(settings.town)
    if not settings.drills:
        return make_schedule(settings, towns, session.label)
    # The expert is a reference, so unless told otherwise it does the drills that any driver does.
    asked = bool(settings.skill) or any(driver.agent for driver in drivers)
    with_commands = asked and all(driver.uses_command for driver in drivers)
    with_pedals = asked and all(driver.uses_pedals for driver in drivers)
    return make_drill_schedule(settings, towns, session.label, with_commands, with_pedals)
