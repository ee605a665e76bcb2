"""JSON that survives the trip: exact numbers, lone surrogates and NUL included.

Output is always ASCII, which every database, terminal and line reader leaves alone. msgspec reads
and writes the ordinary messages. What it refuses or would respell goes to Python's slower codec,
which also writes all that is stored or hashed.
"""

import hashlib
import json
import re
import secrets
from collections.abc import Callable, Iterator
from decimal import Decimal, InvalidOperation
from functools import cache
from typing import Any, NoReturn, Self

import msgspec

Json = Any
Object = dict[str, Any]
Path = tuple[str | int, ...]
Bytes = bytes | bytearray

_CONTAINERS = frozenset({dict, list})
_QUICKLY_COUNTED = 4096

MAX_DEPTH = 128
MAX_DIGITS = 4300
"""Python's own limit for integers, applied to every number and to its exponent."""


class BadJson(ValueError):
    """The text was refused."""


class PastLimit(BadJson):
    """The text may be JSON, but nests too deeply or holds too long a number."""


class Exact(Decimal):
    """A number that a float would round or respell, with the text it arrived as."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.text,)


class Packed:
    """A large value as its JSON text, which can be sent on without being walked."""

    __slots__ = ("is_plain", "text")

    def __init__(self, text: bytes, is_plain: bool = False) -> None:
        self.text, self.is_plain = text, is_plain

    @classmethod
    def of(cls, value: Json) -> Self:
        try:
            text = msgspec.json.encode(value)
        except (TypeError, UnicodeEncodeError):
            return cls(encode(value))
        return cls(text if text.isascii() else dumps(value).encode(), is_plain=True)

    def opened(self, max_depth: int) -> Json:
        """A plain one is read without a look at each fraction, which costs most of the time."""
        return msgspec.json.decode(self.text) if self.is_plain else loads(self.text, max_depth)


def is_plain(value: Json) -> bool:
    """Whether it has no `Exact` number and no half of a character."""
    try:
        return bool(msgspec.json.encode(value))
    except (TypeError, UnicodeEncodeError):
        return False


def _fraction(text: str) -> float | Exact:
    rounded = float(text)
    if repr(rounded) == text and "e" not in text:  # The two codecs spell exponents differently.
        return rounded
    try:
        if len(text) <= MAX_DIGITS and abs((exact := Exact(text)).adjusted()) <= MAX_DIGITS:
            return exact
    except InvalidOperation:
        pass
    raise PastLimit(f"a number has more than {MAX_DIGITS} digits")


def _constant(name: str) -> NoReturn:
    raise BadJson(f"{name} is not a JSON value")


def _unique(pairs: list[tuple[str, Json]]) -> Object:
    unique = dict(pairs)
    if len(unique) != len(pairs):
        raise BadJson("a key appears twice")
    return unique


def _integer(text: str) -> int | Exact:
    return Exact(text) if text == "-0" else int(text)


_NEGATIVE_ZERO = re.compile(r"-0(?![0-9.eE])")


@cache
def _decoder(unique_keys: bool, negative_zero: bool) -> json.JSONDecoder:
    """Each hook takes work from C to Python, so it is set only where it is needed."""
    return json.JSONDecoder(
        parse_float=_fraction,
        parse_constant=_constant,
        parse_int=_integer if negative_zero else None,
        object_pairs_hook=_unique if unique_keys else None,
    )


_quick_decode = msgspec.json.Decoder(float_hook=_fraction).decode


def loads(
    data: str | Bytes | memoryview,
    max_depth: int = MAX_DEPTH,
    unique_keys: bool = False,
    within: int = 0,
) -> Json:
    """Parse one JSON value. Of a repeated key the last wins, unless `unique_keys` refuses it.

    `within` is the depth at which it stood, if it was cut out of a larger one.
    """
    try:
        text = data if isinstance(data, str) else str(data, "utf-8").removeprefix("\ufeff")
        value = _decode(text, unique_keys)
    except RecursionError:
        raise _too_deep(max_depth) from None
    except json.JSONDecodeError as error:
        fault = error.msg.removesuffix(" at")
        raise BadJson(f"{fault} at line {error.lineno}, column {error.colno}") from None
    except UnicodeDecodeError as error:
        raise BadJson(f"byte {error.start} is not UTF-8") from None
    except BadJson:
        raise
    except ValueError:
        raise PastLimit(f"a number has more than {MAX_DIGITS} digits") from None
    room = max_depth - within
    is_flat = len(text) < _QUICKLY_COUNTED and text.count("[") + text.count("{") <= room
    if not is_flat and _deeper_than(room, value):
        raise _too_deep(max_depth)
    return value


def _decode(text: str, unique_keys: bool) -> Json:
    negative_zero = "-" in text and bool(_NEGATIVE_ZERO.search(text))
    if not negative_zero:
        try:
            value = _quick_decode(text)
            if not unique_keys or _lost_no_key(text, value):
                return value
        except (msgspec.DecodeError, UnicodeEncodeError):
            pass
    return _decoder(unique_keys, negative_zero).decode(text)


def _lost_no_key(text: str, value: Json) -> bool:
    """A repeated key takes its colon with it, and only an escaped colon could make up the count."""
    escaped = "\\" in text and ("\\u003a" in text or "\\u003A" in text)
    return not escaped and _quick_encode(value).count(b":") == text.count(":")


def _too_deep(limit: int) -> PastLimit:
    return PastLimit(f"nesting is deeper than {limit} levels")


def _deeper_than(limit: int, value: Json) -> bool:
    level = [value] if type(value) in _CONTAINERS else []
    while level and limit:
        limit -= 1
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in _CONTAINERS
        ]
    return bool(level)


# Python's encoder cannot write raw text. An exact number goes through it as a string between two
# unguessable marks, which are then removed together with the quotes.
_MARK = secrets.token_hex(16)
_GAP = secrets.token_hex(16)
"""Stands where a packed value goes."""


def _spelling(value: object) -> str:
    if isinstance(value, Exact):
        return value.text
    raise TypeError(f"{type(value).__name__} is not JSON")


def _marked(value: object) -> str:
    return f"{_MARK}{_spelling(value)}{_MARK}"


def _writer(default: Callable[[object], str] = _marked, **options: Any) -> Callable[[Json], str]:
    encoder = json.JSONEncoder(default=default, allow_nan=False, check_circular=False, **options)

    def write(value: Json) -> str:
        text = encoder.encode(value)
        return text.replace(f'"{_MARK}', "").replace(f'{_MARK}"', "") if _MARK in text else text

    return write


dumps = _writer(separators=(",", ":"))
dumps_sorted = _writer(separators=(",", ":"), sort_keys=True)
dumps_for_models = _writer(separators=(",", ":"), ensure_ascii=False)
dumps_readable = _writer(indent=2, sort_keys=True)
_quick_encode = msgspec.json.Encoder(enc_hook=lambda value: msgspec.Raw(_spelling(value))).encode


def encode(value: Json) -> bytes:
    """A message as it is sent."""
    return b"".join(encode_in_parts(value))


def encode_in_parts(value: Json) -> list[bytes]:
    """The text of each `Packed` value is a part of its own, and is not copied."""
    try:
        if (data := _quick_encode(value)).isascii():
            return [data]
    except (TypeError, UnicodeEncodeError):
        pass
    packed: list[bytes] = []

    def default(item: object) -> str:
        if not isinstance(item, Packed):
            return _marked(item)
        packed.append(item.text)
        return _GAP

    first, *rest = _writer(default, separators=(",", ":"))(value).split(f'"{_GAP}"')
    pairs = zip(packed, map(str.encode, rest), strict=True)
    return [first.encode(), *(part for pair in pairs for part in pair)]


def map_leaves(value: Json, change: Callable[[Json], Json]) -> Json:
    """A copy with `change` applied to every key and every value that is not a container."""
    if isinstance(value, dict):
        return {change(key): map_leaves(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_leaves(item, change) for item in value]
    return change(value)


def map_strings(value: Json, change: Callable[[str], str]) -> Json:
    """A copy with `change` applied to every string, keys included."""
    return map_leaves(value, lambda leaf: change(leaf) if isinstance(leaf, str) else leaf)


def leaves(value: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    """Every scalar and empty container, with the path to it."""
    if isinstance(value, dict | list) and value:
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, step))
    else:
        yield path, value


def dotted(path: Path) -> str:
    """A path as people write it: `items[0].sku`."""
    return "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in path).removeprefix(".")


def _respelled(value: Json) -> Json:
    """A copy with each number in one spelling. Strings are most of a value, and take no call."""
    if type(value) is float:
        return _one_spelling(repr(value))
    if isinstance(value, dict):
        return {key: v if type(v) is str else _respelled(v) for key, v in value.items()}
    if isinstance(value, list):
        return [v if type(v) is str else _respelled(v) for v in value]
    if type(value) is int:
        return value if value % 10 else _one_spelling(repr(value))
    return _one_spelling(value.text.lower()) if type(value) is Exact else value


def _one_spelling(text: str) -> Json:
    """A number's significant digits and a power of ten."""
    mantissa, _, exponent = text.partition("e")
    whole, _, fraction = mantissa.partition(".")
    digits = (whole + fraction).lstrip("-0")
    if not (significant := digits.rstrip("0")):
        return 0
    scale = int(exponent or 0) - len(fraction) + len(digits) - len(significant)
    sign = "-" if whole[0] == "-" else ""
    return f"{_MARK}{sign}{significant}{f'e{scale}' if scale else ''}{_MARK}"


def digest(value: Json) -> str:
    """The SHA-256 of a value, whatever its key order and the spelling of its numbers."""
    return hashlib.sha256(dumps_sorted(_respelled(value)).encode()).hexdigest()
