"""One call of a handler, and what the handler is given to act on it."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, TypeVar

from ._connection import Connection
from ._errors import SocietyError, invalid, logger
from ._json import given, plain
from ._loops import Io, until
from ._output import Output
from ._secrets import known_secrets
from .types import HeldStep

T = TypeVar("T")

DENIAL_GRACE_SECONDS = 1


class Run:
    def __init__(self, io: Io, connection: Connection, run_id: str, step: HeldStep) -> None:
        self.io = io
        self.step = step
        self.cwd = step["workspace"]["path"] if "workspace" in step else None
        self.aborted: asyncio.Future[SocietyError] = asyncio.get_running_loop().create_future()
        self.output = Output(io, known_secrets(connection.token), lambda batch: self.post("log", batch))
        self._connection = connection
        self._id = run_id
        self._callbacks: list[Callable[[], object]] = []
        self._lock = threading.Lock()
        self._open_approvals = 0
        self._to_await: list[Any] = []

    def masked(self, value: object) -> Any:
        return plain(value, known_secrets(self._connection.token).mask)

    async def post(self, action: str, fields: object) -> Any:
        """It waits out a suspended daemon, which would otherwise resume with a run that nobody will end."""
        return await (await self._connection.reach()).post_patiently(f"runs/{self._id}/{action}", fields)

    async def request(self, action: str, fields: dict[str, Any]) -> Any:
        body = self.masked(given(action, fields))
        return await until(self.post(action, body), self.aborted)

    async def request_approval(self, action: str, details: object) -> dict[str, Any]:
        self._open_approvals += 1
        # One that is refused stays counted, since the daemon's abort may come after the refusal.
        approval = await self.request("requestApproval", {"action": action, "details": details})
        self._open_approvals -= 1
        return dict(approval)

    def to_be_awaited(self, request: Coroutine[Any, Any, T]) -> Coroutine[Any, Any, T]:
        self._to_await.append(request)
        return request

    def require_awaited(self) -> None:
        """A handler that forgets an `await` has gone on with no approval or answer, so its result must not count."""
        for request in self._to_await:
            if inspect.getcoroutinestate(request) == inspect.CORO_CREATED:
                request.close()
                raise invalid(f"The handler called context.{request.__name__}() without await, so nobody was asked.")

    def receive_abort(self, reason: SocietyError) -> None:
        """A denial also aborts its attempt, on another connection. The handler must be told of the denial first."""
        if self._open_approvals:
            asyncio.get_running_loop().call_later(DENIAL_GRACE_SECONDS, self.abort, reason)
        else:
            self.abort(reason)

    def abort(self, reason: SocietyError) -> None:
        with self._lock:
            if self.aborted.done():
                return
            self.aborted.set_result(reason)
        for callback in self._callbacks:
            try:
                callback()
            except Exception:
                logger.exception("An on_cancel callback failed.")

    def on_abort(self, callback: Callable[[], object]) -> None:
        with self._lock:
            if not self.aborted.done():
                self._callbacks.append(callback)
                return
        callback()


class _BaseContext:
    def __init__(self, run: Run) -> None:
        self._run = run

    @property
    def cwd(self) -> str | None:
        """In a plan with a `workspace`: the attempt's git worktree."""
        return self._run.cwd

    @property
    def cancelled(self) -> bool:
        """Whether the attempt can no longer count: it timed out, its step moved on, or its chain or worker stopped."""
        return self._run.aborted.done()

    def raise_if_cancelled(self) -> None:
        """Raises a `SocietyError` that says why."""
        if self.cancelled:
            reason = self._run.aborted.result()
            raise SocietyError(reason.code, reason.message)

    def on_cancel(self, callback: Callable[[], object]) -> None:
        """Calls `callback` once the attempt is cancelled, from another thread. It must not block."""
        self._run.on_abort(callback)

    def log(self, text: str) -> None:
        """Adds `text`, as it is, to the attempt's live output. It never waits, and may be called from any thread."""
        self._run.output.write(text)


class Context(_BaseContext):
    """The second argument of a `def` handler."""

    def sleep(self, seconds: float) -> None:
        """As `time.sleep`, but it raises as soon as the attempt is cancelled."""
        self._run.io.block(until(asyncio.sleep(seconds), self._run.aborted))

    def ask(self, question: str, choices: Sequence[str] | None = None) -> str:
        """Returns an approver's answer. The wait uses no slot and none of the step's timeout."""
        return str(self._run.io.block(self._run.request("ask", {"question": question, "choices": choices}))["answer"])

    def request_approval(self, action: str, details: object = None) -> dict[str, Any]:
        """Returns `{approved, by}` once an approver has signed, and at once if the action is not gated.

        A denial raises `denied`, and the step is skipped.
        """
        return self._run.io.block(self._run.request_approval(action, details))


class AsyncContext(_BaseContext):
    """The second argument of an `async def` handler, whose task is cancelled with its attempt."""

    async def sleep(self, seconds: float) -> None:
        """As `asyncio.sleep`, but it raises as soon as the attempt is cancelled, in whatever task."""
        await self._run.io.wait(until(asyncio.sleep(seconds), self._run.aborted))

    def ask(self, question: str, choices: Sequence[str] | None = None) -> Coroutine[Any, Any, str]:
        """Gives an approver's answer. The wait uses no slot and none of the step's timeout."""

        async def ask() -> str:
            answer = await self._run.io.wait(self._run.request("ask", {"question": question, "choices": choices}))
            return str(answer["answer"])

        return self._run.to_be_awaited(ask())

    def request_approval(self, action: str, details: object = None) -> Coroutine[Any, Any, dict[str, Any]]:
        """Gives `{approved, by}` once an approver has signed, and at once if the action is not gated.

        A denial raises `denied`, and the step is skipped.
        """

        async def request_approval() -> dict[str, Any]:
            return await self._run.io.wait(self._run.request_approval(action, details))

        return self._run.to_be_awaited(request_approval())
