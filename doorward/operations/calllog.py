"""Calls in the log: a line for each, and its id on whatever else is logged while it runs."""

import logging

from governance.jsontext import Object
from proxy import observers

logger = logging.getLogger("doorward.calls")


def attach(watching: observers.Observers) -> None:
    for handler in logging.getLogger().handlers:
        handler.addFilter(_name_the_call)
    if logger.isEnabledFor(logging.INFO):
        watching.append(_log_call)
        watching.of_refusals.append(_log_refusal)


def _name_the_call(record: logging.LogRecord) -> bool:
    if call := observers.current_call():
        agent = call.agent
        record.call = {"call_id": call.id, "tenant": agent.tenant.name, "agent": agent.name}
    return True


def _log_call(ended: observers.Ended) -> None:
    fields = {
        "method": ended.method,
        "tool": ended.tool,
        "result": ended.result,
        "duration_ms": round(ended.seconds * 1000, 3),
    }
    logger.info("call", extra={"fields": fields})


def _log_refusal(entry: Object) -> None:
    fields = {"tenant": entry["tenant"], "agent": entry["agent"], "result": entry["code"]}
    fields |= {name: entry["details"][name] for name in ("status", "requests")}
    logger.info("refused", extra={"fields": fields})
