"""Streamable HTTP, on aiohttp: it costs less CPU per call than httpx, and its errors say
whether a request left this machine."""

import asyncio
import contextlib
from collections.abc import Iterator

import aiohttp
from yarl import URL

from governance import jsontext
from governance.jsontext import Object
from governance.limits.settings import LIMITS
from toolregistry.background import Background
from toolregistry.upstream import transport
from toolregistry.upstream.errors import (
    Dropped,
    Lost,
    NotSent,
    Rejected,
    SessionGone,
    UpstreamError,
)
from toolregistry.upstream.target import Target
from toolregistry.upstream.transport import Handler, Headers
from toolregistry.wire.eras import IDENTITY
from toolregistry.wire.framing import EventReader, Oversized

MAX_REDIRECTS = 3
MAX_RESUMES = 100
EVENT_STREAM = "text/event-stream"

# Below the 5 s after which uvicorn and Node close an idle connection: a write sent into that
# race could only be reported as "outcome unknown".
KEEP_ALIVE_SECONDS = 3


def new_client() -> aiohttp.ClientSession:
    """One client serves every link, so it keeps no cookies."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_ALIVE_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(
            connect=LIMITS.connect_seconds, sock_read=LIMITS.silence_seconds
        ),
    )


class HttpTransport:
    alive = True

    def __init__(self, target: Target, client: aiohttp.ClientSession, unprompted: Handler) -> None:
        self._target = target
        self._client = client
        self._unprompted = unprompted
        self._url = URL(target.spec.url or "")
        self._headers = {
            "user-agent": f"doorward/{IDENTITY['version']}",
            **{name.lower(): value for name, value in target.spec.headers.items()},
            "accept": f"application/json, {EVENT_STREAM}",
            "content-type": "application/json",
        }
        self._session: dict[str, str] = {}
        self._closing_headers: Headers = {}
        self._background = Background()

    async def exchange(self, request: Object, headers: Headers, related: Handler) -> Object:
        with self._translating_errors():
            response = await self._request("POST", headers, request)
            if request["method"] == "initialize" and "mcp-session-id" in response.headers:
                self._session = {"mcp-session-id": response.headers["mcp-session-id"]}
            if response.content_type != EVENT_STREAM or response.status != 200:
                async with response:
                    return await self._single_answer(response, request)
            events = EventReader(LIMITS.result_bytes)
            answer = await self._read_stream(response, events, request["id"], related)
            return answer or await self._resume(events, request["id"], headers, related)

    async def send(self, message: Object, headers: Headers) -> None:
        self._closing_headers = headers
        with self._translating_errors():
            async with await self._request("POST", headers, message) as response:
                if response.status >= 400:
                    raise Rejected(f"the server answered HTTP {response.status}")

    async def listen(self, headers: Headers) -> bool:
        with self._translating_errors():
            async with await self._request("GET", headers) as response:
                if response.status != 200 or response.content_type != EVENT_STREAM:
                    return False
                events = EventReader(LIMITS.result_bytes)
                await self._read_stream(response, events, None, self._unprompted)
        return True

    async def close(self) -> None:
        self.alive = False
        await self._background.cancel()
        if self._session:
            with contextlib.suppress(UpstreamError), self._translating_errors():
                async with asyncio.timeout(2):
                    (await self._request("DELETE", self._closing_headers)).release()

    async def _request(
        self, verb: str, headers: Headers, message: Object | None = None
    ) -> aiohttp.ClientResponse:
        body = None if message is None else jsontext.dumps(message).encode()
        session = {} if message and message.get("method") == "initialize" else self._session
        sent = {**self._headers, **session, **headers}
        url = self._url
        for _ in range(MAX_REDIRECTS + 1):
            response = await self._client.request(
                verb, url, data=body, headers=sent, allow_redirects=False
            )
            if response.status not in (307, 308):
                break
            response.release()
            url = url.join(URL(response.headers.get("location", "")))
            if (url.scheme, url.host, url.port) != (
                self._url.scheme,
                self._url.host,
                self._url.port,
            ):
                raise NotSent("the server redirects to another origin, which is not followed")
        else:
            raise NotSent("the server redirects in a loop")
        if response.status == 404 and session:
            response.release()
            raise SessionGone("the server has forgotten the session")
        if response.status in (401, 403):
            response.release()
            raise NotSent(f"the server refused Doorward's credentials (HTTP {response.status})")
        return response

    async def _single_answer(self, response: aiohttp.ClientResponse, request: Object) -> Object:
        body = bytearray()
        while chunk := await response.content.readany():
            body += chunk
            if len(body) > LIMITS.result_bytes:
                raise Oversized
        if response.status < 300:
            answer = transport.parse(bytes(body))
            if "method" in answer or answer.get("id") not in (request["id"], None):
                raise Lost("the server answered another request")
            return answer
        with contextlib.suppress(Lost):
            answer = transport.parse(bytes(body))
            if "error" in answer and answer.get("id") == request["id"]:
                return answer
        # Some servers say 400, not 404, of a session that they have lost.
        if response.status == 400 and self._session and b"session" in body.lower():
            raise SessionGone("the server has forgotten the session")
        # A 303 follows a request that was acted on, and a 499 is a proxy's word for a lost one.
        failure = Rejected if 400 <= response.status < 499 else Lost
        excerpt = self._target.scrub.text(body.decode(errors="replace"))[:300]
        raise failure(f"the server answered HTTP {response.status}", excerpt)

    async def _read_stream(
        self, response: aiohttp.ClientResponse, events: EventReader, id: object, related: Handler
    ) -> Object | None:
        try:
            while chunk := await response.content.readany():
                for event in events.feed(chunk):
                    if event.name != "message" or not event.data.strip():
                        continue
                    message = transport.parse(event.data)
                    if "method" in message:
                        related(message)
                    elif id is not None and message.get("id") in (id, None):
                        self._keep_connection(response)
                        return message
                # A server that never pauses would otherwise keep the event loop to itself.
                await asyncio.sleep(0)
        except BaseException:
            response.close()
            raise
        response.release()
        return None

    async def _resume(
        self, ended: EventReader, id: object, headers: Headers, related: Handler
    ) -> Object:
        """Follow a 2025-11-25 server that closes a stream and expects to be polled for the rest."""
        last_id, retry_ms = ended.last_id, ended.retry_ms or 500
        for _ in range(MAX_RESUMES):
            if not last_id or not last_id.isprintable():
                break
            await asyncio.sleep(min(retry_ms / 1000, LIMITS.connect_seconds))
            try:
                with self._translating_errors():
                    response = await self._request("GET", {**headers, "last-event-id": last_id})
            except NotSent:  # true of this GET, but not of the request that it follows
                break
            if response.status != 200:
                response.release()
                break
            events = EventReader(LIMITS.result_bytes)
            if answer := await self._read_stream(response, events, id, related):
                return answer
            last_id, retry_ms = events.last_id or last_id, events.retry_ms or retry_ms
        raise Lost("the server ended the stream without an answer")

    def _keep_connection(self, response: aiohttp.ClientResponse) -> None:
        """A connection can be used again only once its stream has been read to the end."""
        if response.content.is_eof():
            response.release()
        else:
            self._background.spawn(_drain(response))

    @contextlib.contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except Oversized:
            raise transport.oversized() from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise NotSent("the server cannot be reached", self._describe(error)) from None
        except TimeoutError:
            raise transport.silent() from None
        except aiohttp.ClientConnectionError as error:
            raise Dropped("the server closed the connection", self._describe(error)) from None
        except (aiohttp.ClientError, ValueError) as error:
            raise Lost("the exchange with the server broke off", self._describe(error)) from None

    def _describe(self, error: Exception) -> str:
        return self._target.scrub.text(str(error))


async def _drain(response: aiohttp.ClientResponse) -> None:
    with contextlib.suppress(aiohttp.ClientError, TimeoutError):
        async with response, asyncio.timeout(1):
            await response.content.wait_eof()
