"""Copies that outlived their records, and pruned bytes in SQLite's files."""

import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from unittest import mock

import pytest
from django.db import connection, transaction
from django.utils import timezone

from doorward.operations import audit_maintenance
from governance import system
from governance.approvals import decisions
from governance.audit import index, sqlite
from governance.audit.search import Search
from governance.models import Approval, Notification
from governance.retention import copies, erasure
from tests import factories
from tests.commands.test_retention import PRUNE, days_ago, write
from tests.installation import without_triggers
from tests.stores import CLUSTER

WORD = "zqxjmarmalade"

pytestmark = pytest.mark.django_db(transaction=True)
only_sqlite = pytest.mark.skipif(CLUSTER, reason="reads SQLite's files")


@pytest.fixture(autouse=True)
def _aged(transactional_db, monkeypatch):
    """acme has three approvals of 90 days and a new one, and globex an old one."""
    monkeypatch.setattr(copies, "BATCH", 2)
    with days_ago(90):
        factories.install()
        for n in range(3):
            old = factories.approval({"note": WORD, "n": n})
            Notification.objects.create(approval=old, status="sent")
        decisions.deny(old, by=factories.user("admin"), reason=WORD)
        factories.approval(of="globex/helpdesk", tool="crm/add")
        Approval.objects.update(created_at=timezone.now())
    decisions.deny(factories.approval(), by=factories.user("admin"))
    index.catch_up()
    yield
    with without_triggers() as cursor:  # or the test database could not be emptied
        cursor.execute("DELETE FROM governance_record")
    index.clear()


def owners():
    return sorted(Approval.objects.values_list("tenant__name", flat=True))


def on_disk():
    file = Path(connection.settings_dict["NAME"])
    return WORD[2:].encode() in b"".join(p.read_bytes() for p in file.parent.glob(f"{file.name}*"))


@pytest.mark.parametrize("command", [PRUNE, ("audit", "prune", "acme", "--scheduled")])
def test_approvals_whose_records_went_earlier_are_pruned_too(doorward, settings, command):
    settings.AUDIT_RETENTION = timedelta(days=30)
    with mock.patch.object(copies, "prune"):
        doorward(*PRUNE)
    assert doorward(*command).out == "Pruned 0 records of acme.\n"
    assert (owners(), Notification.objects.count()) == (["acme", "globex"], 0)


def test_the_gateway_starts_a_prune_for_approvals_alone_and_only_once(doorward, settings):
    settings.AUDIT_RETENTION = timedelta(days=30)
    with mock.patch.object(
        audit_maintenance, "_start", side_effect=lambda *a: doorward("audit", *a)
    ) as start:
        audit_maintenance.prune_if_due()
        audit_maintenance.prune_if_due()
    assert (start.call_count, owners()) == (1, ["acme"])


def test_a_broken_chain_keeps_its_approvals_as_evidence(doorward):
    with without_triggers() as cursor:
        cursor.execute("DELETE FROM governance_record WHERE seq < 20")
    assert (doorward(*PRUNE).code, len(owners())) == (1, 5)


@only_sqlite
def test_bytes_that_were_freed_without_being_zeroed_go_too(doorward):
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA secure_delete=OFF")
        cursor.execute("CREATE TABLE gone AS SELECT %s", [WORD * 100_000])
        cursor.execute("DROP TABLE gone")
    connection.close()
    assert (doorward(*PRUNE).err, on_disk()) == ("", False)


@only_sqlite
def test_a_large_file_is_rewritten_only_while_no_gateway_needs_it(doorward, settings, monkeypatch):
    monkeypatch.setattr(erasure, "QUICK_VACUUM_BYTES", 0)
    with system.lock(settings.HOME / "serve.lock"):
        assert "With `serve` stopped" in doorward(*PRUNE).out
    assert not on_disk()
    assert "With `serve` stopped" not in doorward(*PRUNE).out


@only_sqlite
def test_a_reader_that_keeps_old_pages_alive_is_reported(doorward, monkeypatch):
    monkeypatch.setattr(erasure, "CHECKPOINT_ATTEMPTS", 1)
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM governance_record").fetchall()
        assert "still reading them" in doorward(*PRUNE).err
    assert (doorward(*PRUNE).err, on_disk()) == ("", False)


@only_sqlite
def test_the_index_is_copied_in_steps_while_records_arrive(doorward, monkeypatch):
    with transaction.atomic():
        write(5, "kept")
    index.catch_up()
    attempts, add = iter(range(3)), sqlite.add_to_copy

    def add_then_write(low, high):
        add(low, high)
        if next(attempts, None) is not None:
            write(1, "kept")
            index.step()

    monkeypatch.setattr(index, "BATCH_BYTES", 40)
    monkeypatch.setattr(sqlite, "add_to_copy", add_then_write)
    doorward(*PRUNE)
    assert len(Search([{"tenant": "acme"}], words="kept").ids(50)) == 8
