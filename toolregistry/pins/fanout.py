"""How many subschemas one value can be tried against. References can make that exponential."""

from collections.abc import Iterator
from urllib.parse import unquote

from governance.jsontext import Json, Object

REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
LISTS = ("allOf", "anyOf", "oneOf")
SINGLES = ("not", "if", "then", "else")
MAPS = ("dependentSchemas", "dependencies")


def widest(schema: Object) -> int:
    objects = list(_objects(schema))
    named = {
        _last_name(name): node
        for node in objects
        for key in ("$id", "id", "$anchor", "$dynamicAnchor")
        if isinstance(name := node.get(key), str)
    }
    counts: dict[int, int] = {}

    def count(node: Json) -> int:
        if not isinstance(node, dict):
            return 0
        if id(node) not in counts:
            counts[id(node)] = 1  # a reference back to here adds nothing more
            counts[id(node)] += sum(map(count, _in_place(node, schema, named)))
        return counts[id(node)]

    return max(map(count, objects))


def _objects(value: Json) -> Iterator[Object]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _objects(item)


def _in_place(node: Object, root: Object, named: dict[str, Object]) -> Iterator[Json]:
    """The subschemas that apply to the very value that `node` does."""
    for key, value in node.items():
        if key in REFERENCES and isinstance(value, str):
            yield _resolve(value, root, named)
        elif key in LISTS and isinstance(value, list):
            yield from value
        elif key in MAPS and isinstance(value, dict):
            yield from value.values()
        elif key in SINGLES:
            yield value


def _resolve(reference: str, root: Object, named: dict[str, Object]) -> Json:
    base, _, fragment = unquote(reference).partition("#")
    if fragment and not fragment.startswith("/"):
        return named.get(fragment)
    node: Json = named.get(_last_name(base)) if base else root
    for step in fragment.split("/")[1:]:
        steps = {str(i): item for i, item in enumerate(node)} if isinstance(node, list) else node
        key = step.replace("~1", "/").replace("~0", "~")
        node = steps.get(key) if isinstance(steps, dict) else None
    return node


def _last_name(identifier: str) -> str:
    return identifier.strip("#").rpartition("/")[2]
