"""python -m study"""

from steerlab_common import cli, flags
from study.settings import StudySettings


def main() -> int:
    settings = flags.parse(StudySettings)

    from study.run import run_study

    return 0 if run_study(settings).finished or settings.dry_run or settings.redraw else 1


if __name__ == "__main__":
    cli.run(main)
