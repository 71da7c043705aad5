"""Writing a model folder. Its card comes last, so a folder with a card is a finished model."""

from pathlib import Path

from agents.model_card import CARD_FILE, KERAS_FILE, ONNX_FILE, ModelCard, load_card, onnx_checksum
from steerlab_common.errors import UserError
from steerlab_common.files import write_text
from steerlab_common.release import stamp


def unfinished_work(folder: Path) -> list[Path]:
    return list(folder.glob(".checkpoint-*"))


def checkpoint_path(folder: Path, fingerprint: str) -> Path:
    return folder / f".checkpoint-{fingerprint}.npz"


def is_finished(folder: Path, fingerprint: str) -> bool:
    """Whether this very model is there already. Any other model in the folder is refused."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file, and a model is a folder. Choose another --out.")
    if (folder / CARD_FILE).exists():
        if load_card(folder).fingerprint != fingerprint:
            raise UserError(
                f"{folder} holds a model made with other settings or data. "
                "Choose another --out, or delete that folder."
            )
        return (folder / ONNX_FILE).is_file()
    others = [folder / name for name in (KERAS_FILE, ONNX_FILE) if (folder / name).exists()]
    if others and not unfinished_work(folder):
        raise UserError(f"{others[0]} would be overwritten. Choose another --out.")
    return False


def finish(folder: Path, card: ModelCard) -> None:
    card = card.model_copy(update={"onnx_sha256": onnx_checksum(folder), **stamp()})
    write_text(folder / CARD_FILE, card.model_dump_json(indent=2) + "\n")
    for path in unfinished_work(folder):
        path.unlink()
