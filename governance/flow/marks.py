"""Flow marks: set by what an agent reads, ended by idleness or by a person.

A `session` of "" means the whole agent. Such a call meets every mark, and leaves its own for all.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from governance.accounts.roles import Right, agents_for, may
from governance.audit.changes import Actor, record
from governance.errors import Conflict, Forbidden
from governance.models import Agent, Mark
from governance.policy.schema import PolicySpec

IDLE = timedelta(minutes=30)
KEPT = timedelta(days=1)
"""A lapsed mark's row waits this long for a call that began before it lapsed."""


def live(agent: Agent) -> QuerySet[Mark]:
    return agent.marks.filter(active_at__gt=timezone.now() - IDLE)


def keep_alive(agent_id: int, session: str, since: datetime) -> dict[str, str]:
    """Count a call that began at `since` as activity. Returns its marks, each with its source."""
    marks = Mark.objects.filter(agent=agent_id, active_at__gt=since - IDLE)
    if session:
        marks = marks.filter(session__in=("", session))
    rows = list(marks.order_by("-set_at").values_list("id", "label", "source"))
    if rows:
        Mark.objects.filter(id__in=[row[0] for row in rows]).update(active_at=timezone.now())
    return {label: source for _, label, source in rows}


def leave(agent_id: int, session: str, since: datetime, sources: Mapping[str, str]) -> None:
    """Set marks, by label. One that is already set keeps its first source."""
    keep_alive(agent_id, session, since)
    if not sources:
        return
    now, own = timezone.now(), Mark.objects.filter(agent=agent_id, session=session)
    held = set(own.filter(active_at__gt=since - IDLE).values_list("label", flat=True))
    for label in sources.keys() - held:
        fresh = {"source": sources[label], "set_at": now, "active_at": now}
        Mark.objects.update_or_create(fresh, agent_id=agent_id, session=session, label=label)


def may_clear(agent: Agent, actor: Actor) -> bool:
    """Clearing lets the next outbound call go unasked, so it takes what approving that call would.

    An admin may too, who could as well change the policy.
    """
    if not agents_for(actor, Right.DECIDE).filter(pk=agent.pk).exists():
        return False
    if isinstance(actor, str) or may(actor, agent.tenant, Right.MANAGE):
        return True
    terms = PolicySpec.model_validate(agent.policy.spec).approval
    named = actor.username in terms.who or actor.groups.filter(name__in=terms.who).exists()
    barred = agent.owner == actor.username and not terms.owner_may_approve
    return terms.approvers == 1 and (named or not terms.who) and not barred


@transaction.atomic
def clear(agent: Agent, *, by: Actor) -> None:
    """A person says that the agent's conversation is over. Calls that wait go on waiting."""
    if not may_clear(agent, by):
        raise Forbidden(f"{by} cannot approve the calls of {agent} alone, so cannot clear it")
    cleared = dict(live(agent).order_by("-set_at").values_list("label", "source"))
    if not cleared:
        raise Conflict(f"{agent} has no marks")
    agent.marks.all().delete()
    record(agent.tenant, "flow.cleared", by, agent=agent.name, details={"marks": cleared})


def forget_lapsed() -> None:
    Mark.objects.filter(active_at__lt=timezone.now() - KEPT).delete()
