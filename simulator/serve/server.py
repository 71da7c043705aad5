"""Listens on CARLA's two ports."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from simulator.serve.calls import Calls
from simulator.serve.engine import Engine
from simulator.serve.rpc import Caller
from simulator.serve.settings import ServeSettings
from simulator.serve.streams import Streams
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.settings import takes

Handler = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]


@takes(ServeSettings, "host", "port")
def serve(settings: ServeSettings) -> None:
    """Serve until interrupted.

    CARLA's client holds the GIL while it waits, so it cannot share a process with this.
    """
    engine = Engine(Streams(), settings.maps, settings.town)
    asyncio.run(listen(Calls(engine), settings.host, settings.port))


async def listen(calls: Calls, host: str, port: int) -> None:
    engine = calls.engine
    async with await _open(engine.streams.serve, host, port and port + 1) as data:
        engine.streams.port = data.sockets[0].getsockname()[1]
        async with await _open(lambda *ends: Caller(calls).serve(*ends), host, port) as rpc:
            log.info("Simulator: embedded (not Unreal, not CARLA). Map: %s.", engine.episode.town)
            address = "{}:{}".format(*rpc.sockets[0].getsockname())
            log.info("Serving CARLA's protocol on %s", address)
            log.info("Next, in another terminal: steerlab preflight --carla %s", address)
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
