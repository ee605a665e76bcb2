"""Signing in to the console by OpenID Connect. Authlib is imported on first use."""

import logging
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from http import HTTPStatus
from urllib.parse import urlsplit

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from doorward.console.sign_in import accounts
from governance.errors import Forbidden, Problem
from governance.identity import people
from governance.net.links import public_url

logger = logging.getLogger(__name__)

SESSION = timedelta(hours=10)
"""A sign-in's lifetime. Claims are read only at sign-in, so a revoked role lasts this long."""
BEGUN = timedelta(minutes=15)
WANTED = "after_sign_in"

View = Callable[[HttpRequest], HttpResponse]


def provider_name() -> str:
    return urlsplit(settings.OIDC_ISSUER).hostname or ""


def callback_url() -> str:
    return public_url(reverse("admin:sso_callback"))


def _step(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest) -> HttpResponse:
        if not settings.OIDC_ISSUER:
            raise Http404
        from governance.identity.provider import Unavailable

        try:
            return view(request)
        except Unavailable as problem:
            logger.warning("a sign-in failed: %s", problem)
            reason = "the provider cannot be used just now; Doorward's log says why"
            status = HTTPStatus.BAD_GATEWAY
        except Problem as problem:
            reason = str(problem)
            forbidden = isinstance(problem, Forbidden)
            status = HTTPStatus.FORBIDDEN if forbidden else HTTPStatus.BAD_REQUEST
        return render(request, "console/not_signed_in.html", {"reason": reason}, status=status)

    return never_cache(require_GET(guarded))


@_step
def begin(request: HttpRequest) -> HttpResponse:
    from doorward.console.sign_in import relying_party

    home = urlsplit(callback_url())
    if urlsplit(f"//{request.get_host()}").hostname != home.hostname and "moved" not in request.GET:
        # The cookie must be set for the host that the provider sends the browser back to.
        query = request.GET.copy()
        query["moved"] = "1"  # Once only: a proxy may rewrite Host.
        return HttpResponseRedirect(public_url(f"{request.path}?{query.urlencode()}"))
    onward = relying_party.leave(request, callback_url())
    request.session[WANTED] = request.GET.get("next", "")[:2000]
    # Anyone can start a sign-in, so the sessions that it creates must not pile up.
    if not request.user.is_authenticated:
        request.session.set_expiry(BEGUN)
        request.session.clear_expired()
    return onward


@_step
def finish(request: HttpRequest) -> HttpResponse:
    from doorward.console.sign_in import relying_party

    user = people.admit(settings.OIDC_ISSUER, relying_party.claims_of(request))
    onward = accounts.enter(request, user, request.session.pop(WANTED, ""))
    request.session.set_expiry(SESSION)
    return onward
