"""Secrets that a name in the text gives away: in settings, code, JSON, XML and name/value pairs."""

import re
from collections.abc import Iterator

from governance.detect import names
from governance.detect.automata import Match
from governance.detect.base import SAMPLE, WARNING, Hit, Rule
from governance.detect.effort import count_search
from governance.detect.markers import SECRET, START_BYTES
from governance.detect.names import KEYWORD, Kind
from governance.detect.regex_detectors import before, detector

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

_JUDGED = 200
"""Enough of a value to tell code from a password. Python's patterns may backtrack."""

_VALUE = re.compile(
    rb"""(?:[ \t]*+\(?\s*+(?=["'])|[ \t]*+[>|][-+]?\r?\n\s*+|[ \t]*+)"""
    rb"""(?:(?:[bru@]|[bru]{2})?("{3}|'{3}|["'`])(?!\1)([^\n\0]*?)\1"""
    rb"""(?=[\s\0"',;.)}\]>/&|+]|$)|(?!["'`])([^\s\0]++))"""
)
_CLOSING_QUOTE = re.compile(rb"""["'`](?:[,;)}\]"]*+$|[)}\]"]*+,["'{\[])""")
"""Of the JSON string or the command around a value, and so no part of it."""
_LINE_ENDS = re.compile(rb"[ \t]*+(?:[\r\n\0]|$)|[ \t]++[#;]")
_LINE_START = re.compile(rb"(?:^|\n)(?:[-+ ]|\s*\d+[:\t|] ?)?\Z")
"""Also behind the first column of a diff, or a line's number."""
_INI_SECTION = re.compile(rb"(?:^|\n)\[[\w .-]+\]\r?\n")
_CALL_OR_ITEM = re.compile(
    rb"[!&*@:$]*[A-Za-z_][\w.:?>-]*+!?(?:[(\[<{].*)?[,;)}\]>(\[{]"
    rb"|[@:$]?[A-Za-z_]++[)}\]]++[^\w].*|[@:$]?[A-Za-z_]++[)}\]]++|[A-Za-z_]+\.[A-Za-z_.]+\(.*"
)
_REFERENCE = re.compile(
    rb"[!&*@:$]+[A-Za-z_.]+|[A-Za-z_]+(?:(?:\??\.|->|::)[A-Za-z_]+)+\d?|[(\[{|>].*|\w+\(['\"].*"
)
_SHORT_EXPRESSION = re.compile(
    rb"!*(?:![01]|null|[A-Za-z_$](?:[\w$]{0,2}|[\w$]*+(?:\??\.[A-Za-z_$][\w$]*+)++))"
    rb"(?:[(,;)}\[|&?]|[!=]==?)"
)
_MINIFIED = re.compile(rb"[:=,(]![01]\b|\(\)[,.;)}]|\)\{\w|=>[\w({]|[,;({=]this\.|\?\.\w")
"""JavaScript with its spaces taken out, as in the page of an MCP app."""
_IDENTIFIER = re.compile(rb"[A-Za-z_]+(?:\d|16|32|64|256)?\.?")
_TYPE = re.compile(
    rb"(?i)(?:\w*str(?:ing)?|bytes?|text|number|integer|bool(?:ean)?|required|optional|value)\W?"
)
_NAME_OF_SOMETHING = re.compile(rb"[a-z\d_.]+_password|\w+(?:::\w+)+|[~^]?\d+\.\d+\.\d+\S*")
_NO_VALUE = re.compile(rb"(?i)(?:true|false|null|none|nil|undefined)\W*|\W+")


def value_at(text: bytes, offset: int) -> tuple[int, int, bool] | None:
    """The span of the quoted text or the word that comes next, and whether it is quoted."""
    if not (found := _VALUE.match(text, offset, offset + LONGEST_VALUE)):
        return None
    count_search(len(found[0]) // _JUDGED)
    if found[1]:
        return *found.span(2), True
    start, end = found.span(3)
    closing = _CLOSING_QUOTE.search(found[3])
    if closing and not found[3].count(closing[0][:1], 0, closing.start()) % 2:
        end = start + closing.start()
    return start, end, False


def hit(text: bytes, start: int, end: int, severity: str | None) -> Iterator[Hit]:
    if severity and start < end and not text.startswith(START_BYTES, start):
        yield Hit(NAMED.id, start, end, SECRET, severity)


def _literal(kind: Kind, name: bytes, value: bytes) -> str | None:
    """Labels, messages, constants and versions stand under the same names as passwords do."""
    severity = names.grade(kind, value)
    words = value.decode(errors="replace").rstrip(".:!?…").replace("'", "").replace(",", "").split()
    if _NAME_OF_SOMETHING.fullmatch(value[:_JUDGED]):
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
    if lead.endswith(START_BYTES):
        return
    in_form = name.islower() and re.match(rb"[^&]*&\w+=", text[start:end])
    if in_form or lead.endswith((b"?", b"&")):
        end = start + len(text[start:end].partition(b"&")[0])
    if _NO_VALUE.fullmatch(text, start, end) or text.startswith(sign[-1:], match.span()[1]):
        return
    severity = names.grade(kind, text[start:end])
    if severity and not _is_setting(lead, name, sign, text, start, end):
        severity = None if kind is Kind.UNCERTAIN else SAMPLE
    yield from hit(text, start, end, severity)


def _is_setting(lead: bytes, name: bytes, sign: bytes, text: bytes, start: int, end: int) -> bool:
    """Whether an unquoted value is meant as it stands, and is not code or a sentence."""
    value, tight = text[start:end][:_JUDGED], sign == b"=" and text[start - 1 : start] == b"="
    starts_line = bool(_LINE_START.search(lead[-16:]))
    if tight and (lead.endswith((b"?", b"&")) or (starts_line and name.isupper())):
        return True
    if _CALL_OR_ITEM.fullmatch(value):
        return False
    if _SHORT_EXPRESSION.match(value) and _MINIFIED.search(lead.rpartition(b"\n")[2]):
        return False
    if tight and (starts_line or name.isupper() or name.startswith(b"-")):
        return True
    if _REFERENCE.fullmatch(value):
        return False
    if not _IDENTIFIER.fullmatch(value) or names.grade(Kind.UNCERTAIN, value):
        return True
    if not _LINE_ENDS.match(text, end) or _TYPE.fullmatch(value) or value.endswith(b"."):
        return False
    is_word = b"_" not in value and value[1:].islower()
    if sign.strip() == b":":
        return is_word or name.isupper()
    return (is_word and starts_line) or bool(_INI_SECTION.search(lead))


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
            value = text[start:end][:_JUDGED]
            code = not quoted and (_CALL_OR_ITEM.fullmatch(value) or _REFERENCE.fullmatch(value))
            yield from hit(text, start, end, severity and SAMPLE if code else severity)


_CELL = re.compile(rb'"((?:[^"\0]|"")*+)"|([^,\r\n\0]*+)')


def _column(text: bytes, match: Match) -> Iterator[Hit]:
    """A CSV table ends at the first row that has another number of cells than its header."""
    header = match[1].decode(errors="replace").split(",")
    kinds = [names.kind_of(name.strip('"')[-LONGEST_NAME:]) for name in header]
    position = match.span()[1]
    while any(kinds) and not text.startswith(match[1], position):
        hits: list[Hit] = []
        for number, kind in enumerate(kinds, 1):
            cell = _CELL.match(text, position)
            assert cell
            if text.startswith(b",", cell.end()) == (number == len(kinds)):
                return
            start, end = cell.span(cell.lastindex or 0)
            hits += hit(text, start, end, kind and names.grade(kind, text[start:end]))
            position = cell.end() + 1 + text.startswith(b"\r\n", cell.end())
        yield from hits


_TAIL = rf"{KEYWORD}[\w.-]*"
_NAME = rf"([\w.-]*{_TAIL})"
_SIGN = r"""["'\]]{0,2}([ \t]*(?:: ?[&\w.]+ =|=>|:=|[:=]))"""
_NAMING = r"""(?i:(?:name|key|label|id|type)["']? ?(?:=>|[:=]) ?["']?)"""
_IN_TAG = r"[^<\s\x00](?:[^<\n\x00]*[^<\s\x00])?"
_LOOK_UP = r"""(?:define|\.get|[Gg]etenv|\.fetch|\benv|\bconfig|setdefault)\( ?['"]"""
_WITH_DEFAULT = rf"""{_LOOK_UP}{_NAME}['"],\s*(?:default=)?['"]([^\n\x00]+?)['"] ?\)"""
_TERRAFORM = rf'variable "{_NAME}" \{{[^{{}}\x00]*?\bdefault *= "([^\n\x00]+?)"\s'
_CSV_HEADER = r'(?:^|\n|": ?")(?:\x{feff})?("?\w[\w -]*"?(?:,"?\w[\w -]*"?)+)\r?\n'

DETECTORS = (
    detector("secrets", NAMED, _TAIL + _SIGN, _NAME + _SIGN, _assigned),
    detector("secrets", NAMED, rf"{_TAIL}>[^<]", rf"<{_NAME}>\s*({_IN_TAG})\s*</", _enclosed),
    detector("secrets", NAMED, rf"{_LOOK_UP}[\w.-]*{KEYWORD}", _WITH_DEFAULT, _enclosed),
    detector("secrets", NAMED, rf'variable "\w*{KEYWORD}', _TERRAFORM, _enclosed),
    detector("secrets", NAMED, r'(?i:password"?,|,"?password"?\r?\n)', _CSV_HEADER, _column),
    detector("secrets", NAMED, rf"{_NAMING}[\w.-]*{KEYWORD}", _NAMING + _NAME, _paired),
)
