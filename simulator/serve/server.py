"""Listens on CARLA's two ports."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from simulator.serve.calls import Calls
from simulator.serve.engine import Engine
from simulator.serve.rpc import Caller
from simulator.serve.streams import Streams
from steerlab_common.cli import log
from steerlab_common.errors import UserError

Handler = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]


def serve(
    host: str = "127.0.0.1",
    port: int = 2000,
    maps: Path | None = None,
    town: str | Path | None = None,
) -> None:
    """Serve until interrupted. Sensor data goes by the next port up, and port 0 takes free ones.

    CARLA's client holds the GIL while it waits, so it cannot share a process with this.
    """
    asyncio.run(listen(Calls(Engine(Streams(), maps, town)), host, port))


async def listen(calls: Calls, host: str, port: int) -> None:
    engine = calls.engine
    async with await _open(engine.streams.serve, host, port and port + 1) as data:
        engine.streams.port = data.sockets[0].getsockname()[1]
        async with await _open(lambda *ends: Caller(calls).serve(*ends), host, port) as rpc:
            log.info("Simulator: embedded (not Unreal, not CARLA). Map: %s.", engine.episode.town)
            log.info("Serving CARLA's protocol on %s:%d", *rpc.sockets[0].getsockname()[:2])
            await engine.run_freely()


async def _open(handle: Handler, host: str, port: int) -> asyncio.Server:
    async def connected(incoming: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        try:
            with suppress(ConnectionError, EOFError, asyncio.CancelledError):
                await handle(incoming, client)
        finally:
            client.transport.abort()

    try:
        return await asyncio.start_server(connected, host, port)
    except OSError as error:
        raise UserError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port or --host."
        ) from None
    except UnicodeError:
        raise UserError(f"--host {host!r} is not an address. Give one such as 127.0.0.1.") from None
