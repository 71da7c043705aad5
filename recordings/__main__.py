"""Look at a dataset, check it, and bring recordings in or out."""

import argparse
from pathlib import Path

from steerlab_common import cli
from steerlab_common.errors import UserError


def _parser() -> cli.Parser:
    parser = cli.Parser("python -m recordings", __doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND", parser_class=cli.Parser)

    def command(name: str, summary: str, on_dataset: bool = True) -> argparse.ArgumentParser:
        flags = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        if on_dataset:
            flags.add_argument(
                "data", nargs="?", type=Path, default=Path("data"), help="(default: data)"
            )
        return flags

    show = command("show", "count a dataset's frames, and write a page that shows them")
    show.add_argument("--out", type=Path, metavar="PAGE", help="(default: DATA/overview.html)")
    cli.add_maps(show)
    show.set_defaults(run=_show)

    command("verify", "check every episode against its checksum").set_defaults(run=_verify)

    bring = command("import", "add driving logs and their pictures to a dataset", on_dataset=False)
    _add_import_flags(bring)
    bring.set_defaults(run=_import)

    export = command("export", "write a dataset as a folder of pictures with a table")
    export.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    export.set_defaults(run=_export)
    return parser


def _add_import_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", type=Path, help="a CSV log, or a folder with logs in or below it")
    add("--out", type=Path, default=Path("data"), metavar="DIR", help="(default: data)")
    add("--camera", metavar="FILE", help="the camera's YAML file; driving a model needs it")
    add("--town", metavar="NAME", help="where the data was recorded")
    add("--weather", metavar="NAME", help="the weather that it was recorded in")
    add("--simulator", metavar="NAME", help="carla, udacity, embedded or another name")
    add(
        "--full-lock",
        type=cli.number(float, 1, 90),
        metavar="DEGREES",
        help="the wheel's angle at a steering of 1 (default: 25 for Udacity, else 70)",
    )
    add("--maneuver", metavar="NAME", help="the maneuver of every frame")
    add(
        "--map",
        nargs="+",
        action="extend",
        type=_pair,
        default=[],
        metavar="THEIRS=OURS",
        help="store their maneuvers under our names, such as recta=forward",
    )


def _pair(text: str) -> tuple[str, str]:
    theirs, _, ours = text.rpartition("=")
    if not (theirs and ours):
        raise argparse.ArgumentTypeError(f"expected a pair such as recta=forward, got {text}")
    return theirs, ours


def _show(flags: argparse.Namespace) -> None:
    from recordings.overview import show

    show(flags.data, flags.out, flags.maps)


def _verify(flags: argparse.Namespace) -> None:
    from recordings.verify import verify

    verify(flags.data)


def _import(flags: argparse.Namespace) -> None:
    from agents.model_card import spelt_out
    from recordings.imports import import_logs
    from recordings.logs.labels import Source
    from scenarios.camera import load_camera

    try:
        camera = spelt_out(load_camera(flags.camera)) if flags.camera else None
    except ValueError as error:
        raise UserError(
            f"--camera {flags.camera}: {error}. Write them in a YAML file, or leave --camera out "
            "to train without driving."
        ) from None
    source = Source(
        camera=camera,
        town=flags.town,
        weather=flags.weather,
        simulator=flags.simulator,
        full_lock_deg=flags.full_lock,
        maneuver=flags.maneuver,
        rename=dict(flags.map),
    )
    import_logs(flags.path, source, flags.out)


def _export(flags: argparse.Namespace) -> None:
    from recordings.exports import export_dataset

    export_dataset(flags.data, flags.out)


def main() -> None:
    flags = _parser().parse_args()
    flags.run(flags)


if __name__ == "__main__":
    cli.run(main)
