"""Checking every byte of a dataset."""

from pathlib import Path

from tqdm import tqdm

from recordings.episode import open_episode
from recordings.frozen import frozen_in
from recordings.settings import VerifySettings
from recordings.store import dataset_files
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.settings import command_line, takes


@takes(VerifySettings, "data")
def verify(settings: VerifySettings) -> int:
    """The number of episodes, if all are intact. Otherwise the error names every faulty file."""
    files = dataset_files(data := settings.data)
    faults, frames = [], 0
    for path in tqdm(files, "Verifying", unit="episode", disable=None):
        try:
            frames += _check(path)
        except UserError as fault:
            faults.append(str(fault))
    if faults:
        raise UserError("\n".join([f"{len(faults):,} of {len(files):,} files failed.", *faults]))
    log.info(f"All {len(files):,} episodes in {data} are intact: {frames:,} frames.")
    log.info(f"Next, train a network on them: {command_line('fit', data=data)}")
    return len(files)


def _check(path: Path) -> int:
    episode = open_episode(path)
    if fault := frozen_in(episode, episode.read()):
        raise UserError(fault)
    if episode.info.name != path.stem:
        raise UserError(
            f"{path} holds the episode {episode.info.name}. "
            "Give it that name, or delete it if it is a copy."
        )
    return episode.info.frames
