"""Telling which of a server's settings are credentials."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from governance.policy.schema import ServerSpec
from governance.text import words_of

_SECRET_NAME = re.compile(
    r"(?i)(token|secret|passw(or)?d|passphrase|credentials?|cookie|authorization|signature|apikey"
    r"|(^|[-_])(key|auth|pat|pass|pwd|sig|dsn))"
    r"($|[-_](?!(file|path|dir|url|uri|id|name|user|username|type|mode|method|limit)$))"
)
_FIELD_SETTING = re.compile(
    r"(?i)(.*[-_])?(sort|partition|primary|foreign|cache|project|space)[-_]key=[a-z_.]{1,24}"
)
"""A name and value such as `SORT_KEY=created_at`. Some services call a secret a primary key too."""
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_PAIR = re.compile(
    r"""(?<![\w{-])(?=([\w-]+)["']?\s*[:=]\s*"""
    r"""(?:"([^"]*)"|'([^']*)'|((?i:(?:bearer|basic|token) +)?[^\s"'&;,]+)))"""
)
"""`name=value` or `name: value` within a text: a query, a header as an option, or JSON."""
_RANDOM_LOOKING = re.compile(
    # The unbroken run tells a key from a hyphenated name with a version in it.
    r"(?=.*[0-9])(?=.*[A-Za-z])(?=.*[A-Za-z0-9]{12})(?!-)[A-Za-z0-9_+-]{24,}=*"
)
_IDENTIFIER_NAME = re.compile(
    r"(?!.*\b(?:secret|session|token|key|auth)\b)(?:.* )?"
    r"(?:id|uuid|guid|ref|project|tenant|org|organi[sz]ation|workspace|account|team|subscription)s?"
)
_LAST_NAME = re.compile(r"([\w-]*)[=/: ]{0,2}\Z")
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_SCHEME = re.compile(r"(?i)^(bearer|basic|token|apikey) +")


def credentials_in(name: str, value: str) -> Iterator[str]:
    """The parts of a header, variable or option that are secret, as written and as decoded."""
    if _is_secret(name, value):
        yield _SCHEME.sub("", value)
        return
    parts = _URL_PASSWORD.findall(value)
    for key, *spellings in _PAIR.findall(value):
        if (item := "".join(spellings)) and not item.startswith("//") and _is_secret(key, item):
            parts.append(_SCHEME.sub("", item))
    if "://" in value:  # Some hosted servers take their key as a step of the path.
        steps = re.split("[?#]", value)[0].split("/")[3:]
        parts += filter(_RANDOM_LOOKING.fullmatch, steps)
    for part in parts:
        yield from (part, unquote(part))


def is_plain_word(secret: str, text: str) -> bool:
    """Whether it is a URL's password that the URL gives away, as `postgres:postgres@` does."""
    before = re.search(rf"[\w+]{{1,32}}://[^/:@\s]*(?=:{re.escape(secret)}@)", text)
    return bool(before and secret in before[0]) and secret.isalpha() and len(secret) <= 12


def _is_secret(name: str, value: str) -> bool:
    name = _WORD_START.sub("_", name)
    named = _SECRET_NAME.search(name) and not _FIELD_SETTING.fullmatch(f"{name}={value}")
    return bool(named or _SCHEME.match(value) or _RANDOM_LOOKING.fullmatch(value))


def without_identifiers(credentials: Iterable[str], spec: ServerSpec) -> tuple[str, ...]:
    """Leaves out what only looks like a key: a value that every setting with it calls an id."""
    named = (f"{name}={value}" for name, value in [*spec.headers.items(), *spec.env.items()])
    secret = spec.oauth.client_secret if spec.oauth else None
    settings = "\n".join([spec.url or "", " ".join(spec.args), secret or "", *named])

    def is_identifier(value: str) -> bool:
        names = [_LAST_NAME.findall(lead[-80:])[0] for lead in settings.split(value)[:-1]]
        return bool(names) and all(_IDENTIFIER_NAME.fullmatch(words_of(name)) for name in names)

    return tuple(value for value in credentials if not is_identifier(value))
