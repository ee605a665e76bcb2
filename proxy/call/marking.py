"""Keeping track of what an agent reads, for a policy with `flow`."""

import asyncio
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial

from cachetools import TTLCache

from governance.flow import marks, provenance
from governance.policy.decisions import UNTRUSTED
from governance.text import printable
from proxy.call.inspecting import size_of, without_stalling
from proxy.call.state import Call
from proxy.guards import flow
from proxy.store.writer import Writer
from toolregistry.wire.messages import Reply

MAX_SOURCE = 200


class Marker:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._just_warned: TTLCache[tuple[int, str], bool] = TTLCache(10_000, ttl=1)

    async def load(self, call: Call) -> Mapping[str, str]:
        """The agent's marks as they are now."""
        return await self._writer.run(partial(marks.keep_alive, *_holder(call)))

    async def before(self, call: Call) -> None:
        """Mark a call before it is sent, since its progress and logs come ahead of its result."""
        if (left := _sources(call)).keys() - call.marks.keys():
            await self._writer.run(partial(marks.leave, *_holder(call), left))

    async def after(self, call: Call, reply: Reply) -> None:
        """Commit what an answer leaves, before it is released. Marks may have ended meanwhile."""
        size = size_of(reply) + call.client.size
        digests = await without_stalling(
            size, provenance.digests_of, call.agent.id, reply, call.params
        )
        sources, holder, source = _sources(call), _holder(call), _source(call)

        def keep() -> None:
            marks.leave(*holder, sources)
            if digests:
                provenance.remember(call.agent.id, source, UNTRUSTED in sources, digests)

        await self._writer.run(keep)

    def in_passing(self, call: Call) -> None:
        """For a warning in a notice, which cannot wait: the next call queues behind this write."""
        if not (call.notes.get("warned") and call.agent.policy.tracks_flow):
            return
        holder = _holder(call)
        if holder[:2] not in self._just_warned:  # A server can send notices without end.
            self._just_warned[holder[:2]] = True
            commit = self._writer.run(partial(marks.leave, *holder, _sources(call)))
            commit.add_done_callback(asyncio.Future.exception)  # the writer has logged any failure


def session_of(call: Call) -> str:
    """A session that the client did not name would not outlive a restart, so it narrows nothing."""
    session = call.recorded_session
    narrow = call.agent.policy.spec.flow.per == "session" and not session.startswith("auto-")
    return session if narrow else ""


def _holder(call: Call) -> tuple[int, str, datetime]:
    return call.agent.id, session_of(call), datetime.fromtimestamp(call.at, UTC)


def _sources(call: Call) -> dict[str, str]:
    if labels := sorted(flow.marks_left(call)):
        call.notes["read"] = labels
    return dict.fromkeys(labels, _source(call))


def _source(call: Call) -> str:
    return printable(call.recorded_subject, MAX_SOURCE)
