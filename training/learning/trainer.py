"""A user's own training function, for PyTorch and the like."""

import os
import traceback
from pathlib import Path

from agents.model_card import Preprocessing
from steerlab_common.child import Child
from steerlab_common.errors import UserError
from steerlab_common.files import hand_over
from steerlab_common.user_code import UserCode, describe_error
from training.importing.conversion import content
from training.importing.description import Pictures, examine
from training.networks import Network
from training.samples.dataset import Samples


def run_trainer(
    trainer: Network, samples: Samples, folder: Path, target: Path, threads: int | None
) -> Preprocessing:
    """Let it work in `folder`, check its network, and copy that to `target`."""
    hand_over(folder)
    call = trainer.code, samples, folder.resolve()
    # A function from a notebook has no file that another process could load.
    path = _in_a_child(*call, threads) if trainer.code.folder else _call(*call)
    target.write_bytes(content(path))
    seen = samples.frames.preprocessing
    given = Pictures(
        crop=seen.crop, colour="rgb", scaling=(0, 255), resize=(seen.width, seen.height)
    )
    found, uses_command = examine(given, target, path)
    trainer.check_inputs(uses_command)
    return seen.model_copy(update={"channels_first": found.channels_first})


def _call(code: UserCode, samples: Samples, folder: Path) -> Path:
    try:
        answer = code.load()(samples, samples.seed, folder)
    except (Exception, SystemExit) as error:
        traceback.print_exception(error)
        raise UserError(f"The trainer {code.spec} failed: {describe_error(error)}") from None
    if not (isinstance(answer, str | os.PathLike) and Path(answer).suffix.lower() == ".onnx"):
        raise UserError(
            f"The trainer {code.spec} must return the path of an .onnx file, got {answer!r:.60}."
        )
    return Path(answer).resolve()


def _in_a_child(code: UserCode, samples: Samples, folder: Path, threads: int | None) -> Path:
    """There it never meets TensorFlow, its crash is not ours, and its GPU memory is given back."""
    limit = {"OMP_NUM_THREADS": str(threads)} if threads else {}
    child = Child(ChildProcessError, os.environ | limit)
    try:
        path: Path = child.call("in training", None, _call, code, samples, folder)
        child.finish()
    except ChildProcessError as error:
        raise UserError(f"The trainer {code.spec} failed: {error}.") from None
    finally:
        child.stop()
    return path
