"""Records what a dataset lacks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from agents.viewer import Viewer
from collect.goal import Goal, Quota
from collect.record import Job, record
from recordings.episode import Episode
from recordings.mix import SURPLUS, SURPLUS_LIMIT, frames_to_record
from scenarios.camera import Camera, load_camera
from scenarios.compositions import Composition, load_composition
from scenarios.maneuvers import DAGGER, MANEUVERS, maneuver_names
from scenarios.towns import load_town
from scenarios.weather import load_weather, load_weathers
from simulator.choice import EMBEDDED, Simulator
from simulator.session import Session
from simulator.world import SimulatorError
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.executor import Workers
from steerlab_common.files import claim
from steerlab_common.tables import show_table

DEFAULT_FRAMES = 3000


def collect(
    towns: Sequence[str | Path],
    maneuvers: Sequence[str] | None = None,
    *,
    frames: int | None = None,
    composition: Composition | str | int | Path | None = None,
    size: int | None = None,
    surplus: int | None = None,
    weather: Sequence[str | Path] = ("train",),
    camera: Camera | str | Path | None = None,
    side_cameras: bool = False,
    driver: Path | None = None,
    cross_simulator: bool = False,
    seed: int = 0,
    out: Path = Path("data"),
    show: bool = False,
    simulator: Simulator = EMBEDDED,
    workers: Workers = None,
) -> list[Episode]:
    """Record `frames` of each maneuver in each town, or what a composition needs at a size.

    Returns the episodes that meet this goal, which are the same whatever else `out` holds.
    """
    wanted = _frames_wanted(maneuvers, frames, composition, size, surplus, driver)
    weathers = load_weathers(weather)
    if Path(out).is_file():
        raise UserError(f"--out {out} is a file, and a dataset is a folder. Name a folder.")
    if show:
        Viewer()  # refuses now, not in a worker, if there is no display
    with Session(simulator, 1 if show else workers) as session:
        found = session.towns(towns)
        chosen = camera if camera is None or isinstance(camera, Camera) else load_camera(camera)
        if driver is not None:
            chosen = _drivers_camera(driver, chosen, session.label, cross_simulator)
        flags = _as_typed(towns, weather, camera, driver, simulator)
        per_town = composition is None
        goal = Goal(
            found, weathers, wanted, chosen or Camera(), side_cameras, seed, driver, per_town, flags
        )
        with claim(Path(out)):
            (episodes,) = meet_goals(session, [goal], Path(out), show=show)
    return episodes


def meet_goals(
    session: Session, goals: Sequence[Goal], data: Path, *, show: bool = False
) -> list[list[Episode]]:
    """Record what the goals lack, each episode once, and return each goal's episodes."""
    by_goal = [list(goal.quotas(session.label, data)) for goal in goals]
    _report_gaps(goals)
    # Of two quotas on one series, the smaller is the beginning of the larger.
    everything = sorted((quota for quotas in by_goal for quota in quotas), key=lambda q: q.frames)
    largest = list({quota.series.key: quota for quota in everything}.values())
    new, dropped = _record(session, largest, data, show)
    for quota in everything:
        quota.missing_numbers()
    log.info("%s\nThe episodes are in %s.", show_table(_summary(largest, new, dropped)), data)
    return [[episode for quota in quotas for episode in quota.episodes] for quotas in by_goal]


def _record(
    session: Session, quotas: list[Quota], data: Path, show: bool
) -> tuple[Counter[str], Counter[str]]:
    """Frames recorded and tries dropped, by maneuver.

    An episode's length is known only once it is played, so this goes in rounds of those that are
    sure to be needed. That way the dataset does not depend on the number of workers.
    """
    new: Counter[str] = Counter()
    dropped: Counter[str] = Counter()
    left = {quota.series.key: quota.lacking for quota in quotas if quota.missing_numbers()}
    with tqdm(total=sum(left.values()), unit=" frames", desc="Recording", disable=None) as bar:
        # A server is slow to load a town, so each is finished before the next.
        for town in dict.fromkeys(quota.series.town for quota in quotas):
            here = [quota for quota in quotas if quota.series.town == town]
            while jobs := [Job(q.series, n, data, show) for q in here for n in q.missing_numbers()]:
                for job, result in session.run(record, jobs):
                    if isinstance(result, SimulatorError):
                        raise result
                    new[job.series.maneuver.name] += result.frames
                    dropped[job.series.maneuver.name] += result.dropped
                    bar.update(min(result.frames, max(left[job.series.key], 0)))
                    left[job.series.key] -= result.frames
    return new, dropped


def _summary(quotas: list[Quota], new: Counter[str], dropped: Counter[str]) -> pd.DataFrame:
    rows = []
    for name in dict.fromkeys(quota.series.maneuver.name for quota in quotas):
        episodes = [e for q in quotas if q.series.maneuver.name == name for e in q.episodes]
        frames = sum(episode.info.frames for episode in episodes)
        rows.append((name, len(episodes), frames, new[name], dropped[name]))
    table = pd.DataFrame(rows, columns=["maneuver", "episodes", "frames", "new frames", "dropped"])
    table.loc[len(table)] = ["all", *table.iloc[:, 1:].sum()]
    return table


def _report_gaps(goals: Iterable[Goal]) -> None:
    gaps = {
        (town.name, maneuver): None
        for goal in goals
        for maneuver in maneuver_names(goal.frames)
        for town in goal.towns
        if town not in goal.towns_for(maneuver)
    }
    for town, maneuver in gaps:
        log.info("%s has no place for %s, so the other towns record it.", town, maneuver)


def _frames_wanted(
    maneuvers: Sequence[str] | None,
    frames: int | None,
    composition: Composition | str | int | Path | None,
    size: int | None,
    surplus: int | None,
    driver: Path | None,
) -> dict[str, int]:
    if min(n for n in (frames, size, 1) if n is not None) < 1:
        raise UserError("--frames and --size are at least 1.")
    if surplus is not None and (size is None or not 1 <= surplus <= SURPLUS_LIMIT):
        raise UserError(f"--surplus is from 1 to {SURPLUS_LIMIT}, and goes with --size.")
    if composition is None and size is None:
        names = maneuver_names(maneuvers or ([DAGGER] if driver else ["all"]))
        wanted = dict.fromkeys(names, frames or DEFAULT_FRAMES)
    elif composition is None or size is None or maneuvers or frames:
        raise UserError("Give --composition with --size, or else --maneuver with --frames.")
    else:
        mix = composition if isinstance(composition, Composition) else load_composition(composition)
        surplus = surplus or SURPLUS
        wanted = frames_to_record(mix.spelt_as(MANEUVERS), size, surplus)
        log.info(
            "Composition %s at %s frames needs %s: %d for each one sampled, and validation frames.",
            *(mix.name, f"{size:,}", f"{sum(wanted.values()):,}", surplus),
        )
    if driver and DAGGER not in wanted:
        raise UserError("--driver drives only the dagger maneuver, which was not asked for.")
    return wanted


def _drivers_camera(driver: Path, asked: Camera | None, label: str, cross: bool) -> Camera:
    from agents.model import NetworkAgent, check_simulator

    network = NetworkAgent(driver)
    check_simulator(network.card, label, cross)
    if asked not in (None, network.camera):
        raise UserError(f"{driver} sees through the camera {network.camera}. Leave out --camera.")
    return network.camera


def _as_typed(
    towns: Sequence[str | Path],
    weather: Sequence[str | Path],
    camera: object,
    driver: Path | None,
    simulator: Simulator,
) -> dict[str, str]:
    """The files behind the names, so that a shortage can print the command that mends it."""
    flags = {f"town {load_town(t).name}": str(t) for t in towns if Path(t).suffix}
    flags |= {f"weather {load_weather(w).name}": str(w) for w in weather if Path(w).suffix}
    given = {
        "camera": isinstance(camera, str | Path) and camera,
        "driver": driver,
        "maps": simulator.maps,
        "carla": simulator.carla and simulator.carla[0],
    }
    return flags | {flag: str(value) for flag, value in given.items() if value}
