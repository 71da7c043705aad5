"""Weather: CARLA's presets, named sets of them, and users' own in YAML."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from pydantic import Field

from steerlab_common.errors import UserError, match_name
from steerlab_common.records import Record, is_yaml, load_yaml

SETS = {
    "train": ("ClearNoon", "CloudyNoon", "WetNoon", "HardRainNoon", "ClearSunset"),
    "new": ("WetSunset", "SoftRainSunset", "MidRainyNoon"),
}


class Weather(Record):
    """A name, then the fields of `carla.WeatherParameters` in their order and units."""

    name: str = Field(min_length=1, max_length=80)
    cloudiness: float = Field(ge=0, le=100)
    precipitation: float = Field(ge=0, le=100)
    precipitation_deposits: float = Field(ge=0, le=100)
    wind_intensity: float = Field(ge=0, le=100)
    sun_azimuth_angle: float = Field(ge=-360, le=360)
    sun_altitude_angle: float = Field(ge=-90, le=90)
    fog_density: float = Field(ge=0, le=100)
    fog_distance: float = Field(ge=0, le=100_000)
    fog_falloff: float = Field(ge=0, le=100)
    wetness: float = Field(ge=0, le=100)
    scattering_intensity: float = Field(ge=0, le=100)
    mie_scattering_scale: float = Field(ge=0, le=100)
    rayleigh_scattering_scale: float = Field(ge=0, le=100)
    dust_storm: float = Field(ge=0, le=100)

    @property
    def is_dark(self) -> bool:
        """Whether the car needs its headlights."""
        return self.sun_altitude_angle < 0


PARAMETERS = tuple(name for name in Weather.model_fields if name != "name")


@cache
def presets() -> dict[str, Weather]:
    import carla

    return {
        # CARLA holds float32, whose 0.1 would otherwise be stored as 0.10000000149.
        name: Weather(name=name, **{key: round(getattr(value, key), 4) for key in PARAMETERS})
        for name, value in vars(carla.WeatherParameters).items()
        # `Default` holds placeholders that only a server can fill in.
        if isinstance(value, carla.WeatherParameters) and name != "Default"
    }


def load_weather(name: str | Path) -> Weather:
    """A preset, or a YAML file that changes the fields of its `base` preset (ClearNoon)."""
    path = Path(name)
    if not is_yaml(path):
        return presets()[match_name(str(name), presets(), "weather")]
    changes = load_yaml(path)
    if not isinstance(changes, dict):
        raise UserError(f"{path}: expected keys with values, such as 'fog_density: 40'.")
    base = match_name(str(changes.pop("base", "ClearNoon")), presets(), f"base weather in {path}:")
    weather = Weather.checked(presets()[base].model_dump() | {"name": path.stem} | changes, path)
    if weather.name.casefold() in (taken.casefold() for taken in (*presets(), *SETS)):
        raise UserError(f"{path}: {weather.name!r} is built in. Give this weather another name.")
    return weather


def load_weathers(names: Iterable[str | Path]) -> tuple[Weather, ...]:
    """Presets, sets and files, each weather once and in the order given."""
    weathers: dict[str, Weather] = {}
    for name in names:
        for weather in map(load_weather, SETS.get(str(name).casefold(), (name,))):
            if weathers.setdefault(weather.name, weather) != weather:
                raise UserError(f"Two different weathers are named {weather.name!r}. Rename one.")
    return tuple(weathers.values())
