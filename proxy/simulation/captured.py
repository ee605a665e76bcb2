"""A JSON-RPC message read outside any call, divided as the gateway would divide it."""

from collections.abc import Iterator
from typing import NamedTuple

from governance import jsontext
from governance.detect.base import Place
from governance.errors import Problem
from governance.jsontext import Json, Object
from governance.limit_settings import LIMITS

LISTS = ("tools", "prompts", "resources", "resourceTemplates")
FROM_SERVERS = ("sampling/", "elicitation/", "notifications/progress", "notifications/message")
"""Methods whose parameters are a server's words, like its results."""


class Part(NamedTuple):
    value: Json
    place: Place
    root: str

    @property
    def is_pinned(self) -> bool:
        """Such a definition is served whole or not at all. Resources are not pinned."""
        return self.place == "definition" and not self.root.startswith("result.resource")


def parse(text: str | bytes) -> Object:
    try:
        # Of a repeated key only one value would be inspected.
        message = jsontext.loads(text, LIMITS.nesting, unique_keys=True)
    except jsontext.BadJson as error:
        raise Problem(f"not one JSON message: {error}".replace("at line 1, ", "at ")) from None
    if not isinstance(message, dict) or not message.keys() & {"method", "result", "error"}:
        raise Problem('a JSON-RPC message is an object with a "method", a "result" or an "error"')
    return message


def parts(message: Object) -> Iterator[Part]:
    """All of a message: each definition is judged alone, and then the rest."""
    rest = dict(message)
    if isinstance(result := rest.get("result"), dict):
        rest["result"] = result = dict(result)
        for key in LISTS:
            if isinstance(result.get(key), list):
                for index, entry in enumerate(result.pop(key)):
                    yield Part(entry, "definition", f"result.{key}[{index}]")
        if "instructions" in result:
            yield Part(result.pop("instructions"), "definition", "result.instructions")
    asks = "method" in message and not str(message["method"]).startswith(FROM_SERVERS)
    yield Part(rest, "request" if asks else "result", "")
