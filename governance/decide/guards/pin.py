"""Only a definition that someone approved, and that the server still offers, can be used."""

from governance.decide.inputs import Facts, Pin, Request
from governance.decide.verdicts import PASS, Deny, Verdict
from governance.detect import Finding
from governance.text import printable

RUG_PULL = Finding("pin.changed", "rug_pull", "critical", "definition")
WHY = {
    "waiting": "has not been approved yet",
    "changed": "has changed since it was approved",
    "rejected": "was rejected by a reviewer",
    "flagged": "has a definition that the detectors flag",
    "invalid": "has a definition that cannot be used",
}


def check(request: Request, facts: Facts) -> Verdict:
    return quarantined(facts.pin, facts.pin.status) if facts.pin and not facts.pin.served else PASS


def quarantined(pin: Pin, status: str) -> Deny:
    name = printable(pin.subject, 300)
    findings = (*pin.findings, RUG_PULL) if status == "changed" else pin.findings
    return Deny(
        "TOOL_QUARANTINED",
        f"{name} {WHY[status]}. It cannot be used until an admin of Doorward clears it.",
        {"tool": name, "status": status, "findings": [found._asdict() for found in findings]},
        findings=findings,
    )
