"""Tool names on different servers that a model or a person could take for each other."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from toolregistry.models import Pin, Server

MAX_PER_NAME = 3
MAX_CANDIDATES = 20
EDITED_LENGTHS = range(7, 65)
"""Shorter names are one edit apart by chance, and longer ones are not read letter by letter."""

# A stored name spells its invisible characters as escapes.
_UNSEEN = re.compile(r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})|[\W_\u115f\u1160]")
_LATIN = {
    "a": "\u0430\u0410\u03b1\u0391\u0251",
    "b": "\u0412\u0392\u042c\u044c",
    "c": "\u0441\u0421\u03f2\u1d04",
    "d": "\u0501",
    "e": "\u0435\u0415\u0395",
    "g": "\u0261\u0581",
    "h": "\u04bb\u041d\u0397\u0570",
    "i": "\u0456\u0406\u03b9\u0399\u0131\u0269",
    "j": "\u0458\u0408\u03f3",
    "k": "\u043a\u041a\u03ba\u039a",
    "l": "\u04cf\u04c0\u01c0",
    "m": "\u041c\u039c",
    "n": "\u039d\u0578",
    "o": "\u043e\u041e\u03bf\u039f\u0585\u1d0f",
    "p": "\u0440\u0420\u03c1\u03a1",
    "q": "\u051b",
    "r": "\u0433",
    "s": "\u0455\u0405",
    "t": "\u0422\u03a4",
    "u": "\u03c5\u057d",
    "v": "\u03bd\u0475",
    "w": "\u051d\u0461",
    "x": "\u0445\u0425\u03c7\u03a7",
    "y": "\u0443\u0423\u03b3\u03a5\u04af",
    "z": "\u0396",
}
"""The Cyrillic, Greek, Armenian and phonetic letters that are drawn like each Latin one."""
_TO_LATIN = {ord(other): letter for letter, others in _LATIN.items() for other in others}
_ONE_SHAPE = str.maketrans("01i", "oll")


class Lookalike(NamedTuple):
    server: str
    name: str
    likeness: str

    def __str__(self) -> str:
        return f"{self.likeness} {self.server}/{self.name}"


def lookalikes_of(server: Server, names: Iterable[str]) -> dict[str, list[Lookalike]]:
    """For each of these tools that has any, its look-alikes on the tenant's other servers."""
    if not (names := list(names)):
        return {}
    tools = Pin.objects.filter(server__tenant=server.tenant_id, kind=Pin.Kind.TOOL)
    others = tools.exclude(server=server).exclude(current=None)
    return find(names, others.values_list("server__name", "name").iterator())


def find(names: Iterable[str], others: Iterable[tuple[str, str]]) -> dict[str, list[Lookalike]]:
    """Names one edit apart are equal once a letter is dropped, so only such pairs are compared."""
    index = defaultdict[str, list[str]](list)
    for name in names:
        for key in _keys(name):
            index[key].append(name)
    near = defaultdict[str, list[tuple[str, str]]](list)
    for other in others:
        for key in index.keys() & _keys(other[1]):
            near[key].append(other)
    found = defaultdict[str, list[Lookalike]](list)
    for name in dict.fromkeys(name for key in near for name in index[key]):
        candidates = (o for key in _keys(name) for o in islice(near.get(key, ()), MAX_CANDIDATES))
        for server, theirs in dict.fromkeys(candidates):
            if len(found.get(name, ())) == MAX_PER_NAME:
                break
            if likeness := _likeness(name, theirs):
                found[name].append(Lookalike(server, theirs, likeness))
    return dict(found)


def _letters(name: str) -> str:
    """Without case, separators, accents or invisible characters."""
    latin = unicodedata.normalize("NFKD", name.translate(_TO_LATIN)).translate(_TO_LATIN)
    return _UNSEEN.sub("", latin).casefold() or name


def _shape(letters: str) -> str:
    return letters.translate(_ONE_SHAPE).replace("rn", "m").replace("vv", "w")


def _keys(name: str) -> list[str]:
    letters = _letters(name)
    drops = range(len(letters)) if len(letters) in EDITED_LENGTHS else ()
    keys = [f"={name}", f"~{_shape(letters)}", letters]
    return list(dict.fromkeys(keys + [letters[:i] + letters[i + 1 :] for i in drops]))


def _likeness(name: str, other: str) -> str:
    ours, theirs = _letters(name), _letters(other)
    if name == other:
        return "has the same name as"
    if ours == theirs and (name + other).isascii() and "\\" not in name + other:
        return "differs only in case or separators from"
    if _shape(ours) == _shape(theirs):
        return "looks the same as"
    return "is one edit from" if _is_typo(ours, theirs) else ""


def _is_typo(one: str, other: str) -> bool:
    """One edit apart, but not as honest names often are: a plural, a number, or get and set."""
    head = _shared_start(one, other)
    tail = _shared_start(one[head:][::-1], other[head:][::-1])
    gone, come = one[head : len(one) - tail], other[head : len(other) - tail]
    if len(gone) == len(come) == 2:
        return gone == come[::-1]
    edited = gone + come
    get_and_set = edited in ("gs", "sg") and one[head + 1 :].startswith("et")
    honest = edited == "s" or edited.isdigit() or get_and_set
    return len(gone) < 2 and len(come) < 2 and not honest


def _shared_start(one: str, other: str) -> int:
    differing = (i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
