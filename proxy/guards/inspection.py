"""Stops or redacts a request, by what the detectors find in it."""

from proxy import inspecting
from proxy.call import Call
from proxy.guards import pin
from toolregistry.wire import eras


def check(call: Call) -> None:
    if call.pin and inspecting.objections(call.agent, call.pin):
        raise pin.quarantined(call, "flagged")
    # A pinned name was read with its definition, and the next guard opens the state that we sealed.
    unread = ("name", "requestState") if "name" in call.params and call.pin else ("requestState",)
    given = eras.without(call.params, *unread)
    passed = inspecting.screened(call, given, "request")
    if passed is not given:
        call.params = {key: call.params[key] for key in unread if key in call.params} | passed
