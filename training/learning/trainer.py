"""A user's own training function, for PyTorch and the like."""

import faulthandler
import os
import pickle
import subprocess
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from agents.model_card import Preprocessing
from steerlab_common.errors import UserError
from steerlab_common.executor import follow_parent
from steerlab_common.user_code import UserCode, describe_error
from training.importing.conversion import content
from training.importing.description import Pictures, examine
from training.networks import Network
from training.samples.dataset import Samples

# Not multiprocessing's own child: a Dask worker may have none, and a DataLoader wants its own.
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; import steerlab_common; "
    "from training.learning.trainer import serve; serve()"
)
_ANSWER = ".answer"


def run_trainer(
    trainer: Network, samples: Samples, folder: Path, target: Path, threads: int | None
) -> Preprocessing:
    """Let it work in `folder`, check its network, and copy that to `target`."""
    folder.mkdir(exist_ok=True)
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
    (folder / _ANSWER).unlink(missing_ok=True)
    limit = {"OMP_NUM_THREADS": str(threads)} if threads else {}
    start = [sys.executable, "-P", "-c", _START, *sys.path]
    with subprocess.Popen(start, stdin=subprocess.PIPE, env=os.environ | limit) as child:
        assert child.stdin is not None
        try:
            with suppress(BrokenPipeError), child.stdin:
                pickle.dump((code, samples, folder), child.stdin)
            status = child.wait()
        finally:
            child.kill()
    if not (folder / _ANSWER).is_file():
        fate = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        raise UserError(f"The trainer {code.spec} failed: its process {fate}.")
    answer = (folder / _ANSWER).read_text()
    if status:
        raise UserError(answer)
    return Path(answer)


def serve() -> None:
    """The child's side. Its answer is the network's path, or with status 2 what went wrong."""
    follow_parent(os.getppid())
    faulthandler.enable()  # a segfault then shows the user's line
    code, samples, folder = pickle.load(sys.stdin.buffer)
    del sys.argv[1:]
    try:
        (folder / _ANSWER).write_text(str(_call(code, samples, folder)))
    except UserError as error:
        (folder / _ANSWER).write_text(str(error))
        sys.exit(2)
