"""Cuts names, descriptions and queries into the same kind of word."""

import re
import threading
import unicodedata

import Stemmer

MAX_WORD = 40

_UNSPACED = (
    "\u0e00-\u0eff"  # Thai, Lao
    "\u3005\u3041-\u30fa\u30fc-\u30ff"  # kana
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Han
    "\uac00-\ud7af"  # Hangul, which joins its particles to the word
)
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # Their vowel signs are not letters to `\w`.
_RUN = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_INDIC}])+)")
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_CLITIC = re.compile(r"(?<=\w)(?:n['\u2019]t|['\u2019](?:s|m|d|re|ve|ll))\b")
_CASE_CHANGE = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s\b|s[A-Z])[a-z])")

_local = threading.local()


def words(text: str) -> list[str]:
    """Lower-case words without accents. Scripts without spaces give characters and their pairs."""
    if not text.isascii():
        plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", plain)
    found: list[str] = []
    for unspaced, run in _RUN.findall(_CLITIC.sub("", text)):
        if unspaced:
            found += unspaced
            found += map(str.__add__, unspaced, unspaced[1:])
        elif len(run) <= MAX_WORD and run.islower():
            found.append(run.casefold())
        else:
            found += (part.casefold() for part in _CASE_CHANGE.split(run) if len(part) <= MAX_WORD)
    return found


def stem(word: str) -> str:
    if not hasattr(_local, "stemmer"):  # A stemmer must stay in one thread.
        _local.stemmer = Stemmer.Stemmer("english", 0)
    return str(_local.stemmer.stemWord(word))
