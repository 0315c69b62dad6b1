"""How a client finds its daemon, and makes sure that it is the daemon before it sends the token."""

import base64
import hmac
import json
import os
import re
import secrets
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlencode

from ._errors import SocietyError, client_closed, invalid
from ._processes import is_alive
from ._transport import Endpoint, Transport

_HOME_URL = re.compile(r"http://127\.0\.0\.1:\d{1,5}")
_GIVEN_URL = re.compile(r"http://(127\.0\.0\.1|localhost|\[::1\]):(\d{1,5})/?", re.IGNORECASE)
_TOKEN = re.compile(r"[!-~]+")


class Locator(Protocol):
    @property
    def place(self) -> str:
        """Such as "in /home/ada/.society"."""

    def no_daemon(self) -> SocietyError: ...

    async def find(self) -> Endpoint: ...


def _resolve_home(home: str | os.PathLike[str] | None = None) -> Path:
    return Path(os.path.abspath(os.path.expanduser(home or os.environ.get("SOCIETY_HOME") or "~/.society")))


class HomeLocator:
    """In a home, `api.json` says where the daemon listens, and `api-token` lets a client in."""

    def __init__(self, home: Path, token: str | None) -> None:
        self.place = f"in {home}"
        self._home = home
        self._token = token

    def no_daemon(self) -> SocietyError:
        flag = "" if self._home == _resolve_home() else f" --home {shlex.quote(str(self._home))}"
        return SocietyError("no_daemon", f"No daemon is running {self.place}. Start one: society-node start{flag}")

    async def find(self) -> Endpoint:
        try:
            address = json.loads((self._home / "api.json").read_bytes())
            url, pid = address["url"], address["pid"]
            # A killed daemon leaves its file behind, and whoever has its port now must not be sent the token.
            if _HOME_URL.fullmatch(url) and pid > 0 and is_alive(pid) and self._is_own(address.get("folder")):
                token = self._token or (self._home / "api-token").read_text("ascii").strip()
                if _TOKEN.fullmatch(token):
                    return Endpoint(url, token, pid, address.get("run"))
        except PermissionError as error:
            remedy = "Connect as the daemon's user, or with a url and a token."
            raise SocietyError("not_authorized", f"Cannot read {error.filename}. {remedy}") from None
        except (OSError, ValueError, KeyError, TypeError):
            pass
        raise self.no_daemon()

    def _is_own(self, folder: object) -> bool:
        """In a copy of a home, the file leads to the original's daemon."""
        found = self._home.stat()
        if folder is None:
            return True
        # On Windows, Node and Python number devices differently.
        if sys.platform == "win32":
            return str(folder).endswith(f":{found.st_ino}")
        return folder == f"{found.st_dev}:{found.st_ino}"


class UrlLocator:
    """The first program at the URL is taken for the daemon, on the caller's word. A later one must prove it."""

    def __init__(self, url: str, token: str) -> None:
        self.place = f"at {url}"
        self._endpoint = Endpoint(url, token)
        self._pass: Any = None

    def no_daemon(self) -> SocietyError:
        port = self._endpoint.url.rpartition(":")[2]
        message = f"No daemon is running {self.place}. Start one: society-node start --api-port {port}"
        return SocietyError("no_daemon", message)

    async def find(self) -> Endpoint:
        transport = Transport(self._endpoint, self.no_daemon)
        try:
            if self._pass is None:
                self._pass = await transport.post("createPass", {})
                # Only a pass that stands in for the token gets no key, and it holds for this run alone.
                if isinstance(self._pass, dict) and "pass" in self._pass and "key" not in self._pass:
                    return self._endpoint
            return replace(self._endpoint, run=await self._proven_run(transport))
        finally:
            await transport.close(client_closed())

    async def _proven_run(self, transport: Transport) -> str:
        challenge = secrets.token_urlsafe()
        try:
            query = urlencode({"claims": self._pass["pass"].rpartition(".")[0], "challenge": challenge})
            answer = await transport.get_without_token(f"proof?{query}")
            proof = hmac.digest(self._pass["key"].encode(), f"proof {answer['run']} {challenge}".encode(), "sha256")
            if hmac.compare_digest(answer["proof"], base64.urlsafe_b64encode(proof).decode().rstrip("=")):
                return str(answer["run"])
        except SocietyError as error:
            if error.code in ("no_daemon", "unavailable"):
                raise
        except (KeyError, TypeError, ValueError):
            pass
        raise SocietyError("no_daemon", f"What answers {self.place} is not this client's daemon.")


def locator_for(home: str | os.PathLike[str] | None, url: str | None, token: str | None) -> Locator:
    if token is not None:
        if not isinstance(token, str) or not _TOKEN.fullmatch(token.strip()):
            raise invalid("token: expected what `society-node token create` printed.")
        token = token.strip()
    if url is None:
        if home is not None and (home == "" or not isinstance(home, str | os.PathLike)):
            raise invalid("home: expected the path of a folder.")
        return HomeLocator(_resolve_home(home), token)
    if home is not None:
        raise invalid("Give either home or url.")
    if token is None:
        raise invalid("A url needs a token. Make one: society-node token create --scope work")
    match = _GIVEN_URL.fullmatch(str(url))
    if not match or not 0 < int(match[2]) < 2**16:
        raise invalid("url: expected http://127.0.0.1:PORT. A daemon on another machine is reached through a tunnel.")
    return UrlLocator(f"http://{match[1].lower().replace('localhost', '127.0.0.1')}:{match[2]}", token)
