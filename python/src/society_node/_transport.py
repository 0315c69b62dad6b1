"""Requests to one run of a daemon."""

import asyncio
import contextlib
import json
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, TypeVar

import httpx
from httpx_sse import EventSource

from ._errors import SocietyError
from ._json import encode
from ._loops import spawn, until
from ._watchdog import Watchdog

T = TypeVar("T")

OUTCOME_UNKNOWN = "The call got no answer. If it changes something, check whether it did before you repeat it."
WRONG_TOKEN = "The token is wrong or has been revoked. Make one with: society-node token create"
CUT_SHORT = "The file was cut short, because a part of it could not be read or the daemon has gone."

CLAIMS = ("getPendingSteps", "claimStep")
ANSWERS = ("submitStep", "reviewStep", "releaseStep")


@dataclass(frozen=True)
class Endpoint:
    url: str
    token: str = field(repr=False)
    pid: int | None = None
    run: str | None = None


@dataclass(frozen=True)
class OpenStream:
    first: Any
    """Every stream starts with a greeting."""
    reading: "asyncio.Task[None]"
    """Done when the stream is over. Cancelling it hangs up."""


def _pool() -> httpx.AsyncHTTPTransport:
    """Below httpx's client, which is what would follow a redirect or take a proxy from the environment."""
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=None)
    # Nothing here uses TLS, and the default context would load every root certificate.
    return httpx.AsyncHTTPTransport(verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), limits=limits, trust_env=False)


async def _json_of(response: httpx.Response) -> Any:
    return json.loads(await response.aread())


class Transport:
    def __init__(self, endpoint: Endpoint, unreachable: Callable[[], SocietyError]) -> None:
        self.endpoint = endpoint
        self.watchdog = Watchdog(endpoint.pid, lambda: self._exchange(self._anonymous("health"), _json_of))
        self._unreachable = unreachable
        self._pool = _pool()
        self._session: OpenStream | None = None
        self._opening_session = asyncio.Lock()
        self._closed: asyncio.Future[SocietyError] = asyncio.get_running_loop().create_future()

    @property
    def session(self) -> str | None:
        """Steps that are taken by hand in a session are this client's alone, and are released when it goes."""
        return self._session.first["session"] if self._session and not self._session.reading.done() else None

    async def post(self, path: str, fields: object) -> Any:
        """Fails if the daemon goes or falls silent."""
        if path in CLAIMS:
            async with self._opening_session:
                if not self.session:
                    self._session = await self.stream("sessions", {}, lambda _: None)
        return await self._watched(self.post_patiently(path, fields), OUTCOME_UNKNOWN)

    async def post_patiently(self, path: str, fields: object) -> Any:
        """Keeps waiting while the daemon is silent."""
        return await self._exchange(self._request(path, encode(fields)), _json_of, OUTCOME_UNKNOWN)

    async def get_without_token(self, path: str) -> Any:
        return await self._watched(self._exchange(self._anonymous(path), _json_of))

    async def upload(self, path: str, headers: dict[str, str], chunks: AsyncGenerator[bytes, None]) -> Any:
        connection: Any = None

        async def trace(event: str, info: dict[str, Any]) -> None:
            nonlocal connection
            if event == "connection.connect_tcp.complete":
                connection = info["return_value"]

        async def body() -> AsyncIterator[bytes]:
            async for chunk in chunks:
                # httpx reads no answer until it has sent everything, but a refusal can come sooner.
                if connection.get_extra_info("is_readable"):
                    return
                yield chunk

        request = self._request(path, body(), headers)
        request.extensions["trace"] = trace
        async with _pool() as pool:
            return await self._watched(self._exchange(request, _json_of, pool=pool))

    async def download(self, path: str, fields: object, read: Callable[[httpx.Response], Awaitable[T]]) -> T:
        return await self._watched(self._exchange(self._request(path, encode(fields)), read, CUT_SHORT))

    async def stream(self, path: str, fields: object, on_message: Callable[[Any], None]) -> OpenStream:
        """A GET, unless there are `fields`. `on_message` is called with every message after the first."""
        first: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

        async def read(response: httpx.Response) -> None:
            async for event in EventSource(response).aiter_sse():
                self.watchdog.note_activity()
                (on_message if first.done() else first.set_result)(json.loads(event.data))
            raise self._unreachable()

        reading = spawn(self._exchange(self._request(path, None if fields is None else encode(fields)), read))
        try:
            await self._watched(asyncio.wait([first, reading], return_when=asyncio.FIRST_COMPLETED))
            if not first.done():
                reading.result()
        except BaseException:
            reading.cancel()
            raise
        return OpenStream(first.result(), reading)

    async def close(self, reason: SocietyError) -> None:
        """Requests that are under way fail with `reason`."""
        if not self._closed.done():
            self._closed.set_result(reason)
        await self._pool.aclose()

    def _anonymous(self, path: str) -> httpx.Request:
        return httpx.Request("GET", f"{self.endpoint.url}/{path}")

    def _request(
        self, path: str, body: bytes | AsyncIterator[bytes] | None, headers: dict[str, str] | None = None
    ) -> httpx.Request:
        usual = {"authorization": f"Bearer {self.endpoint.token}", "content-type": "application/json"}
        if self.session and path in CLAIMS + ANSWERS:
            usual["society-session"] = self.session
        method = "GET" if body is None else "POST"
        return httpx.Request(method, f"{self.endpoint.url}/v1/{path}", headers=usual | (headers or {}), content=body)

    async def _watched(self, work: Coroutine[Any, Any, T], note: str = "") -> T:
        silence: asyncio.Future[SocietyError] = asyncio.get_running_loop().create_future()

        def watcher(error: SocietyError | None) -> None:
            if error and not silence.done():
                silence.set_result(SocietyError(error.code, f"{note} {error.message}".strip()))

        self.watchdog.watch(watcher)
        try:
            return await until(work, silence)
        finally:
            self.watchdog.unwatch(watcher)

    async def _exchange(
        self,
        request: httpx.Request,
        read: Callable[[httpx.Response], Awaitable[T]],
        note: str = "",
        pool: httpx.AsyncHTTPTransport | None = None,
    ) -> T:
        async def send() -> T:
            try:
                response = await (pool or self._pool).handle_async_request(request)
                response.request = request
                async with contextlib.aclosing(response):
                    self.watchdog.note_activity()
                    if response.status_code == 200:
                        return await read(response)
                    if response.status_code == 401:
                        raise SocietyError("not_authorized", WRONG_TOKEN)
                    raise self._refusal_in(await _json_of(response))
            except httpx.ConnectError:
                raise self._unreachable() from None
            except (httpx.TransportError, OSError):
                raise self._no_answer(note) from None
            except (json.JSONDecodeError, UnicodeDecodeError):
                raise self._not_a_daemon() from None

        try:
            return await until(send(), self._closed)
        except SocietyError as error:
            if self._closed.done() and error.message == self._closed.result().message:
                raise self._no_answer(note) from None
            raise

    def _no_answer(self, note: str) -> SocietyError:
        reason = self._closed.result() if self._closed.done() else self._unreachable()
        return reason if reason.code == "closed" else SocietyError(reason.code, f"{note} {reason.message}".strip())

    def _refusal_in(self, answer: Any) -> SocietyError:
        try:
            return SocietyError(answer["error"]["code"], answer["error"]["message"])
        except (KeyError, TypeError):
            return self._not_a_daemon()

    def _not_a_daemon(self) -> SocietyError:
        return SocietyError("no_daemon", f"What answers at {self.endpoint.url} is not a society-node daemon.")
