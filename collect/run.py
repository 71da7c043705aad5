"""Records what a dataset lacks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from agents.choice import AgentSpec, agents_released, choose_agent
from agents.viewer import Viewer
from collect.goal import Goal, Quota
from collect.record import Job, record
from collect.settings import FRAMES, CollectSettings
from recordings.episode import Episode
from recordings.mix import frames_to_record
from recordings.store import episode_files, open_episode
from scenarios.camera import Camera
from scenarios.compositions import load_composition, spelt_out
from scenarios.maneuvers import DAGGER, MANEUVERS, Maneuver, choose_maneuvers, read_maneuvers
from scenarios.town_shares import TownShares
from scenarios.towns import load_town
from scenarios.weather import load_weather
from simulator.session import Session
from simulator.world import SimulatorError
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.files import claim
from steerlab_common.identity import identity
from steerlab_common.records import is_yaml
from steerlab_common.registry import Registry
from steerlab_common.settings import command_line, takes
from steerlab_common.tables import show_table


@takes(CollectSettings, "town", "maneuver")
@agents_released()
def collect(settings: CollectSettings) -> list[Episode]:
    """Record `frames` of each maneuver in each town, or what a composition needs at a size.

    Returns the episodes that meet this goal, which are the same whatever else `out` holds.
    """
    maneuvers, frames = _frames_wanted(settings)
    _refuse_redefined([maneuvers[name] for name in frames if name not in MANEUVERS], settings.out)
    driver = _driver(settings.driver)
    if settings.show:
        Viewer()  # refuses now, not in a worker, if there is no display
    workers = driver.workers(settings.workers) if driver else settings.workers
    with Session(settings.simulator, 1 if settings.show else workers) as session:
        goal = Goal.of(
            settings,
            session.towns(settings.town),
            frames,
            camera=driver and _drivers_camera(settings, driver, session.label),
            driver=driver,
            per_town=settings.size is None,
            flags=_as_typed(settings),
            maneuvers=maneuvers,
        )
        if goal.town_shares:
            goal.town_shares.check_used(town.name for town in goal.towns)
        with claim(settings.out):
            (episodes,) = meet_goals(session, [goal], settings.out, show=settings.show)
    log.info("Next, train a network on them: %s", _next_command(settings))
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
        for maneuver in goal.frames
        for town in goal.towns
        if town not in goal.towns_for(maneuver)
    }
    for town, maneuver in gaps:
        log.info("%s has no place for %s, so the other towns record it.", town, maneuver)


def _frames_wanted(settings: CollectSettings) -> tuple[Registry[Maneuver], dict[str, int]]:
    """The known maneuvers, the user's among them, and the frames of each that is wanted."""
    usual = DAGGER if settings.driver is not None else "all"
    maneuvers, names = choose_maneuvers(settings.maneuver or [usual])
    if settings.size is None:
        wanted = dict.fromkeys(names, settings.frames or FRAMES)
    elif any(not is_yaml(name) for name in settings.maneuver or ()):
        raise UserError(
            "--composition says which maneuvers to record. Beside it, --maneuver takes only the "
            "files that define your own."
        )
    else:
        mix = load_composition(settings.composition)
        wanted = frames_to_record(mix.spelt_as(maneuvers), settings.size, settings.surplus)
        if settings.maneuver and not wanted.keys() & names:
            settings.refuse(["maneuver"], "with a composition that has none of its maneuvers")
        log.info(
            "To train on %s frames of composition %s, %s are needed: %d for each one that is "
            "sampled, since neighbouring frames are nearly equal, and some for validation.",
            *(f"{settings.size:,}", mix.name, f"{sum(wanted.values()):,}", settings.surplus),
        )
    if all(maneuvers[name].driven_m is None for name in wanted):
        settings.refuse(["driver"], f"without the {DAGGER} maneuver, which is the one it drives")
    return maneuvers, wanted


def _refuse_redefined(own: Sequence[Maneuver], data: Path) -> None:
    """Training goes by a maneuver's name, so it would mix the old frames with the new."""
    for maneuver in own:
        for path in (path for path in episode_files(data) if f"-{maneuver.name}-" in path.name):
            info = open_episode(path).info
            stored = info.maneuver == maneuver.name and info.settings.get("maneuver")
            if stored and identity(Maneuver.checked(stored, path)) != identity(maneuver):
                raise UserError(
                    f"{data} holds {maneuver.name} as it was defined before, and training would "
                    "mix the two. Rename the maneuver, or record to another --out."
                )


def _driver(given: object) -> AgentSpec | None:
    if given is None:
        return None
    is_model = isinstance(given, str | Path) and (":" not in str(given) or Path(given).is_dir())
    return choose_agent(Path(str(given)), None) if is_model else choose_agent(None, given)


def _drivers_camera(settings: CollectSettings, driver: AgentSpec, simulator: str) -> Camera:
    if card := driver.card:
        from agents.model import check_simulator

        check_simulator(card, simulator, settings.cross_simulator)
    if settings.chosen_camera not in (None, driver.camera):
        raise UserError(
            f"{driver.name} sees through the camera {driver.camera}. Leave out --camera."
        )
    return driver.camera


def _as_typed(settings: CollectSettings) -> dict[str, str]:
    """The files behind the names, so that a shortage can print the command that mends it."""
    flags = {f"town {load_town(t).name}": t for t in settings.town if Path(t).suffix}
    flags |= {f"weather {load_weather(w).name}": w for w in settings.weather if Path(w).suffix}
    for file in (given for given in settings.maneuver or () if Path(given).suffix):
        flags |= {f"maneuver {name}": file for name in read_maneuvers(Path(file))}
    given = {
        "camera": settings.camera,
        "driver": settings.driver,
        "maps": settings.maps,
        "carla": next(iter(settings.simulator.carla), None),
    }
    return flags | {
        key: str(value) for key, value in given.items() if isinstance(value, str | Path)
    }


def _next_command(settings: CollectSettings) -> str:
    mix = settings.size and load_composition(settings.composition).as_flag
    data = None if settings.out == Path("data") else settings.out
    shares = settings.town_shares and spelt_out(TownShares.load(settings.town_shares).weights)
    return command_line("fit", data=data, composition=mix, size=settings.size, town_shares=shares)
