"""How the cost of a call holds up: with a large installation, with held calls, and over time."""

import argparse
import asyncio
import itertools
import math
import os
import random
import shutil
import sqlite3
import sys
import tempfile
import time
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import replace
from pathlib import Path
from statistics import mean, median

import psutil
import uvloop

from tests.bench import audit
from tests.bench.calls import CONNECTIONS, SIZE, Samples, judge, machine, take_turn
from tests.bench.contenders import ERAS, ROOT, Installation, Invalid, Target, tenant_of, uvicorn
from tests.bench.homes import prepared_home
from tests.bench.load import connect

ERA = ERAS[1]
TOOLS_A_SERVER = 100
HELD_BY_AN_AGENT = 100
WAITERS = [f"waiter-{n}" for n in range(1000 // HELD_BY_AN_AGENT)]
UNSLOWED = 0.98
"""Of the rate. A smaller loss cannot be told from none."""
REST_SECONDS = 10
"""In which each held call gets one keep-alive."""
TRAILS = ROOT / ".venv" / "trails"
FILL = "from tests.bench.scale import fill; fill({!r}, {})"


def fill(home, count):
    """In a process of its own, since it sets Django up."""
    with prepared_home(home):
        from django.db import transaction

        from governance.audit import chain, index

        draw = random.Random(1)
        for start in range(0, count, audit.BATCH):
            numbers = range(start, min(count, start + audit.BATCH))
            with transaction.atomic():
                chain.append([audit.entry(n, draw) | {"tenant": "bench"} for n in numbers])
                while index.step():
                    pass


async def with_trail(folder, records):
    """A home with that many records, all indexed and in the chain that the calls will extend."""
    installed, kept = Installation(folder), TRAILS / str(records)
    if not kept.exists():
        print(f"Writing {records:,} records, to be kept in {kept}", file=sys.stderr)
        shutil.rmtree(draft := kept.with_suffix(".draft"), ignore_errors=True)
        await installed.run("-c", FILL.format(str(draft), records), program=[sys.executable])
        draft.rename(kept)
    shutil.copytree(kept, installed.home)
    os.sync()  # or the copy would be written out during the calls
    return installed


async def grown(folder, upstream, share):
    """The whole is 10,000 tools, 1,000 agents and a million records."""
    installed = await with_trail(folder, round(share * 1_000_000))
    servers, agents = round(share * 10_000 / TOOLS_A_SERVER), round(share * 1000)
    tenant = tenant_of({"url": upstream.url})
    tenant["servers"] |= {f"s{n}": {"url": upstream.url} for n in range(1, servers)}
    tenant["agents"] |= {f"a{n}": {"policy": "bench"} for n in range(1, agents)}
    await installed.apply(tenant)
    return installed


async def in_turns(targets, options, parts=1):
    """Samples for each target, interleaved so that a drift in speed falls on all of them.

    A small difference needs short turns, so each round can be cut into parts.
    """
    samples = [Samples() for _ in targets]
    turns = list(zip(targets, samples, strict=True))
    for _ in range(options.rounds * parts):
        turns.reverse()
        for target, own in turns:
            await take_turn(target, ERA, SIZE, options.calls // parts, own)
    return samples


async def size(folder, options):
    """One agent calls one tool throughout, so only what surrounds the call differs."""
    async with AsyncExitStack() as stack:
        app = uvicorn("tests.bench.upstream:app", BENCH_TOOLS=str(TOOLS_A_SERVER))
        upstream = await stack.enter_async_context(app)
        shares = (options.share / 10, options.share)
        homes = [await grown(folder / str(share), upstream, share) for share in shares]
        targets = [await stack.enter_async_context(home.serving()) for home in homes]
        small, large = await in_turns(targets, options)
    for name, target, samples in zip(("a tenth", "full"), targets, (small, large), strict=True):
        start = f"starts in {target.start_seconds:.1f} s with {target.idle_mb:.0f} MB"
        print(f"{name}: {median(samples.cpu_ms):.2f} ms of CPU a call, {start}")
    judge("CPU, full / a tenth", median(large.ratios_to(small)), 0, 1.1)


async def held(folder, options):
    """Two like installations take turns, and one of them holds 1,000 calls meanwhile.

    Like processes differ in speed by a few percent, so several pairs are started in turn.
    """
    pairs = [await _held_pair(folder / str(n), options) for n in range(options.pairs)]
    rates, cpus, mb, resting = zip(*pairs, strict=True)
    judge("MB more", max(mb), 0, 100)
    judge("calls/s, holding / free", median(itertools.chain(*rates)), UNSLOWED, math.inf)
    print(f"  CPU a call, holding / free: {mean(cpus):.2f}")
    print(f"  With no other calls, holding takes {mean(resting):.1%} of a core more")


async def _held_pair(folder, options):
    async with AsyncExitStack() as stack:
        upstream = await stack.enter_async_context(uvicorn("tests.bench.upstream:app"))
        homes = [await _with_waiters(folder / name, upstream) for name in ("free", "holding")]
        targets = [await stack.enter_async_context(home.serving()) for home in homes]
        async with _holding(homes[1], targets[1]):
            before = _excess(targets, Target.cpu_seconds)
            await asyncio.sleep(REST_SECONDS)
            resting = (_excess(targets, Target.cpu_seconds) - before) / REST_SECONDS
            free, holding = await in_turns(targets, options, parts=5)
            mb = _excess(targets, Target.memory_mb)
    rates = [own / theirs for own, theirs in zip(holding.rates, free.rates, strict=True)]
    print(f"{median(free.rates):.0f} calls/s with none held, and {median(rates):.3f} times that")
    return rates, sum(holding.cpu_ms) / sum(free.cpu_ms), mb, resting


def _excess(targets, figure):
    free, holding = map(figure, targets)
    return holding - free


async def _with_waiters(folder, upstream):
    folder.mkdir(parents=True)
    installed, tenant = Installation(folder), tenant_of({"url": upstream.url})
    asking = {"allow": "*", "mutating": "*", "approval": {"hold_seconds": 3600}}
    tenant["policies"] |= {"asking": asking}
    tenant["agents"] |= {name: {"policy": "asking"} for name in WAITERS}
    await installed.apply(tenant)
    return installed


@asynccontextmanager
async def _holding(installed, target):
    keys = [await installed.headers(name) for name in WAITERS]
    started = time.monotonic()
    waiting = [
        asyncio.create_task(_wait(replace(target, headers=key), n))
        for key, n in itertools.product(keys, range(HELD_BY_AN_AGENT))
    ]
    try:
        while _approvals(installed) < len(waiting):
            if (await asyncio.wait(waiting, timeout=0.2, return_when="FIRST_COMPLETED"))[0]:
                raise Invalid("a call was not held")
        print(f"Sent at once, all wait for a person after {time.monotonic() - started:.1f} s")
        yield
        if any(task.done() for task in waiting):
            raise Invalid("a call was not held to the end")
    finally:
        for task in waiting:
            task.cancel()
        await asyncio.gather(*waiting, return_exceptions=True)


def _approvals(installed):
    with closing(sqlite3.connect(installed.home / "doorward.sqlite3")) as database:
        return database.execute("SELECT count(*) FROM governance_approval").fetchone()[0]


async def _wait(target, n):
    async with connect(target, ERA, seconds=3600) as load:
        await load.run(1, 1, SIZE + n)  # Identical calls would share an approval.


async def soak(folder, options):
    async with uvicorn("tests.bench.upstream:app") as upstream:
        installed = Installation(folder)
        await installed.apply(tenant_of({"url": upstream.url}))
        async with installed.serving() as target:
            for minute in range(1, options.minutes + 1):
                until = time.monotonic() + 60
                while time.monotonic() < until:
                    for era in ERAS:  # New sessions and connections each time.
                        async with connect(target, era) as load:
                            await load.run(1000, CONNECTIONS, SIZE)
                            descriptors = psutil.Process(target.pid).num_fds()
                used = f"{target.memory_mb():.0f} MB, {descriptors} descriptors"
                print(f"minute {minute}: {target.answered} calls, {used}", flush=True)


def main():
    parts = {part.__name__: part for part in (size, held, soak)}
    parser = argparse.ArgumentParser(prog="python -m tests.bench.scale", description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--minutes", type=int, default=10, help="of the soak")
    parser.add_argument("--pairs", type=int, default=5, help="of installations, for held")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--calls", type=int, default=2500, help="in a round")
    parser.add_argument("--share", type=float, default=1, help="of the full size, for a trial")
    options = parser.parse_args()
    counts = options.minutes, options.pairs, options.rounds
    if min(counts) < 1 or options.calls < 10 or options.share < 0.02:
        parser.error("at least 1 minute, 1 pair, 1 round, 10 calls and a share of 0.02")
    with tempfile.TemporaryDirectory(prefix="doorward-bench-") as name:
        print(machine(Path(name).resolve()))
        uvloop.run(parts[options.part](Path(name).resolve(), options))


if __name__ == "__main__":
    main()
