"""`steerlab evaluate --on DATASET`"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from agents.choice import EXPERT, AgentSpec, choose_agents
from agents.model_card import FRAMES_FILE
from evaluate.folder import REPORT_FILE, refuse_other_scores, write_about
from evaluate.recorded.page import write_report
from evaluate.recorded.result import RecordedTest
from evaluate.recorded.steering import Job, steer_episode
from evaluate.settings import EvaluateSettings
from recordings.episode import Episode
from recordings.store import read_datasets
from scenarios.vehicle import FULL_LOCK_DEG
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.executor import Pool
from steerlab_common.files import claim, slug
from steerlab_common.identity import identity
from steerlab_common.settings import command_line
from steerlab_common.tables import read_csv, write_csv
from training.folder import next_step
from training.learning.errors import readable_errors

INFO_FILE = "recorded.json"
_FILES = (INFO_FILE, "frames.csv", "maneuvers.csv", REPORT_FILE)


def evaluate_on(data: Path, settings: EvaluateSettings) -> RecordedTest:
    episodes = read_datasets(data)
    (driver,) = choose_agents(settings.model, settings.agent)
    if driver == EXPERT:
        raise UserError(
            "The expert steers by the map, not by pictures. Give a --model or an agent."
        )
    if driver.agent:
        _check_cameras(driver, episodes, data)
    key = identity(driver, [episode.checksum for episode in episodes])
    name = f"{slug(driver.name)}-on-{slug(data.resolve().name)}-{key[:8]}"
    with claim(folder := settings.out or Path("results", name)):
        refuse_other_scores(folder / INFO_FILE, key, _FILES)
        frames = _steer(driver, episodes, settings)
        frames["in_training"] = _in_training(driver, frames)
        result = RecordedTest(
            folder, driver.name, data, frames, [*_notes(driver, episodes, frames)]
        )
        _write(result, key)
        if settings.report:
            write_report(result, driver, episodes, folder / REPORT_FILE)
    log.info(f"{driver.name} on {len(frames):,} recorded frames of {data}. Nothing was driven.")
    errors = readable_errors(result.maneuvers)
    log.info(f"Mean steering error, where 1 turns the wheels {FULL_LOCK_DEG:g}°:\n{errors}")
    for sentence in (*result.findings(), *result.notes):
        log.info(sentence)
    log.info(f"Results: {folder / REPORT_FILE if settings.report else folder}")
    if driver.model and (card := driver.card):
        log.info(next_step(settings.model[0] if settings.model else driver.model, card))
    elif isinstance(agent := settings.agent and settings.agent[0], str):
        log.info(f"Next, drive it: {command_line('evaluate', town='Town02', agent=agent)}")
    return result


def _check_cameras(driver: AgentSpec, episodes: Sequence[Episode], data: Path) -> None:
    """Errors through another camera would say nothing of the driver."""
    own = driver.camera
    if unknown := [episode for episode in episodes if episode.info.camera is None]:
        raise UserError(
            f"The camera of {unknown[0].path} is unknown, and {driver.name} sees through {own}. "
            "Import the frames to a new --out with --camera FILE."
        )
    for episode in episodes:
        theirs, ours = episode.info.camera, own.model_dump(exclude={"side_offset_m"})
        if differs := [name for name, value in ours.items() if getattr(theirs, name) != value]:
            pairs = (f"{name} is {getattr(theirs, name)} and not {ours[name]}" for name in differs)
            raise UserError(
                f"{data} was recorded through another camera than that of {driver.name}: in "
                f"{episode.path.name}, {', '.join(pairs)}. Record the training data through this "
                "one, with steerlab collect --camera FILE, or test on frames of its own."
            )


def _steer(
    driver: AgentSpec, episodes: Sequence[Episode], settings: EvaluateSettings
) -> pd.DataFrame:
    total = sum(episode.info.frames for episode in episodes)
    # A worker takes as long to start as a network takes over a thousand frames.
    workers = driver.workers(settings.workers) or (1 if total < 2000 else None)
    parts = []
    with Pool(workers) as pool, tqdm(total=total, unit=" frames", disable=None) as bar:
        for _, part in pool.run(steer_episode, [Job(driver, episode) for episode in episodes]):
            parts.append(part)
            bar.update(len(part))
    return pd.concat(parts).sort_values(["episode", "frame"], ignore_index=True)


def _in_training(driver: AgentSpec, frames: pd.DataFrame) -> pd.Series:
    """For each frame: yes, nearby (its episode gave training another frame), no or unknown."""
    listed = pd.DataFrame()
    if driver.model and (path := driver.model / FRAMES_FILE).is_file():
        listed = read_csv(path)
    listed = listed.reindex(columns=["episode", "frame", "split", "picture"]).astype(str).fillna("")
    trained = listed[listed["split"] != "validation"]
    places = frames["episode"] + "/" + frames["frame"].astype(str)
    same = places.isin(trained["episode"] + "/" + trained["frame"])
    same |= frames["picture"].isin(trained["picture"])
    nearby = same.groupby(frames["episode"]).transform("any")
    # Format 1 lists no pictures, and an import may bring the same ones under any name.
    renamed = trained["episode"][trained["picture"] == ""].str.startswith("import-").any()
    has_parent = (card := driver.card) and card.data.parent
    unlisted = trained.empty or (has_parent and not trained["split"].eq("parent").any())
    others = pd.Series("unknown" if renamed or unlisted else "no", frames.index)
    return others.mask(nearby, "nearby").mask(same, "yes")


def _notes(driver: AgentSpec, episodes: Sequence[Episode], frames: pd.DataFrame) -> Iterator[str]:
    infos, counts = [episode.info for episode in episodes], frames["in_training"].value_counts()
    if trained := counts.get("yes", 0):
        yield (
            f"It was trained on {trained:,} of these frames, and {counts.get('nearby', 0):,} more "
            "share an episode with those, so these figures flatter it."
        )
    elif "unknown" in counts:
        yield "Whether it was trained on these frames is unknown."
    else:
        yield "It was trained on none of these pictures."
    if card := driver.card:
        towns = sorted({(info.town, info.map_hash or "") for info in infos if info.town})
        for verdict, words in (("seen", "It was"), ("unseen", "It was not")):
            if names := {town for town, digest in towns if card.data.seen(town, digest) == verdict}:
                yield f"{words} trained in {', '.join(sorted(names))}."
    if "embedded" in {info.simulator for info in infos}:
        yield "Pictures of the embedded simulator are not CARLA's."
    if locks := sorted({info.full_lock_deg for info in infos} - {FULL_LOCK_DEG}):
        angles = " and ".join(f"{lock:g}°" for lock in locks)
        yield f"Labels were converted from a full lock of {angles} to {FULL_LOCK_DEG:g}°."
    if driver.uses_command and not all(info.has_commands for info in infos):
        yield "It takes turn commands, and was given 'follow' on frames that have none."


def _write(result: RecordedTest, key: str) -> None:
    write_about(
        result.folder / INFO_FILE,
        key,
        driver=result.driver,
        dataset=str(result.dataset),
        frames=len(result.frames),
        holds_pct=result.holds_pct,
        answers_pct=result.answers_pct,
        notes=result.notes,
    )
    write_csv(result.frames, result.folder / "frames.csv")
    write_csv(result.maneuvers, result.folder / "maneuvers.csv")
