"""Pagination cursors that are JSON Web Tokens: they look like credentials, and open nothing."""

import re

from governance.detect.automata import Regex
from governance.detect.base import WARNING, Rule
from governance.detect.issuers import JWT_FORM
from governance.detect.regex_detectors import before
from governance.detect.strings import joined, strings_in
from governance.jsontext import Json

CURSOR = Rule(
    "secret.cursor",
    "secret",
    WARNING,
    "A JSON Web Token named as a pagination cursor. Only the server that gave it can be sent it.",
    "A credential that a server calls a cursor passes.",
)

_NAME = re.compile(
    rb"(?i)(?:cursor|(?:page|next|continuation|pagination|skip)[_ -]?token|next(?:[_ -]?page)?"
    rb"|(?<![a-z])(?:after|before))[\s\"'`:=\0]{1,8}\Z"
)
_TOKEN = Regex(JWT_FORM)


def is_named_at(text: bytes, offset: int) -> bool:
    return bool(_NAME.search(before(text, offset)))


def cursors_in(value: Json) -> set[str]:
    text = joined(strings_in(value))
    return {text[s:e].decode() for s, e in _TOKEN.spans(text) if is_named_at(text, s)}
