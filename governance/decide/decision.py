"""The one decision on a request."""

import logging
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from governance.decide import confirmation, texts
from governance.decide.effects import effects_of
from governance.decide.guards import GUARDS, Guard
from governance.decide.inputs import Facts, Request
from governance.decide.verdicts import PASS, Ask, Deny, Rewrite, Verdict
from governance.detect import Finding

logger = logging.getLogger(__name__)

UNAVAILABLE = Deny(
    "GATEWAY_UNAVAILABLE",
    texts.unavailable(),
    {"retry_after_ms": texts.RETRY_AFTER_MS},
    failed=True,
)


class Decision(NamedTuple):
    verdicts: Mapping[str, Verdict]
    """By guard, in order. A guard that was not reached has none."""
    request: Request
    """As the server will receive it, with its effects unless it was denied before they mattered."""
    denials: tuple[str, ...]
    """The guards whose `Deny` is enforced."""
    enforcing: bool
    remarks: Mapping[str, Verdict]
    """The verdicts that say more than `PASS`, which for most calls is none."""
    ask: Ask | None = None
    """Why the call must wait for consent, if it must."""
    waiver: str = ""
    """The rule that lets the call write without approval."""
    findings: tuple[Finding, ...] = ()

    @property
    def denial(self) -> tuple[str, Deny] | None:
        """The guard that stops the call, and its verdict."""
        if self.denials and isinstance(verdict := self.verdicts[self.denials[0]], Deny):
            return self.denials[0], verdict
        return None

    @property
    def words(self) -> dict[str, str]:
        """The verdicts as records keep them."""
        words = dict.fromkeys(self.verdicts, "pass")
        for guard in self.remarks:
            words[guard] = self.word(guard)
        return words

    def word(self, guard: str) -> str:
        match self.verdicts[guard]:
            case Deny():
                return "deny" if guard in self.denials else "would deny"
            case Ask():
                return "ask" if self.enforcing else "would ask"
            case Rewrite() if self.enforcing:
                return "rewrite"
        return "waive" if guard == confirmation.NAME and self.waiver else "pass"


def decide(
    request: Request, facts: Facts, guards: Iterable[Guard] = GUARDS, *, thorough: bool = False
) -> Decision:
    """Deny beats Ask, no guard can take back another's Ask, and a guard that raises denies.

    The first denial ends it, unless it is `thorough`. Under `monitor`, most are only noted.
    """
    enforcing = facts.policy.enforcing
    verdicts: dict[str, Verdict] = {}
    remarks: dict[str, Verdict] = {}
    denials: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    for name, check, binds_monitor, reads_effects in guards:
        try:
            if reads_effects and not request.effects:
                request = request._replace(effects=effects_of(request, facts))
            verdict = verdicts[name] = check(request, facts)
        except Exception:
            logger.exception("the %s guard failed", name)
            verdict = verdicts[name] = UNAVAILABLE
        if verdict is PASS:
            continue
        remarks[name] = verdict
        findings += verdict.findings
        if isinstance(verdict, Deny):
            if enforcing or binds_monitor or verdict is UNAVAILABLE:
                denials += (name,)
                if not thorough or verdict.code == "OUT_OF_SCOPE":
                    break
        elif enforcing and isinstance(verdict, Rewrite | Ask) and verdict.body is not None:
            request = request._replace(body=verdict.body)
    if denials:
        return Decision(verdicts, request, denials, enforcing, remarks, findings=findings)
    last = verdicts[confirmation.NAME] = confirmation.check(request, facts, remarks.values())
    if last is not PASS:
        remarks[confirmation.NAME] = last
    denials = (confirmation.NAME,) if isinstance(last, Deny) else ()
    ask = last if isinstance(last, Ask) and enforcing else None
    return Decision(verdicts, request, denials, enforcing, remarks, ask, last.rule, findings)
