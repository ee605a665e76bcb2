"""What a governed call costs, beside a bare forwarder in the same run.

Contenders take turns within each round, so a busy moment on the machine falls on all of them.
Added latency is a percentile at one connection, less the same percentile of direct calls.
Calls/s and CPU are medians of the rounds; the ratio is the median of each round's own ratio.
"""

import argparse
import itertools
import os
import platform
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median, quantiles

import psutil
import uvloop
from rich import box
from rich.console import Console
from rich.table import Table

from tests.bench.contenders import CONTENDERS, uvicorn
from tests.bench.load import ERAS, connect

CONNECTIONS = 32
TARGET_RATIO = 2.5
DIRECT, BASELINE = "direct", "forwarder"


@dataclass
class Samples:
    latencies: list = field(default_factory=list)
    rates: list = field(default_factory=list)
    cpu_ms: list = field(default_factory=list)

    def percentile_ms(self, percent):
        return quantiles(self.latencies, n=100, method="inclusive")[percent - 1] * 1000

    def ratios_to(self, other):
        return [own / theirs for own, theirs in zip(self.cpu_ms, other.cpu_ms, strict=True)]


async def take_turn(target, era, size, calls, samples):
    async with connect(target, era) as load:
        await load.run(CONNECTIONS * 4, CONNECTIONS, size)  # Opens connections and warms caches.
        samples.latencies += await load.run(calls // 5, 1, size)
        cpu, started = target.cpu_seconds(), time.perf_counter()
        await load.run(calls, CONNECTIONS, size)
        samples.rates.append(calls / (time.perf_counter() - started))
        samples.cpu_ms.append((target.cpu_seconds() - cpu) * 1000 / calls)


async def measure(folder, rounds, calls, sizes):
    """Samples by result size and era, then by contender."""
    results = defaultdict(lambda: defaultdict(Samples))
    async with AsyncExitStack() as stack:
        upstream = await stack.enter_async_context(uvicorn("tests.bench.upstream:app"))
        targets = [(DIRECT, upstream)]
        for name, start in CONTENDERS.items():
            (folder / name).mkdir()
            targets.append((name, await stack.enter_async_context(start(upstream, folder / name))))
        for round in range(rounds):
            print(f"Round {round + 1} of {rounds}", file=sys.stderr)
            first = round % len(targets)
            for size, era in itertools.product(sizes, ERAS):
                for name, target in targets[first:] + targets[:first]:
                    await take_turn(target, era, size, calls, results[size, era][name])
    return results


def table(size, era, by_name):
    shown = Table(title=f"{size}-byte result, {era} client", title_justify="left", box=box.SIMPLE)
    shown.add_column("")
    for heading in ("added p50\nms", "added p99\nms", "calls/s", "CPU ms\nper call"):
        shown.add_column(heading, justify="right")
    shown.add_column(f"CPU / {BASELINE}\n(range)", justify="right")
    direct = by_name[DIRECT]
    shown.add_row(DIRECT, "", "", f"{median(direct.rates):.0f}")
    for name in CONTENDERS:
        samples = by_name[name]
        ratios = samples.ratios_to(by_name[BASELINE])
        shown.add_row(
            name,
            *(f"{samples.percentile_ms(p) - direct.percentile_ms(p):.2f}" for p in (50, 99)),
            f"{median(samples.rates):.0f}",
            f"{median(samples.cpu_ms):.2f}",
            f"{median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})" * (name != BASELINE),
        )
    return shown


def machine(folder):
    """The file system is named because a commit to memory would not be a durable one."""
    mounts = [m for m in psutil.disk_partitions(all=True) if folder.is_relative_to(m.mountpoint)]
    store = max(mounts, key=lambda mount: len(mount.mountpoint)).fstype
    return (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"load {os.getloadavg()[0]:.1f}, Python {platform.python_version()}, store on {store}"
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.calls", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--calls", type=int, default=2500, help="for each contender in a round")
    parser.add_argument("--bytes", type=int, nargs="+", default=[1024], help="result sizes")
    options = parser.parse_args()
    if options.rounds < 1 or min(options.bytes) < 1 or options.calls < 200:
        parser.error("at least 1 round, 1 byte and 200 calls: CPU time comes in 10 ms ticks")

    with tempfile.TemporaryDirectory(prefix="doorward-bench-") as name:
        folder = Path(name).resolve()
        print(machine(folder))
        print(f"{options.rounds} x {options.calls} calls at {CONNECTIONS} connections")
        results = uvloop.run(measure(folder, options.rounds, options.calls, options.bytes))
    print()
    for (size, era), by_name in results.items():
        Console().print(table(size, era, by_name))
    worst = max(median(each["doorward"].ratios_to(each[BASELINE])) for each in results.values())
    verdict = "met" if worst < TARGET_RATIO else "missed"
    print(f"Target, under {TARGET_RATIO} times the forwarder's CPU: {verdict} ({worst:.2f}).")


if __name__ == "__main__":
    main()
