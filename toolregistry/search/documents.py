"""A tool as search reads it. A definition may have any shape, and any size."""

import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from cachetools import LRUCache, cached

from governance.jsontext import Json, Object
from toolregistry.search.english import STOP
from toolregistry.search.words import words

MAX_FIELD = 4000
"""Characters read of each field."""
MAX_SCHEMA_NODES = 200
CACHED_TOOLS = 50_000

FIELDS = ("server", "name", "title", "aliases", "summary", "description", "parameters")
Fields = tuple[tuple[str, ...], ...]
"""The words of each of FIELDS. Plain tuples, as many of a subclass would set off a full GC."""


@dataclass(frozen=True, slots=True)
class Document:
    name: str
    """`server/tool`."""
    definition: Object
    aliases: tuple[str, ...] = ()
    key: str = ""
    """The pin's hash. Equal keys promise equal definitions; without one nothing is reused."""

    @property
    def tool(self) -> str:
        return self.name.split("/", 1)[-1]

    @property
    def title(self) -> str:
        annotations = self.definition.get("annotations")
        return _text(self.definition, "title") or _text(annotations, "title")

    @property
    def description(self) -> str:
        return _text(self.definition, "description")


def fields(document: Document) -> Fields:
    return _remembered(document) if document.key else _read(document)


def passages(document: Document) -> tuple[str, str]:
    """The texts to embed: the whole definition and a summary. They depend only on the pin."""
    name = _text(document.definition, "name") or document.tool
    gist = (" ".join(words(name)), document.title, _sentence_and_rest(document)[0])
    return f"{name}: {document.description}", ". ".join(filter(None, gist))


def _sentence_and_rest(document: Document) -> tuple[str, str]:
    sentence, _, rest = " ".join(document.description.split()).partition(". ")
    return sentence, rest


def _read(document: Document) -> Fields:
    texts = (
        document.name.removesuffix(document.tool),
        document.tool,
        document.title,
        " ".join(document.aliases),
        *_sentence_and_rest(document),
        " ".join(_parameters(document.definition.get("inputSchema"))),
    )
    return tuple(map(_searchable, texts))


@cached(
    LRUCache(CACHED_TOOLS),
    key=lambda document: (document.key, document.name, *document.aliases),
    lock=threading.Lock(),
)
def _remembered(document: Document) -> Fields:
    return _read(document)


def _searchable(text: str) -> tuple[str, ...]:
    return tuple(sys.intern(word) for word in words(text[:MAX_FIELD]) if word not in STOP)


def _text(holder: Json, key: str) -> str:
    value = holder.get(key) if isinstance(holder, dict) else None
    return value[:MAX_FIELD] if isinstance(value, str) else ""


def _parameters(schema: Json) -> Iterator[str]:
    """Names, descriptions and choices, outermost first."""
    pending = [schema]
    for node in islice(pending, MAX_SCHEMA_NODES):
        if not isinstance(node, dict):
            continue
        yield _text(node, "description")
        for keyword in ("properties", "$defs", "definitions"):
            if isinstance(members := node.get(keyword), dict):
                yield from islice(members, MAX_SCHEMA_NODES)
                pending += islice(members.values(), MAX_SCHEMA_NODES)
        for keyword in ("items", "anyOf", "oneOf", "allOf"):
            if inner := node.get(keyword):
                pending += inner[:MAX_SCHEMA_NODES] if isinstance(inner, list) else [inner]
        if isinstance(choices := node.get("enum"), list):
            yield from (each for each in choices[:MAX_SCHEMA_NODES] if isinstance(each, str))
