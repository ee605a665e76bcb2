"""Personal data that is a number with a structure: cards, IBANs and national ids."""

import re
from collections.abc import Iterator

from governance.detect.automata import Match
from governance.detect.base import WARNING, Hit, Rule
from governance.detect.regex_detectors import GIVEN, before, detector, hit_on

CARD = Rule(
    "pii.card",
    "pii",
    WARNING,
    "A payment card number: an issuer's range and length, and a right Luhn digit.",
    "One in ten other numbers in those ranges passes, unless it is named as an order or an id.",
)
IBAN = Rule(
    "pii.iban",
    "pii",
    WARNING,
    "An IBAN of its country's length, with right check digits.",
    "Mistyped IBANs and domestic account numbers.",
)
SSN = Rule(
    "pii.ssn",
    "pii",
    WARNING,
    "A US social security or taxpayer number, grouped or named as one.",
    "Nine bare digits without a name, or as a JSON number.",
)
NATIONAL_ID = Rule(
    "pii.national_id",
    "pii",
    WARNING,
    "Sixteen digits named as a national id, or with the region and birth date of Indonesia's NIK.",
    "An unnamed NIK from Sumatra with a serial above 99 is taken for a timestamp.",
)

START = r"(?:^|[^\w.+]|\D\.)"
"""What may stand before a number that is not part of a word or a fraction."""

_GAP = r"(?:[ \x{a0}\x{2009}\x{202f}\x{2010}-\x{2013}-]| - |  )"
_NOT_DIGITS = bytes(set(range(256)) - set(b"0123456789"))
_DOUBLED = bytes.maketrans(b"0123456789", b"0246813579")


def digits_of(number: bytes) -> bytes:
    return number.translate(None, _NOT_DIGITS)


def stands_alone(text: bytes, start: int, end: int) -> bool:
    """Whether a number is not a piece of a longer code, or of a row of numbers."""
    left, right = before(text, start, 4), text[end : end + 4]
    if re.search(rb"[A-Z0-9]-\Z|/\d{1,2}/\Z|\d{3}/\Z", left) or re.match(rb"[.-]\d", right):
        return False
    spaced = b" " in text[start:end] and not text[start:end].strip(b"0123456789 ")
    return not (spaced and (re.fullmatch(rb"\d{3} ", left) or re.fullmatch(rb" \d{3}", right)))


_ISSUED = re.compile(
    rb"4(?:\d{12}|\d{15}|\d{18})"  # Visa
    rb"|(?:5[0-8]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}"  # Mastercard, Maestro
    rb"|3[47]\d{13}"  # American Express
    rb"|3(?:0[0-59]|[689]\d)\d{11}(?:\d\d)?"  # Diners Club
    rb"|(?:35\d\d|220[0-4]|6\d{3})\d{12}(?:\d{3})?"  # JCB, Mir, Discover, UnionPay, RuPay
)
_NIK = re.compile(
    rb"(?:1[1-9]|21|3[1-6]|5[1-3]|6[1-5]|7[1-6]|8[12]|9[1-6])(?!00)[0-37]\d(?!00)[0-5]\d"
    rb"(?:[04][1-9]|[1256]\d|[37][01])(?:0[1-9]|1[0-2])\d\d(?!0000)\d{4}"
)
"""Province, regency, district, day of birth (plus 40 for women), month, year and serial."""
_GROUPINGS = (
    *("4 4 4 4", "4 4 4 3", "4 4 4 2", "4 4 4 1", "4 6 5", "4 6 4", "4 4 5", "4 3 3 3"),
    *("8 8", "6 13", "6 6 4", "6 10", "4 4 8", "4 12", "2 2 2 2 2 2 2 2"),
)
_OTHER_NUMBER = re.compile(
    rb"(?:order|invoice|tracking|trace|span|serial|sku|ean|gtin|isbn|barcode|time|timestamp|seed"
    rb"|size|bytes|nonce)[_ ]?(?:id|no|number)?\W{0,6}\Z",
    re.IGNORECASE,
)
_AN_ID = re.compile(rb"(?<![Cc]ard_)(?<![Cc]ard)(?:\bid|_id|Id)\W{1,6}\Z|\w[/-]\Z")
_ID_NAME = (
    r"(?i:(?:\b|_)(?:nik|ktp|nid)|national[_ -]?id(?:entity)?|kependudukan)"
    rf"(?i:[_ -]?(?:number|no))?(?: is)?{GIVEN}"
)
_NAMED_ID = re.compile(rf"{_ID_NAME}\Z".encode())


def _is_card(digits: bytes) -> bool:
    if not _ISSUED.fullmatch(digits):
        return False
    total = sum(digits[-1::-2]) + sum(digits[-2::-2].translate(_DOUBLED))
    return (total - len(digits) * ord("0")) % 10 == 0


def _is_nik(digits: bytes) -> bool:
    """Timestamps in microseconds start with 1 too, but seldom end as low as a serial does."""
    return bool(_NIK.fullmatch(digits)) and (digits[:1] != b"1" or digits[12:14] == b"00")


def _long_number(text: bytes, start: int, end: int) -> Hit | None:
    digits = digits_of(text[start:end])
    card, nik = _is_card(digits), _is_nik(digits)
    if not (card or nik):
        return None
    name = before(text, start, 32)
    if _OTHER_NUMBER.search(name) or _NAMED_ID.search(name):
        return None
    if card and not (end - start == len(digits) != 16 and _AN_ID.search(name)):
        return Hit(CARD.id, start, end, "CARD")
    return Hit(NATIONAL_ID.id, start, end, "NATIONAL_ID") if nik else None


def _bare(text: bytes, match: Match) -> Iterator[Hit]:
    start, end = match.span(1)
    if (hit := _long_number(text, start, end)) and stands_alone(text, start, end):
        yield hit


def _grouped(text: bytes, match: Match) -> Iterator[Hit]:
    """A year may come before a card and a code after it. Three misses make it a table."""
    groups = [group.span() for group in re.compile(rb"\d+").finditer(text, *match.span(1))]
    first = misses = 0
    while first < len(groups) and misses < 3:
        lasts = (first + size - 1 for size in (4, 5, 3, 2, 8) if first + size <= len(groups))
        hits = ((last, _long_number(text, groups[first][0], groups[last][1])) for last in lasts)
        last, hit = next((pair for pair in hits if pair[1]), (first, None))
        if hit:
            yield hit
        first, misses = last + 1, 0 if hit else misses + 1


def _grouping(sizes: str, gap: str) -> str:
    first, *rest = map(int, sizes.split())
    lead = "[1-9]" if first > 2 else "[3-6]"
    return gap.join([rf"{lead}\d{{{first - 1}}}", *(rf"\d{{{size}}}" for size in rest)])


_GROUPED = "|".join(
    (
        *(_grouping(sizes, _GAP) for sizes in _GROUPINGS),
        *(_grouping(sizes, r"\.") for sizes in ("4 4 4 4", "4 6 5", "6 6 4")),
    )
)
_BARE = r"[2-6]\d{12,18}|[7-9]\d{15}|1\d{11}00\d\d"

_IBAN_LENGTHS = {
    15: "NO",
    16: "BE",
    18: "DK FI FK FO GL NL SD",
    19: "MK SI",
    20: "AT BA EE KZ LT LU MN XK",
    21: "CH HR LI LV",
    22: "BG BH CR DE GB GE IE ME RS VA",
    23: "AE GI IL IQ OM SO TL",
    24: "AD CZ ES MD PK RO SA SE SK TN VG",
    25: "LY PT ST",
    26: "IS TR",
    27: "BI DJ FR GR IT MC MR SM",
    28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
    29: "BR EG PS QA UA",
    30: "JO KW MU YE",
    31: "MT SC",
    32: "LC",
    33: "RU",
}
_COUNTRIES = " ".join(_IBAN_LENGTHS.values()).replace(" ", "|")
IBANS = "|".join(
    rf"(?:{countries.replace(' ', '|')})\d\d(?:{_GAP}?[[:alnum:]]){{{length - 4}}}"
    for length, countries in _IBAN_LENGTHS.items()
)


def _iban(text: bytes, match: Match) -> Iterator[Hit]:
    code = re.sub(rb"\W", b"", match[0]).decode()
    if int("".join(str(int(character, 36)) for character in code[4:] + code[:4])) % 97 == 1:
        yield hit_on(IBAN, match, 0, "IBAN")


_SSN = rf"\d{{3}}{_GAP}\d\d{_GAP}\d{{4}}"
_SSN_NAME = rf"(?i:(?:ssn|\bitin|social[_ -]?security)[_ -]?(?:number|no)?\.?(?: is)?){GIVEN}"
_ASSIGNED = re.compile(
    rb"(?:(?!000|666)[0-8]\d\d(?!00)\d\d|9\d\d(?:5\d|6[0-5]|7\d|8[0-8]|9[0-24-9]))(?!0000)\d{4}"
)


def _ssn(text: bytes, match: Match) -> Iterator[Hit]:
    if _ASSIGNED.fullmatch(digits_of(match[1])) and stands_alone(text, *match.span(1)):
        yield hit_on(SSN, match, 1, "SSN")


DETECTORS = (
    detector(
        "pii",
        IBAN,
        rf"\b(?i:{_COUNTRIES})\d\d(?:{_GAP}?[A-Za-z0-9]){{4}}{_GAP}?\d",
        rf"\b(?i:{IBANS})\b",
        _iban,
    ),
    detector(
        "pii",
        NATIONAL_ID,
        rf"{_ID_NAME}\d",
        rf"{_ID_NAME}(\d(?:[ .-]?\d){{15}})\b",
        lambda text, match: [hit_on(NATIONAL_ID, match, 1, "NATIONAL_ID")],
    ),
    detector("pii", CARD, rf"{START}(?:{_BARE})\b", rf"{START}({_BARE})\b", _bare, NATIONAL_ID),
    detector(
        "pii",
        CARD,
        rf"{START}(?:{_GROUPED})\b",
        rf"{START}((?:{_GROUPED})\b(?:{_GAP}\d+\b){{0,60}})",
        _grouped,
        NATIONAL_ID,
    ),
    detector("pii", SSN, rf"\b{_SSN}\b", rf"{START}({_SSN})\b", _ssn),
    detector(
        "pii",
        SSN,
        rf"{_SSN_NAME}\d",
        rf"{_SSN_NAME}(\d{{3}}[ .-]?\d\d[ .-]?\d{{4}})\b",
        lambda text, match: [hit_on(SSN, match, 1, "SSN")],
    ),
)
