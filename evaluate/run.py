"""Drive a model or an agent along routes, and score it."""

import math
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from agents.choice import choose_agent
from agents.model import check_simulator
from agents.viewer import Viewer
from evaluate.drive import DriveJob, play
from evaluate.folder import REPORT_FILE, Evaluation, EvaluationInfo, Settings, open_evaluation
from evaluate.rules import RULES, load_rules
from evaluate.schedule import Schedule, check_deal
from evaluate.scoreboard import Result, Scoreboard
from evaluate.summary import log_summary
from scenarios.route_files import read_routes
from scenarios.routes import Route, generate_routes
from scenarios.towns import Town
from scenarios.weather import load_weathers
from simulator.choice import EMBEDDED, Simulator
from simulator.session import Session
from simulator.world import SimulatorError
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.executor import Workers
from steerlab_common.files import claim, digest, slug

DRIVES_LIMIT = 200_000


def evaluate(
    towns: Sequence[str | Path],
    *,
    model: Path | None = None,
    agent: str | None = None,
    routes: Path | None = None,
    route_count: int = 10,
    route_seed: int = 0,
    route_length_m: float = 400,
    weather: Sequence[str | Path] | None = None,
    deal_weather: bool = False,
    junctions: str | None = None,
    rules: str = "1.0",
    lights: str = "green",
    repeats: int = 1,
    video: bool = False,
    relied_on: bool = False,
    show: bool = False,
    baseline: bool = True,
    report: bool = True,
    cross_simulator: bool = False,
    seed: int = 0,
    out: Path | None = None,
    simulator: Simulator = EMBEDDED,
    workers: Workers = None,
) -> Evaluation:
    """Do the drives that `out` still lacks. The arguments are those of python -m evaluate.

    `baseline` has the expert drive the same routes, and `report` writes report.html.
    """
    asked = {
        "rules": load_rules(rules).name,
        "junctions": junctions or ("planned" if routes else "any"),
        "lights": lights,
        "repeats": repeats,
        "seed": seed,
        "video": video or relied_on,
        "relied_on": relied_on,
        "baseline": baseline,
    }
    settings, weathers = Settings.checked(asked, "evaluate"), load_weathers(weather or ())
    entrant = choose_agent(model, agent)
    if relied_on and entrant.model is None:
        raise UserError("--relied-on looks inside a network, so it needs a --model.")
    if show:
        Viewer()  # refuses at once where there is no display
    with Session(simulator, 1 if show else entrant.workers(workers)) as session:
        loaded = _each_name_once(session.towns(towns))
        if card := entrant.card:
            check_simulator(card, session.label, cross_simulator)
        weathers_each = 1 if deal_weather else len(weathers) or 1
        if routes:
            chosen, notes = _from_file(Path(routes), loaded)
            _check_size(len(chosen), weathers_each, repeats)
        else:
            _check_size(len(loaded), route_count, weathers_each, repeats)
            generated = (
                generate_routes(t, route_count, route_seed, route_length_m) for t in loaded
            )
            chosen, notes = [route for town in generated for route in town], []
        for town in loaded if deal_weather else ():
            check_deal(town.name, sum(r.town == town.name for r in chosen), len(weathers))
        schedule = Schedule(
            entrant, settings, session.label, loaded, (*chosen,), (*notes,), weathers, deal_weather
        )
        info = schedule.info()
        folder = Path(out) if out else _default_folder(info)
        with claim(folder):
            evaluation = open_evaluation(folder, info, loaded, generated=() if routes else chosen)
            _drive_the_rest(session, evaluation, list(schedule.jobs(evaluation, show)))
            if report and not (folder / REPORT_FILE).exists():
                from evaluate.report.page import write_report

                write_report(folder)
    log_summary(evaluation, session.retries)
    return evaluation


def _drive_the_rest(session: Session, evaluation: Evaluation, jobs: list[DriveJob]) -> None:
    """The scores are written before and after, so an unfinished folder always says that it is."""
    folder, info = evaluation.folder, evaluation.info
    board = Scoreboard(evaluation, RULES[info.rules])
    board.judge_saved([*info.drives, *info.expert_drives])
    if done := len(board.results):
        log.info("%d of %d drives are already in %s.", done, len(jobs), folder)
    if todo := [job for job in jobs if job.name not in board.results]:
        (folder / REPORT_FILE).unlink(missing_ok=True)
        board.write(folder)
    outcomes = tqdm(
        session.run(play, todo), total=len(jobs), initial=done, unit="drive", disable=None
    )
    try:
        for job, outcome in outcomes:
            if isinstance(outcome, SimulatorError):
                outcome = Result.of_failed_simulator(outcome)
            board.results[job.name] = outcome
    finally:
        board.write(folder)


def _from_file(path: Path, towns: Sequence[Town]) -> tuple[list[Route], list[str]]:
    files = [read_routes(path, town) for town in towns]
    return [r for file in files for r in file.routes], [n for file in files for n in file.notes]


def _check_size(*counts: int) -> None:
    if min(counts) < 1:
        raise UserError("An evaluation needs at least one town and one route.")
    if (drives := math.prod(counts)) > DRIVES_LIMIT:
        raise UserError(f"That makes {drives:,} drives, and the limit is {DRIVES_LIMIT:,}.")


def _each_name_once(towns: tuple[Town, ...]) -> tuple[Town, ...]:
    if len({town.name.casefold() for town in towns}) < len(towns):
        raise UserError("Two of these maps have the same name. Rename one, or evaluate them apart.")
    return towns


def _default_folder(info: EvaluationInfo) -> Path:
    towns = slug("_".join(town.name for town in info.towns))
    settings = digest(info.model_dump(exclude={"notes"}))[:8]
    return Path("results", f"{slug(info.driver)}-{towns}-{settings}")
