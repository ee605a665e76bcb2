"""Doorward on a throwaway PostgreSQL and Redis, with its jobs running."""

import json
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import psutil

from tests import stores
from tests.bench.contenders import Invalid, Target, tenant_of
from tests.e2e.harness.gateway import Gateway


@dataclass
class Whole(Target):
    others: tuple = ()

    def cpu_seconds(self):
        seconds = 0
        for root in map(psutil.Process, (self.pid, *self.others)):
            for process in (root, *root.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):  # Its parent now counts it.
                    seconds += sum(process.cpu_times()[:4])
        return seconds


@asynccontextmanager
async def cluster(upstream, folder, workers):
    """Its CPU includes PostgreSQL's, Redis's and the jobs'."""
    with (
        stores.Postgres(durable=True) as postgres,
        Gateway(folder, cluster=True, postgres=postgres, workers=workers) as gateway,
    ):
        policy = {"version": 1, "tenants": {"bench": tenant_of({"url": upstream.url})}}
        gateway.run("apply", "-", stdin=json.dumps(policy))
        gateway.run("sync", "--approve")
        headers = {"authorization": f"Bearer {gateway.run('key', 'create', 'bench/load')}"}
        others = (postgres.pid, gateway.redis.pid, gateway.jobs_pid)
        yield (target := Whole(f"{gateway.url}/mcp/notes", gateway.pid, headers, others=others))

        gateway.run("audit", "verify", "bench")
        records = map(json.loads, gateway.run("audit", "export", "bench").splitlines())
        outcomes = [record["outcome"] for record in records if record["method"] == "tools/call"]
        if outcomes != ["ok"] * target.answered:
            raise Invalid(f"{target.answered} calls left {len(outcomes)} records: {set(outcomes)}")
        print(f"The cluster's trail verifies, with one record for each of {target.answered} calls.")
