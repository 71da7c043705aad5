"""The first port: msgpack-RPC requests, answered in their order in CARLA's reply shapes."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import msgpack

from simulator.serve.wire import Refusal
from steerlab_common.cli import log
from steerlab_common.errors import UserError

MESSAGE_LIMIT_BYTES = 32_000_000
_ITEM_LIMIT = 200_000

Method = TypeVar("Method", bound=Callable[..., Any])

# What a call raises when its arguments have the wrong shape.
_MISSHAPEN = (TypeError, ValueError, LookupError, ArithmeticError, AttributeError)


def call(method: Method) -> Method:
    """Offer a method under its own name. One annotated `-> None` is a void call to the client."""
    method.is_void = inspect.get_annotations(method)["return"] is None  # type: ignore[attr-defined]
    return method


def refusal(name: str, error: Exception) -> str:
    """What to tell the client about a failed call. Any other error is our own, and goes on up."""
    if isinstance(error, Refusal | UserError):
        return f"{name}: {error}"
    if isinstance(error, _MISSHAPEN):
        return f"{name}: bad arguments ({error})"
    raise error


def unsupported(name: str) -> str:
    return f"{name} is not supported by steerlab's embedded simulator"


class Caller:
    """One client's connection to the methods of `calls` that are marked with `call`."""

    def __init__(self, calls: object) -> None:
        self._calls = calls
        self._unheard: str | None = None

    async def serve(self, incoming: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        """Returns when the client leaves, or sends what is not a request."""
        requests = msgpack.Unpacker(
            max_buffer_size=MESSAGE_LIMIT_BYTES, max_array_len=_ITEM_LIMIT, max_map_len=0
        )
        received = answered = 0
        try:
            while data := await incoming.read(1 << 16):
                received += len(data)
                if received - answered > MESSAGE_LIMIT_BYTES:
                    raise ValueError(f"over {MESSAGE_LIMIT_BYTES // 10**6} MB")
                requests.feed(data)
                for request in requests:
                    answered = requests.tell()
                    if reply := await self._reply(request):
                        client.write(reply)
                        await client.drain()
        except (ValueError, msgpack.UnpackException) as error:
            log.warning("Closed a connection that sent a malformed message: %.80r", error)

    async def _reply(self, request: Any) -> bytes | None:
        match request:
            case [0, int(number), str(name), [[bool(unanswered)], *arguments]]:
                pass
            case _:
                raise ValueError("not a request")
        method = getattr(self._calls, name, None)
        is_void = getattr(method, "is_void", None)
        value, fault = None, None
        if method is None or is_void is None:
            fault = unsupported(f"{name:.80}")
        elif self._unheard and not unanswered:
            fault, self._unheard = self._unheard, None
        else:
            try:
                value = method(*arguments)
                value = await value if inspect.isawaitable(value) else value
            except Exception as error:
                fault = refusal(name, error)
        if unanswered:
            # The client reads no reply to this call, so its next one brings it the error.
            self._unheard = self._unheard or fault
            return None
        if is_void is None or (fault and name == "apply_batch"):
            return msgpack.packb([1, number, fault, None])
        result = value if name == "apply_batch" else outcome(value, fault, is_void)
        return msgpack.packb([1, number, None, result])


def outcome(value: object, fault: str | None, is_void: bool = False) -> list[Any]:
    if is_void:
        return [[True, [fault]] if fault else [False]]
    return [[0, [fault]] if fault else [1, value]]
