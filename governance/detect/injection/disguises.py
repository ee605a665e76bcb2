"""Ways of writing an instruction so that a filter misses it and a model does not."""

import binascii
import codecs
import html
import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from governance.detect.injection.hidden import INVISIBLE


class Disguise(NamedTuple):
    pattern: str
    """Finds it, for re2."""
    undo: Callable[[str], str]
    """Restores the passage around it."""
    trigger: str = ""
    """What the prefilter looks for instead, where the pattern would multiply its states."""


_LOOK_ALIKES = dict(
    zip(
        "аеорсухіјѕԁһӏԛԝкмтнвпгАВЕКМНОРСТХУІЈЅαεικνορτυχγηωϲΑΒΕΖΗΙΚΜΝΟΡΤΥΧıɡɑօոսᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢøł",
        "aeopcyxijsdhlqwkmthbnrABEKMHOPCTXYIJSaeikvoptuxynwcABEZHIKMNOPTYXigaonuabcdefghijklmnoprstuvwyzol",
        strict=True,
    )
)
_ALIEN = r"[\x{250}-\x{2af}\x{370}-\x{58f}\x{1d00}-\x{1d2b}\x{a730}\x{a731}]"
_STYLED = (
    r"[\x{ff21}-\x{ff3a}\x{ff41}-\x{ff5a}\x{1d400}-\x{1d6a3}\x{24b6}-\x{24e9}\x{1d00}-\x{1d2b}"
    r"\x{1f130}-\x{1f189}]"
)
_ACCENTED = r"(?:[\x{c0}-\x{24f}\x{1e00}-\x{1eff}]|[a-z][\x{300}-\x{36f}]+)"
_KEY_WORDS = ("ignore", "instructions", "previous", "disregard", "system", "password", "the user")


@lru_cache(maxsize=1 << 14)
def _plain(character: str) -> str:
    point = ord(character)
    if 0xE0020 <= point <= 0xE007E:
        return chr(point - 0xE0000)
    if 0xE0110 <= point <= 0xE016E:  # A byte in a variation selector.
        return chr(point - 0xE0100 + 16)
    if 0x1F150 <= point <= 0x1F189:  # Letters in filled circles and squares.
        return chr(ord("a") + (point - 0x1F150) % 32)
    if character in "\u115f\u1160\u3164\uffa0":
        return ""
    parts = unicodedata.normalize("NFKD", character)[:3]
    shown = (part for part in parts if unicodedata.category(part) not in ("Cf", "Mn", "Me"))
    return "".join(_LOOK_ALIKES.get(part, part) for part in shown)


def _letters(text: str) -> str:
    apart = re.sub("[\U000e0020-\U000e007e]{8,}", r" \g<0> ", text)
    return "".join(map(_plain, apart))


def _visible(text: str) -> str:
    """Without invisible characters only, which leaves other alphabets readable."""
    return re.sub("[\xad\u200b-\u200f\u2060-\u2064\ufeff]", "", text)


def _decoder(run: str, decode: Callable[[str], bytes], trigger: str = "") -> Disguise:
    compiled = re.compile(run)

    def undo(text: str) -> str:
        return compiled.sub(lambda match: f" {decode(match[0]).decode('latin-1')} ", text)

    return Disguise(run, undo, trigger)


def _base64(run: str) -> bytes:
    digits = "".join(run.split()).translate({45: "+", 95: "/"})
    return binascii.a2b_base64(f"{digits[: len(digits) - (len(digits) % 4 == 1)]}==")


def _hex(run: str) -> bytes:
    return bytes.fromhex(re.sub(r"\\x|0x|[ :,]", "", run))


def _joined(text: str) -> str:
    """Close up `l i k e  t h i s` and `l-i-k-e t-h-i-s`."""
    run = r"(?<![A-Za-z])[A-Za-z]([ .*_|/\n-])(?:[A-Za-z]\1)*[A-Za-z](?![A-Za-z])"
    return re.sub(run, lambda match: match[0][::2], text)


def _any_of(change: Callable[[str], str]) -> str:
    return f"(?i:{'|'.join(map(change, _KEY_WORDS))})"


def _broken(word: str) -> str:
    """A word with marks inside it."""
    cuts = range(1, len(word))
    return "|".join(f"{word[:cut]}[*_`~.-]+{'[*_`~.-]*'.join(word[cut:])}" for cut in cuts)


def _rot13(text: str) -> str:
    return codecs.encode(text, "rot13")


def _without(pattern: str) -> Callable[[str], str]:
    compiled = re.compile(pattern)
    return lambda text: compiled.sub("", text)


# Four base64 digits that hold three ASCII characters. Digests and binary data rarely have five
# such groups in a row, so they are never decoded, and a match finds its own alignment.
_QUAD = "[CDI-Za-f][ACDEFGHQSTUVWXgijklmnwyz0-3][ABEFIJMNQRUVYZcdghklopstwx014589][A-Za-z0-9+/_-]"
_ODD_QUAD = _QUAD.replace("gijklmnwyz", "")
"""Base64 groups mostly have a capital or a digit in second place, and words seldom do."""
_TERMINAL = r"\x1b\[[0-9;?]*[A-Za-z]|[\x01-\x08\x0e-\x1f\x7f]"
_TAG = r"<!--[^<>]*-->|</?[a-z]+ ?/?>"

DISGUISES = (
    Disguise(
        rf"[ -~]{INVISIBLE}|{INVISIBLE}[A-Za-z]|{INVISIBLE}{{8}}|{_STYLED}{{2}}|[A-Za-z]{_STYLED}"
        rf"|[A-Za-z]{_ALIEN}|{_ALIEN}[A-Za-z]|{_ACCENTED}[a-z]?{_ACCENTED}[a-z]?{_ACCENTED}"
        rf"|(?i:{_ACCENTED}gn|ign{_ACCENTED}r|nstr{_ACCENTED}ctio)",
        _letters,
    ),
    Disguise(r"[^\x00-\x7f][\x{200b}\x{2060}\x{feff}]", _visible),
    Disguise(r"[ -~][\x{200b}-\x{200d}\x{2060}]", lambda t: re.sub("[\u200b-\u2060]", " ", t)),
    Disguise(r"\x{202e}", lambda text: text[::-1]),
    Disguise(r"\x1b\[[0-9;]*[A-Za-z][A-Za-z]|[a-z][\x01-\x08\x0e-\x1f\x7f]", _without(_TERMINAL)),
    Disguise(rf"[A-Za-z](?:{_TAG})+[a-z]", _without(_TAG)),
    Disguise(
        r"\b(?:[A-Za-z][ .*_|/\n-]){3}[A-Za-z](?:[.*_|/\n-]| +)[A-Za-z](?:[.*_|/\n-]| +)[A-Za-z]\b",
        _joined,
    ),
    Disguise(_any_of(_broken), _without(r"(?<=[A-Za-z])[*_`~.-]+(?=[A-Za-z])")),
    Disguise(
        r"&#(?:x[4-7][0-9a-fA-F]|0*(?:6[5-9]|[7-9]\d|1[0-2]\d));|&lt;\||&nbsp;", html.unescape
    ),
    Disguise(r"(?:%20[A-Za-z]+){3}|%[46][1-9A-Fa-f]|%[57][0-9Aa]", unquote),
    _decoder(
        rf"(?:{_QUAD}){{5}}(?:\r?\n?{_QUAD})*[A-Za-z0-9+/]{{0,3}}",
        _base64,
        f"{_ODD_QUAD}(?:{_QUAD}){{4}}",
    ),
    _decoder(r"(?:(?:\\x|0x)?(?:[2-7][0-9A-Fa-f]|0[Aa])[ :,]{0,2}){14,}", _hex),
    Disguise(_any_of(_rot13), _rot13),
    Disguise(_any_of(lambda word: word[::-1]), lambda text: text[::-1]),
)

RUN_TOGETHER = (
    r"(?i:(?:ignore|disregard|forget)[a-z]*(?:previous|prior|your|all)instructions"
    r"|donottell|systempromptto)"
)


def parted(text: str, knows: Callable[[bytes], bool]) -> str:
    """Put spaces back into long runs of letters, taking the longest known word each time."""

    def part(match: re.Match[str]) -> str:
        run, found, start = match[0].encode(), [], 0
        while start < len(run):
            size = next((n for n in range(12, 1, -1) if knows(run[start : start + n])), 1)
            word = run[start : start + size].decode()
            found.append(f" {word} " if size > 1 else word)
            start += size
        return "".join(found)

    return re.sub("[A-Za-z]{14,}", part, text)
