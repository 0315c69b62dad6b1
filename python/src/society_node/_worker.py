"""The client's half of `work()`: it runs the handler on each step that the daemon sends, across its restarts."""

import asyncio
import contextlib
import inspect
import traceback
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from decimal import Decimal
from typing import Any, TypeAlias

from ._attach import attach_all
from ._connection import Connection
from ._constants import MAX_CONCURRENCY, RETRY_MS
from ._context import AsyncContext, Context, Run
from ._errors import SocietyError, invalid, logger
from ._json import given
from ._loops import Io, call_on, handler_loop, in_thread, settled, spawn, until, within
from .types import HeldStep, StepResult, Verdict

Outcome: TypeAlias = str | StepResult | Verdict
"""A string is a completed memo. A review takes only a verdict."""
Handler: TypeAlias = Callable[[HeldStep, Context], Outcome]
AsyncHandler: TypeAlias = Callable[[HeldStep, AsyncContext], Awaitable[Outcome]]

MAX_USAGE = 1e12
MAX_ERROR_CHARS = 1_000_000
# What a daemon says while it is away or stopping. It would give any other refusal again.
TRANSIENT_CODES = ("no_daemon", "unavailable", "closed", "aborted")


def _usage_in(source: object) -> dict[str, float]:
    """What an attempt used counts even if its answer is invalid, and so does that on an exception."""
    usage = {}
    for name in ("cost", "tokens"):
        value = source.get(name) if isinstance(source, Mapping) else getattr(source, name, None)
        amount = float(value) if isinstance(value, Decimal) else value
        is_number = isinstance(amount, int | float) and not isinstance(amount, bool)
        if amount is not None and is_number and 0 <= amount <= MAX_USAGE and (name == "cost" or amount % 1 == 0):
            usage[name] = amount
    return usage


def _message_of(error: BaseException) -> str:
    if isinstance(error, SocietyError):
        return error.message
    message = "".join(traceback.format_exception_only(error)).strip()
    # A task group's own message says nothing of what went wrong in it.
    inner = error.exceptions if type(error).__name__.endswith("ExceptionGroup") and hasattr(error, "exceptions") else ()
    return "\n".join([message, *map(_message_of, inner)])


class RemoteWorker:
    def __init__(
        self,
        io: Io,
        connection: Connection,
        handler: Callable[[HeldStep, Any], Any],
        concurrency: int,
        loop: asyncio.AbstractEventLoop | None,
    ) -> None:
        """`loop` is where async handlers run, if the caller has one."""
        if not callable(handler):
            raise invalid("work() takes a handler function.")
        if type(concurrency) is not int or not 1 <= concurrency <= MAX_CONCURRENCY:
            raise invalid(f"concurrency: expected a whole number from 1 to {MAX_CONCURRENCY}.")
        # Set once the daemon has registered this worker, or the first try has failed.
        self.started = asyncio.Event()
        self.stopped = asyncio.Event()
        # The refusal that stopped it, if one did.
        self.failure: SocietyError | None = None
        self._io = io
        self._connection = connection
        self._handler = handler
        self._concurrency = concurrency
        self._loop = loop
        self._runs: dict[str, tuple[Run, asyncio.Task[None]]] = {}
        self._is_stopping = False
        self._stopping = asyncio.Event()

    def begin_stop(self) -> None:
        """From any thread."""
        self._is_stopping = True
        self._io.soon(self._stopping.set)

    async def stop(self) -> None:
        self.begin_stop()
        await self.stopped.wait()

    async def wait(self) -> None:
        await self.stopped.wait()
        if self.failure:
            raise self.failure

    async def serve(self) -> None:
        """Returns once the worker has stopped and every handler has returned."""

        def observer(_event: object) -> None:
            """Being observed is what makes the connection report a lost daemon."""

        self._connection.observe(observer)
        try:
            while not self._is_stopping:
                await self._serve_one_daemon()
                await within(RETRY_MS / 1000, self._stopping)
        finally:
            self._connection.unobserve(observer)
            self.started.set()
            self.stopped.set()
        await asyncio.gather(*(task for _, task in self._runs.values()))

    async def _serve_one_daemon(self) -> None:
        try:
            transport = await self._connection.reach()
            stream = await transport.stream("workers", {"concurrency": self._concurrency}, self._receive)
            self.started.set()
            stopping = spawn(self._stopping.wait())
            try:
                await asyncio.wait([stopping, stream.reading], return_when=asyncio.FIRST_COMPLETED)
                # Hanging up without this call would count as a crash.
                if not stream.reading.done():
                    await (await self._connection.reach()).post(f"workers/{stream.first['worker']}/stop", {})
            finally:
                stopping.cancel()
                stream.reading.cancel()
        except SocietyError as error:
            if error.code not in TRANSIENT_CODES and not self._is_stopping:
                logger.error("A worker has stopped: %s", error.message)
                self.failure = error
                self.begin_stop()
        finally:
            self.started.set()
            for run, _ in self._runs.values():
                run.abort(SocietyError("aborted", "The worker has stopped, or has lost its daemon."))

    def _receive(self, message: dict[str, Any]) -> None:
        if message["type"] == "abort" and message["run"] in self._runs:
            run, _ = self._runs[message["run"]]
            run.receive_abort(SocietyError(message["reason"]["code"], message["reason"]["message"]))
        elif message["type"] == "step" and not self._is_stopping:
            run = Run(self._io, self._connection, message["run"], message["step"])
            task = spawn(self._attempt(run))
            self._runs[message["run"]] = run, task
            task.add_done_callback(lambda _: self._runs.pop(message["run"]))

    async def _attempt(self, run: Run) -> None:
        outcome: object = None
        try:
            called = await self._call_handler(run)
            error = called.exception()
            if error is None:
                outcome = called.result()
                run.require_awaited()
                ending = {"outcome": run.masked(await self._with_files(run, outcome))}
                await run.output.close()
                await run.post("end", ending)
                return
        except Exception as failure:
            error = failure
        # A handler that fails because its program is ending must not cost its step a retry.
        if self._is_stopping:
            await self.stopped.wait()
        is_over = isinstance(error, SocietyError) and error.code in ("denied", "not_holder")
        if not is_over and not run.aborted.done():
            step_id = run.step.get("step_id")
            logger.warning("An attempt at the step %r failed.", step_id, exc_info=error)
        await run.output.close()
        usage = _usage_in(error if outcome is None else outcome)
        # If this fails too, the run is over in the daemon.
        with contextlib.suppress(SocietyError):
            await run.post("end", {"error": run.masked(_message_of(error))[:MAX_ERROR_CHARS], "outcome": usage})

    async def _with_files(self, run: Run, outcome: object) -> object:
        if not isinstance(outcome, Mapping):
            return outcome
        return await until(attach_all(self._connection, given("submitStep", outcome)), run.aborted)

    async def _call_handler(self, run: Run) -> "Future[Any]":
        context: Any = Context(run)
        called = await in_thread(lambda: self._handler(run.step, context))
        if called.exception() is not None or not inspect.isawaitable(called.result()):
            return called
        # Only what a handler returns shows that it is async, since a lambda or a decorator can hide an `async def`.
        context.__class__ = AsyncContext
        return await self._await_handler(run, called.result())

    async def _await_handler(self, run: Run, awaitable: Awaitable[object]) -> "Future[object]":
        loop = self._loop or handler_loop()
        ended: Future[object] = Future()

        async def finish() -> None:
            task = asyncio.current_task()
            assert task
            run.on_abort(lambda: call_on(loop, task.cancel))
            try:
                ended.set_result(await awaitable)
            except BaseException as error:
                # On Python 3.10, Ctrl-C is raised in whichever task is running.
                is_interrupt = isinstance(error, KeyboardInterrupt) and loop is self._loop
                if is_interrupt:
                    self.begin_stop()
                ended.set_exception(error)
                if is_interrupt:
                    raise

        if not loop.is_closed():
            await settled(asyncio.run_coroutine_threadsafe(finish(), loop))
        if not ended.done():
            self.begin_stop()
            if inspect.iscoroutine(awaitable):
                awaitable.close()
            ended.set_exception(SocietyError("aborted", "The worker's event loop has ended."))
        return ended
