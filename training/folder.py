"""Writing a model folder. Its card comes last, so a folder with a card is a finished model."""

import gc
from collections.abc import Callable
from pathlib import Path

from agents.model_card import CARD_FILE, FRAMES_FILE, KERAS_FILE, ONNX_FILE, ModelCard, load_card
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.files import claim, remove, write_text
from steerlab_common.identity import checksum
from steerlab_common.release import stamp
from steerlab_common.settings import command_line

TRAINER_FOLDER = "trainer"
"""What a user's trainer wrote, such as its own weights and logs."""

_TEST_TOWNS = ("Town02", "Town06")


def checkpoint_path(folder: Path, fingerprint: str) -> Path:
    return folder / f".checkpoint-{fingerprint}.npz"


def mark_as_ours(folder: Path, fingerprint: str) -> None:
    """For a model made with no checkpoint, should we be stopped before its card is written."""
    write_text(checkpoint_path(folder, fingerprint), "")


def write_once(folder: Path, fingerprint: str, make: Callable[[], ModelCard]) -> Path:
    """`make` writes the model's files and returns its card, unless that model is there already."""
    if _is_finished(folder, fingerprint):
        log.info(f"{folder} already holds the model for these settings and inputs.")
    else:
        with claim(folder):
            # Another command may have finished it before we had the lock.
            if not _is_finished(folder, fingerprint):
                _finish(folder, fingerprint, make)
        log.info(f"The model is in {folder}.")
    log.info(next_step(folder, load_card(folder)))
    return folder


def _is_finished(folder: Path, fingerprint: str) -> bool:
    """Any other model in the folder is refused."""
    if (folder / CARD_FILE).exists():
        if load_card(folder).fingerprint != fingerprint:
            raise UserError(
                f"{folder} holds a model made with other settings or data, or by another release. "
                "Choose another --out, or delete that folder."
            )
        return (folder / ONNX_FILE).is_file()
    ours = KERAS_FILE, ONNX_FILE, TRAINER_FOLDER, FRAMES_FILE
    others = [path for name in ours for path in folder.glob(name)]
    if others and not any(folder.glob(".checkpoint-*")):
        raise UserError(f"{others[0]} would be overwritten. Choose another --out.")
    return False


def _finish(folder: Path, fingerprint: str, make: Callable[[], ModelCard]) -> None:
    try:
        card = make()
    finally:
        gc.collect()  # TensorFlow's graphs are cycles, which would hold the pictures till later
    seal = {"fingerprint": fingerprint, "onnx_sha256": checksum(folder / ONNX_FILE), **stamp()}
    write_text(folder / CARD_FILE, card.model_copy(update=seal).model_dump_json(indent=2) + "\n")
    for path in folder.glob(".checkpoint-*"):
        remove(path)


def next_step(folder: Path, card: ModelCard) -> str:
    if card.camera is None:
        return (
            "Its data's camera is unknown, so it cannot be driven. Import the data again with "
            "steerlab recordings import --camera FILE, and train on that."
        )
    town = min(_TEST_TOWNS, key=lambda name: card.data.seen(name) == "seen")
    learnt_in = set(card.data.simulators or ["embedded"])
    command = command_line(
        "evaluate",
        town=town,
        model=folder,
        carla="127.0.0.1:2000" if "carla" in learnt_in else None,
        cross_simulator=not learnt_in & {"carla", "embedded"},
    )
    return f"Next, drive it: {command}"
