"""One real client and one server: the same steps directly and through `/mcp/<server>`."""

import asyncio

from tests.conformance.comparison import across_eras, comparable, differences, label, numbered
from tests.conformance.programs import PATIENCE_SECONDS


async def compare(client, server, direct_spec, agent, folder):
    """How many steps were played, and the faults."""
    steps = [step for step in server.steps if step.brief or not client.brief]
    proxied_spec = {"url": f"{agent.gateway.url}/mcp/{server.name}", "key": agent.key}
    runs = []
    for way, spec in (("directly", direct_spec), ("through Doorward", proxied_spec)):
        await asyncio.to_thread(server.rewind)
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                runs.append(await client.play(spec, steps, folder))
        except Exception as error:
            return len(steps), [f"the client broke off {way}: {error!r}"]
    direct, proxied = (numbered(_answers(steps, outcomes)) for outcomes in runs)
    if client.brief:  # It answers no questions, and pins are read as by a client that does.
        listed = proxied["tools/list #1"][-1]["result"]
        listed["tools"] = [t for t in listed["tools"] if t["name"] not in server.conditional]
    return len(steps), [*_surprises(steps, runs[0]), *differences(direct, proxied)]


def _answers(steps, outcomes):
    for step, messages in zip(steps, outcomes, strict=True):
        kept = [across_eras(comparable(step.method, m)) for m in messages if not _by_the_clock(m)]
        yield label(step.method, step.params), kept


def _by_the_clock(message):
    """A server asks for roots in no particular step. Its later results show what it was told."""
    logged = str(message.get("params", {}).get("data"))
    return message.get("method") == "roots/list" or logged.startswith("Roots updated")


def _surprises(steps, outcomes):
    for step, (*_, last) in zip(steps, outcomes, strict=True):
        if step.fails != ("error" in last or last["result"].get("isError", False)):
            verb = "succeeds" if step.fails else "fails"
            yield f"{label(step.method, step.params)} {verb} even directly: {last}"
