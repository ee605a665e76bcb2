"""The hash in mcp-warden's lockfile: three fields of a tool, as Go's encoding/json writes them."""

import hashlib
import json
import math
import re
from decimal import Decimal

from governance.jsontext import Json, Object

_UNPAIRED = re.compile("[\ud800-\udfff]")
_ESCAPED = {ord(c): f"\\u{ord(c):04x}" for c in "<>&\u2028\u2029"}


def digest(tool: Object) -> str | None:
    """None for a tool that Go could not have read, which therefore matches no lockfile."""
    description = tool.get("description")
    if not isinstance(description, str | None):
        return None
    fields = {
        "description": description or "",
        "inputSchema": tool.get("inputSchema"),
        "name": tool.get("name"),
    }
    try:
        return hashlib.sha256(marshal(fields).encode()).hexdigest()
    except OverflowError:
        return None


def marshal(value: Json) -> str:
    if isinstance(value, dict):
        items = {_paired(key): item for key, item in value.items()}
        return "{" + ",".join(f"{marshal(k)}:{marshal(items[k])}" for k in sorted(items)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(marshal, value)) + "]"
    if isinstance(value, str):
        return json.dumps(_paired(value), ensure_ascii=False).translate(_ESCAPED)
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    return _float64(float(value))


def _paired(text: str) -> str:
    return _UNPAIRED.sub("\ufffd", text)


def _float64(number: float) -> str:
    if math.isinf(number):
        raise OverflowError
    if number == 0 or 1e-6 <= abs(number) < 1e21:
        return f"{Decimal(repr(number)):f}".removesuffix(".0")
    return repr(number).replace("e-0", "e-")
