"""The caller's side of a result's files: this process reads each path, and the result names what was uploaded."""

import json
import os
import re
from collections.abc import AsyncGenerator, Mapping, Sequence
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from ._connection import Connection
from ._constants import FILE_TYPE, FOLDER_TYPE, MAX_CONTENT_BYTES, MAX_FILE_BYTES, SHORT_TEXT_BYTES
from ._errors import SocietyError, invalid
from ._json import encode
from ._loops import off_loop
from ._read import Content, chunks_of, read_path

CHUNKS_PER_READ = 4
LABEL_CHARS = 500
LEFT_OUT_NAMED = 5
_CONTROL = re.compile(rb"[\x00-\x06\x0e-\x1a\x1c-\x1f]")
_Bytes = bytes | bytearray | memoryview


async def attach_all(connection: Connection, result: dict[str, Any]) -> dict[str, Any]:
    """Anything but bytes and paths is left for the daemon to check."""
    given = result.get("artifacts")
    if not isinstance(given, Sequence) or isinstance(given, str):
        return result
    left_out: list[str] = []
    artifacts = [await _attach(connection, one, left_out) if isinstance(one, Mapping) else one for one in given]
    attached = {**result, "artifacts": artifacts}
    if left_out and isinstance(memo := result.get("memo", ""), str):
        named = ", ".join(json.dumps(path, ensure_ascii=False) for path in left_out[:LEFT_OUT_NAMED])
        more = f" and {len(left_out) - LEFT_OUT_NAMED} more" if len(left_out) > LEFT_OUT_NAMED else ""
        note = f"Left out of the artifacts, as links and special files are: {named}{more}."
        attached["memo"] = f"{memo}\n\n{note}" if memo else note
    return attached


async def _attach(connection: Connection, given: Mapping[str, Any], left_out: list[str]) -> dict[str, Any]:
    artifact = {name: value for name, value in given.items() if value is not None}
    if "path" in artifact:
        path = artifact.pop("path")
        if "content" in artifact:
            raise invalid("artifacts: give either content or path.")
        if not isinstance(path, str | os.PathLike) or path == "":
            raise invalid("artifacts: a path must name a file or folder.")
        label = os.fsdecode(path)
        artifact.setdefault("name", os.path.basename(os.path.abspath(label)))
        content = await off_loop(read_path, label)
    elif isinstance(artifact.get("content"), _Bytes):
        data = bytes(artifact.pop("content"))
        label = f'The artifact "{artifact.get("name", artifact.get("artifact_type"))}"'
        content = Content(len(data), chunks_of(data))
    else:
        return artifact
    if content.size > MAX_FILE_BYTES:
        raise SocietyError("too_large", f"{label} is over the limit of {MAX_FILE_BYTES >> 30} GiB. Split it.")
    text = await off_loop(_text_of, content, artifact.get("artifact_type") == "diff")
    if text is not None:
        return {**artifact, "content": text}
    left_out += [f"{artifact['name']}/{entry}" for entry in content.left_out]
    return {**artifact, "upload": await _upload(connection, content, label)}


def _text_of(content: Content, is_diff: bool) -> str | None:
    """Short text becomes a text artifact, which reviewers and later steps are shown. So does a diff of any length."""
    if content.entries is not None or content.size > (MAX_CONTENT_BYTES if is_diff else SHORT_TEXT_BYTES):
        return None
    data = b"".join(content.chunks)
    content.chunks = chunks_of(data)
    try:
        return data.decode() if is_diff or not (content.executable or _CONTROL.search(data)) else None
    except UnicodeDecodeError:
        return None


async def _upload(connection: Connection, content: Content, label: str) -> str:
    async def body() -> AsyncGenerator[bytes, None]:
        if content.entries is not None:
            yield encode({"entries": content.entries}) + b"\n"
        chunks = iter(content.chunks)
        while batch := await off_loop(lambda: b"".join(islice(chunks, CHUNKS_PER_READ))):
            yield batch

    headers = {"content-type": FILE_TYPE if content.entries is None else FOLDER_TYPE}
    if content.executable:
        headers["society-executable"] = "true"
    query = urlencode({"label": label[-LABEL_CHARS:]}, errors="replace")
    return str((await (await connection.reach()).upload(f"uploadFile?{query}", headers, body()))["upload"])
