"""The second port: a client names a stream, and from then on only reads its messages."""

import asyncio
from contextlib import suppress

from simulator.serve import wire

# A reader that has fallen this far behind misses messages, rather than fill our memory.
BACKLOG_LIMIT_BYTES = 64_000_000
SUBSCRIBE_WAIT_S = 2.0


class Streams:
    def __init__(self) -> None:
        self.port = 0
        self._readers: dict[int, set[asyncio.StreamWriter]] = {wire.WORLD_STREAM: set()}
        self._expected: dict[int, asyncio.Event] = {}
        self._latest_world = b""
        self._on_an_old_map: set[asyncio.StreamWriter] = set()

    def change_map(self) -> None:
        """Only those who read already are told: the client that loads subscribes anew."""
        self._latest_world = b""
        self._on_an_old_map = set(self._readers[wire.WORLD_STREAM])

    def open(self, stream_id: int) -> bytes:
        self._readers.setdefault(stream_id, set())
        return wire.token(stream_id, self.port)

    def close(self, stream_id: int) -> None:
        """Its readers are left to hang up, because a client that is cut off calls straight back."""
        self._readers.pop(stream_id, None)
        self._expected.pop(stream_id, None)

    def expect(self, stream_id: int) -> bytes:
        """The token for a client that is about to subscribe."""
        if stream_id not in self._readers:
            raise wire.Refusal(f"there is no sensor stream {stream_id}")
        if stream_id != wire.WORLD_STREAM:
            self._expected.setdefault(stream_id, asyncio.Event())
        return self.open(stream_id)

    async def subscribed(self) -> None:
        """`listen()` returns before its stream connects, so an early tick would lose an image."""
        if self._expected:
            with suppress(TimeoutError):
                async with asyncio.timeout(SUBSCRIBE_WAIT_S):
                    for arrival in list(self._expected.values()):
                        await arrival.wait()
            self._expected.clear()

    def is_read(self, stream_id: int) -> bool:
        return bool(self._readers.get(stream_id))

    def send(self, stream_id: int, *parts: bytes | memoryview) -> None:
        message = b"".join([wire.LENGTH.pack(sum(map(len, parts))), *parts])
        if stream_id == wire.WORLD_STREAM:
            self._latest_world = message
        for reader in self._readers.get(stream_id, ()):
            backlog = reader.transport.get_write_buffer_size()
            if backlog > BACKLOG_LIMIT_BYTES or reader.is_closing():
                continue
            reader.write(
                wire.with_map_changed(message) if reader in self._on_an_old_map else message
            )
            self._on_an_old_map.discard(reader)

    async def serve(self, incoming: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        stream_id = int.from_bytes(await incoming.readexactly(4), "little")
        readers = self._readers.get(stream_id, set())
        readers.add(client)
        try:
            if stream_id == wire.WORLD_STREAM:
                # Otherwise a client that joins between synchronous ticks sees an empty world.
                client.write(self._latest_world)
            if arrival := self._expected.pop(stream_id, None):
                arrival.set()
            await incoming.read(1)
        finally:
            readers.discard(client)
