"""Parts a text into words, so that case, spacing and digits for letters do not matter."""

import re
import string

_LOOK_ALIKES = {"o": "0", "i": "1l", "e": "3", "a": "4", "s": "5", "t": "7"}


def _folding() -> bytes:
    kept = {c: c.lower() for c in f"{string.ascii_letters}{string.digits}@\0"}
    kept |= dict.fromkeys(".!?", ".") | dict.fromkeys(",:;", ",")
    for letter, others in _LOOK_ALIKES.items():
        kept |= dict.fromkeys(others + others.upper(), letter)
    return "".join(kept.get(chr(byte), " ") for byte in range(256)).encode()


FOLD = _folding()
_TOKEN = re.compile(rb"[a-z0-9]+|\.(?=[ ,])|(?<=[ ,])\.|(?<=[a-z0-9]), |[@\0]")
_PAUSE = re.compile(rb",(?<=[a-z0-9],) ")
_ENDINGS = b"com net org io co dev xyz info biz top ru cn de uk eu me site online cloud example"
_DOMAIN = re.compile(rb"\.(?<=\w\.)(?:%b)\b" % _ENDINGS.translate(FOLD).replace(b" ", b"|"))
WINDOW = 144
"""Bytes read on each side of an anchor, at the least."""
_WINDOW_WORDS = 12


def words(folded: bytes) -> list[bytes]:
    parted = _PAUSE.sub(b" ; ", _DOMAIN.sub(b" tld", folded)).replace(b",", b" ")
    parted = parted.replace(b". ", b" ^ ").replace(b" .", b" dot ").replace(b".", b" ")
    return parted.replace(b"\0", b" ^ ").replace(b"@", b" atsign ").split()


def spans(folded: bytes) -> list[tuple[int, int]]:
    """Where each of `words(folded)` is."""
    return list(map(re.Match.span, _TOKEN.finditer(folded)))


def margin(folded: bytes, position: int, direction: int) -> int:
    """An offset some words away, so that padding cannot push a phrase out of its window."""
    size = WINDOW
    while 0 < (edge := position + direction * size) < len(folded):
        stretch = folded[min(position, edge) : max(position, edge)].replace(b",", b" ")
        if len(stretch.split(None, _WINDOW_WORDS)) > _WINDOW_WORDS:
            return edge
        size *= 2
    return len(folded) if direction > 0 else 0


def sentence_at(folded: bytes, position: int) -> tuple[int, int, int]:
    """The sentence around the end of a word, and where to look for the next anchor."""
    start = folded.rfind(b". ", max(position - WINDOW, 0), position)
    start = max(start, folded.rfind(0, max(start, position - WINDOW, 0), position))
    if start < 0:
        start = margin(folded, position, -1)
    end = folded.find(b". ", position, position + WINDOW)
    if (last := folded.find(0, position, position + WINDOW if end < 0 else end)) >= 0:
        return start, last + 1, last
    if end >= 0:
        return start, end + 2, end
    position += WINDOW // 2
    return start, margin(folded, position, 1), position


def cut(folded: bytes, start: int, end: int) -> bytes:
    """A cut edge is neither a whole word nor the end of a sentence."""
    return folded[start:end].join((b"x" if start else b"\0", b"x" if end < len(folded) else b"\0"))
