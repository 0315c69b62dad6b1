"""Masks this process's secrets, which the daemon may not know, in what a worker sends to it."""

import base64
import functools
import json
import os
import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

from . import _constants as known

# Most text ends with the first letter or two of some secret, and must not wait for more.
HARMLESS_CHARS = 3


def _looks_random(value: str) -> bool:
    runs = re.findall(r"[A-Za-z0-9]{10,}", value)
    return any(re.search(r"\d[A-Za-z]|[a-z][A-Z].*[a-z][A-Z]", run) for run in runs)


def _words_of(name: str) -> str:
    return re.sub(r"\W", "_", re.sub(r"([a-z])([A-Z])", r"\1_\2", name)).upper()


def _is_secret(name: str, value: str) -> bool:
    words = _words_of(name)
    if known.SECRET_VALUE.search(value):
        return True
    if known.SETTING_NAME.search(words):
        return False
    if known.PASSWORD_WORD.search(words) or known.SECRET_WORD.search(words):
        return True
    if known.ENDS_IN_KEY.search(words):
        return not known.SHORT_WORD.search(value)
    return bool(known.MENTIONS_KEY.search(words)) and _looks_random(value)


def _secret_in_url(user: str, password: str, token: str, rest: str) -> str:
    """A password that only repeats the name of its user or database is masked only where it stands in a URL."""
    names = re.split(r"[^a-z]+", f"{user} {rest} dev test local db")
    is_common = all(word and word in names for word in re.split(r"[_-]", password))
    return token or (f"{user}:{password}@" if is_common else password)


def _secrets_in_headers(headers: str) -> Iterator[str]:
    for entry in headers.split(","):
        name, written = entry.split("=", 1) if "=" in entry else ("", entry)
        if _looks_random(written) or not known.ROUTING_HEADER.search(_words_of(name.strip())):
            value = unquote(written).strip()
            yield from (written, value, re.sub(r"^\S+ +", "", value))


def _secrets_in(name: str, value: str) -> Iterator[str]:
    if known.EXPORTER_HEADERS.search(name):
        yield from _secrets_in_headers(value)
        return
    if _is_secret(name, value):
        yield from (value, re.sub(r"^(Bearer|Basic) ", "", value), *known.PEM_LINE.findall(value))
    parts = [_secret_in_url(*found) for found in known.URL_CREDENTIALS.findall(value)]
    parts += [part for field, part in known.NAMED_VALUE.findall(value) if _is_secret(field, part)]
    for part in parts:
        yield from (part, unquote(part))


def _is_maskable(value: str) -> bool:
    # A variable such as GOOGLE_APPLICATION_CREDENTIALS only says where a secret is kept.
    is_path = os.path.isabs(value) and os.path.exists(value)
    return len(value) >= known.MIN_SECRET_CHARS and not known.PLACEHOLDER.search(value) and not is_path


def _encodings_of(secret: str) -> list[str]:
    data = os.fsencode(secret)
    # What the bytes come to inside longer base64, for each offset at which they can start in a group.
    in_base64 = [
        encode(bytes(offset) + data).decode()[-(-8 * offset // 6) : 8 * (offset + len(data)) // 6]
        for encode in (base64.b64encode, base64.urlsafe_b64encode)
        for offset in range(3)
    ]
    return [secret, json.dumps(secret)[1:-1], repr(secret)[1:-1], quote(data, safe=""), data.hex(), *in_base64]


class Secrets:
    def __init__(self, values: set[str]) -> None:
        forms = {form for value in values if _is_maskable(value) for form in _encodings_of(value)}
        self._forms = sorted(forms, key=len, reverse=True)
        self.pattern = re.compile("|".join(map(re.escape, self._forms)) or "(?!)")
        self._by_start: dict[str, list[str]] = {}
        for form in self._forms:
            self._by_start.setdefault(form[0], []).append(form)

    def mask(self, text: str) -> str:
        return self.pattern.sub(known.MASK, text)

    def start_of_unfinished(self, text: str, after: int) -> int:
        """Where the text ends with what more text could make a secret. Its length, if it does not."""
        longest = len(self._forms[0]) if self._forms else 0
        for at in range(max(after, len(text) - longest), len(text)):
            if any(form.startswith(text[at:]) for form in self._by_start.get(text[at], ())):
                return at
        return len(text)


@functools.lru_cache(maxsize=4)
def _secrets_of(variables: tuple[tuple[str, str], ...], token: str) -> Secrets:
    return Secrets({token, *(secret.strip() for name, value in variables for secret in _secrets_in(name, value))})


def known_secrets(token: str) -> Secrets:
    """The token, and the secrets that are now in the environment."""
    return _secrets_of(tuple(os.environ.copy().items()), token)


class MaskedStream:
    """Masks text that comes in pieces, so that a secret is found even if it is split between them."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        # What may be the start of a secret, and how much of that has been passed on already.
        self._recent = ""
        self._shown = 0

    def push(self, piece: str) -> str:
        text = self._recent + piece
        found = [match.span() for match in self._secrets.pattern.finditer(text)]
        start = self._secrets.start_of_unfinished(text, found[-1][1] if found else 0)
        end = start if len(text) - start > HARMLESS_CHARS else len(text)
        shown = self._secrets.mask(text[:end])[min(self._shown, found[0][0]) :] if found else text[self._shown : end]
        self._recent, self._shown = text[start:], max(end, self._shown, start) - start
        return shown

    def end(self) -> str:
        return self._recent[self._shown :]
