"""Telling metrics, traces and the log of calls. They only watch: none can change a call's end."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from contextvars import ContextVar

from governance.jsontext import Object
from proxy.call.state import Call
from proxy.guards import scope
from proxy.refusals import Refusal
from toolregistry.wire.messages import Reply

logger = logging.getLogger(__name__)

Observer = Callable[[Call, str, float], None]
"""Takes a call, its result and its seconds. A result is `ok`, `error`, `cancelled` or a code."""

_current: ContextVar[list[Call]] = ContextVar("call")
"""A list, to be emptied: a task that a call starts inherits this, and may outlive the call."""


class Observers(list[Observer]):
    def __init__(self) -> None:
        self.running = 0
        self.turned_away = Counter[tuple[str, str]]()
        """Requests that never became a call, by tenant, if that is known, and HTTP status."""
        self.of_refusals: list[Callable[[Object], None]] = []
        """Each takes the record of such requests."""

    def begin(self, call: Call) -> None:
        self.running += 1
        _current.set([call])

    def end(self, call: Call, ending: Reply | Refusal | None) -> None:
        """`ending` is what the client is told, or None if it has left."""
        self.running -= 1
        if ending is None:
            result = "cancelled"
        elif isinstance(ending, Refusal):
            result = ending.code
        else:
            failed = "error" in ending or ending["result"].get("isError") is True
            result = "error" if failed else "ok"
        seconds = time.monotonic() - call.started
        for observer in self:
            try:
                observer(call, result, seconds)
            except Exception:
                logger.exception("an observer of calls failed")
        _current.get([]).clear()

    def refused(self, entry: Object) -> None:
        for observer in self.of_refusals:
            observer(entry)


def current_call() -> Call | None:
    return next(iter(_current.get([])), None)


def method_of(call: Call) -> str:
    """One of a few names, whatever the client sent."""
    if call.local:
        return call.via
    return call.method if call.method in scope.GOVERNED else "other"


def tool_of(call: Call) -> str:
    """Empty unless it names a clean pin, since any other name may hold anything."""
    return call.subject if call.pin and not call.pin.findings else ""
