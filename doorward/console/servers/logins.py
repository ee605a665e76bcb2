"""Signing in to a server from its page or an agent's, and the way back from its provider."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, NamedTuple

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse

from doorward.console.common.section import Section, page_url, reporting, viewer
from governance import vault
from governance.models import Agent, User
from toolregistry import logins
from toolregistry.models import Login, Server
from toolregistry.oauth.web import shown

SESSION_KEY = "pending_logins"
PENDING_KEPT = 5


class LoginRow(NamedTuple):
    server: Server
    agent: Agent | None
    login: Login | None
    may_change: bool

    @property
    def status(self) -> str:
        if self.login and not self.login.made_by:
            return "failing" if self.login.error else "automatic"
        return self.login.status if self.login else "signed out"


def rows_for(user: User, places: Iterable[tuple[Server, Agent | None]]) -> list[LoginRow]:
    return [
        LoginRow(
            server,
            agent,
            server.logins.defer("sealed").filter(agent=agent).first(),
            "grant_type" not in server.spec["oauth"] and logins.may_sign_in(user, server, agent),
        )
        for server, agent in places
    ]


def sign_in(
    section: Section[Any], request: HttpRequest, server: Server, agent: Agent | None = None
) -> HttpResponse:
    """Answers with a link: the CSP's form-action lets no form redirect to another site."""
    with reporting(request):
        path = reverse("admin:oauth_callback")
        back = request.build_absolute_uri(settings.PUBLIC_URL + path)
        pending = logins.begin(server, agent, back, by=viewer(request))
        earlier = list(request.session.get(SESSION_KEY, {}).items())[1 - PENDING_KEPT :]
        kept = [page_url(agent or server), vault.seal(asdict(pending))]
        request.session[SESSION_KEY] = dict(earlier) | {pending.state: kept}
        context = {
            "title": f"Sign in to {server}",
            "server": server,
            "agent": agent,
            "url": pending.url,
            "provider": shown(pending.url),
            "scopes": pending.scopes,
            "back": page_url(agent or server),
        }
        return section.render(request, "console/server_sign_in.html", context)
    return section.back_to(agent or server)


def sign_out(request: HttpRequest, server: Server, agent: Agent | None = None) -> HttpResponse:
    with reporting(request):
        revoked = logins.sign_out(server, agent, by=viewer(request))
        messages.success(request, logins.signed_out(server, revoked))
    return HttpResponseRedirect(page_url(agent or server))


def callback(request: HttpRequest) -> HttpResponse:
    """Only the session that began a sign-in can finish it, and only once."""
    waiting = dict(request.session.get(SESSION_KEY, {}))
    page, sealed = waiting.pop(request.GET.get("state", ""), (reverse("admin:index"), ""))
    try:
        pending = logins.Pending(**vault.unseal(sealed, logins.PENDING_SECONDS))
    except vault.BrokenSeal:
        messages.error(request, "That sign-in was not begun here, or took too long. Start again.")
        return HttpResponseRedirect(page)
    request.session[SESSION_KEY] = waiting
    with reporting(request):
        answer = {key: request.GET.get(key, "") for key in request.GET}
        login = logins.finish(pending, answer, by=viewer(request))
        logins.read_after(login, by=viewer(request))
        messages.success(request, f"Signed in to {login}.")
    return HttpResponseRedirect(page)
