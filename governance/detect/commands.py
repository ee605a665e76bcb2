"""Passwords that a command line, an SQL statement or a script for a browser has a place for."""

import re
from collections.abc import Iterator

from governance.detect import named, names
from governance.detect.automata import Match
from governance.detect.base import SAMPLE, Detector, Hit
from governance.detect.named import LONGEST_NAME, LONGEST_VALUE, NAMED
from governance.detect.names import KEYWORD, Kind
from governance.detect.regex_detectors import Judge, detector

_GAP = r"""(?:[ \t]+|\\\n\s*|\n\x00\n|", ?"|', ?')"""
"""Between the words of a command: on a line, or as a list of arguments."""
_WORDS = rf"""(?:{_GAP}(?:[^\s\x00|;&"']|"[^"\n\x00]*"|'[^'\n\x00]*')+)*?"""
_SQL_TEXT = re.compile(
    rb"""\s*+(?:[EeNn]?'((?:[^'\0]|'')++)'|"([^"\0]++)"|\$\w{,9}\$([^\0]+?)\$\w{,9}\$)"""
)
_SQL_VALUE = re.compile(
    rb"\s*+(?:[EeNn]?'((?:[^'\0]|'')*+)'|(?:[^,()'\0]|\([^()\0]*+\))++)\s*+([,)])"
)
_SQL_NEXT_ROW = re.compile(rb"\s*+,\s*+\(")
_PLAIN_WORD = re.compile(rb"\W*+(?:[a-z_][a-z\d_'/-]*+|[A-Z][A-Za-z_'/-]*+)\W*+")
_NOTHING_ATTACHED = re.compile(rb"""[\s\0]|["'][,\]]|$""")


def _word(text: bytes, offset: int, kind: Kind = Kind.PASSWORD) -> Iterator[Hit]:
    span = named.value_at(text, offset)
    if span and not text.startswith(b"-", span[0]):
        start, end, _ = span
        yield from named.hit(text, start, end, names.grade(kind, text[start:end]))


def _next_word(text: bytes, match: Match) -> Iterator[Hit]:
    return _word(text, match.span()[1])


def _attached(text: bytes, match: Match) -> Iterator[Hit]:
    """After `mysql -p`, a separate word is the database."""
    if not _NOTHING_ATTACHED.match(text, match.span()[1]):
        yield from _next_word(text, match)


def _unless_prose(text: bytes, match: Match, kind: Kind = Kind.PASSWORD) -> Iterator[Hit]:
    """Where a manual's next word could stand as well as a password."""
    for found in _word(text, match.span()[1], kind):
        bare = text[found.start - 1] not in b"\"'"
        prose = bare and _PLAIN_WORD.fullmatch(text, found.start, found.end)
        yield found._replace(severity=SAMPLE) if prose else found


def _option(text: bytes, match: Match) -> Iterator[Hit]:
    if kind := names.kind_of(match[1][-LONGEST_NAME:].decode()):
        yield from _unless_prose(text, match, kind)


def _group(text: bytes, match: Match) -> Iterator[Hit]:
    yield from named.hit(text, *match.span(1), names.grade(Kind.PASSWORD, match[1]))


def _sql_text(text: bytes, match: Match) -> Iterator[Hit]:
    end = match.span(1)[1]
    if found := _SQL_TEXT.match(text, end, end + LONGEST_VALUE):
        start, end = found.span(found.lastindex or 0)
        yield from named.hit(text, start, end, names.grade(Kind.PASSWORD, text[start:end]))


def _inserted(text: bytes, match: Match) -> Iterator[Hit]:
    columns = [name.strip(b' \n\t"`[]').decode(errors="replace") for name in match[1].split(b",")]
    kinds = [names.kind_of(name[-LONGEST_NAME:]) for name in columns]
    position, column = match.span()[1], 0
    while any(kinds) and (value := _SQL_VALUE.match(text, position, position + LONGEST_VALUE)):
        if value[1] and column < len(kinds) and (kind := kinds[column]):
            yield from named.hit(text, *value.span(1), names.grade(kind, value[1]))
        position, column = value.end(), column + 1
        if value[2] == b")":
            if not (row := _SQL_NEXT_ROW.match(text, position)):
                return
            position, column = row.end(), 0


def _program(programs: str, option: str, judge: Judge = _next_word) -> Detector:
    """A program whose password follows a short option."""
    start = rf"\b(?:{programs})"
    return detector("secrets", NAMED, start + _GAP, rf"{start}{_WORDS}{_GAP}{option}", judge)


_SQL_PASSWORD = (
    r"(?i:(\bpassword(?:\s+for\s+\S+\s*=)?\s+|(?:[=,(]|select)\s*password\(|\.password\("
    r"""|\bidentified\s+(?:with\s+\S+\s+)?(?:by|as)\s+)(?:[en]?'|\$\w*\$|")"""
    r"""(?:[^\s,;:)\]}"'+]|[,;:)\]}+]\w))"""
)
_BEFORE_WORD = r"requirepass |masterauth |(?i:password (?:is|to)) "
_NETRC = r"\bmachine \S+\s+(?:login \S+\s+)?password "
_PGPASS = (
    r'(?m:(?:^|")[\w.*-]+:(?:\d{4,5}|\*):[A-Za-z_*][\w-]*:[A-Za-z_*][\w-]*:([^\s"]+)(?:\r?$|"))'
)
_ORACLE = r"""(?i:\buser \w+ identified by )([^\s\x00;'"]+)"""
_LONG_OPTION = rf"{KEYWORD}[\w-]*{_GAP}"
_FORM_FIELD = r"""(?i:password)[^\s\x00]*["'](?: ?\}?\)\.(?:fill|type|send_?[kK]eys)\(|, ?)"""

DETECTORS = (
    _program(r"(?:mysql|mariadb)[\w-]*", "-p", _attached),
    _program("htpasswd", rf"-\w*b\w*(?:{_GAP}-\w+)*{_GAP}\S+{_GAP}\S+{_GAP}"),
    detector("secrets", NAMED, _NETRC, _NETRC, _next_word),
    detector("secrets", NAMED, _PGPASS, _PGPASS, _group),
    detector("secrets", NAMED, _ORACLE, _ORACLE, _group),
    _program(r"sshpass|mongo\w*|(?:docker|podman|az|oc|registry) login", rf"-p{_GAP}?"),
    _program("redis-cli|valkey-cli", f"-a{_GAP}"),
    _program("sqlcmd|bcp|mosquitto_[ps]ub|zip|unzip|ipmitool", f"-P{_GAP}"),
    _program(r"ldap\w+", f"-w{_GAP}"),
    _program("openssl|keytool", rf"-\w*pass\w*{_GAP}(?:pass:)?"),
    detector(
        "secrets",
        NAMED,
        rf"\bcurl{_GAP}",
        rf"""\bcurl\b[^\n|;]*?(?:\\\n[^\n|;]*?)*?{_GAP}(?:-\w*u|--user){_GAP}?["']?"""
        r"""[^\s\x00:"']*:([^\s\x00"']+)""",
        _group,
    ),
    detector(
        "secrets",
        NAMED,
        "chpasswd",
        r"""echo ["']?[\w.-]+:([^\s\x00"']+)["']? ?\| ?(?:sudo )?chpasswd""",
        _group,
    ),
    detector(
        "secrets", NAMED, rf"--[\w-]*{_LONG_OPTION}", rf"--([\w-]*{KEYWORD}[\w-]*){_GAP}", _option
    ),
    detector("secrets", NAMED, rf"ENV \w*{KEYWORD}", rf"ENV (\w*{KEYWORD}\w*) ", _option),
    detector(
        "secrets",
        NAMED,
        _BEFORE_WORD,
        _BEFORE_WORD,
        _unless_prose,
    ),
    detector("secrets", NAMED, _SQL_PASSWORD, _SQL_PASSWORD, _sql_text),
    detector(
        "secrets",
        NAMED,
        r"(?i:\)\s*values\s*\()",
        r"(?i:\(([^()\x00]+)\)\s*values\s*\()",
        _inserted,
    ),
    detector(
        "secrets",
        NAMED,
        _FORM_FIELD,
        rf"""(?:\.(?:fill|type|getBy\w+|get_by_\w+|locator|find_?[eE]lement)\([^\n\x00()]*?)"""
        rf"""{_FORM_FIELD}["']([^\n\x00]+?)["']\)""",
        _group,
    ),
)
