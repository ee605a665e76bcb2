"""The guards, in order. Each looks at a call and may refuse it; none charges, waits or stores."""

import logging
from collections.abc import Callable, Iterable
from typing import NamedTuple

from proxy.call.state import Call
from proxy.guards import (
    budget,
    confirmation,
    continuation,
    flow,
    inspection,
    markers,
    pause,
    pin,
    rate,
    rules,
    sandbox,
    scope,
    validation,
)
from proxy.refusals import Refusal, gateway_unavailable

logger = logging.getLogger(__name__)


class Guard(NamedTuple):
    name: str
    check: Callable[[Call], None]
    binds_monitor: bool = False


GUARDS = (
    Guard("scope", scope.check, binds_monitor=True),
    Guard("pause", pause.check, binds_monitor=True),
    Guard("budget", budget.check),
    Guard("rate", rate.check),
    Guard("pin", pin.check, binds_monitor=True),
    Guard("markers", markers.check),
    Guard("validation", validation.check),
    Guard("sandbox", sandbox.check, binds_monitor=True),
    Guard("inspection", inspection.check),
    Guard("continuation", continuation.check, binds_monitor=True),
    Guard("rules", rules.check),
    Guard("flow", flow.check),
    Guard("confirmation", confirmation.check),
)


def decide(call: Call, guards: Iterable[Guard] = GUARDS) -> None:
    """Raise the first refusal. Under `monitor`, most are noted for the record instead."""
    for guard in guards:
        try:
            guard.check(call)
        except Refusal as refusal:
            refusal.guard = guard.name
            if call.enforcing or guard.binds_monitor:
                raise
            call.would(guard.name, refusal.code)
        except Exception as error:
            logger.exception("the %s guard failed on call %s", guard.name, call.id)
            failure = gateway_unavailable()
            failure.guard = guard.name
            raise failure from error
