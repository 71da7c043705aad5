"""python -m evaluate.rescore"""

from evaluate.settings import RescoreSettings
from steerlab_common import cli, flags


def main() -> None:
    settings = flags.parse(RescoreSettings)

    from evaluate.rescoring import rescore

    rescore(settings)


if __name__ == "__main__":
    cli.run(main)
