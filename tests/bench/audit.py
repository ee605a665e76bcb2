"""The audit pages at a million records, and what the index, export and verify cost.

The trail spans 90 days, three tenants and 20 agents. Nine records in ten are the auditor's
tenant's. Pages go through Django's whole stack, without a socket.
"""

import argparse
import os
import random
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from unittest import mock

import psutil

from tests.bench.homes import prepared_home

TARGET_MS = 500
TRAIL = "/admin/governance/record/"
BATCH = 1000
FINDING = {"rule": "github-token", "category": "secret", "severity": "critical", "location": "note"}
OLDEST = {"agent": "retired", "tool": "shop/gone", "code": "RULE_DENIED", "session": "first"}


def entry(n, draw):
    from governance.audit.records import entry

    agent, denied = draw.randrange(20), draw.random() < 0.1
    fields = {
        "agent": f"agent-{agent}",
        "session": f"session-{agent}-{n // 2000}",
        "call_id": f"{draw.getrandbits(128):032x}",
        "method": "tools/call",
        "tool": f"shop/tool_{draw.randrange(50)}",
        "args": {"order": f"ORD-{n}", "amount": draw.randrange(10_000), "note": "customer called"},
        "decision": "denied" if denied else "allowed",
        **({"guard": "rate", "code": "RATE_LIMITED"} if denied else {"outcome": "ok"}),
        "policy_revision": 1,
        "duration_ms": 1.5,
    }
    if draw.random() < 0.02:
        fields["findings"] = [FINDING]
    if n == 0 or (not denied and draw.random() < 0.05):
        vote = {"user": f"approver-{n % 5}" if n else "founder", "ts": "", "reason": ""}
        fields["approval"] = {"id": f"{draw.getrandbits(128):032x}", "approvers": [vote]}
    tenant = "acme" if n % 10 < 9 else draw.choice(["globex", "initech"])
    return entry(tenant, "call", **fields | (OLDEST if n == 0 else {}))


def build(count):
    from django.db import transaction

    from governance.audit import chain, index
    from tests import factories

    draw, now, appending, indexing = random.Random(1), datetime.now(UTC), 0, 0
    for start in range(0, count, BATCH):
        entries = [entry(n, draw) for n in range(start, min(count, start + BATCH))]
        moment = now - timedelta(days=90) * (1 - start / count)
        began = time.process_time()
        with mock.patch("django.utils.timezone.now", return_value=moment), transaction.atomic():
            chain.append(entries)
        appended, more = time.process_time(), True
        while more:
            with transaction.atomic():
                more = index.step()
        appending, indexing = (
            appending + appended - began,
            indexing + time.process_time() - appended,
        )
    factories.install()
    print(f"CPU per record: append {appending / count * 1e6:.1f} µs, ", end="")
    print(f"index and tallies {indexing / count * 1e6:.1f} µs")


def pages(tail):
    from django.db import transaction

    from doorward.console.common.section import page_url
    from governance.audit import chain, index
    from governance.models import Record
    from tests.console.pages import Visitor

    index.catch_up(60)
    with transaction.atomic():  # what a busy gateway writes between two runs of the index
        draw = random.Random()
        chain.append(entry(n, draw) for n in range(10**8, 10**8 + tail))
    oldest, day = Record.objects.earliest("id"), timedelta(days=1)
    filters = {
        "no filter": {},
        "the last page": {"from": 60},
        "a value in most records": {"q": "customer called"},
        "a value in the oldest only": {"q": "ORD-0"},
        "a value in none": {"q": "ORD-none"},
        "common words, never in this order": {"q": "called customer"},
        "agent, oldest only": {"agent": "retired"},
        "tool, none": {"tool": "shop/none"},
        "code, oldest only": {"code": "RULE_DENIED"},
        "finding": {"finding": "secret"},
        "approver, oldest only": {"approver": "founder"},
        "one old day": {"since": oldest.ts + day, "until": oldest.ts + 2 * day},
        "before the trail": {"until": oldest.ts},
        "five filters, few matches": {
            "agent": "agent-3",
            "tool": "shop/tool_7",
            "decision": "denied",
            "finding": "any",
            "since": oldest.ts,
        },
        "common values, never together": {"decision": "allowed", "code": "RATE_LIMITED"},
        "common values and words, none": {
            "tenant": "acme",
            "event": "call",
            "decision": "allowed",
            "q": "called customer",
        },
    }
    session = {"tenant": "acme", "agent": "agent-3", "session": "session-3-0"}
    cases = [(name, "auditor", TRAIL, query) for name, query in filters.items()] + [
        ("a member with no records", "teammate", TRAIL, {}),
        ("a call's page", "auditor", page_url(oldest), {}),
        ("a session", "auditor", f"{TRAIL}session/", session),
        ("the overview", "auditor", "/admin/", {}),
    ]
    slowest = 0
    for name, user, url, query in cases:
        visitor, times, cpu = Visitor(user, SERVER_NAME="localhost"), [], []
        for _ in range(5):
            began, used = time.perf_counter(), time.process_time()
            response = visitor.get(url, query)
            times.append((time.perf_counter() - began) * 1000)
            cpu.append((time.process_time() - used) * 1000)
            assert response.status_code == 200, name
        rows = response.content.count(b'/change/"')
        print(f"{name:36}{rows:4} rows, median {median(times):5.0f} ms, CPU {median(cpu):4.0f} ms")
        slowest = max(slowest, median(times))
    return slowest


def command(*argv):
    began, peak, cpu = time.perf_counter(), 0, 0
    manage = Path(__file__).parents[2] / "manage.py"
    process = psutil.Popen([sys.executable, manage, "audit", *argv], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak, cpu = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
        time.sleep(0.2)
    assert process.returncode == 0, argv
    took = f"{time.perf_counter() - began:.0f} s, CPU {cpu:.0f} s, {peak / 2**20:.0f} MiB"
    print(f"audit {' '.join(argv)}: {took}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--tail", type=int, default=2000, help="records that are not indexed yet")
    parser.add_argument("--home", help="build the trail here and keep it, or use the one there")
    parser.add_argument("--pages-only", action="store_true")
    options = parser.parse_args()
    with prepared_home(options.home):
        from governance.models import Record

        if not Record.objects.exists():
            build(options.records)
        print(f"{Record.objects.count():,} records; load average {os.getloadavg()[0]:.1f}")
        slowest = pages(options.tail)
        if not options.pages_only:
            command("verify", "acme")
            command("export", "acme")
    sys.exit(slowest > TARGET_MS)


if __name__ == "__main__":
    main()
