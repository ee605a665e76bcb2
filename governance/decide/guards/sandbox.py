"""Where nothing confines a stdio server, a call may not point it at Doorward's home."""

from governance.decide.inputs import Facts, Request
from governance.decide.verdicts import PASS, Deny, Verdict

PROTECTED = Deny(
    "PROTECTED_PATH",
    "The call did not run: it names a path in Doorward's own home. Do not repeat it.",
)


def check(request: Request, facts: Facts) -> Verdict:
    names_home = facts.server.names_home if facts.server and not request.local else None
    return PROTECTED if names_home and names_home(list(request.content.values())) else PASS
