"""Keeping track of what an agent reads, for a policy with `flow`."""

import asyncio
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from functools import partial

from cachetools import TTLCache

from governance.flow import marks, provenance
from governance.policy.decisions import UNTRUSTED
from governance.text import printable
from proxy.call import Call
from proxy.pipeline.offloading import size_of, without_stalling
from proxy.store.writer import Writer
from toolregistry.wire.messages import Reply

MAX_SOURCE = 200


class Marker:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._just_warned: TTLCache[tuple[int, str], bool] = TTLCache(10_000, ttl=1)

    async def load(self, call: Call) -> Mapping[str, str]:
        """The agent's marks as they are now."""
        if not call.agent.policy.tracks_flow:
            return {}
        return await self._writer.run(partial(marks.keep_alive, *holder_of(call)))

    async def before(self, call: Call, held: Collection[str], left: set[str]) -> None:
        """Mark a call before it is sent, since its progress and logs come ahead of its result."""
        if left.difference(held):
            await self._writer.run(partial(marks.leave, *holder_of(call), _sources(call, left)))

    async def after(self, call: Call, request_size: int, reply: Reply, left: set[str]) -> None:
        """Commit what an answer leaves, before it is released. Marks may have ended meanwhile."""
        if not call.agent.policy.tracks_flow:
            return
        digests = await without_stalling(
            size_of(reply) + request_size, provenance.digests_of, call.agent.id, reply, call.params
        )
        sources, holder, source = _sources(call, left), holder_of(call), _source(call)

        def keep() -> None:
            marks.leave(*holder, sources)
            if digests:
                provenance.remember(call.agent.id, source, UNTRUSTED in left, digests)

        await self._writer.run(keep)

    def in_passing(self, call: Call, left: set[str]) -> None:
        """For a warning in a notice, which cannot wait: the next call queues behind this write."""
        holder = holder_of(call)
        if left and holder[:2] not in self._just_warned:  # A server can send notices without end.
            self._just_warned[holder[:2]] = True
            commit = self._writer.run(partial(marks.leave, *holder, _sources(call, left)))
            commit.add_done_callback(asyncio.Future.exception)  # the writer has logged any failure


def session_of(call: Call) -> str:
    """A session that the client did not name would not outlive a restart, so it narrows nothing."""
    session = call.recorded_session if call.agent.policy.spec.flow.per == "session" else ""
    return "" if session.startswith("auto-") else session


def holder_of(call: Call) -> tuple[int, str, datetime]:
    """Whose marks a call meets, and when."""
    return call.agent.id, session_of(call), datetime.fromtimestamp(call.at, UTC)


def _sources(call: Call, labels: set[str]) -> dict[str, str]:
    return dict.fromkeys(sorted(labels), _source(call))


def _source(call: Call) -> str:
    return printable(call.recorded_subject, MAX_SOURCE)
