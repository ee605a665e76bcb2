"""What `explain`, the playground and the policy preview foretell, asked of a gateway's database."""

import json
import sys

from doorward.console.editing.matches import matches
from doorward.console.playground.trial import try_out
from governance.models import Agent
from proxy.simulation.explain import explain
from proxy.snapshot.loading import load


def main():
    tenant, cases = json.load(sys.stdin)
    agents, forecasts = load().agents, []
    for name, tool, arguments, answer in cases:
        row, view = Agent.objects.get(tenant__name=tenant, name=name), agents[f"{tenant}/{name}"]
        params = {"name": f"main__{tool}", "arguments": arguments}
        request = try_out(json.dumps({"method": "tools/call", "params": params}), None, view)
        result = try_out(answer, "result", view, f"main/{tool}")
        fates = {subject: fate for subject, fate, _ in matches(tenant, {}, row.policy.spec).tools}
        forecast = {
            "code": explain(row, f"main/{tool}", arguments).outcome.code or None,
            "request_blocked": bool(request.blocked),
            "answer": None if result.blocked else [*(p.value for p in result.rewritten), answer][0],
            "fate": fates[f"main/{tool}"],
        }
        forecasts.append(forecast)
    print(json.dumps(forecasts))
