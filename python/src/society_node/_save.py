"""Writes an artifact out. It appears at its path only once it is whole."""

import contextlib
import json
import os
import re
import secrets
import shutil
import sys
from collections.abc import AsyncIterator
from pathlib import Path

import httpx
from typing_extensions import TypedDict

from ._connection import Connection
from ._constants import FOLDER_TYPE
from ._errors import SocietyError, invalid
from ._loops import off_loop

BYTES_PER_WRITE = 2**20
# A peer chose the names. Windows reads the last two characters as a separator and as a drive or a stream.
_UNSAFE_NAME = re.compile(r"\A\.{0,2}\Z|\0" + (r"|[\\:]" if sys.platform == "win32" else ""))


class SavedArtifact(TypedDict):
    cid: str
    size: int
    path: str
    """Absolute."""


class _Reader:
    def __init__(self, chunks: AsyncIterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = b""

    async def take(self, most: int) -> bytes:
        data = self._rest or await anext(self._chunks, b"")
        if not data:
            raise SocietyError("unavailable", "The artifact was cut short on its way. Try again.")
        self._rest = data[most:]
        return data[:most]

    async def line(self) -> bytes:
        parts = []
        while True:
            part, newline, self._rest = (await self.take(sys.maxsize)).partition(b"\n")
            parts.append(part)
            if newline:
                return b"".join(parts)


async def _write_file(path: Path, reader: _Reader, size: int, executable: bool) -> None:
    mode = 0o777 if executable else 0o666
    # Exclusive, so that two names which this file system takes for one fail instead of overwriting each other.
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        while size > 0:
            batch = bytearray()
            while len(batch) < min(size, BYTES_PER_WRITE):
                batch += await reader.take(size - len(batch))
            size -= await off_loop(file.write, batch)
        await off_loop(file.flush)
        await off_loop(os.fsync, file.fileno())


async def _write_folder(top: Path, reader: _Reader) -> int:
    entries = json.loads(await reader.line())["entries"]
    top.mkdir()
    for entry in entries:
        names = entry["path"].split("/")
        if any(_UNSAFE_NAME.search(name) for name in names):
            raise OSError(f"{entry['path']!a} cannot be a name here")
        if "size" in entry:
            await _write_file(top.joinpath(*names), reader, entry["size"], entry.get("executable", False))
        else:
            top.joinpath(*names).mkdir()
    return sum(entry.get("size", 0) for entry in entries)


def _require_replaceable(path: Path, is_folder: bool) -> None:
    if not os.path.lexists(path):
        return
    if path.is_symlink() or not ((path.is_dir() and not os.listdir(path)) if is_folder else path.is_file()):
        raise invalid(
            f"{path} exists, and is not {'an empty folder' if is_folder else 'a regular file'}. Name a new path."
        )


async def save_artifact(connection: Connection, cid: str, given: str | os.PathLike[str]) -> SavedArtifact:
    if not isinstance(given, str | os.PathLike) or given == "" or "\0" in os.fsdecode(given):
        raise invalid("path: expected where to write the artifact.")
    path = Path(os.path.abspath(given))
    draft = path.parent / f".society-{secrets.token_hex(4)}.tmp"
    transport = await connection.reach()

    async def write(response: httpx.Response) -> int:
        async def chunks() -> AsyncIterator[bytes]:
            async for chunk in response.aiter_raw():
                transport.watchdog.note_activity()
                yield chunk

        reader = _Reader(chunks())
        is_folder = response.headers.get("content-type", "").startswith(FOLDER_TYPE)
        try:
            _require_replaceable(path, is_folder)
            path.parent.mkdir(parents=True, exist_ok=True)
            if is_folder:
                size = await _write_folder(draft, reader)
            else:
                size = int(response.headers["content-length"])
                await _write_file(draft, reader, size, response.headers.get("society-executable") == "true")
            os.replace(draft, path)
            return size
        except OSError as error:
            raise SocietyError("storage_failed", f"Nothing was written to {path} ({error}).") from error
        finally:
            with contextlib.suppress(OSError):
                (shutil.rmtree if is_folder else os.unlink)(draft)

    return {"cid": cid, "size": await transport.download("downloadArtifact", {"cid": cid}, write), "path": str(path)}
