"""The console's and the API's answer while the database or an offload process does not work."""

import logging
from http import HTTPStatus

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin

from governance.offload.process import Ended, Overrun

logger = logging.getLogger(__name__)

MESSAGE = "Doorward's database is not answering. Try again, and check whether a change was made."
NOT_SHOWN = "A large call could not be shown. Try again, and check whether a change was made."


class Outage(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, Ended | Overrun):
            logger.error("a large call could not be shown: %r", error)
            return _try_again(request, NOT_SHOWN)
        is_outage = isinstance(error, OperationalError | InterfaceError)
        return unavailable(request, error) if is_outage else None


def unavailable(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.error("the database failed: %r", error)
    return _try_again(request, MESSAGE)


def _try_again(request: HttpRequest, message: str) -> HttpResponse:
    status, headers = HTTPStatus.SERVICE_UNAVAILABLE, {"Retry-After": "5"}
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status, headers=headers)
    return HttpResponse(message, "text/plain; charset=utf-8", status, headers=headers)
