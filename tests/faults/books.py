"""Three accounts of the same calls: the clients', the servers' and the trail's."""

import asyncio
import itertools
import time
from collections import Counter, defaultdict
from dataclasses import replace

import aiohttp
import psutil

LOST = "the connection broke"
UNRECORDED = {LOST, "GATEWAY_UNAVAILABLE", "OUTCOME_UNKNOWN"}
"""What a client can be told when no record could be made."""
SETTLE_SECONDS = 90
"""In a cluster, the other workers take a while to be sure that a write has no worker."""


def via(gateway, agent):
    return replace(agent, gateway=gateway)


def workers_of(gateway):
    serve = psutil.Process(gateway.pid)
    return serve.children() if gateway.workers > 1 else [serve]


class Books:
    """Every call has a number, `n`, in its arguments. A retry has the same."""

    def __init__(self, tenant, *servers):
        self.tenant, self.servers = tenant, servers
        self.told = defaultdict(list)
        self.writes, self.approved = set(), set()
        self._numbers = itertools.count(1)

    def number(self):
        return next(self._numbers)

    async def call(self, agent, tool, n=None, **arguments):
        """None if it was served, else the code of its refusal, or LOST."""
        n = n or self.number()
        if tool == "write":
            self.writes.add(n)
        try:
            answer = await agent.call(tool, {"n": n, **arguments})
            code = answer.code
        except aiohttp.ClientError:
            code = LOST
        except asyncio.CancelledError:
            self.told[n].append(LOST)
            raise
        self.told[n].append(code)
        return code

    async def approve(self, approval):
        """Each number is approved once at most, so it may run once at most."""
        if (n := approval["arguments"]["n"]) not in self.approved:
            self.approved.add(n)
            await self.tenant.api("POST", f"approvals/{approval['id']}/approve", {})

    async def approved_write(self, agent, **arguments):
        """The number of a write that will run when it is sent again."""
        n = self.number()
        code = await self.call(agent, "write", n, **arguments)
        assert code == "CONFIRMATION_REQUIRED", code
        await self.approve(await self.tenant.pending())
        return n

    def executed(self):
        return Counter(call["n"] for server in self.servers for call in server.calls())

    async def compare(self):
        """Returns how often clients were told each thing."""
        intents, endings = await self._trail()
        executed = self.executed()
        for n, told in self.told.items():
            case = f"call {n}: told {told}, ran {executed[n]} times, recorded {endings[n]}"
            recorded = Counter(None if r["outcome"] == "ok" else r["code"] for r in endings[n])
            assert Counter(code for code in told if code not in UNRECORDED) <= recorded, case
            assert recorded[None] <= executed[n] <= len(told), case
            if n in self.writes:
                assert executed[n] <= intents[n] <= (n in self.approved), case
                assert not executed[n] or {None, LOST, "OUTCOME_UNKNOWN"} & {*told}, case
                allowed = [r for r in endings[n] if r["decision"] == "allowed" and r["approval"]]
                assert not executed[n] or any(r["approval"]["approvers"] for r in allowed), case
        assert executed.keys() <= self.told.keys()
        self.tenant.gateway.run("audit", "verify", self.tenant.name)
        return Counter(code for told in self.told.values() for code in told)

    async def _trail(self):
        """Once every write that was begun has an outcome."""
        deadline = time.monotonic() + SETTLE_SECONDS
        while True:
            records = self.tenant.records(method="tools/call")
            calls = [r for r in records if r["event"] == "call"]
            begun = [r for r in records if r["event"] == "intent"]
            if not (unended := {r["call_id"] for r in begun} - {r["call_id"] for r in calls}):
                break
            assert time.monotonic() < deadline, f"writes with no outcome: {unended}"
            await asyncio.sleep(1)
        endings = defaultdict(list)
        for record in calls:
            endings[record["args"]["n"]].append(record)
        return Counter(r["args"]["n"] for r in begun), endings
