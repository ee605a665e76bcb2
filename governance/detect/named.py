"""Secrets that a name in the text gives away: in settings, code, JSON, XML and name/value pairs."""

import re
from collections.abc import Iterator

from governance.detect import names
from governance.detect.automata import Match
from governance.detect.base import SAMPLE, WARNING, Hit, Rule
from governance.detect.forms import before, detector
from governance.detect.markers import SECRET, START
from governance.detect.names import KEYWORD, Kind

NAMED = Rule(
    "secret.named",
    "secret",
    WARNING,
    "A value that a setting, field, command or SQL statement calls a password, secret or key.",
    "A plain word where code could have a variable, and all but the first of unquoted words.",
    masked=True,
)

LONGEST_VALUE = 4096
LONGEST_NAME = 80
_NEARBY = 400
_MARKER_START = START.encode()

_VALUE = re.compile(
    rb"""[ \t]*(?:(?:[bru@]|[bru]{2})?(["'`])(?!\1)([^\n\0]*?)\1(?=[\s\0"',;:.)}\]>/&|+]|$)"""
    rb"""|(?!["'`])([^\s\0]+))"""
)
_LINE_ENDS = re.compile(rb"[ \t]*(?:[\r\n\0]|$)|[ \t]+[#;]")
_LINE_START = re.compile(rb"(?:^|\n)(?:[-+]|\s*\d+[:\t|] ?)?\Z")
"""Also behind the sign of a diff, or a line's number."""
_INI_SECTION = re.compile(rb"(?:^|\n)\[[\w .-]+\]\r?\n")
_EXPRESSION = re.compile(
    rb"[!&*@:$]*[A-Za-z_][\w.:?>-]*(?:!?[(\[<{].*|[!?]?[,;)}\]]+|\).*)"  # a call, or one of several
    rb"|[!&*@:$]+[A-Za-z_][A-Za-z_.]*|[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]\w*)+|[(\[{|>].*"
)
_IDENTIFIER = re.compile(rb"[A-Za-z_]+(?:8|16|32|64|256)?|[a-z]+(?:_[a-z]+)+_?\d")
_NAME_OF_SOMETHING = re.compile(rb"[\w.]+_password|\w+(?:::\w+)+|[~^]?\d+\.\d+\.\d+\S*")
_TYPE = re.compile(
    rb"(?i)string|bytes?|text|number|integer|boolean|bool|required|optional|value|.*[_.].*"
)
_NO_VALUE = re.compile(rb"(?i)(?:true|false|null|none|nil|undefined)\W*|\W+")


def value_at(text: bytes, offset: int) -> tuple[int, int, bool] | None:
    """The span of the quoted text or the word that comes next, and whether it is quoted."""
    if not (found := _VALUE.match(text, offset, offset + LONGEST_VALUE)):
        return None
    if found[1]:
        return *found.span(2), True
    start, end = found.span(3)
    # The quote that closes a JSON string or a command is no part of its last word.
    closing = re.search(rb"""["'`](?:[,;)}\]]|$)""", found[3])
    return start, start + closing.start() if closing else end, False


def hit(text: bytes, start: int, end: int, severity: str | None) -> Iterator[Hit]:
    if severity and start < end and not text.startswith(_MARKER_START, start):
        yield Hit(NAMED.id, start, end, SECRET, severity)


def _literal(kind: Kind, name: bytes, value: bytes) -> str | None:
    """Labels, messages, constants and versions stand under the same names as passwords do."""
    severity = names.grade(kind, value)
    words = value.decode(errors="replace").rstrip(".:!?…").replace("'", "").replace(",", "").split()
    if not name.isupper() and _NAME_OF_SOMETHING.fullmatch(value):
        return severity and SAMPLE
    prose = all(map(str.isalpha, words)) and (len(words) > 1 or not value.isascii())
    return SAMPLE if severity and prose and not name.isupper() else severity


def _assigned(text: bytes, match: Match) -> Iterator[Hit]:
    name, sign = match[1][-LONGEST_NAME:], match[2]
    if not (kind := names.kind_of(name.decode())) or not (span := value_at(text, match.span()[1])):
        return
    start, end, quoted = span
    if quoted:
        yield from hit(text, start, end, _literal(kind, name, text[start:end]))
        return
    lead = before(text, match.span()[0], _NEARBY)
    if lead.endswith(_MARKER_START):
        return
    in_form = name.islower() and re.match(rb"[^&]*&\w+=", text[start:end])
    if in_form or lead.endswith((b"?", b"&")):
        end = start + len(text[start:end].partition(b"&")[0])
    if _NO_VALUE.fullmatch(text, start, end) or text.startswith((b"=", b":"), match.span()[1]):
        return
    severity = names.grade(kind, text[start:end])
    if severity and not _is_setting(lead, name, sign, text, start, end):
        severity = None if kind is Kind.UNCERTAIN else SAMPLE
    yield from hit(text, start, end, severity)


def _is_setting(lead: bytes, name: bytes, sign: bytes, text: bytes, start: int, end: int) -> bool:
    """Whether an unquoted value is meant as it stands, and is not code or a sentence."""
    value, tight = text[start:end], sign == b"=" and text[start - 1 : start] == b"="
    if tight and (_LINE_START.search(lead[-16:]) or lead.endswith((b"?", b"&"))):
        return True
    if tight and (name.isupper() or name.startswith(b"-")):
        return not re.fullmatch(rb"[\w.]+(?:[(\[].*[)\]])?[,)]+", value)
    if _EXPRESSION.fullmatch(value):
        return False
    if not _IDENTIFIER.fullmatch(value.rstrip(b".")) or names.grade(Kind.UNCERTAIN, value):
        return True
    if not _LINE_ENDS.match(text, end):
        return False
    if sign.strip() == b":":
        return not _TYPE.fullmatch(value) and (value.islower() or name.isupper())
    return bool(_INI_SECTION.search(lead))


def _enclosed(text: bytes, match: Match) -> Iterator[Hit]:
    if kind := names.kind_of((name := match[1][-LONGEST_NAME:]).decode()):
        yield from hit(text, *match.span(2), _literal(kind, name, match[2]))


_ITEM_EDGE = re.compile(rb"[{}<>\0]|\n[ \t]*- |\n\n")
_VALUE_KEY = re.compile(rb"""\b(?:[Pp]arameter)?[Vv]alue["']? ?(?:=>|[:=])""")


def _paired(text: bytes, match: Match) -> Iterator[Hit]:
    """The value may come before or after its name, anywhere in the same object, item or tag."""
    if not (kind := names.kind_of(match[1][-LONGEST_NAME:].decode())):
        return
    start, end = match.span()
    edges = [edge.end() for edge in _ITEM_EDGE.finditer(text, max(start - _NEARBY, 0), start)]
    after = _ITEM_EDGE.search(text, end, end + _NEARBY)
    item = (
        edges[-1] if edges else max(start - _NEARBY, 0),
        after.start() if after else end + _NEARBY,
    )
    if (key := _VALUE_KEY.search(text, *item)) and (span := value_at(text, key.end())):
        start, end, quoted = span
        if quoted or not _NO_VALUE.fullmatch(text, start, end):
            severity = names.grade(kind, text[start:end])
            code = not quoted and _EXPRESSION.fullmatch(text, start, end)
            yield from hit(text, start, end, severity and SAMPLE if code else severity)


_TAIL = rf"{KEYWORD}[\w.-]*"
_NAME = rf"([\w.-]*{_TAIL})"
_SIGN = r"""["'\]]{0,2}([ \t]*(?:: ?[&\w.]+ =|=>|:=|[:=]))"""
_NAMING = r"""(?i:(?:name|key|label|id|type)["']? ?(?:=>|[:=]) ?["']?)"""

DETECTORS = (
    detector("secrets", NAMED, _TAIL + _SIGN, _NAME + _SIGN, _assigned),
    detector("secrets", NAMED, rf"{_TAIL}>[^<]", rf"<{_NAME}>([^<\n\x00]+)</", _enclosed),
    detector(
        "secrets",
        NAMED,
        r"define\( ?['\"]",
        rf"""define\( ?['"]{_NAME}['"], ?['"]([^\n\x00]+?)['"] ?\)""",
        _enclosed,
    ),
    detector("secrets", NAMED, rf"{_NAMING}[\w.-]*{KEYWORD}", _NAMING + _NAME, _paired),
)
