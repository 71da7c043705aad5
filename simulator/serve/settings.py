"""The settings of `steerlab serve`."""

from pydantic import field_validator

from simulator.choice import MapSettings
from steerlab_common.settings import Name, setting


class ServeSettings(MapSettings):
    """Serve the embedded simulator to CARLA 0.9.16 clients. It is not Unreal, and needs no GPU."""

    COMMAND = "serve"

    host: str = setting("127.0.0.1", "where to listen; whoever reaches it controls the server")
    port: int = setting(
        2000, "sensor data uses the next port up; 0 takes free ports", ge=0, le=65534
    )
    town: Name | None = setting(
        None, "the town to start in: a name, random:7, or a map's path", otherwise="Town01"
    )

    @field_validator("host")
    @classmethod
    def _is_an_address(cls, host: str) -> str:
        if not host.strip():
            raise ValueError("it is empty, which would listen on every address")
        return host
