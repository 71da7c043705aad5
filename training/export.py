"""steerlab export"""

from pathlib import Path

from steerlab_common import cli, flags
from steerlab_common.settings import takes
from training.settings import ExportSettings


@takes(ExportSettings, "model", "describe", "out", "skip_lambda")
def export(settings: ExportSettings) -> Path:
    """Give a network that was trained elsewhere a model folder, and return that folder."""
    from training.importing.run import import_network  # --help must not wait for this

    return import_network(settings)


def main() -> None:
    export(flags.parse(ExportSettings))


if __name__ == "__main__":
    cli.run(main)
