"""Which simulator a command uses. Nothing probes for a server, and nothing falls back."""

import argparse
import os
import re
from dataclasses import dataclass
from pathlib import Path

from steerlab_common.errors import UserError


@dataclass(frozen=True)
class Simulator:
    """The embedded simulator, unless `carla` names servers."""

    maps: Path | None = None
    carla: tuple[str, ...] = ()  # HOST:PORT of each server
    restart: str | None = None  # a command that restarts a dead or hung server
    timeout_s: float = 120.0  # for a server to start, load a town or come back

    def __post_init__(self) -> None:
        if len(set(map(host_and_port, self.carla))) < len(self.carla):
            raise UserError(f"A server is named twice in {' '.join(self.carla)}. Give each once.")
        if self.carla and self.maps:
            raise UserError(
                f"--maps is for the embedded simulator, and the server at {self.carla[0]} has its "
                "own. Leave it out, or use --embedded, which overrides $CARLA_SERVER."
            )
        if self.restart and not self.carla:
            raise UserError("--carla-restart needs a server: give --carla HOST:PORT too.")

    @property
    def patience_s(self) -> float:
        """How long a running server may take over one tick or call before it counts as hung."""
        return self.timeout_s / 4

    @classmethod
    def from_flags(cls, flags: argparse.Namespace) -> "Simulator":
        """Reads the flags of `steerlab_common.cli.add_simulator`, and $CARLA_SERVER."""
        named = " ".join(flags.carla or [os.environ.get("CARLA_SERVER", "")])
        servers = () if flags.embedded else tuple(named.replace(",", " ").split())
        if flags.carla and not servers:
            raise UserError("--carla is empty. Give HOST:PORT, such as 127.0.0.1:2000.")
        return cls(flags.maps, servers, flags.carla_restart, flags.carla_timeout)


def host_and_port(address: str) -> tuple[str, int]:
    parts = re.fullmatch(r"((?:[\w-]{1,63}\.)*[\w-]{1,63}):(\d{1,5})", address, re.ASCII)
    if parts is None or not 0 < int(parts[2]) < 65536:
        raise UserError(
            f"{address!r} is not a server's address. "
            "--carla and $CARLA_SERVER take HOST:PORT, such as 127.0.0.1:2000."
        )
    return parts[1].lower(), int(parts[2])


EMBEDDED = Simulator()
