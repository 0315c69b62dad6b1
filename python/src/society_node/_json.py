"""Python values as the JSON that a daemon takes. What JSON would alter is refused."""

import enum
import json
import math
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, Final

from ._constants import MAX_BODY_BYTES, NULLABLE
from ._errors import SocietyError, invalid

MAX_DEPTH = 256
MAX_EXACT_INT = 2**53


class Omitted(enum.Enum):
    """The default of an argument for which None means null."""

    OMITTED = enum.auto()


OMITTED: Final = Omitted.OMITTED


def given(call: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    nullable = NULLABLE.get(call, [])
    return {
        name: value
        for name, value in fields.items()
        if value is not OMITTED and (value is not None or name in nullable)
    }


def plain(value: object, mask: Callable[[str], str] | None = None, path: tuple[object, ...] = ()) -> Any:
    """A copy that holds only JSON's types, with `mask` applied to each string."""

    def refuse(what: str) -> SocietyError:
        return invalid(f"{'.'.join(map(str, path)) or 'The value'}: must be JSON, which has no {what}.")

    if isinstance(value, str):
        return mask(value) if mask else value
    if isinstance(value, Decimal) and (path == ("cost",) or Decimal(repr(float(value))) == value):
        value = float(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise refuse(str(value))
    if isinstance(value, int) and abs(value) > MAX_EXACT_INT:
        raise refuse("exact integer above 2**53. Give it as a string")
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, datetime):
        return value.astimezone().isoformat(timespec="milliseconds")
    if len(path) > MAX_DEPTH:
        raise invalid(f"{path[0]}: is nested too deeply, or contains itself.")
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):
            raise refuse("key that is not a string")
        return {plain(key, mask): plain(item, mask, (*path, key)) for key, item in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray | memoryview):
        return [plain(item, mask, (*path, at)) for at, item in enumerate(value)]
    if hasattr(value, "model_dump"):
        raise refuse(f'{type(value).__name__}. Give its model_dump(mode="json")')
    if hasattr(value, "__dataclass_fields__"):
        raise refuse(f"{type(value).__name__}. Give dataclasses.asdict() of it")
    raise refuse(type(value).__name__)


def encode(fields: object) -> bytes:
    # A lone surrogate becomes its JSON escape.
    body = json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")
    if len(body) > MAX_BODY_BYTES:
        raise SocietyError("too_large", f"A request is limited to {MAX_BODY_BYTES >> 20} MiB. Send less at once.")
    return body
