"""python -m simulator.gallery"""

from pathlib import Path

from scenarios.generated.names import TOWNS_HELP, Towns
from simulator.choice import MapSettings
from steerlab_common import cli, flags
from steerlab_common.settings import Many, Name, Seed, UserPath, setting

TOWNS = ("Town01", "Town02", "Town04", "Town06")
WEATHERS = ("ClearNoon", "CloudyNoon", "WetNoon", "HardRainNoon", "WetSunset", "ClearNight")


class GallerySettings(MapSettings):
    """Draw towns in the embedded simulator: a column for each town, a row for each weather."""

    COMMAND = "gallery"

    town: Towns = setting(TOWNS, TOWNS_HELP)
    weather: Many[Name] = setting(WEATHERS, "presets, sets or YAML files", metavar="NAME")
    above: bool = setting(False, "begin each column with the town's map, seen from above")
    seed: Seed = setting(0, "another seed gives other places", metavar="N")
    out: UserPath = setting(Path("gallery.jpg"), "a .jpg or .png file", metavar="FILE")


def main() -> None:
    chosen = flags.parse(GallerySettings)

    from simulator.gallery.sheet import write_gallery

    write_gallery(chosen.town, chosen.weather, chosen.out, chosen.maps, chosen.seed, chosen.above)


if __name__ == "__main__":
    cli.run(main)
