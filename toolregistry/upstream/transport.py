"""What a link needs from a transport, which knows framing but nothing of eras or methods."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from typing import Protocol

import msgspec

from governance import jsontext
from governance.detect.markers import CREDENTIAL, Mask, untagged
from governance.jsontext import Bytes, Json, Object
from governance.limit_settings import LIMITS
from governance.masks.scrubbing import Scrubber
from governance.net import errors
from governance.net.errors import Lost, TooLarge
from governance.offload.in_flight import ANSWERS, Claim
from governance.offload.pool import is_large, offload, size_of
from governance.offload.process import Ended, Overrun
from governance.offload.turns import wait_for_turn
from toolregistry.upstream import unread
from toolregistry.upstream.target import Target
from toolregistry.wire import messages
from toolregistry.wire.framing import Event, EventReader, Oversized
from toolregistry.wire.messages import Reply

SKIPPING_WEIGHT, PARSING_WEIGHT = 1 / 64, 1 / 2
MAX_BATCH = 1000

_ENVELOPE = rb'\s*"(?:jsonrpc|id)"\s*:\s*[^,{}\[\]]+'
_ANSWER_STARTS = re.compile(rb'[\s\xef\xbb\xbf]*\{((?:%b,)*)\s*"(?:result|error)"' % _ENVELOPE)
_ANSWER_ENDS = re.compile(rb"((?:,%b)*)\}\s*$" % _ENVELOPE)
_ID = re.compile(rb'"id"\s*:\s*"?([0-9]+)')
_DIGITS = re.compile(r"([0-9]{1,15})(\.0+)?")

Headers = Mapping[str, str]


class Message(dict[str, Json]):
    size = 0
    """The bytes that it came in."""
    clean_of: Scrubber | None = None
    """Set for a large one, in which another process has found none of these credentials."""
    credentials: Collection[str] = ()
    """Those that it has found in a large answer."""

    def scrubbed(self, part: Object, scrub: Scrubber, mask: Mask = untagged) -> Object:
        """A part of it, without the server's credentials."""
        scrubbed: Object = part if scrub is self.clean_of else scrub.value(part, mask)
        return scrubbed


Handler = Callable[[Message], None]
"""Takes a server's request or notification. It must not block."""


class Transport(Protocol):
    @property
    def keeps_state(self) -> bool:
        """Whether it is a process or a session, which a new transport would not be."""

    @property
    def alive(self) -> bool: ...

    async def exchange(
        self, request: Object, headers: Headers, related: Handler, repeatable: bool = False
    ) -> Message:
        """Send a request and return its response. Messages known to be about it go to `related`.

        Only a `repeatable` one is risked on a connection that has lain idle.
        """

    async def send(self, message: Object, headers: Headers) -> None:
        """Send a notification or a response."""

    async def listen(self, headers: Headers) -> bool:
        """Take a legacy server's unprompted messages for a while. False if that needs no stream."""

    async def close(self) -> None: ...


async def receive(data: Bytes, target: Target) -> Message:
    """A message from the server. The bulk of a large answer is left `Unread`."""
    if not is_large(len(data)):
        message = Message(_parse(data))
    else:
        await wait_for_turn()
        with _failures_as_lost():
            rest, bulk = await offload(
                target.tenant, len(data), unread.split, data, weight=SKIPPING_WEIGHT
            )
            scrub = target.scrub
            parsed, found = await offload(
                target.tenant, len(rest), _parse_and_search, rest, scrub, weight=PARSING_WEIGHT
            )
        message = Message(parsed)
        message.clean_of, message.credentials = None if found else scrub, found
        unread.put_back(message, bulk, target.scrub)
    message.size = len(data)
    return message


async def scrubbed_apart(answer: Message, target: Target, mask: Mask) -> Reply:
    """The reply in a large answer that holds credentials."""
    markers = {text: mask(CREDENTIAL, text) for text in answer.credentials}
    reply = messages.reply_of(answer)
    with _failures_as_lost():
        return await offload(target.tenant, size_of(reply), _scrubbed, reply, target.scrub, markers)


def _scrubbed(reply: Reply, scrub: Scrubber, markers: Mapping[str, str]) -> Reply:
    def mask(label: str, text: str) -> str:
        return markers.get(text) or untagged(label, text)

    scrubbed: Reply = scrub.value(reply, mask)
    return scrubbed


async def unbatched(data: Bytes, target: Target) -> list[bytes]:
    """The texts in a JSON array of messages, or none."""
    with _failures_as_lost():
        return await offload(target.tenant, len(data), _items, data, weight=SKIPPING_WEIGHT)


@contextmanager
def _failures_as_lost() -> Iterator[None]:
    try:
        yield
    except Overrun as limit:
        raise overran(limit) from None
    except Ended as error:
        raise Lost("the server's answer could not be read", str(error)) from None


def _items(data: Bytes) -> list[bytes]:
    try:
        items = msgspec.json.decode(data, type=list[msgspec.Raw])
    except (ValueError, RecursionError):
        return []
    return list(map(bytes, items)) if len(items) <= MAX_BATCH else []


def answered_by(unreadable: Bytes) -> int | None:
    """The request that a text was meant to answer, going by its two ends. None for stray output."""
    if not (start := _ANSWER_STARTS.match(unreadable[:128])):
        return None
    end = _ANSWER_ENDS.search(unreadable[-128:])
    envelope = start[1] + (end[1] if end else b"")
    named = b'"jsonrpc"' in envelope and _ID.search(envelope)
    return int(named[1]) if named else None


async def events_in(
    chunks: AsyncIterable[bytes], events: EventReader, target: Target
) -> AsyncGenerator[Event, None]:
    with Claim(ANSWERS, target.tenant) as claim:
        async for chunk in chunks:
            try:
                ended = events.feed(chunk)
            except Oversized:
                raise oversized() from None
            for event in ended:
                claim.hold(len(event.data))
                yield event
            await claim.grow(events.pending)


def is_message(event: Event) -> bool:
    return event.name == "message" and bool(event.data) and not event.data.isspace()


def unreadable(error: jsontext.BadJson) -> Lost:
    if isinstance(error, jsontext.PastLimit):
        return TooLarge(f"the server's answer was refused: {error}")
    return Lost(f"the server's answer is not JSON: {error}")


def overran(limit: Overrun) -> TooLarge:
    return TooLarge(f"reading the server's answer takes more than {limit}")


def _parse(data: Bytes) -> Object:
    try:
        message: Object = unread.loads(data)
    except jsontext.BadJson as error:
        raise unreadable(error) from None
    if type(message) is dict and type(message.get("id")) is not int and "method" not in message:
        _respell_id(message)
    if fault := messages.fault(message):
        raise Lost(f"the server's answer is not JSON-RPC: {fault}")
    return message


def _parse_and_search(data: Bytes, scrub: Scrubber) -> tuple[Object, set[str]]:
    """Only an answer's markers can be written back, so any other message is scrubbed at once."""
    message = _parse(data)
    if "method" in message:
        return scrub.value(message), set()
    return message, scrub.found_in(message)


def _respell_id(response: Object) -> None:
    """Doorward's ids are integers, which some servers give back as "7" or 7.0."""
    id = response.get("id")
    if isinstance(id, str | float | Decimal) and (spelled := _DIGITS.fullmatch(str(id))):
        response["id"] = int(spelled[1])


def oversized() -> TooLarge:
    return errors.oversized(LIMITS.result_bytes)


class Chatter:
    """Counts what a server says while an answer is due. There is no deadline on a live call, so
    this is what ends one whose server talks for ever."""

    def __init__(self) -> None:
        self._bytes = 0

    def add(self, message: Bytes) -> None:
        self._bytes += len(message)
        if self._bytes > LIMITS.result_bytes:
            self.reset()
            raise Lost(f"the server sent over {LIMITS.result_bytes} bytes of notices and no answer")

    def reset(self) -> None:
        self._bytes = 0


class Awaited:
    """The answers that are due, where one stream carries them all."""

    def __init__(self) -> None:
        self._due: dict[object, asyncio.Future[Message]] = {}

    @contextmanager
    def answer_to(self, request: Object) -> Iterator[asyncio.Future[Message]]:
        answer = self._due[request["id"]] = asyncio.Future[Message]()
        try:
            yield answer
        finally:
            del self._due[request["id"]]
            if answer.done() and not answer.cancelled():
                answer.exception()  # seen, even if its caller was cancelled or failed first

    def settle(self, response: Message) -> None:
        if (answer := self._due.get(response.get("id"))) and not answer.done():
            answer.set_result(response)

    def is_due(self, response: Message) -> bool:
        return response.get("id") in self._due

    def blame(self, unreadable: Bytes, error: Lost) -> None:
        if (id := answered_by(unreadable)) is not None:
            self.fail(error, id)

    def fail(self, error: Lost, only: int | None = None) -> None:
        for id, answer in self._due.items():
            if only in (None, id) and not answer.done():
                answer.set_exception(error)


def silent() -> Lost:
    return errors.silent(LIMITS.silence_seconds)
