"""Comparing revisions, and going back to one."""

import difflib
from contextlib import suppress

from django.db import transaction

from doorward.config.apply import Edit, Report, apply
from doorward.config.credentials import Credentials
from doorward.config.differences import KINDS, OWN_KEYS
from doorward.config.export import export, section
from doorward.config.parts import Stale
from governance.access.roles import Right, is_operator, require
from governance.audit.changes import Actor, record
from governance.db.locks import lock_tenant
from governance.errors import Problem
from governance.jsontext import Object, dotted
from governance.models import Revision, Tenant
from governance.policy import document
from governance.policy.document import PolicyError
from governance.text import printable, suggestion
from governance.vault import BrokenSeal


def find(number: int) -> Revision:
    if found := Revision.objects.select_related("tenant").filter(pk=number).first():
        return found
    raise Problem(f"there is no revision {number}")


def latest(tenant: Tenant) -> int | None:
    return tenant.revisions.order_by("pk").values_list("pk", flat=True).last()


def before(revision: Revision) -> Revision | None:
    return revision.tenant.revisions.filter(pk__lt=revision.pk).order_by("pk").last()


def summary(revision: Revision, shown: int = 3) -> str:
    more = len(revision.changes) - shown
    return "; ".join(revision.changes[:shown] + [f"and {more:,} more"] * (more > 0))


def diff(old: str, new: str) -> list[str]:
    """A unified diff, each of whose hunks is headed by the keys that lead to its first change."""
    was, now, lines = old.splitlines(), new.splitlines(), []
    for hunk in difflib.SequenceMatcher(None, was, now, autojunk=False).get_grouped_opcodes():
        kind, left, _, right, _ = next(step for step in hunk if step[0] != "equal")
        place = _keys_above(was, left) if kind == "delete" else _keys_above(now, right)
        lines.append(f"@@ {place or 'the file'} @@")
        for kind, a, b, c, d in hunk:
            lines += [f"{' ' if kind == 'equal' else '-'}{line}" for line in was[a:b]]
            lines += [f"+{line}" for line in now[c:d] if kind != "equal"]
    return lines


def changes_in(revision: Revision) -> list[str]:
    earlier = before(revision)
    return diff(earlier.text if earlier else "", revision.text)


def changes_to_restore(revision: Revision) -> list[str]:
    """What `restore` would do without `prune`."""
    tenant, then = revision.tenant, _content(revision)
    now = section(tenant)
    merged = then | {key: dict(sorted((now.get(key, {}) | then[key]).items())) for key in KINDS}
    kept = {key: part for key, part in merged.items() if part}
    return diff(export([tenant]), document.render({tenant.name: kept}))


def credentials_to_restore(revision: Revision) -> list[str]:
    """The stored credentials to which `restore` would give another value."""
    today = Credentials.of(revision.tenant).values()
    return [
        f"{key} of the {kind} {name}"
        for (kind, name, key), value in _credentials(revision, False).values().items()
        if today.get((kind, name, key), value) != value
    ]


@transaction.atomic
def restore(
    revision: Revision,
    *,
    by: Actor,
    policy: str | None = None,
    prune: bool = False,
    dry_run: bool = False,
    keep_credentials: bool = False,
    seen: str | None = None,
) -> Report:
    """Apply a revision, or one of its policies, as a new revision, with its credentials.

    With `keep_credentials`, one that has been replaced since keeps today's value.
    `seen` is the number of the newest revision that the actor knew of, as their form sent it.
    """
    lock_tenant(revision.tenant.name)
    tenant = Tenant.objects.get(pk=revision.tenant_id)
    require(by, tenant, Right.MANAGE)
    if seen is not None and seen != str(latest(tenant)):
        raise Stale("someone changed the configuration after you opened this page")
    content = _content(revision)
    if policy is not None:
        if policy not in content["policies"]:
            hint = suggestion(policy, content["policies"])
            raise Problem(f"revision {revision.pk} has no policy '{printable(policy)}'{hint}")
        content = {"policies": {policy: content["policies"][policy]}}
    whole = document.validate({"version": 1, "tenants": {tenant.name: content}}, "revision", {})
    try:
        edit = None if is_operator(by) else Edit()
        restored, prune = _credentials(revision, keep_credentials), prune and not policy
        report = apply(
            whole, by=by, environ=None, prune=prune, dry_run=dry_run, edit=edit, restored=restored
        )
    except PolicyError as error:
        reasons = "; ".join(f"{dotted(place[2:])}: {reason}" for place, reason in error.faults)
        raise Problem(f"revision {revision.pk} cannot be restored: {reasons}") from None
    if report.changes:
        details = {"revision": revision.pk, "policy": policy}
        record(tenant, "revision.restored", by, policy_revision=latest(tenant), details=details)
    transaction.set_rollback(dry_run)
    return report


def policies_in(revision: Revision) -> Object:
    policies: Object = _content(revision)["policies"]
    return policies


def _credentials(revision: Revision, keep_credentials: bool) -> Credentials:
    """Empty for the revision in force, or one whose credentials are gone: today's then serve."""
    with suppress(BrokenSeal):
        then = Credentials.unsealed(revision.sealed)
        return then.updated_from(Credentials.of(revision.tenant), keep_credentials)
    return Credentials()


def _content(revision: Revision) -> Object:
    """The revision with all keys present, since `apply` leaves a missing key unchanged."""
    parsed = document.parse(revision.text, f"revision {revision.pk}").content
    empty: Object = OWN_KEYS | {key: {} for key in KINDS}
    return empty | parsed.tenants[revision.tenant.name].as_written()


def _keys_above(lines: list[str], index: int) -> str:
    keys, depth = [], _indent(lines[index])
    for line in reversed(lines[:index]):
        if _indent(line) < depth:
            depth = _indent(line)
            if line.endswith(":") and not line.lstrip().startswith("-"):
                keys.append(line.strip().removesuffix(":"))
    return ".".join(reversed(keys)).removeprefix("tenants.")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
