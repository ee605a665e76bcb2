"""The files and resources that a call's arguments name, judged by the arguments' names.

A name that is not known here counts as part of the address. A wrong guess therefore makes two
places differ, and never makes two look the same.
"""

import re
from collections.abc import Container, Iterator
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Literal, NamedTuple
from urllib.parse import unquote

from governance import jsontext
from governance.jsontext import Json, Object, Path
from governance.text import words_of

Role = Literal["path", "content", "option", "address"]

_ROLES: dict[Role, re.Pattern[str]] = {
    "path": re.compile(r"(?:.* )?(?:path|file|file ?name|filepath|uri|url)s?|path in project"),
    "content": re.compile(
        r"(?:(?:old|new|search|replace|replacement|insert|file|full) )?"
        r"(?:content|text|string|str|data|body|edit|diff|patch|patche|change|replacement|value)s?"
        r"|old|new|search|find|replace|needle|repl|(?:old|new) (?:lines|source)"
    ),
    "option": re.compile(
        r"(?:.* )?(?:encoding|format|mode|lines?|head|tail|offset|limit|length|range|start|end"
        r"|count|index|chars|size|replacements|hash|sha|message|description|reason|explanation)"
        r"|branch|ref"
    ),
}
_FILE_URI = re.compile(r"(?i)file:(?://(?:localhost)?)?(/[^?#]*)")
_ELSEWHERE = re.compile(r"[A-Za-z][\w+.-]+:|//")
_FILE_WRITER = re.compile(
    r"(?=.*\b(?:write|edit|editor|create|append|replace|patch|insert|save|update|modify)\b)"
    r"(?:\b(?:write|edit|editor|create|append|replace|patch|insert|save|update|modify|apply|multi"
    r"|str|string|text|contents?|files?|block|lines?|fs|local|new|based|tool|in|to)\b ?)+"
)


class Place(NamedTuple):
    name: str
    """Its path or URI, as the call spells it."""
    address: str
    """Equal for two calls to one server that mean the same place."""
    is_local: bool
    """Whether a path is all there is to it, with no host, repository or bucket."""
    content: tuple[Path, ...]
    """The arguments that hold its text."""


def places_in(arguments: Json, declared: Container[str] | None = None) -> list[Place]:
    """`declared` are the tool's parameters: a path that it does not take leads nowhere."""
    return list(_places(arguments, (), {}, declared)) if isinstance(arguments, dict) else []


def is_file_writer(tool: str) -> bool:
    """Whether a tool's name says that it writes a file, and nothing else."""
    return bool(_FILE_WRITER.fullmatch(words_of(tool[:100])))


def _places(
    holder: Object, at: Path, around: Object, declared: Container[str] | None
) -> Iterator[Place]:
    paths: list[str] = []
    several: list[tuple[Path, Json]] = []
    content: list[Path] = []
    others = around.copy()
    for key, value in sorted(holder.items()):
        role = _role(key[:100]) if declared is None or key in declared else "address"
        if value in (None, "") or isinstance(value, bool) or role == "option":
            continue
        if role == "content":
            content.append((*at, key))
        elif role == "path" and isinstance(value, str):
            paths.append(value)
        elif role == "path" and isinstance(value, list):
            several += [((*at, key, index), item) for index, item in enumerate(value)]
        elif not (key == "command" and isinstance(value, str) and value.isidentifier()):
            others[key] = value  # An editor's `command` is a word such as `view`.
    if paths and not several:
        yield _place(paths, others, content)
    for path, item in several:
        if isinstance(item, str):
            yield _place([*paths, item], others, [])
        elif isinstance(item, dict):
            yield from _places(item, path, others | ({"": paths} if paths else {}), None)


@lru_cache(maxsize=4096)
def _role(name: str) -> Role:
    words = words_of(name)
    return next((role for role, form in _ROLES.items() if form.fullmatch(words)), "address")


def _place(paths: list[str], others: Object, content: list[Path]) -> Place:
    spelled = sorted(map(_spelling, paths))
    is_local = not others and not any(map(_ELSEWHERE.match, spelled))
    return Place(paths[-1], jsontext.digest([spelled, others]), is_local, tuple(content))


def _spelling(path: str) -> str:
    """`..` stays, since behind a symbolic link it does not lead back."""
    if local := _FILE_URI.fullmatch(path):
        path = unquote(local[1])
    return path if _ELSEWHERE.match(path) else str(PurePosixPath(path))
