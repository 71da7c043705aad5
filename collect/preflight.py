"""`steerlab preflight`"""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from simulator.choice import SimulatorSettings
from steerlab_common import cli, flags
from steerlab_common.errors import UserError
from steerlab_common.settings import Name, command_line, setting, takes

if TYPE_CHECKING:
    from collect.contract import Reading
    from scenarios.towns import Town
    from simulator.session import Session


class PreflightSettings(SimulatorSettings):
    """Check in about a minute that a server behaves as steerlab expects."""

    COMMAND = "preflight"

    town: Name = setting("Town01", "where to drive")


@takes(PreflightSettings, "town")
def preflight(settings: PreflightSettings) -> list["Reading"]:
    """Measure each server in turn against the World contract, and return the readings."""
    from collect.contract import PARTS
    from simulator.session import Session

    settings.refuse(["workers"], "on a check of one server at a time")
    readings, simulator = [], settings.simulator
    for one in [replace(simulator, carla=(address,)) for address in simulator.carla] or [simulator]:
        with Session(one, workers=1) as session:
            (found,) = session.towns([settings.town])
            for reading in (one for part in PARTS for one in _readings(session, found, part)):
                cli.log.info(_line(reading))
                readings.append(reading)
    if failed := sum(not reading.passed for reading in readings):
        cli.log.info(
            "%d of %d checks failed. Do not trust results from here.", failed, len(readings)
        )
    else:
        study = command_line("study", "quickstart", carla=settings.carla, maps=settings.maps)
        cli.log.info(
            "All %d checks passed. Next, record, train and drive: %s", len(readings), study
        )
    return readings


def _readings(session: "Session", town: "Town", part: str) -> list["Reading"]:
    """A part that ends in an error is one failed reading, so that the others still run."""
    from collect.contract import Reading, measure

    outcome: list[Reading] | Exception
    try:
        ((_, outcome),) = session.run(partial(measure, parts=[part]), [town])
    except UserError as error:
        outcome = error
    if isinstance(outcome, Exception):
        return [Reading(f"{part}:", math.nan, 0, 0, error=str(outcome))]
    return outcome


def _line(reading: "Reading") -> str:
    check, measured, low, high, unit, error = reading
    if error:
        return f"FAILED {check} {error}"
    expected = f"{low:.3g}" if low == high else f"{low:.3g} to {high:.3g}"
    verdict = "ok" if reading.passed else "FAILED"
    return f"{verdict:7}{check:36}{measured:8.3f} {unit:7}expected {expected}"


def main() -> int:
    readings = preflight(flags.parse(PreflightSettings))
    return 0 if all(reading.passed for reading in readings) else 1


if __name__ == "__main__":
    cli.run(main)
