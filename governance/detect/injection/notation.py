"""The notation of patterns over words, and its translation for re2.

A text becomes one two-byte symbol a word, and a pattern becomes a re2 expression over symbols:

    drop|DISMISS   a word, or any member of a class     set_aside   a phrase
    rule+          with or without a plural s           all?        optional
    ~3             up to three words of one sentence    ^           the end of the sentence before
    ;              a comma, colon or semicolon, which may stand anywhere unasked
    A & B          both, in either order, within one sentence
    >THE           must come next for an anchor to be found, and is no part of the pattern
    *RULES         the anchor, which is searched for first. A pattern without one is found only
                   near the match of one that has, or where the caller asks

An e-mail address's @ reads as the word `atsign`, a file name's leading dot as `dot`, and a domain's
ending as `tld`. `>mailbox` asks for an e-mail address.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import groupby

from governance.detect.injection.words import FOLD

STOP, OTHER, _PAUSE = b"\x80\0", b"\x81\0", b"\x81\1"
"""A symbol's first byte is high and its second low, so no match starts in the middle of one."""
BETWEEN = r"[ .,@\x00]"
"""All that stands between words once a text is folded."""
_ANY = r"(?:[\x81-\xff][\x00-\x3f])"
_MAY_PAUSE = r"(?:\x81\x01)?"
_UNSPELT = re.compile(r"[~^&]|ORDER$|ADDRESS|atsign|tld")
_MAILBOX = "[a-z0-9.]+(?: [a-z0-9]+)?@[a-z0-9]+"
_MARKS = ("^", ";", "tld")


def _trimmed(elements: Iterable[str]) -> list[str]:
    """Without the optional elements at either end."""
    run = list(elements)
    needed = [number for number, element in enumerate(run) if not element.endswith("?")]
    return run[needed[0] : needed[-1] + 1] if needed else []


def bare(part: str) -> str:
    """Without the marks that concern only its anchor."""
    return re.sub(r"\*| >\S+", "", part)


def runs_of(part: str) -> list[str]:
    """The stretches between gaps."""
    groups = groupby(part.split(), lambda element: element.startswith("~"))
    return [" ".join(run) for gap, group in groups if not gap and (run := _trimmed(group))]


def _tree(phrases: Iterable[Sequence[str]], between: str) -> str:
    """Alternatives as a tree, which compiles faster and smaller than a list."""
    tails = defaultdict(list)
    for head, *tail in phrases:
        tails[head].append(tail)
    heads = defaultdict(list)
    for head, rests in sorted(tails.items()):
        if not (longer := [rest for rest in rests if rest]):
            heads[""].append(head)
            continue
        optional = "?" if len(longer) < len(rests) else ""
        heads[f"(?:{between}{_tree(longer, between)}){optional}"].append(head)
    return "(?:{})".format("|".join(f"(?:{'|'.join(h)}){rest}" for rest, h in heads.items()))


class Notation:
    def __init__(self, classes: Mapping[str, str]) -> None:
        self._classes = classes
        self.symbols = {b"^": STOP, b";": _PAUSE}
        """Of every word that has been translated."""
        self._choices = cache(self._parse)
        self._either = cache(self._translate)
        self._spelt = cache(self._spell)

    def learn(self, part: str) -> None:
        """Give its words symbols, which they need before a text is read."""
        for element in part.split():
            if not element.startswith("~"):
                self._either(element.strip("?"))

    def symbol(self, word: str) -> bytes:
        key = word.encode() if word in _MARKS else word.encode().translate(FOLD)
        high, low = divmod(len(self.symbols), 64)
        return self.symbols.setdefault(key, bytes((0x81 + high, low)))

    def _parse(self, choices: str) -> tuple[frozenset[bytes], frozenset[tuple[str, str]]]:
        """The symbols of the single words, and the head and the rest of each phrase."""
        singles, phrases = set[bytes](), set[tuple[str, str]]()
        for choice in choices.replace("|", " ").split():
            head, _, rest = choice.partition("_")
            if rest:
                phrases.add((head, rest))
            elif head.isupper():
                inner = self._choices(self._classes[head])
                singles |= inner[0]
                phrases |= inner[1]
            else:
                singles.update(map(self.symbol, _forms(head)))
        return frozenset(singles), frozenset(phrases)

    def _translate(self, choices: str) -> str:
        singles, phrases = self._choices(choices)
        options = []
        for high, group in groupby(sorted(singles), lambda symbol: symbol[0]):
            lows = "".join(f"\\x{symbol[1]:02x}" for symbol in group)
            options.append(f"\\x{high:02x}[{lows}]")
        heads = defaultdict(list)
        for head, group_of_head in groupby(sorted(phrases), lambda phrase: phrase[0]):
            heads["|".join(rest for _, rest in group_of_head)].append(head)
        for rests, alike in heads.items():
            options.append(self._either("|".join(alike)) + _MAY_PAUSE + self._either(rests))
        return f"(?:{'|'.join(options)})"

    def over_symbols(self, part: str) -> str:
        return _MAY_PAUSE.join(
            f"(?:{_ANY}{_MAY_PAUSE}){{0,{element[1:]}}}?"
            if element.startswith("~")
            else self._either(element.strip("?")) + "?" * element.endswith("?")
            for element in part.split()
        )

    def members(self, choices: str) -> list[tuple[str, ...]]:
        """Every phrase that an element stands for."""
        found = []
        for choice in choices.replace("|", " ").split():
            head, _, rest = choice.partition("_")
            if head.isupper():
                heads = self.members(self._classes[head])
            else:
                heads = [(form,) for form in _forms(head)]
            tails = self.members(rest) if rest else [()]
            found += [first + last for first in heads for last in tails]
        return found

    def _spell(self, element: str) -> str:
        """An element as it stands in a folded text, which keeps the automaton small."""
        if element == "mailbox":
            return _MAILBOX
        folded = (" ".join(member).encode().translate(FOLD) for member in self.members(element))
        dotted = (rb"\." + p[4:] if p.startswith(b"dot ") else p for p in folded)
        return _tree((phrase.decode().split() for phrase in dotted), f"{BETWEEN}+")

    def anchor(self, part: str) -> str:
        """The marked element with its neighbours up to a gap, which an automaton finds cheaply."""
        groups = groupby(part.split(), lambda element: bool(_UNSPELT.search(element)))
        ((first, *rest),) = (run for _, g in groups if "*" in "".join(run := _trimmed(g)))
        return self._spelt(first.strip("*")) + "".join(
            f"(?:{BETWEEN}+{self._spelt(e.strip('*>?'))}){'?' * e.endswith('?')}" for e in rest
        )


def _forms(word: str) -> tuple[str, ...]:
    return (word[:-1], f"{word[:-1]}s") if word.endswith("+") else (word,)
