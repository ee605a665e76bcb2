"""What one tenant's heaviest legal calls cost another tenant, and the gateway.

The neighbour calls at a fixed rate, whether or not its last call has been answered, so that a stall
counts for every call that it delays. It has an upstream of its own, so that the other upstream's
stalls do not count. Memory is the growth of the gateway and its children, after a first such call.
"""

import argparse
import asyncio
import gc
import json
import sys
import tempfile
import time
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from statistics import quantiles

import aiohttp
import psutil
import uvloop
from yarl import URL

from tests.bench import payloads
from tests.bench.calls import machine
from tests.bench.contenders import POLICY, Installation, Invalid, forwarder, tenant_of, uvicorn
from tests.bench.load import connect
from tests.bench.peers import fastmcp
from toolregistry.wire import eras

MB = 1_000_000
CALLS_PER_SECOND = 50
SHORTEST_SECONDS = 4
"""A case that is over sooner is repeated."""
LONGEST_SECONDS = 300
SIGN_IN = """
import django
django.setup()
from django.conf import settings
from django.test import Client
from governance.models import User
(client := Client()).force_login(User.objects.get(username="approver"))
print(f"{settings.SESSION_COOKIE_NAME}={client.session.session_key}")
"""
HEADINGS = " idle p99      p99    ratio   max ms refused seconds   CPU s     MB"


@dataclass
class Case:
    tool: str
    arguments: object
    """Makes them, given the call's number."""
    size: int
    expected: bytes
    """In the start of Doorward's answer."""
    neighbour_bytes: int = 1024
    hang_up_after: float = LONGEST_SECONDS


def result_of(shape, size, expected=b'"result"', **rest):
    asked = {"order_id": "ORD-1", "bytes": size, "shape": shape}
    return Case("read_notes", lambda n: asked, size, expected, **rest)


def deep_filter(n):
    inner = {"op": "leaf", "is": "5"}
    for _ in range(14):
        inner = {"op": "and", "of": [inner]}
    return {"filter": inner}


CASES = {
    "filter": Case("find", deep_filter, 441, b"The parcel"),
    "write": Case(
        "insert_rows",
        lambda n: {"batch": f"{n} at {time.time()}", "rows": payloads.rows(15 * MB)},
        15 * MB,
        b"CONFIRMATION_REQUIRED",
    ),
    "wiki": result_of("wiki", 2 * MB, b"BLOCKED", neighbour_bytes=100_000),
    "wiki-left": result_of("wiki", 2 * MB, b"", neighbour_bytes=100_000, hang_up_after=0.1),
    "prose-5": result_of("prose", 5 * MB),
    "prose-50": result_of("prose", 50 * MB),
    "rows-5": result_of("rows", 5 * MB),
    "rows-50": result_of("rows", 50 * MB),
    "structured-5": result_of("structured", 5 * MB),
    "structured-50": result_of("structured", 50 * MB),
    "floats": Case("plot", lambda n: {"y": payloads.floats(16 * MB)}, 16 * MB, b"The parcel"),
}


@dataclass
class Watch:
    """The neighbour's calls and the gateway's memory, during some work."""

    latencies: list = field(default_factory=list)
    refused: int = 0
    peak_mb: float = 0

    def p99_ms(self):
        return quantiles(self.latencies, n=100, method="inclusive")[98] * 1000

    async def call(self, load, size):
        started = time.perf_counter()
        try:
            await load.call(size)
        except (Invalid, TimeoutError, aiohttp.ClientError):
            self.refused += 1
        self.latencies.append(time.perf_counter() - started)


@asynccontextmanager
async def watching(target, size):
    watch, gateway = Watch(), psutil.Process(target.pid)
    async with connect(target, eras.MODERN, LONGEST_SECONDS) as load, asyncio.TaskGroup() as calls:

        async def keep_calling():
            family, before = [gateway, *gateway.children()], target.memory_mb()
            while True:
                calls.create_task(watch.call(load, size))
                with suppress(psutil.NoSuchProcess):
                    used = sum(process.memory_info().rss for process in family) / MB
                    watch.peak_mb = max(watch.peak_mb, used - before)
                if len(watch.latencies) % 25 == 0:
                    family = [gateway, *gateway.children()]
                await asyncio.sleep(1 / CALLS_PER_SECOND)

        calling = calls.create_task(keep_calling())
        yield watch
        calling.cancel()


async def at_rest(neighbour, size):
    """After a pause, since the end of earlier work would make an idle gateway look slow."""
    async with watching(neighbour, size):
        await asyncio.sleep(SHORTEST_SECONDS / 2)
    async with watching(neighbour, size) as idle:
        await asyncio.sleep(SHORTEST_SECONDS)
    return idle


async def send(load, case, body):
    """Returns the start of the answer. The rest is read and thrown away."""
    headers = load.headers | {"mcp-name": case.tool, "content-type": "application/json"}

    async def chunks():
        for start in range(0, len(body), 256 * 1024):
            yield body[start : start + 256 * 1024]

    with suppress(TimeoutError, aiohttp.ClientError):
        async with (
            asyncio.timeout(case.hang_up_after),
            load.http.post(load.target.url, data=chunks(), headers=headers) as answer,
        ):
            start = b""
            async for chunk in answer.content.iter_any():
                start += chunk[: max(0, 2000 - len(start))]
            return start
    return b""


def body_of(load, case, n):
    params = load.params | {"name": case.tool, "arguments": case.arguments(n)}
    message = {"jsonrpc": "2.0", "id": n, "method": "tools/call", "params": params}
    return json.dumps(message, separators=(",", ":")).encode()


async def measure(name, case, at_once, noisy, neighbour, checked):
    async with connect(noisy, eras.MODERN, LONGEST_SECONDS) as load:
        await send(load, case, body_of(load, case, 0))  # Starts whatever starts on first use.
        idle = await at_rest(neighbour, case.neighbour_bytes)
        bodies = [body_of(load, case, n) for n in range(1, at_once + 1)]
        cpu, started, rounds = noisy.cpu_seconds(), time.perf_counter(), 0
        async with watching(neighbour, case.neighbour_bytes) as busy:
            while time.perf_counter() - started < SHORTEST_SECONDS:
                answers = await asyncio.gather(*(send(load, case, body) for body in bodies))
                if checked and (wrong := [a for a in answers if case.expected not in a]):
                    raise Invalid(f"{name} was answered {wrong[0][:500]}")
                rounds += 1
            seconds = (time.perf_counter() - started) / rounds
    cpu = (noisy.cpu_seconds() - cpu) / rounds / at_once
    memory = f"{busy.peak_mb:6.0f} ({busy.peak_mb * MB / case.size / at_once:.1f}x)"
    report(
        f"{name} x{at_once}", idle, busy, f"{seconds:8.2f}{cpu:8.3f} {memory * (case.size > MB)}"
    )


def report(name, idle, busy, rest=""):
    figures = (
        idle.p99_ms(),
        busy.p99_ms(),
        busy.p99_ms() / idle.p99_ms(),
        max(busy.latencies) * 1000,
    )
    print(f"{name:18}{''.join(f'{n:9.1f}' for n in figures)}{busy.refused:8}{rest}", flush=True)


async def measure_chore(name, neighbour, chore):
    idle = await at_rest(neighbour, 1024)
    started = time.perf_counter()
    async with watching(neighbour, 1024) as busy:
        await chore()
    report(name, idle, busy, f"{time.perf_counter() - started:8.2f}")


async def measure_pinning(installed, noisy, neighbour):
    async with uvicorn("tests.bench.upstream:app", BENCH_TOOLS="2000") as upstream:
        server, lockfile = {"url": upstream.url}, str(installed.folder / "many.lock.json")
        pin = partial(installed.apply, tenant_of(server), "many")
        await measure_chore("pinning", neighbour, pin)
        await installed.run("pin", upstream.url, "--out", lockfile)
        lock = partial(installed.apply, tenant_of(server | {"lockfile": lockfile}), "many")
        await measure_chore("a new lockfile", neighbour, lock)


async def measure_card(installed, noisy, neighbour):
    """An approver opens the page of the large write, and a script fetches it."""
    case = CASES["write"]
    await installed.run("user", "add", "approver", "--tenant", "noisy", "--role", "approver")
    token = await installed.run("token", "create", "approver")
    session = await installed.run(SIGN_IN, program=(sys.executable, "-c"))
    headers = {"authorization": f"Bearer {token}", "cookie": session}
    async with connect(noisy, eras.MODERN, LONGEST_SECONDS) as load:
        refusal = json.loads(await send(load, case, body_of(load, case, 0)))
        details = json.loads(refusal["result"]["content"][0]["text"])["details"]
        origin, page = URL(noisy.url).origin(), URL(details["url"]).path

        async def look():
            for path in (page, f"/api/v1/approvals/{details['approval_id']}"):
                async with load.http.get(origin.with_path(path), headers=headers) as answer:
                    if sum([len(chunk) async for chunk in answer.content.iter_any()]) < 10 * MB:
                        raise Invalid(f"{path} was answered {answer.status}, without the rows")

        await measure_chore("card", neighbour, look)


CHORES = {"card": measure_card, "pinning": measure_pinning}


async def run(folder, cases, counts, peers):
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        quiet = await enter(uvicorn("tests.bench.upstream:app"))
        heavy = await enter(uvicorn("tests.bench.upstream:app", BENCH_HEAVY="1"))
        installed = Installation(folder)
        await installed.apply(tenant_of({"url": quiet.url}))
        unheld = {"policies": {"bench": POLICY | {"approval": {"hold_seconds": 0}}}}
        await installed.apply(tenant_of({"url": heavy.url}) | unheld, "noisy")
        neighbour = await enter(installed.serving())
        noisy = replace(neighbour, headers=await installed.headers("load", "noisy"))
        contenders = {"doorward": (noisy, neighbour)}
        for start in (forwarder, fastmcp) if peers else ():
            peer = await enter(start(quiet, folder, heavy))
            contenders[start.__name__] = replace(peer, url=f"{peer.url}/other"), peer
        for contender, pair in contenders.items():
            print(f"\n{contender:18}{HEADINGS}")
            for name in (name for name in cases if name in CASES):
                for count in counts:
                    await measure(name, CASES[name], count, *pair, contender == "doorward")
            for name in (name for name in cases if name in CHORES and contender == "doorward"):
                await CHORES[name](installed, *pair)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.neighbours", description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=[*CASES, *CHORES], default=[*CASES, *CHORES])
    parser.add_argument("--at-once", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--no-peers", action="store_true", help="leave the other gateways out")
    options = parser.parse_args()
    gc.disable()  # A collection among the payloads would count as the gateway's delay.
    with tempfile.TemporaryDirectory(prefix="doorward-bench-") as name:
        folder = Path(name).resolve()
        print(machine(folder))
        uvloop.run(run(folder, options.cases, options.at_once, not options.no_peers))


if __name__ == "__main__":
    main()
