"""A client's connection to whichever run of its daemon there is.

It reconnects on demand, and while it has observers. The stream of events is always open, so that an observer gets every
event from the moment that it is added, and so that the daemon's end is noticed before another request is sent.
"""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

from ._constants import RETRY_MS
from ._errors import SocietyError, client_closed, logger
from ._locators import Locator
from ._loops import join, spawn
from ._processes import is_alive
from ._transport import OpenStream, Transport
from .types import ConnectionEvent, Event

Observer = Callable[[Event], None]


class Connection:
    def __init__(self, locator: Locator) -> None:
        self.hello: dict[str, Any] = {"did": "", "addresses": []}
        # Why the daemon is unreachable, while it is.
        self.fault: SocietyError | None = None
        self._locator = locator
        self._observers: list[Observer] = []
        self._transport: Transport | None = None
        self._events: OpenStream | None = None
        self._opening: asyncio.Task[Transport] | None = None
        self._retrying: asyncio.Task[None] | None = None
        self._is_closed = False

    @property
    def token(self) -> str:
        return self._transport.endpoint.token if self._transport else ""

    async def reach(self) -> Transport:
        """Fails at once if no daemon is running. Every request goes through here, so that none goes to a freed port."""
        if self._is_closed:
            raise client_closed()
        if self._transport and self._events and not self._events.reading.done():
            pid = self._transport.endpoint.pid
            if pid is None or is_alive(pid):
                return self._transport
        if not self._opening or self._opening.done():
            self._opening = spawn(self._open())
        return await join(self._opening)

    def observe(self, observer: Observer) -> None:
        """While there is an observer, this watches the daemon or tries to reconnect."""
        if self.fault:
            if not self._observers:
                logger.warning("%s", self._connection_event()["message"])
            observer(self._connection_event())
        self._observers.append(observer)
        self._settle()

    def unobserve(self, observer: Observer) -> None:
        if observer in self._observers:
            self._observers.remove(observer)
            self._settle()

    async def close(self) -> None:
        # Hanging up without ending the session would count as a crash.
        if self._transport and (session := self._transport.session):
            with contextlib.suppress(SocietyError):
                await (await self.reach()).post(f"sessions/{session}/end", {})
        self._is_closed = True
        self._observers.clear()
        self._settle()
        if self._transport:
            await self._transport.close(client_closed())

    async def _open(self) -> Transport:
        self._lose(self._events)
        endpoint = await self._locator.find()
        # If it is the same daemon, only the event stream was lost, so keep the transport with its workers and calls.
        if self._transport and self._transport.endpoint != endpoint:
            await self._transport.close(self._locator.no_daemon())
        if self._is_closed:
            raise client_closed()
        if not self._transport or self._transport.endpoint != endpoint:
            self._transport = Transport(endpoint, self._locator.no_daemon)
        events = self._events = await self._transport.stream("events", None, self._receive)
        self.hello = events.first
        self._set_fault(None)
        self._settle()
        events.reading.add_done_callback(lambda _: self._lose(events))
        return self._transport

    def _receive(self, event: Event) -> None:
        # Events can arrive together with the greeting. Report the reconnection before delivering them.
        self._set_fault(None)
        self._emit(event)

    def _lose(self, events: OpenStream | None) -> None:
        if events and events is self._events:
            events.reading.cancel()
            self._events = None
            self._set_fault(self._locator.no_daemon())
            self._settle()

    def _set_fault(self, fault: SocietyError | None) -> None:
        has_changed = (fault is None) != (self.fault is None)
        self.fault = fault
        if has_changed and self._observers:
            event = self._connection_event()
            logger.warning("%s", event["message"])
            self._emit(event)

    def _connection_event(self) -> ConnectionEvent:
        place = self._locator.place
        if not self.fault:
            return {"type": "connection", "status": "restored", "message": f"The daemon {place} is back."}
        gone = f"Lost the daemon {place}. Waiting for it to come back."
        message = gone if self.fault.code == "no_daemon" else self.fault.message
        return {"type": "connection", "status": "lost", "message": message}

    def _emit(self, event: Event) -> None:
        for observer in list(self._observers):
            observer(event)

    def _settle(self) -> None:
        """Starts or stops the watchdog and the retries, by whether there are observers."""
        if self._transport and self._observers and self._events:
            self._transport.watchdog.watch(self._set_fault)
        elif self._transport:
            self._transport.watchdog.unwatch(self._set_fault)
            # Once the watchdog is off, nothing would clear the fault when a silent daemon answers again.
            if self._events:
                self.fault = None
        if self._observers and not self._events and (not self._retrying or self._retrying.done()):
            self._retrying = spawn(self._retry())

    async def _retry(self) -> None:
        while self._observers and not self._events:
            try:
                await self.reach()
            except SocietyError as error:
                if self.fault and error.code != self.fault.code and self._observers:
                    logger.warning("%s", error.message)
                self.fault = error
                await asyncio.sleep(RETRY_MS / 1000)
