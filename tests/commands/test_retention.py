"""Old records go, behind a signed cut, and the rest is as hard to alter as before."""

import contextlib
from dataclasses import asdict
from datetime import timedelta
from unittest import mock

import pytest
from django.db import IntegrityError, connection, transaction
from django.utils import timezone

from doorward.operations import audit_maintenance
from governance.audit import chain, checkpoints, export, index, records, verify
from governance.audit.search import Search
from governance.models import Checkpoint, Record
from governance.retention import pruning
from tests.installation import make_acme, trail, without_triggers
from tests.stores import CLUSTER

PRUNE = ("audit", "prune", "acme", "--older-than", "30d")


def days_ago(days):
    then = timezone.now() - timedelta(days=days)
    return mock.patch("django.utils.timezone.now", return_value=then)


def write(count, word, tenant="acme"):
    chain.append(records.entry(tenant, "call", args={"note": word}) for _ in range(count))


@pytest.fixture(autouse=True)
def _aged(db, monkeypatch):
    """Of acme's records, 1 to 10 are 90 days old, 11 to 15 are 20 days old, and 16 is new."""
    monkeypatch.setattr(pruning, "BATCH", 3)
    with days_ago(90):
        make_acme()
        write(6, "old")
        write(2, "old", "globex")
    with days_ago(20):
        write(5, "recent")
    write(1, "new")


def seqs():
    return [record["seq"] for record in trail()]


def test_old_records_go_and_the_rest_verifies_in_the_database_and_in_a_file(doorward, saved):
    checkpoint = saved(doorward("audit", "checkpoint", "acme").out, "checkpoint")
    assert doorward(*PRUNE).out == "Pruned 10 records of acme.\n"
    assert seqs() == list(range(11, 18))
    assert (trail()[-1]["event"], len(trail("globex"))) == ("audit.pruned", 2)
    file = saved(doorward("audit", "export", "acme").out, "audit.jsonl")
    for source in (["acme"], ["--file", file]):
        ran = doorward("audit", "verify", *source, "--checkpoint", checkpoint)
        assert ran.code == 0
        assert "Records 1 to 10 were pruned" in ran.out


def test_a_chain_can_be_pruned_again_to_nothing_and_grow_on(doorward):
    doorward(*PRUNE)
    assert "Pruned 0 " in doorward(*PRUNE).out
    assert pruning.prune("acme", timezone.now(), by="cli:test") == 7
    write(1, "later")
    assert seqs() == [18, 19]
    assert verify.verify_stored("acme").cut.seq == 17


@pytest.mark.parametrize("indexed", [True, False])
def test_pruned_words_leave_the_index_and_others_stay(doorward, indexed):
    if indexed:
        index.catch_up()
    doorward(*PRUNE)
    index.catch_up()
    for tenant, word, count in ("acme", "old", 0), ("acme", "recent", 5), ("globex", "old", 2):
        assert len(Search([{"tenant": tenant}], words=word).ids(50)) == count
    with connection.cursor() as cursor:
        if CLUSTER:
            cursor.execute("SELECT id FROM governance_search ORDER BY id")
            assert cursor.fetchall() == list(Record.objects.order_by("id").values_list("id"))
        else:
            check = "INSERT INTO governance_search(governance_search) VALUES('integrity-check')"
            cursor.execute(check)


def test_a_prune_that_is_interrupted_verifies_and_can_be_finished(doorward):
    with (
        mock.patch.object(index.engine, "remove", side_effect=[None, KeyboardInterrupt]),
        contextlib.suppress(KeyboardInterrupt),
    ):
        doorward(*PRUNE)
    assert seqs()[0] == 4
    assert doorward("audit", "verify", "acme").code == 0
    assert "Pruned 7 " in doorward(*PRUNE).out


def test_a_broken_chain_is_kept_as_evidence(doorward):
    with without_triggers() as cursor:
        cursor.execute("UPDATE governance_record SET actor = 'x' WHERE seq = 5")
    ran = doorward(*PRUNE)
    assert (ran.code, seqs()) == (1, list(range(1, 17)))
    assert "record 5 was altered" in ran.err


def test_the_database_refuses_deletions_after_a_prune_as_before(doorward):
    doorward(*PRUNE)
    with pytest.raises(IntegrityError), transaction.atomic():
        Record.objects.filter(seq=11).delete()


def recomputed(forged):
    prev = forged[0]["prev"]
    for record in forged:
        unhashed = {k: v for k, v in record.items() if k != "hash"} | {"prev": prev}
        yield unhashed | {"hash": (prev := records.hash_of(unhashed))}


def with_cut(kept, details):
    return recomputed([*kept[1:-1], kept[-1] | {"details": details}])


@pytest.mark.parametrize(
    ("forge", "says"),
    [
        (lambda kept: kept[1:], "record 11 is missing"),
        (lambda kept: kept[:-1], "record 1 is missing"),
        (lambda kept: recomputed([kept[0] | {"actor": "x"}, *kept[1:]]), "rewritten before it"),
        (lambda kept: with_cut(kept, kept[-1]["details"] | {"seq": 11}), "its cut was altered"),
        (
            lambda kept: with_cut(kept, asdict(checkpoints.sign("acme", 11, kept[0]["hash"]))),
            "holds no signed cut",
        ),
    ],
    ids=["more deleted", "the cut dropped", "recomputed", "the cut moved", "a checkpoint as a cut"],
)
def test_a_cut_excuses_nothing_but_what_it_signed(doorward, saved, forge, says):
    doorward(*PRUNE)
    ran = doorward("audit", "verify", "--file", saved("".join(export.as_jsonl(forge(trail())))))
    assert ran.code == 1
    assert says in ran.out


def test_a_cut_signed_with_another_key_fails(doorward):
    with mock.patch.object(checkpoints.keyring, "secret", return_value=bytes(32)):
        doorward(*PRUNE)
    with without_triggers() as cursor:
        cursor.execute("DELETE FROM governance_checkpoint")
    assert "its cut was altered or signed by another key" in doorward("audit", "verify", "acme").out


def test_a_checkpoint_of_pruned_records_does_not_seem_to_pass(doorward, saved):
    early, edge = (
        saved(checkpoints.sign("acme", n, trail()[n - 1]["hash"]).text, str(n)) for n in (9, 10)
    )
    doorward(*PRUNE)
    ran = doorward("audit", "verify", "acme", "--checkpoint", early)
    assert ran.code == 2
    assert "cannot be compared" in ran.err
    assert doorward("audit", "verify", "acme", "--checkpoint", edge).code == 0


def test_the_schedule_prunes_only_what_an_old_checkpoint_covers(doorward, settings):
    settings.AUDIT_RETENTION = timedelta(days=10)
    checkpoints.take("acme")
    assert "Pruned 0 records of acme" in doorward("audit", "prune", "--scheduled").out
    with days_ago(20):
        signed = checkpoints.sign("acme", 12, trail()[11]["hash"])
    Checkpoint.objects.create(tenant="acme", seq=12, text=signed.text)
    assert "Pruned 12 records of acme" in doorward("audit", "prune", "--scheduled").out
    assert trail()[-1]["actor"] == "system:doorward"


@pytest.mark.parametrize(("days", "starts"), [(None, 0), (100, 0), (30, 1)])
def test_the_gateway_starts_a_prune_only_when_one_can_delete_something(settings, days, starts):
    settings.AUDIT_RETENTION = days and timedelta(days=days)
    with mock.patch.object(audit_maintenance, "_start") as start:
        audit_maintenance.prune_if_due()
        assert not start.called
        with days_ago(80):
            checkpoints.take("acme")
        audit_maintenance.prune_if_due()
    assert start.call_count == starts


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["acme"], "--older-than"),
        (["nobody", "--older-than", "1d"], "nobody"),
        (["--older-than", "1d", "--checkpoint", "file"], "name its tenant"),
    ],
)
def test_bad_usage_is_named_and_deletes_nothing(doorward, arguments, says):
    ran = doorward("audit", "prune", *arguments)
    assert (ran.code, len(seqs())) == (2, 16)
    assert says in ran.err


def test_reindexing_gives_the_same_answers(doorward):
    index.catch_up()
    assert doorward("audit", "reindex").code == 0
    assert index.indexed() == Record.objects.latest("id").id
    assert len(Search([{"tenant": "acme"}], words="old").ids(50)) == 6
