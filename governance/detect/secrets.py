"""Credentials that are known by their prefix or their structure, or by their place in a request."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from governance.detect import cursors, examples
from governance.detect.automata import Match, Regex
from governance.detect.base import CRITICAL, SAMPLE, WARNING, Detector, Hit, Place, Rule
from governance.detect.issuers import AWS, JWT_FORM, TOKENS, Token
from governance.detect.markers import SECRET
from governance.detect.pieces import Piece
from governance.detect.regex_detectors import GIVEN, PAIRED, Judge, detector, hit_on

PRIVATE_KEY = Rule(
    "secret.private_key",
    "secret",
    CRITICAL,
    "A PEM, OpenSSH or PGP private key block, whole or cut off.",
    "A block without its first line; JWK and PuTTY keys.",
)
JWT = Rule(
    "secret.jwt",
    "secret",
    CRITICAL,
    "A JSON Web Token. One that is unsigned, has sample claims or expired by 2020 is a warning.",
    "A token that expired later is still critical.",
)
CONNECTION = Rule(
    "secret.connection_string",
    "secret",
    WARNING,
    "A password in a URL or a connection string, or an Azure account key or signature.",
    "A password with an unescaped quote or space.",
    masked=True,
)
AUTHORIZATION = Rule(
    "secret.authorization",
    "secret",
    WARNING,
    "A bearer token, or the credential in an `Authorization` or `X-API-Key` header.",
    "A bearer token under 16 characters, or one that reads like words.",
    masked=True,
)

_BASE64 = "[A-Za-z0-9+/]"
_KEY_LINE = r"-----? ?BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-----?"
_LONGEST_KEY = 16_384
_KEY_END = re.compile(rb"----(?:-? ?END [A-Z0-9 ]{0,30}-{0,5}|-? ?(BEGIN))")
_KEY_START = re.compile(
    rb"(?:[^A-Za-z]{1,16}(?:Proc-Type|DEK-Info|Version|Comment): [^\n]{0,100}){0,3}"
    rb"[^A-Za-z]{0,24}?[A-Za-z0-9+/]{16}"
)
_KEY_LINES = re.compile(
    rb"[A-Za-z0-9+/=]*(?:[^A-Za-z]{1,16}?[A-Za-z0-9+/=]{20,}){0,400}"
    rb"(?:\r?\n[A-Za-z0-9+/=]+(?![^\r\n\"'.]))?"
)
_KEY_MATERIAL = re.compile(rb"[A-Za-z0-9+/]{16,}")


def _graded(rule: Rule, grade: Callable[[bytes], str | None]) -> Judge:
    """Judges the first group of a match."""

    def judge(text: bytes, match: Match) -> Iterator[Hit]:
        if severity := grade(match[1]):
            yield hit_on(rule, match, 1, SECRET, severity)

    return judge


def _start(token: Token) -> str:
    """Short prefixes, and those of letters alone, also occur inside words and base64."""
    prefixes = token.prefixes.split()
    return "|".join((r"\b" if len(p) < 4 or p.isalpha() else "") + re.escape(p) for p in prefixes)


def _prefixed(rule: Rule, token: Token) -> Detector:
    start = _start(token)

    def judge(text: bytes, match: Match) -> Iterator[Hit]:
        if severity := token.grade(match[1]):
            yield hit_on(rule, match, 0, SECRET, severity)

    trigger = rf"(?:{start})[\w./-]{{8}}"
    return detector("secrets", rule, trigger, f"(?:{start})({token.body})", judge)


def _named(rule: Rule, name: str, value: str, grade: Callable[[bytes], str | None]) -> Detector:
    """A value that follows a name."""
    trigger = rf"(?i:{name})[^\s\x00]{{3}}"
    return detector("secrets", rule, trigger, f"(?i:{name})({value})", _graded(rule, grade))


def _private_key(text: bytes, match: Match) -> Iterator[Hit]:
    start, body = match.span()
    # Stopping at the next block's first line keeps the work linear.
    mark = _KEY_END.search(text, body, body + _LONGEST_KEY)
    limit = mark.start() if mark else body + _LONGEST_KEY
    if not (first := _KEY_START.match(text, body, limit)):
        return
    rest = None if mark and not mark[1] else _KEY_LINES.match(text, first.end(), limit)
    end = (rest or mark or first).end()
    material = b"".join(_KEY_MATERIAL.findall(text, body, end))
    if len(set(material)) > 4:
        sample = len(material) < 32 or b"EXAMPLE" in material
        yield Hit(PRIVATE_KEY.id, start, end, SECRET, WARNING if sample else CRITICAL)


def _jwt(text: bytes, match: Match) -> Iterator[Hit]:
    if severity := examples.jwt(match[0]):
        if severity == CRITICAL and cursors.is_named_at(text, match.span()[0]):
            yield hit_on(cursors.CURSOR, match, 0, SECRET)
        else:
            yield hit_on(JWT, match, 0, SECRET, severity)


def _url_password(text: bytes, match: Match) -> Iterator[Hit]:
    user, password, host = match[1], match[2], match[3]
    if not re.match(rb"\d{2,5}[?,;|]", password) and not _has_own_rule(password):  # not a port
        yield hit_on(CONNECTION, match, 2, SECRET, examples.password(password, user, host))


def _aws_secret(value: bytes) -> str | None:
    return None if value.islower() else examples.token(value)


def _header_token(value: bytes) -> str | None:
    return None if _has_own_rule(value) else examples.opaque(value)


def _any_token(value: bytes) -> str | None:
    return None if _has_own_rule(value) else SAMPLE


def _has_own_rule(value: bytes) -> bool:
    """A token of a known form is left to its own rule, so that one exception waives it."""
    return _known_forms().is_all_of(value)


@cache
def _known_forms() -> Regex:
    forms = (f"(?:{_start(t)}){t.body}" for tokens in TOKENS.values() for t in tokens)
    return Regex("|".join([JWT_FORM, *forms]))


def _warning_in_traffic(plain: Detector) -> Detector:
    """Traffic can be masked. A definition cannot, so there the secret stays critical."""

    def scan(text: bytes, place: Place, pieces: Sequence[Piece]) -> Iterator[Hit]:
        for hit in plain.scan(text, place, pieces):
            milder = hit.severity == CRITICAL and place != "definition"
            yield hit._replace(severity=WARNING) if milder else hit

    return plain._replace(scan=scan)


_USER = r"[\w.~%!$&*+=@{}<>-]*"
_PASSWORD = r"[!#-&(-.0-\[\]-_a-~\x{a1}-\x{1fff}\x{3040}-\x{9fff}]+"
_WITH_SLASH = (
    r"\b(?:postgres|mysql|mongodb|redis|amqp)[\w+]*://(\w*):(\d*[^\d\s@/][^\s@/]*/[^\s@?]*)@"
)
"""A database's URL whose password has a slash that nobody escaped."""
_SETTING = r"[!#-%(-:<-\[\]-_a-~]+"
_OPAQUE = r"[\w.~+/-]{15,}[\w+/-]=*"
_HEADER = rf"authorization\]?{PAIRED}"

_BY_CONTEXT = (
    detector(
        "secrets",
        CONNECTION,
        f"://{_USER}:{_PASSWORD}@",
        rf"://({_USER}):({_PASSWORD})@([\w.\[${{<-]+)",
        _url_password,
    ),
    detector("secrets", CONNECTION, _WITH_SLASH, rf"{_WITH_SLASH}([\w.-]+)", _url_password),
    detector(
        "secrets", CONNECTION, r"@tcp\(", rf"(\w+):({_PASSWORD})@tcp\(([\w.-]+)", _url_password
    ),
    _named(
        CONNECTION,
        r"(?:=[^\s;]*; ?|[?&]|\b(?:host|port|dbname|user)=[\w.-]+ )(?:password|pwd)=",
        _SETTING,
        examples.password,
    ),
    _named(CONNECTION, "(?:account|sharedaccess)key=", _BASE64 + "{40,}=*", examples.token),
    _named(CONNECTION, r"\bsv=20[\w%&=:.-]+&sig=", r"[\w%+/]{40,}=?", examples.token),
    _named(AUTHORIZATION, rf"{_HEADER}basic +", _BASE64 + "{8,}=*", examples.basic),
    _named(
        AUTHORIZATION,
        # In a pair it takes a scheme, since a payment's authorization is none.
        rf"{_HEADER}(?:token|apikey|bot) +|authorization\]?{GIVEN}|\bbearer +|-api-key{PAIRED}",
        _OPAQUE,
        _header_token,
    ),
    _named(AUTHORIZATION, rf"{_HEADER}(?:basic|bearer|token) +", _SETTING, _any_token),
)

DETECTORS = (
    *(_prefixed(rule, token) for rule, tokens in TOKENS.items() for token in tokens),
    _named(
        AWS,
        rf"(?:secret[_ -]?access[_ -]?key|aws[_ -]?secret(?:[_ -]?key)?)(?: is)?{PAIRED}",
        _BASE64 + "{40,}",
        _aws_secret,
    ),
    _named(AWS, rf"(?:aws_session_|session)token{PAIRED}", _BASE64 + "{100,}=*", _aws_secret),
    detector(
        "secrets",
        AWS,
        r"\bA[KS]IA[A-Z0-9]{8}",
        rf"\bA[KS]IA[A-Z0-9]{{16}}[\s\x00\"',:;|]{{1,6}}({_BASE64}{{40,}})",
        _graded(AWS, _aws_secret),
    ),
    detector("secrets", PRIVATE_KEY, _KEY_LINE, _KEY_LINE, _private_key),
    detector("secrets", JWT, r"ey[JA][\w-]+\.e[wy]", JWT_FORM, _jwt, cursors.CURSOR),
    *map(_warning_in_traffic, _BY_CONTEXT),
)
