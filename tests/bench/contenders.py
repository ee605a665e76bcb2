"""What is measured. A contender starts in front of the upstream and says how to reach it."""

import asyncio
import json
import os
import socket
import sys
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from doorward.demo import gateway

ROOT = Path(__file__).parents[2]


class Invalid(Exception):
    """The run did not do the work that it would report."""


@dataclass
class Target:
    url: str
    pid: int
    headers: dict = field(default_factory=dict)
    answered: int = 0
    """How many calls got the right result, warm-up included."""

    def cpu_seconds(self):
        """User and system time of every thread, and of any child process."""
        process = psutil.Process(self.pid)
        return sum(sum(p.cpu_times()[:4]) for p in (process, *process.children(recursive=True)))


@asynccontextmanager
async def uvicorn(app, **env):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # Accepted sockets inherit this. Uvicorn takes a passed socket for a Unix one.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "uvicorn", app, f"--fd={listener.fileno()}"),
            *("--loop=uvloop", "--http=httptools", "--lifespan=off", "--timeout-keep-alive=600"),
            *("--log-level=warning", "--no-access-log", "--no-proxy-headers"),
            cwd=ROOT,
            env=os.environ | env,
            pass_fds=[listener.fileno()],
        )
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
    try:
        yield Target(url, process.pid)
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()


def forwarder(upstream, folder):
    return uvicorn("tests.bench.forwarder:app", BENCH_UPSTREAM=upstream.url)


@asynccontextmanager
async def doorward(upstream, folder):
    """Every guard is on, with limits too high to be reached."""
    home, file = folder / "home", folder / "policy.json"

    async def command(*arguments):
        process = await asyncio.create_subprocess_exec(
            *gateway.DOORWARD,
            *arguments,
            env=gateway.environment(home),
            stdout=asyncio.subprocess.PIPE,
        )
        out, _ = await process.communicate()
        if process.returncode:
            raise Invalid(f"doorward {' '.join(arguments)} failed: {out.decode()}")
        return out.decode().strip()

    policy = {
        "allow": ["notes/*"],
        "budgets": [{"requests": 10**9, "tokens": 10**12, "per": "day"}],
        "rate_limits": [{"calls": 10**6, "seconds": 10}],
    }
    tenant = {
        "servers": {"notes": {"url": upstream.url}},
        "policies": {"bench": policy},
        "agents": {"load": {"policy": "bench"}},
    }
    file.write_text(json.dumps({"version": 1, "tenants": {"bench": tenant}}))
    await command("apply", str(file))
    await command("sync", "--approve")
    headers = {"authorization": f"Bearer {await command('key', 'create', 'bench/load')}"}
    async with gateway.serve(home) as served:
        target = Target(f"{served.url}/mcp/notes", served.process.pid, headers)
        yield target

    await command("audit", "verify", "bench")
    records = map(json.loads, (await command("audit", "export", "bench")).splitlines())
    outcomes = [record["outcome"] for record in records if record["method"] == "tools/call"]
    if outcomes != ["ok"] * target.answered:
        raise Invalid(f"{target.answered} calls left {len(outcomes)} records: {set(outcomes)}")
    print(f"The audit trail verifies, and has one record for each of {target.answered} calls.")


CONTENDERS = {"forwarder": forwarder, "doorward": doorward}
