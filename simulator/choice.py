"""Which simulator a command uses. Nothing probes for a server, and nothing falls back."""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Simulator:
    """The embedded simulator, unless `carla` names servers."""

    maps: Path | None = None
    carla: tuple[str, ...] = ()  # HOST:PORT of each server
    restart: str | None = None  # a command that restarts a dead or hung server

    @classmethod
    def from_flags(cls, flags: argparse.Namespace) -> "Simulator":
        """Reads the flags of `common.cli.add_simulator`, and $CARLA_SERVER."""
        from_variable = os.environ.get("CARLA_SERVER", "").replace(",", " ").split()
        servers = () if flags.embedded else tuple(flags.carla or from_variable)
        return cls(flags.maps, servers, flags.carla_restart)


EMBEDDED = Simulator()
