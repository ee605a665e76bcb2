"""JSON in and out through `jsontext`, so that exact numbers and lone surrogates survive."""

from collections.abc import Mapping
from typing import IO, Any

from rest_framework.exceptions import ParseError
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.serializers import Serializer

from governance import jsontext
from governance.errors import Problem
from governance.jsontext import Json, Object
from governance.text import printable

MAX_BODY = 1024 * 1024


class ExactRenderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(
        self,
        data: Json,
        accepted_media_type: str | None = None,
        renderer_context: Mapping[str, Any] | None = None,
    ) -> bytes:
        return jsontext.encode(data)


class ExactParser(BaseParser):
    media_type = "application/json"

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Json:
        return _parse(stream, MAX_BODY)


def read_body(request: Request, shape: type[Serializer[Any]], limit: int = MAX_BODY) -> Object:
    """The body's validated fields. One that is misspelt is refused, never left to its default."""
    # Not `request.data`, which takes a chunked body for an empty one and would act without it.
    body = _parse(request, limit)
    serializer = shape(data=body)
    fields = ", ".join(f"'{name}'" for name in serializer.fields)
    if not isinstance(body, dict):
        raise Problem(f"the body is an object, which may hold {fields}")
    if unknown := sorted(body.keys() - serializer.fields.keys()):
        raise Problem(f"unknown field '{printable(unknown[0], 100)}'; this route takes {fields}")
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def _parse(stream: IO[Any] | Request, limit: int) -> Json:
    body = stream.read(limit + 1)
    if len(body) > limit:
        raise ParseError(f"The body is larger than {limit:,} bytes.")
    try:
        return jsontext.loads(body, unique_keys=True) if body.strip() else {}
    except jsontext.BadJson as error:
        raise ParseError(f"The body is not JSON: {error}.") from None
