"""Holding a server for one command, and leaving it as it was found.

A claim is a sensor that sees nothing, whose role name says who holds the server and what its
settings were. So a command on another machine can see it, and a killed run can be undone.
"""

import socket
import time
from contextlib import suppress
from typing import Any

import carla
from pydantic import ValidationError

from scenarios.weather import PARAMETERS
from simulator.carla.link import Link
from simulator.world import TICK_S
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.records import Record

ROLE = "steerlab"
"""The role name of the car, its sensors and its traffic. No other actor is ever removed."""

_GLANCE_S = 2.0
_IDS_PER_CALL = 50_000
_SETTINGS = (
    "synchronous_mode",
    "no_rendering_mode",
    "fixed_delta_seconds",
    "substepping",
    "max_substep_delta_time",
    "max_substeps",
    "max_culling_distance",
    "deterministic_ragdolls",
    "tile_stream_distance",
    "actor_active_distance",
    "spectator_as_ego",
)


class Claim(Record):
    owner: str  # names a lock file that is held for as long as the command lives
    host: str
    settings: dict[str, bool | int | float | None]
    weather: dict[str, float]


def in_use(address: str, by: str) -> UserError:
    return UserError(
        f"The server at {address} is in use by {by}. "
        "Wait for it to finish, or give --carla another server."
    )


def take(link: Link, owner: str, patience_s: float) -> Claim:
    """Claim the server, clear what a killed run left, and stop its clock."""
    settings, weather = link.world.get_settings(), link.world.get_weather()
    claim = Claim(
        owner=owner,
        host=socket.gethostname(),
        settings={key: getattr(settings, key) for key in _SETTINGS},
        weather={key: getattr(weather, key) for key in PARAMETERS},
    )
    # Marking before looking means that, of two commands that start together, one sees the other.
    mark = _mark(link, claim)
    try:
        actors = _actors_before(link, mark)
        claims = _claims(actors)
        if rivals := [earlier for earlier in claims.values() if earlier.owner != owner]:
            log.info("Checking whether steerlab on %s still uses %s.", rivals[0].host, link.address)
            if _is_driven(link, patience_s):
                raise in_use(link.address, f"a steerlab command on {rivals[0].host}")
        elif not claims and settings.synchronous_mode and _is_driven(link, _GLANCE_S):
            raise in_use(link.address, "another client, which is ticking it")
    except (UserError, KeyboardInterrupt):
        link.remove([mark])
        raise
    if claims:
        killed = claims[min(claims)]
        claim = claim.model_copy(update={"settings": killed.settings, "weather": killed.weather})
    else:
        _warn_of_strangers(link, actors)
    hold(link, claim)
    link.remove([mark, *claims, *_ours(actors)])
    return claim


def hold(link: Link, claim: Claim) -> None:
    """Loading a town ends the claim and resets the settings, so this follows each load too."""
    _mark(link, claim)
    stepped = carla.WorldSettings(synchronous_mode=True, fixed_delta_seconds=TICK_S)
    link.world.apply_settings(stepped, link.timeout_s)
    link.frame = 0


def release(link: Link, owner: str, remembered: Claim | None) -> None:
    """Remove our actors and restore the settings, unless another command has taken over."""
    probe = _mark(link, None)
    actors = _actors_before(link, probe)
    claims = _claims(actors)
    marks = [actor_id for actor_id, claim in claims.items() if claim.owner == owner]
    # With no claim at all, we were stopped while a town was loading.
    claim = claims[marks[0]] if marks else remembered
    if claim and (marks or not claims):
        link.remove(_ours(actors))
        link.world.freeze_all_traffic_lights(False)
        link.world.reset_all_traffic_lights()
        link.world.set_weather(carla.WeatherParameters(**claim.weather))
        settings = carla.WorldSettings()
        for key, value in claim.settings.items():
            setattr(settings, key, value)
        link.world.apply_settings(settings, link.timeout_s)
    link.remove([probe, *marks])


def _mark(link: Link, claim: Claim | None) -> int:
    blueprint = link.world.get_blueprint_library().find("sensor.other.lane_invasion")
    blueprint.set_attribute("role_name", f"{ROLE} {claim.model_dump_json()}" if claim else ROLE)
    return int(link.world.spawn_actor(blueprint, carla.Transform()).id)


def _claims(actors: list[Any]) -> dict[int, Claim]:
    """By their actors' ids, the oldest first."""
    claims = {}
    for actor in actors:
        role, _, text = actor.attributes.get("role_name", "").partition(" ")
        if role == ROLE:
            with suppress(ValidationError):
                claims[actor.id] = Claim.model_validate_json(text)
    return claims


def _ours(actors: list[Any]) -> list[int]:
    """The newest first, so that sensors go before their car."""
    ids = (actor.id for actor in actors if actor.attributes.get("role_name") == ROLE)
    return sorted(ids, reverse=True)


def _actors_before(link: Link, actor_id: int) -> list[Any]:
    """Asks by id, since a client that joins a synchronous world lists no actors until a tick.

    Ids only grow, and a town's spectator is older than whatever clients spawn.
    """
    ids = range(link.world.get_spectator().id, actor_id)
    chunks = (ids[first : first + _IDS_PER_CALL] for first in range(0, len(ids), _IDS_PER_CALL))
    return [actor for chunk in chunks for actor in link.world.get_actors(list(chunk))]


def _is_driven(link: Link, seconds: float) -> bool:
    """Whether some client ticks the server, or loads a town, within that time."""
    episode, frames = link.world.id, set()
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if link.client.get_world().id != episode:
            return True
        if link.world.get_settings().synchronous_mode:
            frames.add(link.world.get_snapshot().frame)
        # Frame 0 is what a client shows before it has heard of any.
        if len(frames - {0}) > 1:
            return True
        time.sleep(0.05)
    return False


def _warn_of_strangers(link: Link, actors: list[Any]) -> None:
    if count := sum(actor.type_id.startswith(("vehicle.", "walker.")) for actor in actors):
        log.warning(
            "%s has %d vehicles or walkers of other clients. They are left alone and can be hit, "
            "but CARLA ends every actor when another town is loaded.",
            link.address,
            count,
        )
