"""Serving health checks and metrics. Monitors connect by IP address, so Host is not checked."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from governance import jsontext
from governance.jsontext import Object
from proxy.entry.mcp.stream import Header, Send


class Answer(NamedTuple):
    status: int
    body: bytes
    kind: str
    headers: tuple[Header, ...] = ()


Probe = Callable[[Object], Awaitable[Answer]]


def json_answer(status: int, body: Object, *headers: Header) -> Answer:
    return Answer(status, jsontext.dumps(body).encode(), "application/json", headers)


async def serve(probe: Probe, scope: Object, send: Send) -> None:
    if scope["method"] in ("GET", "HEAD"):
        answer = await probe(scope)
    else:
        answer = json_answer(405, {"error": "Use GET."}, (b"allow", b"GET, HEAD"))
    headers = [
        (b"content-type", answer.kind.encode()),
        (b"content-length", b"%d" % len(answer.body)),
        (b"cache-control", b"no-store"),
        *answer.headers,
    ]
    await send({"type": "http.response.start", "status": answer.status, "headers": headers})
    await send({"type": "http.response.body", "body": answer.body})
