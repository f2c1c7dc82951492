"""Python's values as JSON and as text, and back."""

import json
from base64 import b64decode, b64encode
from decimal import Decimal
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json, to_jsonable_python

Json = dict[str, Any]

_ANY: TypeAdapter[Any] = TypeAdapter(Any)


def encode(value: object) -> bytes:
    """Write JSON as Pydantic does, but with each Decimal as an exact number."""
    return _write(to_jsonable_python(value), _ANY.dump_python(value, by_alias=True))


def _write(plain: object, typed: object) -> bytes:
    """plain and typed are one value, with and without its leaves made into JSON's types."""
    if isinstance(typed, Decimal) and typed.is_finite():
        return str(typed).encode()
    if isinstance(plain, dict) and isinstance(typed, dict) and len(plain) == len(typed):
        members = zip(plain.items(), typed.values(), strict=True)
        return b"{%b}" % b",".join(to_json(k) + b":" + _write(p, t) for (k, p), t in members)
    if isinstance(plain, list) and isinstance(typed, (list, tuple)):
        return b"[%b]" % b",".join(map(_write, plain, typed))
    return to_json(plain)


def decode(data: bytes) -> Any:
    """Read JSON. A number that a float would round becomes a Decimal."""
    return json.loads(data, parse_float=_number)


def _number(digits: str) -> float | Decimal:
    exact, rounded = Decimal(digits), float(digits)
    return rounded if Decimal(repr(rounded)) == exact else exact


def as_text(value: object) -> str:
    """Return a tool's result or error as a model would read it."""
    if isinstance(value, Exception):
        value = f"{type(value).__name__}: {value}"
    if not isinstance(value, (str, bytes)):
        value = to_json(value, fallback=str)
    # A file name or a program's output may hold bytes that aren't UTF-8, which JSON can't carry.
    data = value.encode(errors="replace") if isinstance(value, str) else value
    return data.decode(errors="replace")


def encode_file(path: str, content: str | bytes) -> Json:
    """Return a file for the sandbox."""
    if isinstance(content, str):
        return {"path": path, "text": content}
    return {"path": path, "base64": b64encode(content).decode()}


def decode_file(file: Json) -> tuple[str, str | bytes]:
    """Return the path and the content of a file from the sandbox."""
    return file["path"], b64decode(file["base64"]) if "base64" in file else file.get("text", "")
