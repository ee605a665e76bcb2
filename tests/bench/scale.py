"""How the cost of a call holds up: with a large installation, with held calls, and over time."""

import argparse
import asyncio
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from statistics import median

import psutil
import uvloop

from tests.bench.calls import CONNECTIONS, Samples, machine, take_turn
from tests.bench.contenders import ERAS, Installation, Invalid, tenant_of, uvicorn
from tests.bench.load import connect

SIZE, ERA = 1024, ERAS[1]
TOOLS_A_SERVER = 100
HELD_BY_AN_AGENT = 100
FILL = "import django; django.setup(); from tests.bench import audit; audit.build({})"


async def grown(folder, upstream, tenths):
    """A tenth is 1,000 tools, 100 agents and 100,000 records."""
    folder.mkdir()
    installed, tenant = Installation(folder), tenant_of({"url": upstream.url})
    tenant["servers"] |= {f"s{n}": {"url": upstream.url} for n in range(1, tenths * 10)}
    tenant["agents"] |= {f"a{n}": {"policy": "bench"} for n in range(1, tenths * 100)}
    await installed.apply(tenant)
    await installed.run("-c", FILL.format(tenths * 100_000), program=[sys.executable])
    return installed


async def size(folder, options):
    """One agent calls one tool throughout, so only what surrounds the call differs."""
    async with AsyncExitStack() as stack:
        app = uvicorn("tests.bench.upstream:app", BENCH_TOOLS=str(TOOLS_A_SERVER))
        upstream = await stack.enter_async_context(app)
        homes = [await grown(folder / str(tenths), upstream, tenths) for tenths in (1, 10)]
        targets = [await stack.enter_async_context(home.serving()) for home in homes]
        small, large = Samples(), Samples()
        for _ in range(9):
            for target, samples in zip(targets, (small, large), strict=True):
                await take_turn(target, ERA, SIZE, 2500, samples)
    for name, target, samples in zip(("a tenth", "full"), targets, (small, large), strict=True):
        start = f"starts in {target.start_seconds:.1f} s with {target.idle_mb:.0f} MB"
        print(f"{name}: {median(samples.cpu_ms):.2f} ms of CPU a call, {start}")
    print(f"full / a tenth: {median(large.ratios_to(small)):.2f}")


async def held(folder, options):
    agents = [f"waiter-{n}" for n in range(1000 // HELD_BY_AN_AGENT)]
    async with uvicorn("tests.bench.upstream:app") as upstream:
        installed, tenant = Installation(folder), tenant_of({"url": upstream.url})
        asking = {"allow": "*", "mutating": "*", "approval": {"hold_seconds": 3600}}
        tenant["policies"] |= {"asking": asking}
        tenant["agents"] |= {name: {"policy": "asking"} for name in agents}
        await installed.apply(tenant)
        await installed.run("user", "add", "watcher", "--tenant", "bench", "--role", "approver")
        keys = [await installed.headers(name) for name in agents]
        async with installed.serving() as target:
            await _report("none held", target)
            waiting = [asyncio.create_task(_wait(replace(target, headers=key))) for key in keys]
            listing = ("approvals", "list", "--as", "watcher")
            while (await installed.run(*listing)).count("waiter-") < 1000:
                if any(task.done() for task in waiting):
                    raise Invalid("a call was not held")
            await _report("1,000 held", target)
            for task in waiting:
                task.cancel()
            await asyncio.gather(*waiting, return_exceptions=True)


async def _wait(target):
    async with connect(target, ERA, seconds=3600) as load:
        await load.run(HELD_BY_AN_AGENT, HELD_BY_AN_AGENT, SIZE)


async def _report(name, target):
    samples = Samples()
    for _ in range(5):
        await take_turn(target, ERA, SIZE, 2500, samples)
    speed = f"{median(samples.rates):.0f} calls/s, p50 {samples.percentile_ms(50):.2f} ms"
    cpu = f"{median(samples.cpu_ms):.2f} ms of CPU a call"
    print(f"{name}: {target.memory_mb():.0f} MB, {speed}, {cpu}")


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
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="doorward-bench-") as name:
        print(machine(Path(name).resolve()))
        uvloop.run(parts[options.part](Path(name).resolve(), options))


if __name__ == "__main__":
    main()
