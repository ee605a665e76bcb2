"""How long a client waits for `doorward stdio`: from starting it to its answer to `initialize`."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from tests.e2e.harness.bridge import piped
from tests.e2e.harness.gateway import Gateway
from tests.e2e.harness.tenant import Tenant

STARTS = 15


async def start(url, key):
    began = time.perf_counter()
    async with piped(url, key) as pipe:
        assert "result" in await pipe.greet()
        waited, used = time.perf_counter() - began, psutil.Process(pipe.process.pid).cpu_times()
        await pipe.end()
    return waited, used.user + used.system


def main():
    with tempfile.TemporaryDirectory() as folder, Gateway(Path(folder)) as gateway:
        key = Tenant(gateway).add_agent().key
        starts = [asyncio.run(start(f"{gateway.url}/mcp", key)) for _ in range(STARTS)]
    waited, used = map(statistics.median, zip(*starts, strict=True))
    print(f"Median of {STARTS} starts: {waited:.2f} s, with {used:.2f} s of CPU.")
    print(f"Load average: {psutil.getloadavg()[0]:.1f} on {psutil.cpu_count()} cores.")


if __name__ == "__main__":
    main()
