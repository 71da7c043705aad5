"""Ties a work folder to the release of steerlab that filled it.

Steps are found by their settings and inputs, which say nothing of the simulator or the trainer.
A refusal leaves the user to choose between days of finished work and a fresh start.
"""

from importlib.metadata import distributions
from pathlib import Path

from steerlab_common.errors import UserError
from steerlab_common.files import read_text, write_text

RELEASE_FILE = "steerlab-version.txt"


def check_release(work: Path) -> None:
    path = work / RELEASE_FILE
    if path.exists() and (made_by := read_text(path, 1).strip()) != _release():
        raise UserError(
            f"The work in {work} was done by steerlab {made_by}, and this is {_release()}, whose "
            f"results may differ. Choose another --work to do it again, or delete {path} to "
            "build on it."
        )


def mark_release(work: Path) -> None:
    if not (work / RELEASE_FILE).exists():
        write_text(work / RELEASE_FILE, f"{_release()}\n")


def _release() -> str:
    return next((found.version for found in distributions(name="steerlab")), "(not installed)")
