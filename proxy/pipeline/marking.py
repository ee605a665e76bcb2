"""Keeping track of what an agent reads: its marks, and where it first saw a value."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial

from cachetools import TTLCache

from governance import jsontext, vault
from governance.effects import wording
from governance.effects.effect import Effects
from governance.flow import conversations, marks, provenance
from governance.flow.lookup import Held
from governance.flow.provenance import Seen
from governance.jsontext import Json
from governance.offload.pool import is_large
from governance.policy.decisions import UNTRUSTED
from governance.text import printable
from proxy.call import Call
from proxy.store.writer import WriteQueue, Writer, unawaited

MAX_SOURCE = 200
SIGHTINGS_WAIT_SECONDS = 0.1


class Marker:
    """A call's record commits its marks too, so what is remembered here only saves a write."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._set: TTLCache[tuple[int, str, str], bool] = TTLCache(100_000, ttl=60)
        self._just_passed: TTLCache[tuple[str, Held], bool] = TTLCache(10_000, ttl=1)
        self._sightings: dict[WriteQueue, list[Seen]] = {}

    async def load(self, call: Call) -> Mapping[str, str]:
        """Through the writer, so that it follows the marks that are still on their way."""
        queue, agent_id = self._queue_of(call), call.agent.id
        may_be_announced = not call.handover
        if may_be_announced and is_large(call.size):  # Its digest takes long, and is seldom needed.
            may_be_announced = await queue.run(partial(conversations.announces_any, agent_id))
        announced = await call.offload(announced_as, call.arguments) if may_be_announced else ""
        return await queue.run(partial(marks.current, agent_id, session_of(call), announced))

    async def before(self, call: Call, left: list[Held]) -> None:
        """Mark a call before it is sent, since its progress and logs come ahead of its result."""
        if new := [mark for mark in left if mark.key not in self._set]:
            await self._queue_of(call).run(partial(marks.leave, new))
            self._set.update((mark.key, True) for mark in new)

    def in_passing(self, call: Call, call_id: str, left: list[Held]) -> None:
        """For a notice, which cannot wait. A server can send them without end."""
        if new := [mark for mark in left if (call_id, mark) not in self._just_passed]:
            self._just_passed.update(((call_id, mark), True) for mark in new)
            unawaited(self._queue_of(call).run(partial(marks.leave, new)))

    def note_sightings(self, call: Call, digests: bytes, left: Sequence[Held]) -> None:
        """They are only a hint on a card, so no answer waits for them."""
        if not self._sightings:
            asyncio.get_running_loop().call_later(SIGHTINGS_WAIT_SECONDS, self.flush)
        untrusted = any(mark.label == UNTRUSTED for mark in left)
        source = printable(call.recorded_subject, MAX_SOURCE)
        seen = Seen(call.agent.id, untrusted, source, digests)
        self._sightings.setdefault(self._queue_of(call), []).append(seen)

    def flush(self) -> None:
        due, self._sightings = self._sightings, {}
        for queue, sightings in due.items():
            unawaited(queue.run(partial(provenance.remember, sightings)))

    def _queue_of(self, call: Call) -> WriteQueue:
        return self._writer.of(call.agent.tenant.name)


def announced_as(arguments: Json) -> str:
    """What a hook and the gateway both know of a call over MCP, whose tool each names otherwise."""
    return vault.mac("announcement", jsontext.digest(arguments or {}))


def session_of(call: Call) -> str:
    """A session that the client did not name would not outlive a restart, so it narrows nothing."""
    if call.handover:
        return call.session
    session = call.recorded_session if call.agent.policy.spec.flow.per == "session" else ""
    return "" if session.startswith("auto-") else session


def held(call: Call, recorded: Effects, labels: set[str]) -> list[Held]:
    """The marks with these labels, as a call with these effects leaves them."""
    if not labels:
        return []
    what = printable(wording.source(recorded, call.subject.partition("/")[0]), MAX_SOURCE)
    session, source = session_of(call), printable(call.recorded_subject, MAX_SOURCE)
    return [Held(call.agent.id, session, label, source, what) for label in sorted(labels)]
