"""steerlab fit"""

from pathlib import Path

from steerlab_common import cli, flags
from steerlab_common.settings import takes
from training.settings import FitSettings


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


def main() -> None:
    fit(flags.parse(FitSettings))


if __name__ == "__main__":
    cli.run(main)
