"""Iterators, for either kind of caller, over what the I/O loop produces."""

import asyncio
import weakref
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

from typing_extensions import Self

from ._connection import Connection
from ._errors import SocietyError
from ._loops import Io, block_on, settled, until
from .types import Event

T = TypeVar("T")


class Subscription:
    """Events from `start` on. It ends with the reason if the daemon is away for too long."""

    def __init__(self, connection: Connection, reconnect_ms: float) -> None:
        self._connection = connection
        self._reconnect_ms = reconnect_ms
        self._queue: asyncio.Queue[Event | SocietyError | None] = asyncio.Queue()
        self._giving_up: asyncio.TimerHandle | None = None

    def start(self) -> None:
        self._connection.observe(self._receive)

    def end(self, error: SocietyError | None = None) -> None:
        if self._giving_up:
            self._giving_up.cancel()
        self._connection.unobserve(self._receive)
        self._queue.put_nowait(error)

    async def read(self) -> AsyncIterator[Event]:
        while (item := await self._queue.get()) is not None:
            if isinstance(item, SocietyError):
                raise item
            yield item

    def _receive(self, event: Event) -> None:
        if event["type"] == "connection":
            if self._giving_up:
                self._giving_up.cancel()
            if event["status"] == "lost":
                loop = asyncio.get_running_loop()
                self._giving_up = loop.call_later(self._reconnect_ms / 1000, lambda: self.end(self._connection.fault))
        self._queue.put_nowait(event)


class _Source(Generic[T]):
    """The I/O loop's side of a stream."""

    def __init__(self, items: AsyncIterator[T], on_close: Callable[[], object] | None) -> None:
        self._items = items
        self._on_close = on_close
        self._closed: asyncio.Future[SocietyError] | None = None

    async def next(self) -> T | None:
        async def read() -> T | None:
            return await anext(self._items, None)

        try:
            return await until(read(), self._closing())
        except SocietyError:
            if self._closing().done():
                return None
            raise

    def close(self) -> None:
        self._closing().set_result(SocietyError("closed", "The stream is closed."))
        if self._on_close:
            self._on_close()

    def _closing(self) -> "asyncio.Future[SocietyError]":
        self._closed = self._closed or asyncio.get_running_loop().create_future()
        return self._closed


class _BaseStream(Generic[T]):
    def __init__(
        self, io: Io, client: object, items: AsyncIterator[T], on_close: Callable[[], object] | None = None
    ) -> None:
        self._io = io
        # A client that nothing refers to is closed.
        self._client = client
        self._source = _Source(items, on_close)
        self._close = weakref.finalize(self, io.soon, self._source.close)
        self._next: Future[T | None] | None = None

    def close(self) -> None:
        """Ends the iteration, also from another thread or task. Dropping the iterator does the same."""
        self._close()

    def _pending(self) -> "Future[T | None]":
        """A read outlasts a wait that is interrupted, so that no item is lost."""
        self._next = self._next or self._io.submit(self._source.next())
        return self._next

    def _take(self) -> T | None:
        pending, self._next = self._pending(), None
        return pending.result()


class Stream(_BaseStream[T]):
    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        block_on(self._pending())
        if (item := self._take()) is None:
            raise StopIteration
        return item

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncStream(_BaseStream[T]):
    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        await settled(self._pending())
        if (item := self._take()) is None:
            raise StopAsyncIteration
        return item

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()
