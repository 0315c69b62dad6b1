"""All traffic with daemons runs on one event loop in a thread of its own.

The sync and the async client both hand their work to it, so there is one implementation, and a handler or a program
that blocks cannot delay a cancellation or a reconnection.
"""

import asyncio
import contextlib
import contextvars
import os
import selectors
import socket
import threading
import weakref
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from ._errors import SocietyError, logger

T = TypeVar("T")

SIGNAL_CHECK_SECONDS = 0.5

_sockets: "weakref.WeakSet[socket.socket]" = weakref.WeakSet()
_tasks: set["asyncio.Task[Any]"] = set()
_loops: dict[str, asyncio.AbstractEventLoop] = {}
_starting = threading.Lock()


class _IoLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        # A forked child would share an epoll object with its parent, and could remove the parent's sockets from it.
        super().__init__(getattr(selectors, "PollSelector", selectors.SelectSelector)())

    async def sock_connect(self, sock: socket.socket, address: Any) -> None:
        _sockets.add(sock)
        await super().sock_connect(sock, address)


def _after_fork() -> None:
    """A daemon sees that a worker has died when its connections close, so a child must not keep them open."""
    global _starting
    _starting = threading.Lock()
    _loops.clear()
    # Each descriptor is replaced and not closed, since its socket object will still close that number.
    null = os.open(os.devnull, os.O_RDWR)
    for sock in list(_sockets):
        if sock.fileno() >= 0:
            os.dup2(null, sock.fileno(), inheritable=False)
    os.close(null)
    _sockets.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def _run_forever(loop: asyncio.AbstractEventLoop) -> None:
    asyncio.set_event_loop(loop)
    while True:
        # asyncio leaves its loop if any task raises one of these.
        with contextlib.suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()


def _loop(name: str, create: Callable[[], asyncio.AbstractEventLoop]) -> asyncio.AbstractEventLoop:
    with _starting:
        if name not in _loops:
            loop = create()
            threading.Thread(target=_run_forever, args=[loop], name=f"society-node {name}", daemon=True).start()
            _loops[name] = loop
        return _loops[name]


def handler_loop() -> asyncio.AbstractEventLoop:
    """For the async handlers of a sync client."""
    return _loop("handlers", asyncio.new_event_loop)


def block_on(future: "Future[T]") -> "Future[T]":
    """In short waits, since Python handles a Ctrl-C that does not interrupt a wait only once that is over."""
    while not future.done():
        wait([future], SIGNAL_CHECK_SECONDS)
    return future


class Io:
    """The way to the I/O loop from any other thread."""

    def __init__(self) -> None:
        self._loop = _loop("io", _IoLoop)
        self._pid = os.getpid()

    @property
    def is_forked(self) -> bool:
        return os.getpid() != self._pid

    def require_unforked(self) -> None:
        if self.is_forked:
            raise SocietyError("closed", "This client belongs to the parent process. Call connect() in the child.")

    def soon(self, task: Callable[[], object]) -> None:
        if not self.is_forked:
            self._loop.call_soon_threadsafe(task)

    def submit(self, work: Coroutine[Any, Any, T]) -> "Future[T]":
        if self.is_forked:
            work.close()
        self.require_unforked()
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def block(self, work: Coroutine[Any, Any, T]) -> T:
        """Ctrl-C cancels the work."""
        if threading.current_thread().name == "society-node io" and not self.is_forked:
            work.close()
            raise SocietyError("invalid_state", "An on_cancel callback cannot wait for the daemon.")
        future = self.submit(work)
        try:
            return block_on(future).result()
        finally:
            future.cancel()

    async def wait(self, work: Coroutine[Any, Any, T]) -> T:
        return await asyncio.wrap_future(self.submit(work))


def spawn(work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
    """A task that lasts even if nobody awaits it."""
    task = asyncio.ensure_future(work)
    _tasks.add(task)
    task.add_done_callback(_forget)
    return task


def _forget(task: "asyncio.Task[Any]") -> None:
    _tasks.discard(task)
    error = None if task.cancelled() else task.exception()
    if isinstance(error, Exception) and not isinstance(error, SocietyError):
        logger.error("A task of society-node failed.", exc_info=error)


async def join(task: "asyncio.Future[T]") -> T:
    """Awaits a task that others await too, without cancelling it if this waiter is cancelled."""
    await asyncio.wait([task])
    return task.result()


async def until(work: Coroutine[Any, Any, T], *endings: "asyncio.Future[SocietyError]") -> T:
    """Gives the result of the work, unless one of `endings` first gives an error to raise."""
    task = spawn(work)
    try:
        if not any(ending.done() for ending in endings):
            awaited: list[asyncio.Future[Any]] = [task, *endings]
            await asyncio.wait(awaited, return_when=asyncio.FIRST_COMPLETED)
        if task.done():
            return task.result()
        reason = next(ending.result() for ending in endings if ending.done())
        raise SocietyError(reason.code, reason.message)
    finally:
        task.cancel()


async def within(seconds: float, event: asyncio.Event) -> None:
    with contextlib.suppress(asyncio.TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)


def call_on(loop: asyncio.AbstractEventLoop, task: Callable[[], object]) -> None:
    """Does nothing if the loop has closed."""
    with contextlib.suppress(RuntimeError):
        loop.call_soon_threadsafe(task)


async def settled(future: "Future[T]") -> "Future[T]":
    """Waits for another thread, and neither raises what it raised nor cancels it."""
    loop, is_done = asyncio.get_running_loop(), asyncio.Event()
    future.add_done_callback(lambda _: call_on(loop, is_done.set))
    await is_done.wait()
    return future


async def in_thread(task: Callable[[], T]) -> "Future[T]":
    """Not in an executor, whose threads the interpreter waits for when it exits."""
    future: Future[T] = Future()
    context = contextvars.copy_context()

    def run() -> None:
        try:
            future.set_result(context.run(task))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="society-node task", daemon=True).start()
    return await settled(future)


async def off_loop(task: Callable[..., T], *args: object) -> T:
    """For the disk, which may be slow."""
    return (await in_thread(lambda: task(*args))).result()
