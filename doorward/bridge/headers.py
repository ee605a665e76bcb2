"""The headers in which a 2026 request repeats its body. A stdio client sends none.

The SDK has these rules too, but takes over a second to import. A test holds the two together.
"""

import base64
import re
from collections.abc import Iterator

from governance.jsontext import Json, Object
from toolregistry.wire import eras

NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}

Mirrored = dict[tuple[str, ...], str]
"""For each argument that a schema marks with `x-mcp-header`, its path and the header's name."""


def is_modern(message: Object) -> bool:
    return "method" in message and eras.VERSION in _meta(message)


def routing(message: Object) -> dict[str, str]:
    method, params = message["method"], message["params"]
    values = {
        "mcp-protocol-version": _meta(message)[eras.VERSION],
        "mcp-method": method,
        "mcp-name": params.get(NAMED_BY.get(method)),
    }
    return {name: encode(value) for name, value in values.items() if isinstance(value, str)}


def mirrored_by(schema: Json) -> Mirrored:
    return dict(_marked(schema, ()))


def parameters(mirrored: Mirrored, arguments: Json) -> dict[str, str]:
    headers = {}
    for path, name in mirrored.items():
        value = arguments
        for step in path:
            value = value.get(step) if isinstance(value, dict) else None
        if isinstance(value, str | int | float):
            text = str(value).lower() if isinstance(value, bool) else str(value)
            headers[f"Mcp-Param-{name}"] = encode(text)
    return headers


def encode(value: str) -> str:
    plain = value.isascii() and value.isprintable() and value == value.strip()
    if plain and not re.fullmatch(r"=\?base64\?.*\?=", value):
        return value
    return f"=?base64?{base64.b64encode(value.encode(errors='surrogatepass')).decode()}?="


def _meta(message: Object) -> Object:
    return (message.get("params") or {}).get("_meta") or {}


def _marked(schema: Json, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if not isinstance(schema, dict):
        return
    name, properties = schema.get("x-mcp-header"), schema.get("properties")
    if path and isinstance(name, str) and re.fullmatch(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+", name):
        yield path, name
    for key, child in properties.items() if isinstance(properties, dict) else ():
        yield from _marked(child, (*path, key))
