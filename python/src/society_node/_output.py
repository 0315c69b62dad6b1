"""A handler's `log`. One request is under way at a time, and the middle of a flood is dropped before it is sent."""

import asyncio
import codecs
import contextlib
import threading
from collections import deque
from collections.abc import Awaitable, Callable

from ._constants import OUTPUT_CHARS_PER_SECOND, OUTPUT_HEAD_BYTES, OUTPUT_KEPT_BYTES
from ._errors import SocietyError
from ._loops import Io, spawn, within
from ._secrets import MaskedStream, Secrets

GATHER_SECONDS = 0.01


class Output:
    def __init__(self, io: Io, secrets: Secrets, send: Callable[[object], Awaitable[object]]) -> None:
        self._io = io
        self._send = send
        self._stream = MaskedStream(secrets)
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._lock = threading.Lock()
        # The start of the output is never dropped. Of what follows it, only the end waits to be sent.
        self._head: list[str] = []
        self._head_room = OUTPUT_HEAD_BYTES
        self._tail: deque[str] = deque()
        self._tail_chars = 0
        self._skipped_bytes = 0
        self._is_due = False
        self._sending: asyncio.Task[None] | None = None
        self._closed = asyncio.Event()

    def write(self, given: object) -> None:
        """From any thread."""
        if self._io.is_forked:
            return
        printed = given if isinstance(given, bytes) else str(given)
        with self._lock:
            if self._closed.is_set():
                return
            self._add(self._stream.push(self._decoder.decode(printed) if isinstance(printed, bytes) else printed))
            if not self._is_due:
                self._is_due = True
                self._io.soon(self._start)

    async def close(self) -> None:
        """Returns once the daemon has all of the output."""
        with self._lock:
            if not self._closed.is_set():
                self._add(self._stream.end())
            self._closed.set()
        if self._sending:
            await self._sending
        await self._flush()

    def _add(self, text: str) -> None:
        head, rest = text[: self._head_room], text[self._head_room :]
        if head:
            self._head.append(head)
            self._head_room -= len(head)
        if rest:
            self._tail.append(rest)
            self._tail_chars += len(rest)
        while (excess := self._tail_chars - OUTPUT_KEPT_BYTES) > 0:
            oldest = self._tail.popleft()
            if len(oldest) > excess:
                self._tail.appendleft(oldest[excess:])
            self._tail_chars -= min(excess, len(oldest))
            self._skipped_bytes += len(oldest[:excess].encode(errors="replace"))

    def _start(self) -> None:
        if not self._closed.is_set():
            self._sending = spawn(self._send_while_due())

    async def _send_while_due(self) -> None:
        chars = 0
        while True:
            await within(max(GATHER_SECONDS, chars / OUTPUT_CHARS_PER_SECOND), self._closed)
            chars = await self._flush()
            with self._lock:
                if not chars and not self._head and not self._tail:
                    self._is_due = False
                    return

    async def _flush(self) -> int:
        with self._lock:
            batches = [(0, "".join(self._head)), (self._skipped_bytes, "".join(self._tail))]
            self._head.clear()
            self._tail.clear()
            self._tail_chars = self._skipped_bytes = 0
        for skipped, text in batches:
            if text:
                # A request fails only if the run is over in the daemon.
                with contextlib.suppress(SocietyError):
                    await self._send({"text": text, "skipped": skipped})
        return sum(len(text) for _, text in batches)
