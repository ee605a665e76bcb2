"""Making the stored configuration match a policy file: all of it, or none."""

import difflib
import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from doorward.config import concerns, identity, lint
from doorward.config.credentials import Credentials
from doorward.config.differences import KINDS, OWN_KEYS, differences, in_report, in_revision
from doorward.config.export import section
from governance.access.roles import Right, is_operator, require
from governance.approvals.lifecycle import withdraw
from governance.audit.changes import Actor, record_change
from governance.db.locks import lock_accounts, lock_tenants
from governance.errors import Conflict, Forbidden, Problem
from governance.jsontext import Object
from governance.jsontext import Path as Place
from governance.models import Agent, Channel, Policy, Tenant
from governance.notifications.channels import save_notify
from governance.policy.document import Document, Fault, render
from governance.policy.schema import TenantSpec, connection_of
from governance.policy.stored import BadSetting
from governance.text import suggestion
from governance.vault import BrokenSeal
from toolregistry import servers
from toolregistry.agent_credentials import save_credentials
from toolregistry.logins import reconcile
from toolregistry.models import Server
from toolregistry.pins import reevaluation
from toolregistry.pins.automatic import lock_of
from toolregistry.servers import Settings

Environ = Mapping[str, str] | None
"""With None, each variable keeps the value that is stored for it."""


@dataclass
class Report:
    changes: list[str] = field(default_factory=list)
    diff: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def note_pins(self, server: Server, moved: Mapping[str, int]) -> None:
        if counts := ", ".join(f"{count} {status}" for status, count in moved.items()):
            self.changes.append(f"pins of {server}: now {counts}")


@dataclass(frozen=True)
class Edit:
    """Marks an `apply` as coming from a console form, which a tenant's admin may submit."""

    secrets: Collection[Place] = ()
    """Where its server's values are credentials."""
    removed: tuple[str, str] | None = None
    """A key of `KINDS`, and a name."""
    renamed: tuple[str, str] | None = None
    """A server's name, and its new one."""
    channels: Sequence[int | None] = ()
    """For each of its policy's channels, the id of the stored one that the form showed."""
    moves_credentials: bool = False
    """The operator's word that its server's credentials may go to its new address."""


def apply(
    document: Document,
    *,
    by: Actor,
    environ: Environ,
    folder: Path | None = None,
    prune: bool = False,
    dry_run: bool = False,
    edit: Edit | None = None,
    restored: Credentials | None = None,
) -> Report:
    """`folder` is what relative paths are relative to. Tenants not in the file are left alone.

    `restored` are a revision's values for what the document hides, in place of those stored.
    """
    if not edit and not is_operator(by):
        raise Forbidden("only the operator applies a policy file")
    if edit and edit.moves_credentials and not is_operator(by):
        raise Forbidden("only the operator sends stored credentials to a new address")
    if not edit:
        _parse_lockfiles(document, environ, folder)
    with transaction.atomic():
        lock_tenants(document.content.tenants)
        report = _apply(document, by, environ, folder, prune, edit, restored or Credentials())
        unsettled = reevaluation.unsettled(document.content.tenants)
        if not dry_run:
            withdrawn = {each: reevaluation.withdraw_uncovered(each, by) for each in unsettled}
            transaction.on_commit(partial(_move_other_pins, withdrawn, by, report))
            return report
        foreseen = {each: reevaluation.foresee(each, by) for each in unsettled}
        transaction.set_rollback(True)
    for server, count in foreseen.items():
        report.note_pins(server, count())
    return report


def _move_other_pins(withdrawn: Mapping[Server, Counter[str]], by: Actor, report: Report) -> None:
    for server, moved in withdrawn.items():
        report.note_pins(server, moved + reevaluation.reevaluate(server, by))


def _parse_lockfiles(document: Document, environ: Environ, folder: Path | None) -> None:
    """Into their cache, so that no call waits for it. Any fault is reported by the transaction."""
    stored = Server.objects.filter(tenant__name__in=document.content.tenants).exclude(lock="")
    for server in stored.only("lock"):
        with suppress(Problem):
            lock_of(server)
    for tenant in document.content.tenants.values():
        for spec in tenant.servers.values():
            if spec.lockfile:
                with suppress(BadSetting):
                    servers.read_lock(servers.resolve(spec, environ, folder, None))


def _apply(
    document: Document,
    by: Actor,
    environ: Environ,
    folder: Path | None,
    prune: bool,
    edit: Edit | None,
    restored: Credentials,
) -> Report:
    report = Report()
    faults: list[Fault] = []
    for name, spec in document.content.tenants.items():
        tenant, created = Tenant.objects.get_or_create(name=name)
        require(by, tenant, Right.MANAGE)
        before = None if created else section(tenant)
        credentials = Credentials.of(tenant)
        step = _TenantApply(tenant, spec, by, prune, edit, restored)
        step.run(environ, folder)
        faults += step.faults
        report.warnings += map(document.describe, step.warnings())

        after = section(tenant)
        changes = [*step.visible_changes(before, after), *step.hidden_changes]
        if changes:
            text_before = "" if before is None else render({name: before})
            text = render({name: after})
            replaced = tenant.revisions.order_by("-pk").values("pk")[:1]
            tenant.revisions.filter(pk__in=replaced).update(sealed=credentials.sealed)
            summary = in_revision(changes, credentials, Credentials.of(tenant))
            revision = tenant.revisions.create(text=text, actor=str(by), changes=summary)
            for change in changes:
                report.changes.append(in_report(name, change))
                event = f"{change.pop('kind')}.{change.pop('change')}"
                record_change(tenant, event, by, policy_revision=revision.pk, details=change)
            lines = difflib.unified_diff(text_before.splitlines(), text.splitlines(), lineterm="")
            report.diff += list(lines)[2:]
            report.changes += step.reconcile_logins()
        report.changes += step.removed_agents
        if not (edit or faults):  # The console shows these on its pages.
            report.warnings += [concern.what for concern in concerns.about_people(tenant)]
    if faults := faults + list(identity.disagreements(document.content.tenants)):
        raise document.error(faults)
    return report


class _TenantApply:
    def __init__(
        self,
        tenant: Tenant,
        spec: TenantSpec,
        by: Actor,
        prune: bool,
        edit: Edit | None,
        restored: Credentials,
    ) -> None:
        self.tenant, self.spec, self.by, self.prune = tenant, spec, by, prune
        self.edit, self.restored = edit, restored
        self._moves_credentials = bool(edit and edit.moves_credentials)
        self.faults: list[Fault] = []
        self.hidden_changes: list[Object] = []
        """Changes that an export does not show, such as a new secret."""
        self.dropped: list[str] = []
        self.removed_agents: list[str] = []
        self._path = ("tenants", tenant.name)

    def run(self, environ: Environ, folder: Path | None) -> None:
        tenant, spec = self.tenant, self.spec
        written, trusted = spec.as_written(), tenant.identity
        for key, empty in OWN_KEYS.items():
            if self.prune or key in spec.model_fields_set:
                setattr(tenant, key, written.get(key, empty))
        tenant.save()
        if tenant.identity != trusted:
            lock_accounts()  # Tenants with one issuer must agree, and share its users.
            if not is_operator(self.by):
                self.faults.append(((*self._path, "identity"), "only the operator sets 'identity'"))
            identity.remap(tenant, self.by)
        if self.edit and self.edit.renamed:
            self._rename_server(*self.edit.renamed)
        for name in spec.servers:
            try:
                self._save_server(name, environ, folder)
            except BadSetting as error:
                self.faults.append(((*self._path, "servers", name, *error.path), str(error)))
        for name in spec.policies:
            try:
                self._save_policy(name, environ)
            except BadSetting as error:
                place = (*self._path, "policies", name, "approval", "notify", *error.path)
                self.faults.append((place, str(error)))
        self._save_agents(environ)
        if self.prune and not self.faults:
            self.removed_agents += identity.prune_agents(tenant, self.by)
            for key in reversed(KINDS):
                self._remove(key, getattr(tenant, key).exclude(name__in=getattr(spec, key)))
        if self.edit and self.edit.removed:
            key, name = self.edit.removed
            self._remove(key, getattr(tenant, key).filter(name=name))

    def visible_changes(self, before: Object | None, after: Object) -> Iterator[Object]:
        if before and self.edit and self.edit.renamed:
            old, new = self.edit.renamed
            yield {"change": "renamed", "kind": "server", "name": new, "note": f"was {old}"}
            before = before | {"servers": after["servers"]}
        yield from differences(self.tenant.name, before, after)

    def _rename_server(self, old: str, new: str) -> None:
        withdraw(self.tenant.approvals.filter(server=old), "the server was renamed", by=self.by)
        self.tenant.servers.filter(name=old).update(name=new)

    def _save_policy(self, name: str, environ: Environ) -> None:
        spec, policies = self.spec.policies[name], self.tenant.policies
        before = policies.filter(name=name).values_list("spec", flat=True).first()
        # Its channels hold credentials, which must not reach the database even for a moment.
        written = spec.notifying([]).as_written()
        policy, _ = policies.update_or_create(name=name, defaults={"spec": written})
        variables = None if self.edit else environ
        entries, sources = spec.approval.notify, self._channels_of(policy)
        changed = save_notify(policy, entries, by=self.by, environ=variables, sources=sources)
        if changed and policy.spec == before:
            self._note_hidden("policy", name)

    def _channels_of(self, policy: Policy) -> Sequence[Channel | None]:
        if not (self.edit and self.edit.channels):
            return self.restored.channels.get(policy.name, ())
        stored: dict[int | None, Channel] = {row.pk: row for row in policy.channels.all()}
        # The blank one stands for a channel that is gone, which no other may be taken for.
        return [stored.get(id, Channel(shown={})) if id else None for id in self.edit.channels]

    def _note_hidden(self, kind: str, name: str) -> None:
        change = {"change": "changed", "kind": kind, "name": name}
        self.hidden_changes.append(change | {"note": "a stored value changed"})

    def _save_server(self, name: str, environ: Environ, folder: Path | None) -> None:
        server = self.tenant.servers.filter(name=name).first()
        try:
            before = Settings.of(server) if server else None
        except BrokenSeal:  # The encryption key was lost. This apply stores the values again.
            before = Settings(server.spec if server else {}, {}, [])
        variables, secrets = (None, self.edit.secrets) if self.edit else (environ, ())
        spec, source = self.spec.servers[name], self.restored.servers.get(name, before)
        after = servers.resolve(spec, variables, folder, source, secrets, self._moves_credentials)
        if is_operator(self.by):
            self._save_settings(name, before, after)
            self._save_lock(self.tenant.servers.get(name=name), servers.read_lock(after))
        else:
            self._save_settings(name, before, servers.restrict_to_admin(after, before))

    def _save_settings(self, name: str, before: Settings | None, after: Settings) -> None:
        if after == before:
            return
        stored: Object = {"spec": after.shown, "sealed": after.sealed}
        if before and connection_of(before.used) != connection_of(after.used):
            stored |= {"revision": "", "read_at": None, "error": "", "warnings": []}
            withdraw(self.tenant.approvals.filter(server=name), "the server changed", by=self.by)
        if (
            before
            and before.used
            and before.address != after.address
            and not self._moves_credentials
        ):
            self._drop_credentials(name)
        if before and (before.address, _client(before)) != (after.address, _client(after)):
            stored["issuer"] = ""
        if before and before.shown == after.shown:
            self._note_hidden("server", name)
        self.tenant.servers.update_or_create(name=name, defaults=stored)

    def _drop_credentials(self, server: str) -> None:
        """Delete agents' credentials for this server. Those that the file gives are saved again."""
        rows = self.tenant.servers.get(name=server).credentials
        for name in rows.values_list("agent__name", flat=True):
            if name not in self.spec.agents:
                self.dropped.append(f"dropped the credentials of {self.tenant}/{name} for {server}")
        rows.all().delete()

    def reconcile_logins(self) -> Iterator[str]:
        yield from self.dropped
        for server in self.tenant.servers.all():
            if "oauth" in server.spec or server.logins.exists():
                with suppress(BrokenSeal):  # The server is not in this file; `doctor` reports it.
                    yield from reconcile(server, by=self.by)

    def _save_lock(self, server: Server, text: str) -> None:
        """Records name a lockfile by its hash, since the definitions in it may hold anything."""
        before, server.lock = lock_of(server), text
        server.save(update_fields=["lock"])
        if lock_of(server) != before:
            server.pins.update(lock_is_stale=True)
            sha256 = hashlib.sha256(text.encode()).hexdigest() if text else None
            verb = "removed" if not text else "changed" if before else "created"
            change = {"change": verb, "kind": "lockfile", "name": server.name, "sha256": sha256}
            self.hidden_changes.append(change)

    def _save_agents(self, environ: Environ) -> None:
        known = {
            server.name: server
            for server in self.tenant.servers.all()
            if not self.prune or server.name in self.spec.servers
        }
        policies = {
            policy.name: policy
            for policy in self.tenant.policies.all()
            if not self.prune or policy.name in self.spec.policies
        }
        self.faults += identity.missing_policies(self.tenant, policies)
        for name, agent in self.spec.agents.items():
            if self.tenant.agents.filter(name=name).exclude(subject="").exists():
                reason = "'identity' made this agent, and its mapping sets the policy"
                self.faults.append(((*self._path, "agents", name), reason))
            elif policy := policies.get(agent.policy):
                values = {"policy": policy, "owner": agent.owner}
                row, _ = self.tenant.agents.update_or_create(name=name, defaults=values)
                self._save_credentials(row, known, None if self.edit else environ)
            else:
                reason = f"there is no policy '{agent.policy}'{suggestion(agent.policy, policies)}"
                self.faults.append(((*self._path, "agents", name, "policy"), reason))

    def _save_credentials(self, agent: Agent, known: dict[str, Server], environ: Environ) -> None:
        given = self.spec.agents[agent.name].credentials
        sources = self.restored.agents.get(agent.name, {})
        try:
            if save_credentials(agent, given, known, by=self.by, environ=environ, sources=sources):
                self._note_hidden("agent", agent.name)
        except BadSetting as error:
            place = (*self._path, "agents", agent.name, "credentials", *error.path)
            self.faults.append((place, str(error)))

    def _remove(self, key: str, rows: QuerySet[Any]) -> None:
        if not rows.exists():  # the usual case, and far cheaper to ask than all that follows
            return
        approvals = self.tenant.approvals
        if key == "policies":
            identity.move_agents_off(self.tenant, rows, self.by)
        if key == "agents":
            rows = rows.filter(subject="")
            withdraw(approvals.filter(agent__in=rows), "the agent is gone", by=self.by)
        elif key == "servers":
            gone = approvals.filter(server__in=rows.values("name"))
            withdraw(gone, "the server is gone", by=self.by)
        elif agent := self.tenant.agents.filter(policy__in=rows).first():
            raise Conflict(f"the agent {agent.name} uses this policy")
        rows.delete()

    def warnings(self) -> Iterator[Fault]:
        known = set(self.tenant.servers.values_list("name", flat=True))
        yield from lint.unknown_servers(self.tenant.name, self.spec, known)
        yield from lint.unknown_effects(self.tenant, self.spec)
        yield from lint.likely_mistakes(self.tenant, self.spec)


def _client(settings: Settings) -> str | None:
    client: str | None = settings.used.get("oauth", {}).get("client_id")
    return client
