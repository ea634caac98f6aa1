"""Send a short run's elements to the browser all together.

It lays the whole page out again for each trickle, which costs more than waiting for the last.
"""

import asyncio
from contextlib import suppress

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

LONGEST_HOLD_SECONDS = 0.25


def batched(app: ASGIApp) -> ASGIApp:
    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "websocket":
            return await app(scope, receive, send)
        outbox = _Outbox(send)
        try:
            await app(scope, receive, outbox.send)
        finally:
            outbox.close()

    return handle


class _Outbox:
    def __init__(self, send: Send) -> None:
        self._send, self._turn = send, asyncio.Lock()
        self._held: list[Message] = []
        self._timer: asyncio.Task[None] | None = None

    async def send(self, message: Message) -> None:
        kind = ForwardMsg.FromString(message.get("bytes") or b"").WhichOneof("type")
        self._held.append(message)
        if kind == "new_session" and self._timer is None:  # a run starts
            self._timer = asyncio.create_task(self._flush_later())
        elif kind in ("script_finished", None) or self._timer is None:
            self.close()
            await self._flush()

    def close(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    async def _flush_later(self) -> None:
        await asyncio.sleep(LONGEST_HOLD_SECONDS)
        self._timer = None
        with suppress(OSError, RuntimeError):  # the browser has gone, as the next send finds too
            await self._flush()

    async def _flush(self) -> None:
        async with self._turn:
            while self._held:
                await self._send(self._held.pop(0))
