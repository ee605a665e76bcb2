"""Webhooks and Slack: one POST, to the very address that was checked, with no redirect."""

import asyncio
import html
import socket
import ssl
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache

import httpx
from django.utils import timezone

from governance import jsontext
from governance.limit_settings import LIMITS
from governance.models import Channel
from governance.net.addresses import PrivateAddress, resolve, resolve_public
from governance.notifications import signing
from governance.notifications.messages import Message, NotSent


def webhook(channel: Channel, message: Message) -> None:
    body = jsontext.dumps(message.event).encode()
    secret = channel.used.get("secret") or signing.tenant_secret(message.tenant)
    answer = _post(channel, body, signing.signed_headers(secret, message.id, body))
    _judge(answer, final=answer.status_code == 410)


def slack(channel: Channel, message: Message) -> None:
    """Only the link is mrkdwn, which has no escape for its `*`, `_` and backtick."""
    title, facts, url = (html.escape(t, False) for t in (message.title, message.facts, message.url))
    texts = [
        {"type": "plain_text", "text": title, "emoji": False},
        {"type": "plain_text", "text": facts, "emoji": False},
        {"type": "mrkdwn", "text": f"<{url}|Review in Doorward>"},
    ]
    blocks = [{"type": "section", "text": text} for text in texts]
    quiet = dict.fromkeys(("mrkdwn", "unfurl_links", "unfurl_media"), False)
    answer = _post(channel, jsontext.dumps({"text": title, "blocks": blocks} | quiet).encode(), {})
    _judge(answer, final=answer.is_client_error and answer.status_code not in (408, 429))


def _judge(answer: httpx.Response, final: bool) -> None:
    if not answer.is_success:
        reason = f"the receiver answered HTTP {answer.status_code}"
        reason += "; redirects are not followed" * answer.is_redirect
        raise NotSent(reason, final=final, retry_after=_wait(answer.headers.get("retry-after", "")))


def _wait(retry_after: str) -> float:
    with suppress(ValueError):
        return int(retry_after)
    with suppress(ValueError, TypeError, OverflowError):
        return (parsedate_to_datetime(retry_after) - timezone.now()).total_seconds()
    return 0


def _post(channel: Channel, body: bytes, headers: dict[str, str]) -> httpx.Response:
    url = httpx.URL(channel.used[channel.kind])
    try:
        found = (resolve if channel.trusted else resolve_public)(url.raw_host.decode(), 0)
    except socket.gaierror:
        raise NotSent("the receiver's name does not resolve") from None
    except PrivateAddress:
        raise NotSent("only the operator may set a private address", final=True) from None
    usual = {"content-type": "application/json", "user-agent": "doorward"}
    headers = headers | usual | {"host": url.netloc.decode()}
    try:
        # Async for its deadline: a receiver that drips bytes never trips a socket's time-out.
        work = _post_to_any(found, url, body, headers)
        return asyncio.run(asyncio.wait_for(work, LIMITS.notify_seconds))
    except TimeoutError:
        raise NotSent(f"the receiver did not answer in {LIMITS.notify_seconds:g} s") from None
    except httpx.TransportError:
        raise NotSent("the receiver hung up, or did not answer in HTTP") from None


async def _post_to_any(
    found: list[str], url: httpx.URL, body: bytes, headers: dict[str, str]
) -> httpx.Response:
    """The answer, unread. Unlike a client, a bare transport logs no URL."""
    timeout = {"connect": LIMITS.notify_seconds / min(len(found), 3)}
    extensions = {"sni_hostname": url.raw_host.decode(), "timeout": timeout}
    reason = "the receiver cannot be reached"
    async with httpx.AsyncHTTPTransport(verify=_tls()) as transport:
        for address in found:
            pinned = url.copy_with(host=address)
            request = httpx.Request(
                "POST", pinned, content=body, headers=headers, extensions=extensions
            )
            try:
                answer = await transport.handle_async_request(request)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    reason = "the receiver's certificate is not trusted"
            else:
                await answer.aclose()
                return answer
    raise NotSent(reason)


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()
