"""Only a definition that someone approved, and that the server still offers, can be used."""

from governance.text import printable
from proxy.call import Call
from proxy.refusals import Refusal

WHY = {
    "waiting": "has not been approved yet",
    "changed": "has changed since it was approved",
    "rejected": "was rejected by a reviewer",
    "invalid": "has a definition that cannot be used",
}


def check(call: Call) -> None:
    if call.pin and not call.pin.served:
        raise quarantined(call, call.pin.status)


def quarantined(call: Call, status: str) -> Refusal:
    name = printable(call.subject, 300)
    message = f"{name} {WHY[status]}. It cannot be used until an admin of Doorward pins it."
    return Refusal("TOOL_QUARANTINED", message, guard="pin", tool=name, status=status)
