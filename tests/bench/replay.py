"""How long `doorward replay` and `doorward suggest` take, as commands, over 100,000 calls.

Twenty agents call 50 tools for a week. Every fifth call has a redacted address. Both policies
have budgets, a rate limit, flow labels and rules that cover every tool.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

from tests.bench.homes import prepared_home

TARGET_SECONDS = 30
AGENTS, TOOLS, BATCH = 20, 50, 100
SCHEMA = {
    "type": "object",
    "properties": {"order": {"type": "string"}, "amount": {"type": "integer", "minimum": 0}},
    "required": ["order", "amount"],
}
CURRENT = {
    "allow": "shop/*",
    "budgets": {"requests": 5000, "tokens": 10**7, "per": "day"},
    "rate_limits": {"calls": 10, "seconds": 60},
    "flow": {"untrusted": "shop/tool_1", "private": "shop/tool_2", "outbound": "shop/tool_3"},
    "rules": [{"name": "small", "tools": "shop/*", "when": "args.amount < 1000", "then": "allow"}],
}
OUTSIDE = "has(args.to) && domain(args.to) != 'example.com'"
PROPOSED = CURRENT | {
    "deny": "shop/tool_4",
    "budgets": {"requests": 700, "tokens": 10**7, "per": "day"},
    "rules": [
        {"name": "small", "tools": "shop/*", "when": "args.amount < 2000", "then": "allow"},
        {"name": "outside", "tools": "shop/*", "when": OUTSIDE, "then": "ask"},
    ],
}


def policy_file(policy):
    acme = {
        "servers": {"shop": {"url": "http://127.0.0.1:9/mcp"}},
        "policies": {"support": policy},
        "agents": {f"agent-{n}": {"policy": "support"} for n in range(AGENTS)},
    }
    return json.dumps({"version": 1, "tenants": {"acme": acme}})


def build(count):
    from django.db import transaction

    from governance.audit import chain, records
    from tests import factories, installation
    from toolregistry.pins.review import approve_pin

    installation.apply_text(policy_file(CURRENT))
    for n in range(TOOLS):
        pin = factories.pin(f"tool_{n}", inputSchema=SCHEMA, annotations={"readOnlyHint": n < 40})
        approve_pin(pin, pin.current.hash, by=factories.CLI)
    draw, now = random.Random(1), datetime.now(UTC)

    def entry(n):
        args = {"order": f"ORD-{n}", "amount": draw.randrange(10_000), "note": "customer called"}
        return records.entry(
            *("acme", "call"),
            agent=f"agent-{draw.randrange(AGENTS)}",
            session=f"session-{n // 2000}",
            method="tools/call",
            tool=f"shop/tool_{draw.randrange(TOOLS)}",
            args=args | ({"to": "[REDACTED:EMAIL]"} if n % 5 == 0 else {}),
            decision="allowed",
            outcome="ok",
            details={"answer_tokens": 250},
            duration_ms=1.5,
        )

    with transaction.atomic():
        for start in range(0, count, BATCH):
            moment = now - timedelta(days=7) * (1 - start / count)
            with mock.patch("django.utils.timezone.now", return_value=moment):
                chain.append(map(entry, range(start, min(count, start + BATCH))))


def command(label, *argv, stdin=""):
    """Prints what it cost. Returns its JSON and its seconds."""
    manage, began = Path(__file__).parents[2] / "manage.py", time.perf_counter()
    argv = [sys.executable, manage, *argv, "--format", "json"]
    with subprocess.Popen(
        argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        process.stdin.write(stdin)
        process.stdin.close()
        out, (_, status, used) = process.stdout.read(), os.wait4(process.pid, 0)
    assert status == 0, argv
    took, cpu = time.perf_counter() - began, used.ru_utime + used.ru_stime
    print(f"{label}: {took:.1f} s, CPU {cpu:.1f} s, {used.ru_maxrss / 1024:.0f} MiB")
    return json.loads(out), took


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--home", help="build the trail here and keep it")
    options = parser.parse_args()
    with prepared_home(options.home):
        from tests import installation

        build(options.records)
        print(f"{options.records:,} calls; load average {os.getloadavg()[0]:.1f}")
        same, _ = command("replay, unchanged", "replay", "-", stdin=policy_file(CURRENT))
        assert same["unchanged"] == options.records
        changed, took = command("replay, changed", "replay", "-", stdin=policy_file(PROPOSED))
        print({key: value for key, value in changed.items() if isinstance(value, int)})
        strict = policy_file(PROPOSED | {"inspection": {"injection": "redact"}})
        command("replay, inspection changed too", "replay", "-", stdin=strict)
        installation.apply_text(policy_file({"allow": "shop/*"}))
        scope_only = policy_file({"allow": "shop/*", "deny": "shop/tool_4"})
        command("replay, patterns alone", "replay", "-", stdin=scope_only)
        command("suggest", "suggest", "acme/agent-0")
    sys.exit(took > TARGET_SECONDS)


if __name__ == "__main__":
    main()
