"""Flow marks in the database: set by what an agent reads, ended by idleness or by a person."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from governance.access import separation
from governance.access.roles import Right, agents_for, is_named, may
from governance.audit.changes import Actor, record
from governance.errors import Conflict, Forbidden
from governance.flow import lookup
from governance.flow.lookup import IDLE, Held
from governance.models import Agent, Mark
from governance.policy.schema import PolicySpec

TOUCH_EVERY = timedelta(seconds=1)
KEPT = timedelta(days=1)
"""A lapsed mark's row waits this long for a call that began before it lapsed."""


def live(agent: Agent) -> QuerySet[Mark]:
    return agent.marks.filter(active_at__gt=timezone.now() - IDLE)


def current(agent_id: int, session: str, since: datetime) -> dict[str, str]:
    """The marks that a call which began at `since` meets, each with its source."""
    return lookup.sources(_met(agent_id, session, since, touch=False))


def keep_alive(agent_id: int, session: str, since: datetime) -> dict[str, str]:
    """Like `current`, and counts the call as activity."""
    return lookup.sources(_met(agent_id, session, since, touch=True))


def leave(agent_id: int, session: str, since: datetime, sources: Mapping[str, str]) -> None:
    """Set marks, by label. One that is already set keeps its first source."""
    held = {m.label for m in _met(agent_id, session, since, touch=True) if m.session == session}
    now = timezone.now()
    for label in sources.keys() - held:
        fresh = {"source": sources[label], "set_at": now, "active_at": now}
        Mark.objects.update_or_create(fresh, agent_id=agent_id, session=session, label=label)


def _met(agent_id: int, session: str, since: datetime, touch: bool) -> list[Held]:
    """Newest first. This runs twice for every call, where the ORM would cost more than the rest."""
    now, stored = timezone.now(), connection.ops.adapt_datetimefield_value
    only = lookup.sessions_met(session)
    met = "agent_id = %s AND active_at > %s" + (" AND session IN (%s, %s)" if only else "")
    values = [agent_id, stored(since - IDLE), *only]
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT session, label, source, active_at < %s FROM governance_mark "
            f"WHERE {met} ORDER BY set_at DESC",
            [stored(now - TOUCH_EVERY), *values],
        )
        rows = cursor.fetchall()
        if touch and any(stale for *_, stale in rows):
            update = f"UPDATE governance_mark SET active_at = %s WHERE {met}"
            cursor.execute(update, [stored(now), *values])
    return [Held(*row[:3]) for row in rows]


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
