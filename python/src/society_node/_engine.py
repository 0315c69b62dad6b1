"""What the sync and the async client share. But for `Engine.__init__`, all of it runs on the I/O loop."""

import asyncio
import atexit
import math
import time
from collections.abc import AsyncIterator
from typing import Any

from typing_extensions import TypedDict

from ._attach import attach_all
from ._connection import Connection
from ._constants import RETRY_MS, WAITS, ZONED
from ._errors import SocietyError, invalid
from ._json import given, plain
from ._locators import Locator
from ._loops import Io, join, spawn
from ._secrets import known_secrets
from ._streams import Subscription
from ._worker import RemoteWorker

# How long closing gives cancelled handlers to report what they have spent.
DRAIN_SECONDS = 3
FOLLOW_WAIT_MS = 30_000

_open_engines: set["Engine"] = set()


class StepOutput(TypedDict):
    attempt: int
    """Counts from 1."""
    text: str


def _in_callers_zone(fields: dict[str, Any]) -> dict[str, Any]:
    """A daemon may run in another zone than its caller, so the zone is filled in before the call leaves."""
    for name in ("window", "cadence"):
        value = fields.get(name)
        if isinstance(value, dict) and "intervalMs" not in value and value.get("timeZone") is None:
            import tzlocal

            try:
                value["timeZone"] = tzlocal.get_localzone_name() or "UTC"
            except (LookupError, ValueError, OSError) as error:
                raise invalid(f"{name}.timeZone: is required, since this machine's is unknown ({error}).") from error
    return fields


class Engine:
    def __init__(self, locator: Locator, reconnect_ms: float) -> None:
        if not isinstance(reconnect_ms, int | float) or not reconnect_ms >= 0:
            raise invalid("reconnect_ms: expected a number of milliseconds.")
        self.io = Io()
        self.connection = Connection(locator)
        self.reconnect_ms = reconnect_ms
        self.is_closing = False
        self._workers: dict[RemoteWorker, asyncio.Task[None]] = {}
        self._subscriptions: set[Subscription] = set()
        self._closing: asyncio.Task[None] | None = None

    async def open(self) -> None:
        _open_engines.add(self)
        try:
            await self.connection.reach()
        except BaseException:
            await self.close()
            raise

    async def call(self, name: str, arguments: dict[str, Any]) -> Any:
        # A call made after `work()` must find the worker registered.
        for worker in list(self._workers):
            await worker.started.wait()
        fields = given(name, arguments)
        if name == "submitStep":
            fields = await attach_all(self.connection, fields)
        is_answer = name in ("submitStep", "reviewStep")
        fields = plain(fields, known_secrets(self.connection.token).mask if is_answer else None)
        if name in ZONED:
            fields = _in_callers_zone(fields)
        if name in WAITS:
            return await self._wait(name, fields)
        return await (await self.connection.reach()).post(name, fields)

    async def _wait(self, name: str, fields: dict[str, Any]) -> Any:
        """A call that only waits is sent again after a restart. Any other may have taken effect, so it is not."""
        field, default_ms = WAITS[name]
        asked_ms = fields.get(field, default_ms)
        ends_at = time.monotonic() + (asked_ms / 1000 if isinstance(asked_ms, int | float) else math.inf)
        lost_at: float | None = None
        while True:
            try:
                transport = await self.connection.reach()
                if lost_at is not None and math.isfinite(ends_at):
                    fields[field] = max(0, math.ceil(1000 * (ends_at - time.monotonic())))
                lost_at = None
                return await transport.post(name, fields)
            except SocietyError as error:
                lost_at = lost_at or time.monotonic()
                if error.code != "no_daemon" or time.monotonic() >= min(ends_at, lost_at + self.reconnect_ms / 1000):
                    raise
            await asyncio.sleep(RETRY_MS / 1000)

    async def follow_step(self, step_id: str, chain_id: str | None) -> AsyncIterator[StepOutput]:
        """A page is asked for only once the one before has been taken, so nothing piles up behind a slow reader."""
        # The first call does not wait, so that the chain is settled before another gets a step of the same ID.
        where: dict[str, Any] = {"chain_id": chain_id}
        while True:
            page = await self.call("readStepOutput", {**where, "step_id": step_id})
            for piece in page["output"]:
                yield piece
            if page["state"] == "ended":
                return
            where = {"chain_id": page["chain_id"], "cursor": page["cursor"], "waitMs": FOLLOW_WAIT_MS}

    def subscribe(self, subscription: Subscription) -> None:
        if self._closing:
            subscription.end()
        else:
            self._subscriptions.add(subscription)
            subscription.start()

    def unsubscribe(self, subscription: Subscription) -> None:
        self._subscriptions.discard(subscription)
        subscription.end()

    def add_worker(self, worker: RemoteWorker, client: object) -> None:
        """The worker keeps its client from being collected, which would close it."""
        if self._closing:
            worker.begin_stop()
        self._workers[worker] = spawn(worker.serve())
        self._workers[worker].add_done_callback(lambda _: (self._workers.pop(worker), client))

    def begin_close(self) -> "asyncio.Task[None]":
        self.is_closing = True
        self._closing = self._closing or spawn(self._close())
        return self._closing

    async def close(self) -> None:
        await join(self.begin_close())

    async def _close(self) -> None:
        await asyncio.gather(*(worker.stop() for worker in self._workers))
        if self._workers:
            await asyncio.wait(self._workers.values(), timeout=DRAIN_SECONDS)
        for subscription in list(self._subscriptions):
            self.unsubscribe(subscription)
        await self.connection.close()
        _open_engines.discard(self)


@atexit.register
def _close_all() -> None:
    """A program that ends, also by Ctrl-C or an exception, gives its steps back at no cost to them."""
    closing = [engine.io.submit(engine.close()) for engine in list(_open_engines) if not engine.io.is_forked]
    for future in closing:
        future.result()
