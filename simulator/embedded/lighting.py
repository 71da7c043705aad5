"""What a weather does to the light, the sky and the air. Colours are as displayed, 0 to 1."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from scenarios.geometry import Floats
from scenarios.weather import Weather
from simulator.embedded.variation import Gains, Variation

DUST = (0.66, 0.5, 0.33)


class Lighting(NamedTuple):
    to_sun: tuple[float, float, float]
    has_shadows: bool
    is_wet: bool
    is_dark: bool
    ground: Gains  # the light on what lies level
    sky: Gains  # its mean colour
    block: bytes  # the `Weather` block of shaders/common.glsl


@lru_cache(64)
def lighting(weather: Weather, variation: Variation) -> Lighting:
    altitude = min(weather.sun_altitude_angle * variation.sun_height, 90)
    day = float(np.interp(altitude, (-10, 0, 10, 40), (0, 0.4, 0.8, 1)))
    low = float(np.interp(altitude, (4, 15, 32), (1, 0.85, 0)))
    cloud, rain, dust = (
        weather.cloudiness / 100,
        weather.precipitation / 100,
        weather.dust_storm / 100,
    )
    fog_per_m = 0.0005 + 0.0003 * weather.fog_density + 0.00045 * weather.fog_density**2 / 100
    fog_per_m += 0.0015 * rain + 0.03 * dust
    veil = 1 - math.exp(-30 * fog_per_m)
    direct = min(max(altitude / 4, 0), 1) * (1 - cloud**1.6) * (1 - 0.5 * rain) * (1 - veil)

    gloom = 1 - 0.3 * cloud - 0.36 * rain
    sunlight = _mix((0.6, 0.56, 0.47), (1.05, 0.55, 0.12), low) * direct * variation.sunlight
    # What the clouds take from the sun, they mostly give back from all over the sky.
    skylight = _mix((0.52, 0.54, 0.6), (0.98, 0.99, 1.02), 1 - direct) * gloom
    skylight *= _mix((1, 1, 1), (0.56, 0.54, 0.56), low) * _mix((1, 1, 1), (1.05, 0.88, 0.68), dust)

    level = skylight + sunlight * math.sqrt(max(math.sin(math.radians(altitude)), 0))
    adapted = float(level.mean()) ** -variation.adaptation
    exposure = np.multiply(variation.exposure, adapted)
    sunlight, skylight = sunlight * exposure, skylight * exposure

    blue = 1 - math.exp(-weather.rayleigh_scattering_scale / 0.02)
    zenith = _mix((0.66, 0.68, 0.72), _mix((0.25, 0.44, 0.76), (0.3, 0.36, 0.58), low), blue)
    horizon = _mix((0.76, 0.82, 0.88), (0.93, 0.76, 0.64), low)
    sunset = _mix((0.8, 0.64, 0.58), (0.5, 0.49, 0.47), min(cloud / 0.6, 1))
    clouds = _mix((0.8, 0.8, 0.82), sunset, low) * gloom * exposure
    # Cloud is far brighter towards a low sun, and a wet road mirrors that.
    glow = _mix((0.3, 0.3, 0.3), (0.8, 0.77, 0.66), low) * exposure * variation.sky * day
    fog = _mix(_mix(horizon, clouds, max(cloud, veil)), DUST, dust)

    def by_night(night: tuple[float, float, float], colour: Floats) -> Floats:
        return _mix(night, colour, day)

    puddles = weather.precipitation_deposits / 100
    damp = max(weather.wetness / 100, min(1.3 * puddles, 1), rain)
    haze = 1 - math.exp(-weather.mie_scattering_scale / 0.06)
    glare = 1 - math.exp(-weather.scattering_intensity * (0.3 + veil))
    to_sun = _direction(weather.sun_azimuth_angle + variation.sun_turn_deg, altitude)
    rows = [
        (*to_sun, 1 - min(day / 0.4, 1)),
        (*sunlight, haze),
        (*by_night((0.075, 0.085, 0.125), skylight), glare),
        (*by_night((0.01, 0.015, 0.04), zenith), cloud),
        (*by_night((0.04, 0.05, 0.08), horizon), weather.wind_intensity / 100),
        (*by_night((0.06, 0.06, 0.08), clouds), damp),
        (*by_night((0.04, 0.045, 0.065), fog), puddles),
        (fog_per_m, weather.fog_distance, 0.12 * weather.fog_falloff, rain),
        (*glow, variation.sky),
    ]
    block = np.array(rows, np.float32).tobytes()
    ground = by_night((0.075, 0.085, 0.125), level * exposure)
    sky = by_night((0.03, 0.04, 0.06), _mix(horizon, clouds, cloud) * variation.sky)
    return Lighting(
        to_sun, direct > 0.02, damp > 0, weather.is_dark, tuple(ground), tuple(sky), block
    )


def _direction(azimuth_deg: float, altitude_deg: float) -> tuple[float, float, float]:
    # Rounded, so that a sun that moves during a drive does not need new shadows on every tick.
    azimuth, altitude = (
        math.radians(round(angle * 2) / 2) for angle in (azimuth_deg, altitude_deg)
    )
    level = math.cos(altitude)
    return level * math.cos(azimuth), level * math.sin(azimuth), math.sin(altitude)


def _mix(
    start: tuple[float, ...] | Floats, end: tuple[float, ...] | Floats, share: float
) -> Floats:
    return np.multiply(start, 1 - share) + np.multiply(end, share)
