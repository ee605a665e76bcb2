"""The text in a JSON value: getting it out, saying where it was, and putting it back changed."""

import base64
import binascii
from collections.abc import Callable, Container, Iterator, Mapping
from itertools import chain, repeat
from operator import contains

from governance.detect.base import SEPARATOR
from governance.detect.escapes import NUL_STAND_IN, unescape
from governance.jsontext import Json, Object, Packed, Path

_LONG_NUMBERS = range(10**12, 10**19)
"""Integers as long as a card number or a national id are read as text."""
_SEQUENCES = (list, tuple)
_CONTAINERS = (dict, *_SEQUENCES)
_flattened = chain.from_iterable
_BACKSLASH = ord("\\")
_SHORTEST_MEDIA = 256
"""Anything shorter is also read as it stands: many credentials are valid base64."""


class Blob(str):
    """The text that a base64 field held. It differs from the same text in a plain field."""

    source: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Blob) and self.source == other.source

    def __hash__(self) -> int:
        return hash(self.source)


def _payload(field: str) -> list[str]:
    """What there is to read in a field that should hold base64."""
    unwrapped = field.replace("\n", "").replace("\r", "")  # as MIME and `base64` write it
    try:
        data = binascii.a2b_base64(unwrapped, strict_mode=True)
    except ValueError:
        return [field]
    # Lines of letters and digits may as well be a list of tokens.
    texts = [field] if len(field) < _SHORTEST_MEDIA or len(unwrapped) < len(field) else []
    head = data[:1024].decode(errors="replace")
    if (head.count("\ufffd") + head.count("\0")) * 10 < len(head):
        texts.append(blob := Blob(data.decode(errors="surrogateescape")))
        blob.source = field
    return texts


def _with_payload(item: Object) -> Iterator[Json]:
    binary = "data" if item.get("type") in ("image", "audio") else "blob"
    for key, inner in item.items():
        yield from _payload(inner) if key == binary and isinstance(inner, str) else (key, inner)


def strings_in(value: Json, numbers: range = _LONG_NUMBERS) -> list[str]:
    """Every key and string, level by level. This is the hot path: keep it free of calls."""
    found: list[str] = []
    containers: list[Json] = [value if isinstance(value, _CONTAINERS) else (value,)]
    for items in containers:
        if isinstance(items, dict):
            may_be_media = "data" in items or "blob" in items
            items = _with_payload(items) if may_be_media else _flattened(items.items())
        for item in items:
            if isinstance(item, str):
                found.append(item)
            elif isinstance(item, _CONTAINERS):
                containers.append(item)
            elif type(item) is int and item in numbers:
                found.append(str(item))
            elif type(item) is Packed:
                raise TypeError("a packed value can be read only where it has been parsed")
    return found


def joined(strings: list[str]) -> bytes:
    """The text that detectors read."""
    if any(map(contains, strings, repeat("\0"))):
        strings = [string.replace("\0", NUL_STAND_IN) for string in strings]
    data = SEPARATOR.join(strings).encode("utf-8", "surrogatepass")
    return unescape(data) if _BACKSLASH in data else data


def _as_text(leaf: Json) -> Json:
    return str(leaf) if isinstance(leaf, int) and leaf >= _LONG_NUMBERS.start else leaf


def as_found(string: str) -> str:
    """The string as it stands in the value."""
    return string.source if isinstance(string, Blob) else string


def paths_to(value: Json, wanted: Container[str]) -> list[tuple[Path, str]]:
    """Where the wanted strings are. A key has the path of its value."""
    found: list[tuple[Path, str]] = []

    def visit(item: Json, path: Path) -> None:
        if isinstance(item, dict):
            for key, inner in item.items():
                if key in wanted:
                    found.append(((*path, key), key))
                if not isinstance(inner, str) or inner in wanted:
                    visit(inner, (*path, key))
        elif isinstance(item, _SEQUENCES):
            for index, inner in enumerate(item):
                if not isinstance(inner, str) or inner in wanted:
                    visit(inner, (*path, index))
        elif isinstance(text := _as_text(item), str) and text in wanted:
            found.append((path, text))

    visit(value, ())
    return found


def replaced(value: Json, changes: Mapping[str, str]) -> Json:
    """A copy with some strings changed. A changed key that would repeat another is numbered."""
    stored = {
        as_found(old): _encoded(new) if isinstance(old, Blob) else new
        for old, new in changes.items()
    }
    return _copy(value, stored.get)


def _encoded(text: str) -> str:
    return base64.b64encode(text.encode(errors="surrogateescape")).decode()


def _copy(value: Json, change: Callable[[Json, Json], Json]) -> Json:
    if isinstance(value, _SEQUENCES):
        return [_copy(item, change) for item in value]
    if not isinstance(value, dict):
        return change(_as_text(value), value)
    copy: Object = {}
    number = 1
    for key, item in value.items():
        name = new = change(key, key)
        while new != key and (name in copy or name in value):
            name = f"{new}#{(number := number + 1)}"
        copy[name] = _copy(item, change)
    return copy
