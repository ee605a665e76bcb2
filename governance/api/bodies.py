"""JSON in and out through `jsontext`, so that exact numbers and lone surrogates survive."""

from collections.abc import Mapping
from typing import IO, Any

from rest_framework.exceptions import ParseError
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer

from governance import jsontext
from governance.jsontext import Json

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
        return jsontext.dumps(data).encode()


class ExactParser(BaseParser):
    media_type = "application/json"

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Json:
        body = stream.read(MAX_BODY + 1)
        if len(body) > MAX_BODY:
            raise ParseError(f"The body is larger than {MAX_BODY:,} bytes.")
        try:
            return jsontext.loads(body, unique_keys=True) if body.strip() else {}
        except jsontext.BadJson as error:
            raise ParseError(f"The body is not JSON: {error}.") from None
