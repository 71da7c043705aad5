"""steerlab fit"""

from pathlib import Path
from typing import TYPE_CHECKING

from steerlab_common import cli, flags
from steerlab_common.settings import takes
from training.settings import FitSettings, SampleSettings

if TYPE_CHECKING:
    from training.samples.dataset import Samples


@takes(FitSettings, "data")
def fit(settings: FitSettings) -> Path:
    """Train a model, or finish one that was stopped, and return its folder."""
    # These take a second to import, which --help and a usage error must not wait for.
    from training.folder import write_once
    from training.job import FitJob
    from training.learning.run import make_model

    job = FitJob.of(settings)
    out = settings.out or job.default_folder
    return write_once(out, job.identity, lambda: make_model(job, out, settings.workers))


@takes(SampleSettings, "data")
def samples(settings: SampleSettings) -> "Samples":
    """The samples that `fit` would train on, for a training loop of your own.

    `samples[i]` is an image, a one-hot command and the steering, and `len(samples)` is one pass
    over the training frames. `samples.draws()` is a whole run, and `samples.validation` the rest.
    """
    from training.job import FitJob

    return FitJob.of(settings).samples()


def main() -> None:
    fit(flags.parse(FitSettings))


if __name__ == "__main__":
    cli.run(main)
