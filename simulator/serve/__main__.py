"""`steerlab serve`"""

from contextlib import suppress

from simulator.serve.settings import ServeSettings
from steerlab_common import cli, flags


def main() -> None:
    settings = flags.parse(ServeSettings)

    from simulator.serve.server import serve

    with suppress(KeyboardInterrupt):
        serve(settings)


if __name__ == "__main__":
    cli.run(main)
