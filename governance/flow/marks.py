"""Flow marks: set by what an agent reads, ended by idleness or by a person.

A `session` of "" means the whole agent. Such a call meets every mark, and leaves its own for all.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from governance.access import separation
from governance.access.roles import Right, agents_for, is_named, may
from governance.audit.changes import Actor, record
from governance.errors import Conflict, Forbidden
from governance.models import Agent, Mark
from governance.policy.schema import PolicySpec

IDLE = timedelta(minutes=30)
TOUCH_EVERY = timedelta(seconds=1)
KEPT = timedelta(days=1)
"""A lapsed mark's row waits this long for a call that began before it lapsed."""


def live(agent: Agent) -> QuerySet[Mark]:
    return agent.marks.filter(active_at__gt=timezone.now() - IDLE)


def keep_alive(agent_id: int, session: str, since: datetime) -> dict[str, str]:
    """Count a call that began at `since` as activity. Returns its marks, each with its source."""
    return {label: source for _, label, source in _touch(agent_id, session, since)}


def leave(agent_id: int, session: str, since: datetime, sources: Mapping[str, str]) -> None:
    """Set marks, by label. One that is already set keeps its first source."""
    held = {label for its, label, _ in _touch(agent_id, session, since) if its == session}
    now = timezone.now()
    for label in sources.keys() - held:
        fresh = {"source": sources[label], "set_at": now, "active_at": now}
        Mark.objects.update_or_create(fresh, agent_id=agent_id, session=session, label=label)


def _touch(agent_id: int, session: str, since: datetime) -> list[tuple[str, str, str]]:
    """The session, label and source of each mark that a call meets, newest first.

    This runs twice for every call, where the ORM would cost more than the rest of it.
    """
    now, stored = timezone.now(), connection.ops.adapt_datetimefield_value
    met = "agent_id = %s AND active_at > %s" + (" AND session IN ('', %s)" if session else "")
    values = [agent_id, stored(since - IDLE), *filter(None, [session])]
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT session, label, source, active_at < %s FROM governance_mark "
            f"WHERE {met} ORDER BY set_at DESC",
            [stored(now - TOUCH_EVERY), *values],
        )
        rows = cursor.fetchall()
        if any(stale for *_, stale in rows):
            touch = f"UPDATE governance_mark SET active_at = %s WHERE {met}"
            cursor.execute(touch, [stored(now), *values])
    return [row[:3] for row in rows]


def may_clear(agent: Agent, actor: Actor) -> bool:
    """Clearing lets the next outbound call go unasked, so it takes what approving that call would.

    An admin may too, who could as well change the policy.
    """
    if not agents_for(actor, Right.DECIDE).filter(pk=agent.pk).exists():
        return False
    if isinstance(actor, str) or may(actor, agent.tenant, Right.MANAGE):
        return True
    terms = PolicySpec.model_validate(agent.policy.spec).approval
    barred = not terms.owner_may_approve and separation.may_be_owner(actor, agent)
    return terms.approvers == 1 and is_named(actor, terms.who) and not barred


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
