"""Personal data that says how to reach someone: e-mail addresses and phone numbers.

Numbers are judged by their form, not against numbering plans, so an invented one is redacted too.
"""

import re
from collections.abc import Iterator

from governance.detect.automata import Match
from governance.detect.base import WARNING, Hit, Rule
from governance.detect.identifiers import START, digits_of, stands_alone
from governance.detect.regex_detectors import GIVEN, before, detector

EMAIL = Rule(
    "pii.email",
    "pii",
    WARNING,
    "An e-mail address, also with `%40` for its at sign.",
    "Spelt-out addresses, and scripts other than Latin, Greek and Cyrillic.",
)
PHONE = Rule(
    "pii.phone",
    "pii",
    WARNING,
    "A phone number: with a country code, in a national grouping, or named as one.",
    "Most unnamed numbers without separators, and JSON numbers under 13 digits.",
)

_LETTER = r"A-Za-z\x{c0}-\x{24f}\x{370}-\x{4ff}"
_LOCAL = rf"[{_LETTER}0-9_]"
_DOMAIN = rf"(?:@|%40)(?:[{_LETTER}0-9-]+\.)+"
_VERSION = re.compile(rb"v?\d+\.(?:\d|x\b)")
_FILE_TYPES = frozenset(b"png jpg jpeg gif svg webp avif js css json tgz service socket".split())
_IN_URL = re.compile(rb"://(?:[^\s/?:]*:[^\s/?,]*)?\Z")


def _email(text: bytes, match: Match) -> Iterator[Hit]:
    start, end = match.span()
    local, _, domain = text[start:end].replace(b"%40", b"@").rpartition(b"@")
    login = local == b"git" or text.startswith((b":/", b":~"), end)
    file = domain.rpartition(b".")[2] in _FILE_TYPES or _VERSION.match(domain)
    if not (login or file or _IN_URL.search(text, max(start - 80, 0), start)):
        yield Hit(EMAIL.id, start, end, "EMAIL")


_GAP = r"[ .\x{a0}\x{202f}\x{2010}-\x{2013}-]"
_BREAK = rf"(?:{_GAP}?\(\d{{1,5}}\){_GAP}?|{_GAP})"
_INTERNATIONAL = rf"(?:\+[1-9]|\(\+[1-9]\d{{0,2}}\) ?\d)(?:{_BREAK}?\d){{5,40}}"
_NATIONAL = "|".join(
    (
        rf"(?:1{_GAP}?)?\(\d{{3}}\){_GAP}?\d{{3}}{_GAP}?\d{{4}}",  # North America
        rf"(?:1{_GAP})?[2-9]\d\d{_GAP}\d{{3}}{_GAP}\d{{4}}",
        r"123-\d{3}-\d{4}|555-\d{4}",
        rf"0[1-9](?:{_GAP}\d\d){{4}}",  # France
        r"(?:0[1-9]\d{0,3}[ -]|\(0[1-9]\d{0,3}\) ?)(?:\d{3,4}[ -]\d{3,5}|\d{6,8})",
        r"\(\d\d\) ?9?\d{4}-\d{4}",  # Brazil
        r"1[3-9]\d[ -]\d{4}[ -]\d{4}",  # China's mobiles
        r"07\d{9}|08[1-9]\d{7,9}",  # Britain's and Indonesia's
    )
)
_NAME = (
    r"(?i:(?:phone|\btel|t[eé]l[eé]?(?:fono?|pon)|mobile|\bcell|\bfax|whatsapp|msisdn)"
    rf"[_ -]?(?:number|num|no)?\.?(?: is)?"
    rf"|\b(?:call|text|reach) (?:me|us|him|her) (?:at|on)){GIVEN}"
)
_NOT_A_PHONE = re.compile(
    rb"\+?(?:(?:19|20)\d\d-[01]\d-[0-3]\d"  # a date
    rb"|\d+\.\d+(?:[ -]|$)"  # a decimal
    rb"|\d{1,3}(?:\.\d{1,3}){3}$"  # an IP address or a version
    rb"|1[0-4][03]0 "  # a time zone
    rb"|(?:\d\W){4}|\d{1,3}(?: \d{3})* 000$)"  # a row, or a round amount
)
_OTHER_NUMBER = re.compile(
    rb"(?:order|invoice|tracking|sku|isbn|serial|part|ref)[_ ]?(?:id|no|number)?\W{0,6}\Z", re.I
)


def _phone(text: bytes, match: Match, fewest: int) -> Iterator[Hit]:
    start, number = match.span(1)[0], match[1][:64]
    most = 11 if number.startswith(b"+1") else 15
    while len(digits_of(number)) > most and b" " in number:  # Another number follows.
        number = number.rpartition(b" ")[0]
    if fewest <= len(digits_of(number)) <= 15 and not _NOT_A_PHONE.match(number):
        yield Hit(PHONE.id, start, start + len(number), "PHONE")


def _international(text: bytes, match: Match) -> Iterator[Hit]:
    return _phone(text, match, 10 if match[1][1:].isdigit() else 8)


def _national(text: bytes, match: Match) -> Iterator[Hit]:
    start, end = match.span(1)
    if stands_alone(text, start, end) and not _OTHER_NUMBER.search(before(text, start, 24)):
        yield from _phone(text, match, 7 if match[1].startswith(b"555") else 10)


DETECTORS = (
    detector(
        "pii",
        EMAIL,
        rf"[^\s]{_DOMAIN}[{_LETTER}]",
        rf"{_LOCAL}(?:{_LOCAL}|[.+-]|'{_LOCAL})*{_DOMAIN}(?:xn--[a-z0-9]+|[{_LETTER}]{{2,}})",
        _email,
    ),
    detector(
        "pii",
        PHONE,
        r"\+[1-9](?:[^\w\n,:]{0,2}\d){7}",
        rf"(?:^|[^\w+])({_INTERNATIONAL})",
        _international,
    ),
    detector("pii", PHONE, rf"{START}(?:{_NATIONAL})\b", rf"{START}({_NATIONAL})\b", _national),
    detector(
        "pii",
        PHONE,
        rf"{_NAME}\(?\d",
        rf"{_NAME}((?:\(\d{{1,5}}\) ?)?\d+(?:{_BREAK}\d+){{0,5}})\b",
        lambda text, match: _phone(text, match, 7),
    ),
)
