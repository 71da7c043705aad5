"""The `steerlab` command."""

import sys
from typing import NoReturn

from steerlab_common import cli
from steerlab_common.errors import match_name
from steerlab_common.release import release_text
from steerlab_common.shadowing import import_ours

COMMANDS = {
    "collect": ("collect.__main__", "record driving maneuvers"),
    "fit": ("training.fit", "train a network on a mix of them"),
    "evaluate": ("evaluate.__main__", "drive a network or an agent, and score it"),
    "study": ("study.__main__", "sweep mixes, sizes and seeds, and say which differences are real"),
    "recordings": ("recordings.__main__", "show, verify, import or export a dataset"),
    "export": ("training.export", "turn your own network into a model that evaluate can drive"),
    "rescore": ("evaluate.rescore", "score finished drives again, by other rules"),
    "preflight": ("collect.preflight", "check that a CARLA server behaves as steerlab expects"),
    "gallery": ("simulator.gallery.__main__", "draw towns as the embedded simulator shows them"),
    "towns": ("scenarios.generated.__main__", "save generated towns as street plans to edit"),
    "serve": ("simulator.serve.__main__", "serve the embedded simulator to CARLA clients"),
}
_HELP = """\
usage: steerlab COMMAND [FLAGS]

Find out which data teaches a network to drive.

{commands}

`steerlab COMMAND --help` lists a command's flags, and `steerlab --version` gives the release.
To begin, record, train and drive in one go: steerlab study quickstart"""


def _dispatch() -> int | None:
    command = sys.argv.pop(1) if sys.argv[1:] else "--help"
    if command in ("-h", "--help", "help"):
        lines = (f"  {name:12}{summary}" for name, (_, summary) in COMMANDS.items())
        print(_HELP.format(commands="\n".join(lines)))
    elif command == "--version":
        print(release_text())
    else:
        module, _ = COMMANDS[match_name(command, COMMANDS, "command")]
        return import_ours(module).main()
    return 0


def main() -> NoReturn:
    cli.run(_dispatch)


if __name__ == "__main__":
    main()
