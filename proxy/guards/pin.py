"""Only a definition that someone approved, and that the server still offers, can be used."""

from governance.text import printable
from proxy.call.state import Call
from proxy.refusals import Refusal
from toolregistry.pins.findings import RUG_PULL

WHY = {
    "waiting": "has not been approved yet",
    "changed": "has changed since it was approved",
    "rejected": "was rejected by a reviewer",
    "flagged": "has a definition that the detectors flag",
    "invalid": "has a definition that cannot be used",
}


def check(call: Call) -> None:
    if call.pin and not call.pin.served:
        raise quarantined(call, call.pin.status)


def quarantined(call: Call, status: str) -> Refusal:
    name = printable(call.subject, 300)
    findings = [*(call.pin.findings if call.pin else ()), *[RUG_PULL] * (status == "changed")]
    call.note(findings)
    return Refusal(
        "TOOL_QUARANTINED",
        f"{name} {WHY[status]}. It cannot be used until an admin of Doorward clears it.",
        guard="pin",
        tool=name,
        status=status,
        findings=[finding._asdict() for finding in findings],
    )
