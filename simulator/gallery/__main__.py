"""python -m simulator.gallery"""

from pathlib import Path

from simulator.choice import MapSettings
from steerlab_common import cli, flags
from steerlab_common.settings import Many, Name, Seed, UserPath, command_line, setting

TOWNS = ("Town01", "Town02", "Town04", "Town06")
WEATHERS = ("ClearNoon", "CloudyNoon", "WetNoon", "HardRainNoon", "WetSunset", "ClearNight")


class GallerySettings(MapSettings):
    """Draw towns in the embedded simulator: a column for each town, a row for each weather."""

    COMMAND = "gallery"

    town: Many[Name] = setting(TOWNS, "names, maps or plans")
    weather: Many[Name] = setting(WEATHERS, "presets, sets or YAML files", metavar="NAME")
    seed: Seed = setting(0, "another seed gives other places", metavar="N")
    out: UserPath = setting(Path("gallery.jpg"), "a .jpg or .png file", metavar="FILE")


def main() -> None:
    chosen = flags.parse(GallerySettings)

    from simulator.gallery.sheet import write_gallery

    write_gallery(chosen.town, chosen.weather, chosen.out, chosen.maps, chosen.seed)
    record = command_line("collect", town=chosen.town[0], maps=chosen.maps)
    cli.log.info("Next, record frames to train a network on: %s", record)


if __name__ == "__main__":
    cli.run(main)
