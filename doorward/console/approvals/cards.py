"""One approval as a person is shown it, on the queue or on its own page."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Length
from django.utils import timezone

from doorward.console.approvals import live, sent
from doorward.console.pins.display import explained
from governance.access.roles import records_for
from governance.approvals import decisions, grants
from governance.audit import records
from governance.audit.search import Search
from governance.decide.confirmation import DOES_MORE
from governance.detect.engine import Finding
from governance.jsontext import Json
from governance.masks import revealing
from governance.models import Approval, Grant, Record, User
from governance.policy.patterns import CLIENT
from toolregistry.models import Version

GRANTS = {900: "15 minutes", 3600: "1 hour", 28800: "8 hours"}
QUEUE_BYTES = 16_000
"""A larger call is shown only on its own page, which keeps the queue quick to load."""
QUEUE_CHARACTERS = 400
"""How much of a server's description the queue shows. The call's own page shows all of it."""
RECENT_CALLS = 4


def without_arguments(approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    """Arguments may be megabytes, and are read only when they are shown."""
    heavy = ("sealed_params", "sealed_meta", "sealed_preview", "recorded_args")
    return approvals.select_related("tenant", "agent__tenant", "agent__policy", "previous").defer(
        *heavy, *(f"previous__{column}" for column in heavy)
    )


def card(approval: Approval, user: User, *, whole: bool = False) -> dict[str, Any]:
    terms = decisions.terms(approval)
    pending = approval.status == Approval.Status.PENDING
    votes = decisions.counted(approval) if pending else list(approval.votes.select_related("user"))
    shown = sent.shown(approval, whole) if whole or _is_short(approval) else None
    brief, left_out = ({}, []) if shown else approval.brief
    cannot_approve = decisions.cannot_approve(approval, user)
    has_voted = decisions.awaits_others(user, votes, terms.approvers)
    recent, grant = _recent_calls(approval), _grant(approval)
    return {
        "sent": shown,
        "brief": brief,
        "left_out": left_out,
        "approval": approval,
        "whole": whole,
        "status": approval.current_status,
        "seconds_left": max(0, int((approval.expires_at - timezone.now()).total_seconds())),
        "reasons": [said for said in approval.reasons if said != DOES_MORE],  # The summary says it.
        "votes": votes,
        "grant": grant,
        "wanted_grant": not pending
        and all(v.approves for v in votes)
        and any(v.grant_seconds for v in votes),
        "version": live.version_of(
            approval, approval.votes.count(), bool(grant and grant["row"].status == "active")
        ),
        "may_reopen": decisions.may_reopen(approval, user),
        "needed": terms.approvers,
        "cannot_approve": cannot_approve,
        "may_approve": shown and not (cannot_approve or has_voted),
        "may_deny": not decisions.cannot_deny(approval, user),
        "grants": _lengths(terms.max_grant_seconds) if approval.does.scopes else [],
        "masked_results": [] if pending else revealing.results_for(user).filter(approval=approval),
        "max_reason": decisions.MAX_REASON,
        "findings": explained([Finding(**found) for found in approval.findings]),
        "pinned": _pinned(approval, shown.names if shown else (), whole),
        "runs_in_client": approval.server == CLIENT,
        "recent": recent,
        "reads_records": recent and records_for(user).filter(pk=recent[0].pk).exists(),
    }


def _is_short(approval: Approval) -> bool:
    size = Length("sealed_params") + Length("sealed_meta")
    row = Approval.objects.filter(pk=approval.pk).annotate(size=size)
    return row.filter(size__lte=QUEUE_BYTES, parts=None).exists()


def _grant(approval: Approval) -> dict[str, Any] | None:
    """The grant that was given with it, as it stands now."""
    if (grant := Grant.objects.filter(approval=approval).first()) is None:
        return None
    seconds = min(approval.votes.values_list("grant_seconds", flat=True), default=0)
    return {"row": grant, "length": _duration(seconds), "counts": grants.counts(grant)}


def _lengths(longest: int) -> list[tuple[int, str]]:
    """The grant lengths to offer. If the policy allows none of the usual ones, its maximum."""
    offered = [seconds for seconds in GRANTS if seconds <= longest] or [longest]
    return [(seconds, _duration(seconds)) for seconds in offered if seconds]


def _duration(seconds: int) -> str:
    return GRANTS.get(seconds, f"{seconds:,} seconds" if seconds else "")


def _pinned(approval: Approval, given: Iterable[str], whole: bool) -> dict[str, Any] | None:
    version = Version.objects.filter(
        pin__server__tenant=approval.tenant_id, pin__server__name=approval.server, hash=approval.pin
    ).first()
    if version is None:
        return None
    definition, limit = version.definition, None if whole else QUEUE_CHARACTERS
    is_vague = all(effect.type == "server" for effect in approval.does.effects)
    texts = [
        ("", _at(definition, "description")),
        *((n, _at(definition, "inputSchema", "properties", n, "description")) for n in given),
    ]
    return {
        "texts": [
            (name, text[:limit], len(text) - len(text[:limit]))
            for name, text in texts
            if isinstance(text, str) and text
        ],
        "destroys": is_vague and _at(definition, "annotations", "destructiveHint") is True,
        "findings": explained([Finding(**found) for found in version.findings]),
    }


def _at(value: Json, *keys: str) -> Json:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _recent_calls(approval: Approval) -> list[Record]:
    """A card shows only tool and outcome: an approver may lack the right to read records."""
    trail = {"tenant": approval.tenant.name, "agent": approval.agent.name}
    # Some records are of listings, which name no tool.
    ids = Search([trail], {"event": "call"}, until=approval.created_at).ids(10 * RECENT_CALLS)
    calls = Record.objects.filter(id__in=ids).exclude(tool="").order_by("-id")[:RECENT_CALLS]
    return [call for call in records.load(calls) if isinstance(call.ts, datetime)]
