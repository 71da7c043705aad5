"""Which simulator a command uses. Nothing probes for a server, and nothing falls back."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, TypeAdapter, model_validator

from steerlab_common.errors import UserError
from steerlab_common.executor import Cluster
from steerlab_common.settings import Many, Settings, UserPath, setting

TIMEOUT_S = 120.0


@dataclass(frozen=True)
class Simulator:
    """The embedded simulator, unless `carla` names servers."""

    maps: Path | None = None
    carla: tuple[str, ...] = ()  # HOST:PORT of each server
    restart: str | None = None  # a command that restarts a dead or hung server
    timeout_s: float = TIMEOUT_S  # for a server to start, load a town or come back

    def __post_init__(self) -> None:
        if len(set(map(host_and_port, self.carla))) < len(self.carla):
            raise UserError(f"A server is named twice in {' '.join(self.carla)}. Give each once.")
        if self.carla and self.maps:
            raise UserError(
                f"--maps is for the embedded simulator, and the server at {self.carla[0]} has its "
                "own. Leave it out, or use --embedded, which overrides $CARLA_SERVER."
            )

    @property
    def patience_s(self) -> float:
        """How long a running server may take over one tick or call before it counts as hung."""
        return self.timeout_s / 4

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords that choose this simulator for another command."""
        if not self.carla:
            return {"embedded": True, "maps": self.maps}
        return {"carla": self.carla, "carla_restart": self.restart, "carla_timeout": self.timeout_s}


def _where(default: Any, help: str, **options: Any) -> Any:
    """Stored work is identified by its maps' contents and its kind of simulator, not by these."""
    return setting(default, help, group="simulator", identity=False, **options)


def _count_or_cluster(given: Any) -> Any:
    count: TypeAdapter[int | None] = TypeAdapter(Annotated[int, Field(ge=1, le=256)] | None)
    return given if isinstance(given, Cluster) else count.validate_python(given)


class MapSettings(Settings):
    maps: UserPath | None = _where(
        None,
        "CARLA's own maps: a folder of .xodr files, or a CARLA install",
        metavar="DIR",
        otherwise="steerlab's street plans",
    )


class SimulatorSettings(MapSettings):
    """What every command that drives has in common."""

    carla: Many[str] | None = _where(
        None,
        "use these CARLA servers, one worker each",
        metavar="HOST:PORT",
        otherwise="$CARLA_SERVER, or else the embedded simulator",
    )
    embedded: bool = _where(False, "use the embedded simulator even if $CARLA_SERVER is set")
    carla_restart: str | None = _where(
        None, "a command that restarts a dead or hung server", metavar="COMMAND"
    )
    carla_timeout: float = _where(
        TIMEOUT_S,
        "how long to wait for a server to start, load a town or come back",
        metavar="SECONDS",
        ge=1,
        le=3600,
    )
    workers: Annotated[int | Cluster | None, PlainValidator(_count_or_cluster)] = _where(
        None, "parallel workers", metavar="N", otherwise="one per core"
    )

    @property
    def simulator(self) -> Simulator:
        named = " ".join(self.carla or [os.environ.get("CARLA_SERVER", "")])
        servers = () if self.embedded else tuple(named.replace(",", " ").split())
        return Simulator(self.maps, servers, self.carla_restart, self.carla_timeout)

    @model_validator(mode="after")
    def _chooses_one_simulator(self) -> Self:
        if self.embedded:
            self.refuse(["carla"], "with --embedded")
        if not self.simulator.carla:
            if self.carla:
                raise UserError("--carla is empty. Give HOST:PORT, such as 127.0.0.1:2000.")
            self.refuse(["carla_restart", "carla_timeout"], "without --carla HOST:PORT")
        return self


def host_and_port(address: str) -> tuple[str, int]:
    parts = re.fullmatch(r"((?:[\w-]{1,63}\.)*[\w-]{1,63}):(\d{1,5})", address, re.ASCII)
    if parts is None or not 0 < int(parts[2]) < 65536:
        raise UserError(
            f"{address!r} is not a server's address. "
            "--carla and $CARLA_SERVER take HOST:PORT, such as 127.0.0.1:2000."
        )
    return parts[1].lower(), int(parts[2])


EMBEDDED = Simulator()
