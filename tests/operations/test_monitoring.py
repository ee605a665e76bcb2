"""Metrics, the log and traces, read as Prometheus, a log shipper and a collector read them."""

import asyncio
import json
import secrets
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.credentials import fake
from tests.e2e.harness import eventually, http
from tests.e2e.harness.gateway import ROOT, Gateway
from tests.operations.scraping import TOKEN, scrape


@pytest.fixture(scope="module")
def collector():
    spans = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
                spans.extend(span for scope in resource.scope_spans for span in scope.spans)
            self.send_response(200)
            self.send_header("content-length", "0")
            self.end_headers()

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.spans = spans
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, collector):
    made = Gateway(tmp_path_factory.mktemp("gateway"))
    made.env |= {
        "DOORWARD_METRICS_TOKEN": TOKEN,
        "DOORWARD_LOG_FORMAT": "json",
        "DOORWARD_LOG_LEVEL": "info",
        "DOORWARD_TRACES_URL": f"http://127.0.0.1:{collector.server_port}/v1/traces",
        "OTEL_BSP_SCHEDULE_DELAY": "50",
    }
    with made:
        yield made


def logged(gateway, **fields):
    lines = map(json.loads, gateway.log().splitlines())
    return [line for line in lines if fields.items() <= line.items()]


async def test_metrics_count_calls_as_their_clients_saw_them_end(gateway, tenant, agent):
    for arguments in ({}, {}, {"error": "no"}, {"text": fake("stripe")}):
        await agent.call("read", arguments)
    await agent.call("write")
    await agent.request("made/up")
    got, ours = await scrape(gateway), {"tenant": tenant.name}
    assert got.by("result", "calls_total", **ours, server="main", method="tools/call") == {
        "ok": 2,
        "error": 1,
        "BLOCKED": 1,
        "CONFIRMATION_REQUIRED": 1,
    }
    assert got.sum("findings_total", **ours, category="secret") == 1
    assert got.sum("server_duration_seconds_count", **ours) == 3
    assert got.sum("server_duration_seconds_bucket", **ours, le="+Inf") == 3
    whole = got.sum("call_duration_seconds_sum", **ours)
    assert 0 < got.sum("server_duration_seconds_sum", **ours) < whole
    assert got.sum("approvals_pending", **ours) == got.sum("server_up", **ours) == 1
    assert got.sum("audit_seq", **ours) == tenant.records()[-1]["seq"]
    assert got.sum("database_up") == got.sum("workers") == 1
    assert "made/up" not in got.text


async def test_metrics_count_requests_that_never_became_a_call(gateway, tenant, agent):
    before = (await scrape(gateway)).by("status", "requests_refused_total", tenant="")
    assert (await replace(agent, key="wrong").call("read")).status == 401
    assert [(await agent.post("{")).status for _ in range(2)] == [400, 400]
    assert (await agent.request("subscriptions/listen", {"notifications": 1})).status == 200
    assert (await agent.call("write")).code == "CONFIRMATION_REQUIRED"
    got = await scrape(gateway)
    assert got.sum("requests_refused_total", tenant="", status="401") == before.get("401", 0) + 1
    own = await scrape(gateway, tenant.token)
    assert own.by("tenant", "requests_refused_total") == {tenant.name: 2}
    assert own.by("status", "requests_refused_total") == {"400": 2}


async def test_a_call_counts_as_running_until_its_client_leaves(gateway, tenant, agent, server):
    call = asyncio.create_task(agent.call("read", {"gate": "never"}))
    await eventually(server.calls)
    assert (await scrape(gateway)).sum("calls_running") == 1
    call.cancel()
    await eventually(lambda: logged(gateway, tenant=tenant.name, result="cancelled"))
    got = await scrape(gateway)
    assert got.by("result", "calls_total", tenant=tenant.name) == {"cancelled": 1}
    assert got.sum("calls_running") == 0


async def test_a_tenant_with_nothing_waiting_shows_zero(gateway, tenant, agent):
    got = await scrape(gateway)
    assert got.sum("approvals_pending", tenant=tenant.name) == 0
    assert got.sum("notifications_waiting", tenant=tenant.name) == 0


@pytest.mark.promise(6)
async def test_metrics_are_for_the_operator_and_for_each_tenant_its_own(
    gateway, tenant, other_tenant, agent
):
    await agent.call("read")
    other_tenant.add_agent()
    tenant.add_user("mia", "member")
    member = gateway.run("token", "create", "mia")
    for token, status in (("", 401), (TOKEN[:-1], 401), (agent.key, 401), (member, 403)):
        headers = {"authorization": f"Bearer {token}".strip()}
        answer = await http.request("GET", f"{gateway.url}/metrics", headers=headers)
        assert (answer.status, "doorward_" in answer.body) == (status, False)
    assert (await scrape(gateway, tenant.token)).sum("calls_total") == 1
    theirs = await scrape(gateway, other_tenant.token)
    assert {sample.labels.get("tenant") for sample in theirs.samples} == {other_tenant.name}


async def test_the_log_names_the_call_that_the_audit_trail_does(gateway, tenant, agent):
    await agent.call("read", {"drop": True, "note": "kept out of the log"})
    (record,) = tenant.records(event="call")
    warning, line = logged(gateway, call_id=record["call_id"])
    assert (warning["level"], warning["logger"]) == ("WARNING", "proxy.pipeline.delivery")
    assert (line["agent"], line["tool"]) == ("bot", "main/read")
    assert (line["message"], line["result"]) == ("call", "UPSTREAM_UNAVAILABLE")
    assert "kept out" not in gateway.log()


@pytest.mark.parametrize("place", ["meta", "headers"])
async def test_a_call_joins_its_clients_trace(tenant, agent, collector, place):
    trace, parent = secrets.token_hex(16), secrets.token_hex(8)
    context = {place: {"traceparent": f"00-{trace}-{parent}-01"}}
    await agent.call("read", {"note": "kept out of the trace"}, **context)

    def spans():
        found = [span for span in collector.spans if span.trace_id.hex() == trace]
        return len(found) == 2 and found

    upstream, whole = await eventually(spans)
    assert (whole.name, whole.parent_span_id.hex()) == ("tools/call main/read", parent)
    assert upstream.parent_span_id == whole.span_id
    assert whole.start_time_unix_nano < upstream.start_time_unix_nano
    assert upstream.start_time_unix_nano < upstream.end_time_unix_nano < whole.end_time_unix_nano
    attributes = {pair.key: pair.value.string_value for pair in whole.attributes}
    assert attributes["doorward.call_id"] == tenant.records(event="call")[0]["call_id"]
    assert "kept out" not in f"{whole}{upstream}"


async def test_a_malformed_trace_context_does_not_harm_the_call(agent):
    for traceparent in ("", "00-x", 7, ["a"]):
        assert (await agent.call("read", meta={"traceparent": traceparent})).code is None


def test_a_worker_loads_neither_library_until_it_is_needed(gateway):
    env = gateway.env | {"DOORWARD_TRACES_URL": ""}
    code = "import sys, doorward.serving.server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=env, text=True)
    assert "doorward.operations.monitoring" in loaded.split()
    assert not {"opentelemetry.sdk", "prometheus_client"} & set(loaded.split())
