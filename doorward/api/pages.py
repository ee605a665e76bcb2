"""Lists as `{results, next}`, by cursor. Nothing is counted."""

from typing import Any

from django.core.exceptions import ValidationError
from rest_framework.exceptions import NotFound, ParseError
from rest_framework.pagination import CursorPagination
from rest_framework.response import Response


class Pages(CursorPagination):
    page_size = 100
    page_size_query_param = "limit"
    max_page_size = 1000

    def paginate_queryset(self, queryset: Any, request: Any, view: Any = None) -> list[Any] | None:
        self.ordering = view.ordering
        try:
            return super().paginate_queryset(self.rows(queryset, request), request, view)
        except (NotFound, OverflowError, ValidationError, ValueError):
            raise ParseError("This cursor is not one that `next` gave.") from None

    def rows(self, queryset: Any, request: Any) -> Any:
        return queryset

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.get_next_link()})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        following = {"type": "string", "format": "uri", "nullable": True}
        properties = {"results": schema, "next": following}
        return {"type": "object", "required": list(properties), "properties": properties}
