"""Conversations, as a client's hooks tell of them. A change runs in the writer's transaction.

MCP names no conversation. So a hook announces each call to the gateway just before it is made.
"""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from governance.audit import chain, records
from governance.db import housekeeping
from governance.flow.lookup import CONVERSATION
from governance.models import Announcement, Conversation, Mark

BEFORE_ALL = 0
"""What the mark of a list of resources `precedes`, until a model is shown such a list."""
ANNOUNCED_FOR = timedelta(hours=2)
"""The client may first ask its user, and a call that waits for a person is decided again."""


def begin(tenant: str, agent: str, agent_id: int, session: str, client: str, is_new: bool) -> None:
    """Only the first word on a conversation counts, so none can be declared new a second time."""
    told = {"client": client, "is_new": is_new}
    row, is_first = Conversation.objects.get_or_create(told, agent_id=agent_id, session=session)
    if is_first:
        Mark.objects.filter(agent=agent_id, precedes=None).update(precedes=row.pk)
        event = "conversation.started" if is_new else "conversation.resumed"
        details = {"client": client}
        chain.append([records.entry(tenant, event, agent=agent, session=session, details=details)])


def marks_met(agent_id: int, sessions: set[str]) -> Q:
    """In a new conversation: its own, and those left over MCP since it began. In any other, all."""
    known = Conversation.objects.filter(agent=agent_id, session__in=sessions, is_new=True)
    if len(ids := list(known.values_list("pk", flat=True))) < len(sessions):
        return Q()
    since = Q(precedes=None) | Q(precedes__gt=min(ids))
    return Q(session__in=sessions) | (since & ~Q(session__startswith=CONVERSATION))


def show_lists(agent_id: int) -> None:
    """A list's mark may be one with an older read's, so all that came over MCP count again."""
    Mark.objects.filter(agent=agent_id).exclude(precedes=None).update(precedes=None)


def announce(agent_id: int, session: str, digest: str) -> None:
    Announcement.objects.create(agent_id=agent_id, session=session, digest=digest)


def withdraw(agent_id: int, session: str, digest: str) -> None:
    alike = Announcement.objects.filter(digest=digest, agent=agent_id, session=session)
    if oldest := alike.order_by("pk").first():
        oldest.delete()


def announcing(agent_id: int, digest: str) -> set[str]:
    """The conversations that are about to make a call with these arguments."""
    alike = Announcement.objects.filter(digest=digest, agent=agent_id)
    recent = alike.filter(made_at__gt=timezone.now() - ANNOUNCED_FOR)
    return set(recent.values_list("session", flat=True))


def announces_any(agent_id: int) -> bool:
    return Announcement.objects.filter(agent=agent_id).exists()


def forget_old_announcements() -> None:
    housekeeping.delete(Announcement.objects.filter(made_at__lt=timezone.now() - ANNOUNCED_FOR))
