"""python -m collect"""

from collect.settings import CollectSettings
from steerlab_common import cli, flags


def main() -> None:
    settings = flags.parse(CollectSettings)

    from collect.run import collect

    collect(settings)


if __name__ == "__main__":
    cli.run(main)
