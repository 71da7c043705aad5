"""python -m collect.preflight"""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from simulator.choice import Simulator
from steerlab_common import cli
from steerlab_common.errors import UserError

if TYPE_CHECKING:
    from collect.contract import Reading
    from scenarios.towns import Town
    from simulator.session import Session


def preflight(simulator: Simulator, town: str | Path = "Town01") -> list["Reading"]:
    """Run the World contract on each server in turn, and show what was measured."""
    from collect.contract import PARTS
    from simulator.session import Session

    readings = []
    for one in [replace(simulator, carla=(address,)) for address in simulator.carla] or [simulator]:
        with Session(one, workers=1) as session:
            (found,) = session.towns([town])
            for reading in (one for part in PARTS for one in _readings(session, found, part)):
                cli.log.info(_line(reading))
                readings.append(reading)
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
    parser = cli.Parser(
        "python -m collect.preflight",
        "Check in about a minute that a server behaves as steerlab expects.",
    )
    parser.add_argument("--town", default="Town01", help="where to drive (default: Town01)")
    cli.add_simulator(parser)
    flags = parser.parse_args()
    readings = preflight(Simulator.from_flags(flags), flags.town)
    if failed := sum(not reading.passed for reading in readings):
        cli.log.info(
            "%d of %d checks failed. Do not trust results from here.", failed, len(readings)
        )
    else:
        cli.log.info("All %d checks passed.", len(readings))
    return 1 if failed else 0


if __name__ == "__main__":
    cli.run(main)
