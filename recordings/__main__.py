"""Look at a dataset, check it, and bring recordings in or out."""

import sys
from pkgutil import resolve_name

from recordings.settings import ExportSettings, ImportSettings, ShowSettings, VerifySettings
from steerlab_common import cli, flags
from steerlab_common.errors import match_name
from steerlab_common.settings import Settings

# A function is imported only once its flags have been read, so that --help answers at once.
_COMMANDS: dict[str, tuple[type[Settings], str]] = {
    "import": (ImportSettings, "recordings.imports:import_logs"),
    "show": (ShowSettings, "recordings.overview:show"),
    "verify": (VerifySettings, "recordings.verify:verify"),
    "export": (ExportSettings, "recordings.exports:export_dataset"),
}


def main() -> None:
    command, *words = sys.argv[1:] or ["--help"]
    if command in ("-h", "--help"):
        print(f"usage: steerlab recordings COMMAND [--help]\n\n{__doc__}\n")
        print(*(f"  {name:8}{record.__doc__}" for name, (record, _) in _COMMANDS.items()), sep="\n")
        return
    record, function = _COMMANDS[match_name(command, _COMMANDS, "command")]
    settings = flags.parse(record, words)
    resolve_name(function)(settings)


if __name__ == "__main__":
    cli.run(main)
