"""The two clients. Each only hands its calls to an `Engine`, and waits in its own way."""

import asyncio
import os
import weakref
from collections.abc import AsyncIterator, Callable, Generator
from typing import Any, overload

from typing_extensions import Self

from ._calls import AsyncCalls, Calls
from ._constants import DEFAULT_RECONNECT_MS
from ._engine import Engine, StepOutput
from ._errors import client_closed
from ._locators import locator_for
from ._loops import Io, spawn
from ._save import SavedArtifact, save_artifact
from ._streams import AsyncStream, Stream, Subscription
from ._worker import AsyncHandler, Handler, RemoteWorker
from .types import Event


class Worker:
    """Steps are being taken in the background. As a context manager, it stops on exit."""

    def __init__(self, io: Io, worker: RemoteWorker) -> None:
        self._io = io
        self._worker = worker

    def stop(self) -> None:
        """Takes no more steps, cancels the running handlers and releases their steps."""
        self._io.block(self._worker.stop())

    def wait(self) -> None:
        """Blocks until the worker stops, and raises if a refusal stopped it. Ctrl-C stops it."""
        try:
            self._io.block(self._worker.wait())
        finally:
            self.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class AsyncWorker:
    """Steps are being taken in the background, until `stop()` or the end of the event loop."""

    def __init__(self, io: Io, worker: RemoteWorker) -> None:
        self._io = io
        self._worker = worker
        spawn(self._stop_with_loop())

    async def stop(self) -> None:
        """Takes no more steps, cancels the running handlers and releases their steps."""
        await self._io.wait(self._worker.stop())

    async def wait(self) -> None:
        """Waits until the worker stops, and raises if a refusal stopped it."""
        await self._io.wait(self._worker.wait())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    async def _stop_with_loop(self) -> None:
        """`asyncio.run` cancels every task when it ends, this one included."""
        try:
            await self._io.wait(self._worker.stopped.wait())
        finally:
            self._worker.begin_stop()


class _BaseClient:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._io = engine.io
        weakref.finalize(self, engine.io.soon, engine.begin_close)

    @property
    def did(self) -> str:
        return str(self._engine.connection.hello["did"])

    @property
    def addresses(self) -> list[str]:
        """Multiaddrs that another node can dial as they are."""
        return list(self._engine.connection.hello["addresses"])

    def _start_worker(
        self, handler: Handler | AsyncHandler, concurrency: int, loop: asyncio.AbstractEventLoop | None
    ) -> RemoteWorker:
        self._io.require_unforked()
        if self._engine.is_closing:
            raise client_closed()
        worker = RemoteWorker(self._io, self._engine.connection, handler, concurrency, loop)
        self._io.soon(lambda: self._engine.add_worker(worker, self))
        return worker

    def _subscribe(self) -> tuple[AsyncIterator[Event], Callable[[], None]]:
        engine = self._engine
        subscription = Subscription(engine.connection, engine.reconnect_ms)
        self._io.soon(lambda: engine.subscribe(subscription))
        return subscription.read(), lambda: engine.unsubscribe(subscription)


class Client(_BaseClient, Calls):
    """What `connect` gives. It can be shared between threads."""

    def _call(self, name: str, fields: dict[str, Any]) -> Any:
        return self._io.block(self._engine.call(name, fields))

    @overload
    def work(self, handler: Handler, *, concurrency: int = 1) -> Worker: ...
    @overload
    def work(self, handler: AsyncHandler, *, concurrency: int = 1) -> Worker: ...
    def work(self, handler: Handler | AsyncHandler, *, concurrency: int = 1) -> Worker:
        """Takes steps in the background, and calls `handler(step, context)` on each.

        A `def` runs in a thread of its own, and an `async def` on an event loop in the background.
        """
        worker = self._start_worker(handler, concurrency, None)
        self._io.block(worker.started.wait())
        if worker.failure:
            raise worker.failure
        return Worker(self._io, worker)

    def events(self) -> Stream[Event]:
        """Every event from this call on. A `connection` event marks a gap, and it raises if the daemon stays away."""
        return Stream(self._io, self, *self._subscribe())

    def follow_step(self, step_id: str, *, chain_id: str | None = None) -> Stream[StepOutput]:
        """What a step writes, starting with what was already written. It ends when the step does."""
        return Stream(self._io, self, self._engine.follow_step(step_id, chain_id))

    def save_artifact(self, cid: str, path: str | os.PathLike[str]) -> SavedArtifact:
        """Writes an artifact to `path`, a folder as a folder. Nothing appears there until all of it has come."""
        return self._io.block(save_artifact(self._engine.connection, cid, path))

    def close(self) -> None:
        """Stops this client's workers and iterators. The daemon keeps running."""
        if not self._io.is_forked:
            self._io.block(self._engine.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_BaseClient, AsyncCalls):
    """What `connect_async` gives. Cancelling a call's task ends its wait, and what it has already done stays done."""

    async def _call(self, name: str, fields: dict[str, Any]) -> Any:
        return await self._io.wait(self._engine.call(name, fields))

    @overload
    def work(self, handler: AsyncHandler, *, concurrency: int = 1) -> AsyncWorker: ...
    @overload
    def work(self, handler: Handler, *, concurrency: int = 1) -> AsyncWorker: ...
    def work(self, handler: Handler | AsyncHandler, *, concurrency: int = 1) -> AsyncWorker:
        """Takes steps in the background, and calls `handler(step, context)` on each.

        An `async def` runs as a task of the running event loop, and a `def` in a thread of its own.
        """
        return AsyncWorker(self._io, self._start_worker(handler, concurrency, asyncio.get_running_loop()))

    def events(self) -> AsyncStream[Event]:
        """Every event from this call on. A `connection` event marks a gap, and it raises if the daemon stays away."""
        return AsyncStream(self._io, self, *self._subscribe())

    def follow_step(self, step_id: str, *, chain_id: str | None = None) -> AsyncStream[StepOutput]:
        """What a step writes, starting with what was already written. It ends when the step does."""
        return AsyncStream(self._io, self, self._engine.follow_step(step_id, chain_id))

    async def save_artifact(self, cid: str, path: str | os.PathLike[str]) -> SavedArtifact:
        """Writes an artifact to `path`, a folder as a folder. Nothing appears there until all of it has come."""
        return await self._io.wait(save_artifact(self._engine.connection, cid, path))

    async def close(self) -> None:
        """Stops this client's workers and iterators. The daemon keeps running."""
        if not self._io.is_forked:
            await self._io.wait(self._engine.close())

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        await self._io.wait(self._engine.open())
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def connect(
    home: str | os.PathLike[str] | None = None,
    *,
    url: str | None = None,
    token: str | None = None,
    reconnect_ms: float = DEFAULT_RECONNECT_MS,
) -> Client:
    """Connects to a running daemon, or raises `no_daemon`.

    home: The daemon's home. Default: `SOCIETY_HOME`, or else `~/.society`.
    url: In place of `home`: the daemon's address on loopback. It needs a `token`.
    token: A scoped token, in place of the home's own.
    reconnect_ms: How long a waiting call or `events()` survives with no daemon. Workers never give up.
    """
    engine = Engine(locator_for(home, url, token), reconnect_ms)
    engine.io.block(engine.open())
    return Client(engine)


def connect_async(
    home: str | os.PathLike[str] | None = None,
    *,
    url: str | None = None,
    token: str | None = None,
    reconnect_ms: float = DEFAULT_RECONNECT_MS,
) -> AsyncClient:
    """As `connect`, for asyncio. Await it, or use it with `async with`."""
    return AsyncClient(Engine(locator_for(home, url, token), reconnect_ms))
