"""Reading the part of a snapshot that access tokens need."""

from collections.abc import Mapping

from governance.identity import people
from governance.models import Agent, User
from proxy.snapshot.config import AgentView, Directory, Enrolled


def load_directory(agents: Mapping[int, AgentView]) -> Directory:
    if not (identities := people.identities()):
        return Directory()
    made = Agent.objects.exclude(subject="")
    rows = made.values_list("id", "issuer", "subject", "policy__name", "owner", "issued")
    accounts = User.objects.exclude(subject="").values_list("issuer", "subject", "username")
    return Directory(
        identities=identities,
        enrolled={
            (agents[id].tenant.name, issuer, subject): Enrolled(agents[id], policy, owner, issued)
            for id, issuer, subject, policy, owner, issued in rows
        },
        people={(issuer, subject): name for issuer, subject, name in accounts},
        disabled=frozenset(User.objects.filter(is_active=False).values_list("username", flat=True)),
    )
