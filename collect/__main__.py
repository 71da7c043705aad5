"""python -m collect"""

from pathlib import Path

from steerlab_common import cli


def main() -> None:
    parser = cli.Parser(
        "python -m collect",
        "Record driving maneuvers. Running it again records only what is still missing.",
    )
    add = parser.add_argument
    add("--town", nargs="+", required=True, help="names, or paths of .xodr maps or YAML plans")
    add("--maneuver", nargs="+", help="names, or all for the reference study's ten (the default)")
    add(
        "--frames",
        type=cli.number(int, 1, 10_000_000),
        help="at least this many of each maneuver in each town (default: 3000)",
    )
    add(
        "--composition", help="record what this mix needs: 0 to 15, a YAML file, or name=weight,..."
    )
    add("--size", type=cli.number(int, 1, 10_000_000), help="the composition's training frames")
    add("--surplus", type=int, metavar="N", help="frames recorded for each of those (default: 4)")
    add("--driver", type=Path, metavar="MODEL", help="DAgger: this model drives, the expert labels")
    add("--cross-simulator", action="store_true", help="allow a driver from the other simulator")
    add(
        "--weather",
        nargs="+",
        default=["train"],
        help="presets, sets or YAML files (default: train)",
    )
    add("--camera", help="a size or a YAML file (default: 160x120)")
    add("--side-cameras", action="store_true", help="also record a left and a right view")
    add("--show", action="store_true", help="watch in a window, with one worker")
    add("--out", type=Path, default=Path("data"), help="the dataset (default: data)")
    cli.add_seed(parser)
    cli.add_simulator(parser)
    flags = parser.parse_args()

    from collect.run import collect
    from simulator.choice import Simulator

    collect(
        flags.town,
        flags.maneuver,
        frames=flags.frames,
        composition=flags.composition,
        size=flags.size,
        surplus=flags.surplus,
        weather=flags.weather,
        camera=flags.camera,
        side_cameras=flags.side_cameras,
        driver=flags.driver,
        cross_simulator=flags.cross_simulator,
        seed=flags.seed,
        out=flags.out,
        show=flags.show,
        simulator=Simulator.from_flags(flags),
        workers=flags.workers,
    )


if __name__ == "__main__":
    cli.run(main)
