"""Reads through the escapes of JSON that travels inside a string, and finds the way back."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

# Up to eight backslashes: JSON in JSON in JSON. A surrogate pair is one escape.
_ESCAPE = re.compile(
    rb'(\\\\{0,7}(?:[nrt"/]|u(?:[dD][89abAB][0-9a-fA-F]{2}\\{1,8}u[dD][c-fC-F][0-9a-fA-F]{2}'
    rb"|[0-9a-fA-F]{4})))"
)
_LONGEST = 26
_PIECE = 1 << 16
"""`re` keeps the GIL and a split makes many objects, so a long text is read in pieces."""

NUL_STAND_IN = "\x1a"
"""NUL separates strings, so one inside a string is read as this other control character."""


@lru_cache(maxsize=1 << 14)
def _decode(escape: bytes) -> bytes:
    character: str = json.loads(re.sub(rb"\\+", rb"\\", b'"%b"' % escape))
    return character.replace("\0", NUL_STAND_IN).encode(errors="surrogatepass")


def _pieces(text: bytes) -> Iterator[list[bytes]]:
    """Lists of plain text and escapes in turn, which add up to the text."""
    start = 0
    while start + _PIECE < len(text):
        parts = _ESCAPE.split(text[start : start + _PIECE])
        held = 0  # The cut may have split an escape: leave the end to the next piece.
        while len(parts[-1]) + held < _LONGEST:
            held += len(parts.pop()) + len(parts.pop())
        wanted = max(_LONGEST - held, 0)
        parts[-1] = parts[-1][: len(parts[-1]) - wanted]
        yield parts
        start += _PIECE - held - wanted
    yield _ESCAPE.split(text[start:])


def _decoded(parts: list[bytes]) -> list[bytes]:
    decoded = parts.copy()
    decoded[1::2] = map(_decode, parts[1::2])
    return decoded


def unescape(text: bytes) -> bytes:
    if len(text) <= _PIECE:
        return b"".join(_decoded(_ESCAPE.split(text)))
    return b"".join([b"".join(_decoded(parts)) for parts in _pieces(text)])


def origins(text: bytes, offsets: list[int]) -> list[int]:
    """Where ascending offsets into `unescape(text)` lie in `text`. None falls inside an escape."""
    found: list[int] = []
    before = after = 0
    for parts in _pieces(text):
        old = list(accumulate(map(len, parts), initial=before))
        new = list(accumulate(map(len, _decoded(parts)), initial=after))
        before, after = old[-1], new[-1]
        for offset in offsets[len(found) : bisect_left(offsets, after)]:
            part = bisect_right(new, offset) - 1
            found.append(old[part] + (0 if part % 2 else offset - new[part]))
        if len(found) == len(offsets):
            break
    return found + [len(text)] * (len(offsets) - len(found))
