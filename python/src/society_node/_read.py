"""Reads a file or folder of the caller's. No link inside a folder is followed, and only regular files are opened."""

import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ._constants import CHUNK_BYTES, MAX_FOLDER_ENTRIES
from ._errors import SocietyError, invalid

# A file may have been replaced by a link or a pipe since it was listed.
_OPEN_FLAGS = os.O_RDONLY | sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


@dataclass
class Content:
    size: int
    chunks: Iterable[bytes]
    executable: bool = False
    entries: list[dict[str, Any]] | None = None
    """Set for a folder, whose chunks are its files' bytes in this order."""
    left_out: list[str] = field(default_factory=list)


def chunks_of(data: bytes) -> Iterator[bytes]:
    return (data[at : at + CHUNK_BYTES] for at in range(0, len(data), CHUNK_BYTES))


def _is_executable(found: os.stat_result) -> bool:
    return bool(found.st_mode & stat.S_IXUSR)


def _unreadable(label: str, error: Exception) -> SocietyError:
    return invalid(f"Cannot read {label}: {getattr(error, 'strerror', None) or error}.")


def _version(found: os.stat_result) -> tuple[int, ...]:
    return found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns


def _read_file(path: str, label: str, listed: os.stat_result) -> Iterator[bytes]:
    try:
        descriptor = os.open(path, _OPEN_FLAGS)
        try:
            left = listed.st_size
            while _version(os.fstat(descriptor)) == _version(listed):
                if left == 0:
                    return
                chunk = os.read(descriptor, min(left, CHUNK_BYTES))
                if not chunk:
                    break
                left -= len(chunk)
                yield chunk
        finally:
            os.close(descriptor)
    except OSError as error:
        raise _unreadable(label, error) from error
    raise invalid(f"{label} changed while it was being read. Try again.")


def _read_folder(top: str, label: str) -> Content:
    entries: list[dict[str, Any]] = []
    files: list[tuple[str, os.stat_result]] = []
    left_out: list[str] = []

    def visit(prefix: str) -> None:
        # In JavaScript's order, so that a folder has one CID whichever client sends it.
        for name in sorted(os.listdir(os.path.join(top, prefix)), key=lambda name: name.encode("utf-16-be")):
            path = prefix + name
            found = os.lstat(os.path.join(top, path))
            if stat.S_ISREG(found.st_mode):
                entries.append({"path": path, "size": found.st_size, "executable": _is_executable(found)})
                files.append((path, found))
            elif stat.S_ISDIR(found.st_mode):
                entries.append({"path": path})
                visit(f"{path}/")
            else:
                left_out.append(path)
            if len(entries) > MAX_FOLDER_ENTRIES:
                limit = f"a folder's limit of {MAX_FOLDER_ENTRIES} entries"
                raise SocietyError("too_large", f"{label} is over {limit}. Pack it into an archive.")

    def chunks() -> Iterator[bytes]:
        for path, found in files:
            yield from _read_file(os.path.join(top, path), os.path.join(label, path), found)

    visit("")
    return Content(sum(found.st_size for _, found in files), chunks(), entries=entries, left_out=left_out)


def read_path(path: str) -> Content:
    """`path` itself may be a link, since the caller has named it. Nothing is opened until the chunks are read."""
    try:
        real = os.path.realpath(path, strict=True)
        found = os.lstat(real)
        if stat.S_ISDIR(found.st_mode):
            return _read_folder(real, path)
        if stat.S_ISREG(found.st_mode):
            return Content(found.st_size, _read_file(real, path, found), _is_executable(found))
    except UnicodeEncodeError as error:
        raise invalid(f"Cannot read {path}: the name {error.object!a} is not UTF-8.") from None
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from error
    raise invalid(f"{path} is neither a file nor a folder.")
