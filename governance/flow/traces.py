"""The values in a message that say where something goes: addresses, URLs, accounts."""

import re
import string
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import re2

from governance.detect.automata import matcher
from governance.detect.identifiers import IBANS
from governance.detect.strings import joined, strings_in
from governance.jsontext import Json

MAX_BYTES = 1024 * 1024
_HALF = MAX_BYTES // 2
MAX_TRACES = 2000
MAX_LENGTH = 300

_NUMBERS = range(10**7, 10**23)
_IN_MAILBOX = f"{string.ascii_letters}{string.digits}._%+-".encode()
_DOMAIN = re.compile(rb"(?i)@(?<=[\w.%+-]@)(?:[a-z0-9-]++\.)+[a-z][a-z0-9-]+")
_IBANS = re2.compile(rf"(?i)\b(?:{IBANS})\b".encode())
"""Apart, since words can fit an IBAN's length, and must not hide the URL that they begin."""
_KINDS = {
    "URL": r"\b[a-z][a-z0-9+]{1,9}://[^\s\x00\"'<>\\^`{|}()\[\]]+",
    "wallet": r"\b(?:0x[0-9a-f]{40}|bc1[a-z0-9]{25,60})\b",
    "account": r"\b[a-z]{2}\d\d(?:[a-z0-9]{11,30}|(?: [a-z0-9]{4})(?: \d{4}){1,6}(?: \d{1,3})?)\b",
    "number": r"\b\d(?:[ -]?\d){7,22}\b",
}
_FINDER = re2.compile(("(?i)" + "|".join(f"({form})" for form in _KINDS.values())).encode())
_may_have_others = matcher([r"://", r"(?i)0x[0-9a-f]|bc1|[a-z]{2}\d\d", r"\d(?:[ -]?\d){7}"])
_NAMES = ("", *_KINDS)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_URL = re.compile(r"[^/]*//(?:[^/?#]*@)?(?:www\.)?([^/:?#]*)[^/?#]*([^?#]*)")


class Trace(NamedTuple):
    kind: str
    text: str
    """In one spelling. A URL's is its host and path, since a leak adds its own query."""

    @property
    def site(self) -> "Trace | None":
        return Trace("site", self.text.partition("/")[0]) if self.kind == "URL" else None


def traces_in(value: Json) -> list[Trace]:
    """The first distinct ones, from the start of a value and, if that is long, from its end."""
    strings = strings_in(value, _NUMBERS)
    if sum(map(len, strings)) > MAX_BYTES:
        strings = [*_first_half(strings), *_last_half(strings)]
    if len(text := joined(strings)) > MAX_BYTES:
        text = text[:_HALF] + b"\n" + text[-_HALF:]
    found: dict[Trace, None] = {}
    for trace in _traces(text):
        found[trace] = None
        if len(found) == MAX_TRACES:
            break
    return list(found)


def _first_half(strings: list[str]) -> Iterator[str]:
    room = _HALF
    for text in strings:
        yield text[:room]
        if (room := room - len(text)) <= 0:
            return


def _last_half(strings: list[str]) -> list[str]:
    found, room = [], _HALF
    for text in reversed(strings):
        found.append(text[-room:])
        if (room := room - len(text)) <= 0:
            break
    return found[::-1]


def _addresses(text: bytes) -> Iterator[Trace]:
    """Read outwards from each at sign, since a match of re2's costs several times as much."""
    for domain in islice(_DOMAIN.finditer(text), MAX_TRACES // 2):
        before = text[max(domain.start() - MAX_LENGTH, 0) : domain.start()]
        if mailbox := before[len(before.rstrip(_IN_MAILBOX)) :].lstrip(b"._%+-"):
            yield Trace("address", (mailbox + domain[0])[-MAX_LENGTH:].lower().decode())


def _traces(text: bytes) -> Iterator[Trace]:
    seen: set[bytes] = set()
    if b"@" in text:
        yield from _addresses(text)
    if not _may_have_others(text):
        return
    for match in islice(_IBANS.finditer(text), MAX_TRACES // 8):
        yield Trace("account", re.sub(rb"\W", b"", match[0]).decode().lower())
    for match in islice(_FINDER.finditer(text), 2 * MAX_TRACES):
        if match[0] in seen:
            continue
        seen.add(match[0])
        kind, said = _NAMES[match.lastindex], match[0].decode(errors="replace").lower()
        if kind == "URL":
            if (parts := _URL.match(said.rstrip(".,;:!*"))) and parts[1]:
                yield Trace(kind, (parts[1] + parts[2].rstrip("/"))[:MAX_LENGTH])
        elif not _DATE.match(said):
            yield Trace(kind, said.replace(" ", "").replace("-", ""))
