"""python -m simulator.gallery"""

from pathlib import Path

from steerlab_common import cli

TOWNS = ("Town01", "Town02", "Town04", "Town06")
WEATHERS = ("ClearNoon", "CloudyNoon", "WetNoon", "HardRainNoon", "WetSunset", "ClearNight")


def main() -> None:
    parser = cli.Parser(
        "python -m simulator.gallery",
        "Draw towns in the embedded simulator: a column for each town, a row for each weather.",
    )
    parser.add_argument(
        "--town", nargs="+", default=TOWNS, help="names, maps or plans (default: the four towns)"
    )
    parser.add_argument(
        "--weather", nargs="+", default=WEATHERS, help="presets, sets or YAML files (default: six)"
    )
    cli.add_maps(parser)
    cli.add_seed(parser)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("gallery.jpg"),
        help="a .jpg or .png file (default: %(default)s)",
    )
    flags = parser.parse_args()

    from simulator.gallery.sheet import write_gallery

    write_gallery(flags.town, flags.weather, flags.out, flags.maps, flags.seed)


if __name__ == "__main__":
    cli.run(main)
