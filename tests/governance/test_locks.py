"""What must stay true when transactions run side by side."""

import ast
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import pytest
from django.db import connection, transaction

from governance.accounts import disabling, keys, membership, pausing, signin, users
from governance.approvals import decisions
from governance.audit import changes, index, verify
from governance.db import database, housekeeping, locks
from governance.errors import Conflict, Problem
from governance.identity import people
from governance.models import Counter, Record, Role, Tenant, User
from governance.policy.identity import IdentitySpec
from tests import factories
from tests.factories import CLI
from tests.installation import apply_text, events, without_triggers
from tests.stores import only_cluster

ROOT = Path(__file__).parents[2]
NEED_NO_LOCK = {
    "governance/db/lock_release.py": "its callers take them",
    "governance/retention/erasure.py": "it runs on SQLite alone",
    "governance/db/housekeeping.py": "it skips locked rows",
    "governance/db/locks.py": "it takes them",
    "doorward/console/common/resending.py": "a primary key decides",
    "doorward/tools/doctor/installation.py": "it writes nothing",
}


@pytest.fixture
def installed(transactional_db):
    factories.install()
    yield
    index.clear()
    with without_triggers() as cursor:  # or they would refuse Django's own clean-up
        cursor.execute("DELETE FROM governance_record")


def on_own_connection(work):
    try:
        return work()
    finally:
        connection.close()


def race(*works):
    """What each returned, or the refusal that it raised."""
    start = threading.Barrier(len(works))

    def run(work):
        connection.ensure_connection()
        start.wait(30)
        try:
            return on_own_connection(work)
        except Problem as refusal:
            return refusal

    with ThreadPoolExecutor(len(works)) as threads:
        return list(threads.map(run, works))


@contextmanager
def uncommitted(work):
    """Another connection has done this, and commits when the block ends."""
    done, end = threading.Event(), threading.Event()

    @transaction.atomic
    def hold():
        work()
        done.set()
        end.wait(30)

    with ThreadPoolExecutor(1) as thread:
        holding = thread.submit(on_own_connection, hold)
        assert done.wait(30)
        try:
            yield
        finally:
            end.set()
            holding.result()


def test_every_transaction_takes_a_lock():
    """In PostgreSQL, one that takes none may act on what another has just changed."""
    unlocked, begins = [], re.compile(r"transaction\.atomic|short_transaction\(")
    for package in ("doorward", "proxy", "toolregistry", "governance"):
        for file in (ROOT / package).rglob("*.py"):
            name, source = file.relative_to(ROOT).as_posix(), file.read_text()
            if not begins.search(source) or name in NEED_NO_LOCK:
                continue
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.FunctionDef) and begins.search(ast.unparse(node)):
                    calls = (n.func for n in ast.walk(node) if isinstance(n, ast.Call))
                    called = (ast.unparse(call).rpartition(".")[2] for call in calls)
                    if not any(function.startswith("lock") for function in called):
                        unlocked.append(f"{name}: {node.name}")
    assert unlocked == []


def test_of_those_who_race_one_wins(installed):
    made = race(*(partial(users.create_operator, f"first{n}", None) for n in range(4)))
    assert sorted(type(each).__name__ for each in made) == ["Conflict"] * 3 + ["User"]

    approval = factories.approval()
    copies = [type(approval).objects.get(pk=approval.pk) for _ in range(2)]
    ends = race(
        partial(decisions.approve, copies[0], by=factories.user("admin")),
        partial(decisions.deny, copies[1], by=factories.user("approver")),
    )
    assert {type(end) for end in ends} == {type(None), Conflict}
    assert (approval.votes.count(), len(events("approval."))) == (1, 2)


def test_namesakes_who_arrive_at_once_get_different_names(installed):
    spec = IdentitySpec(issuer="https://id.example.com", name_claim="name")
    claims = [{"sub": "1", "name": "kim"}, {"sub": "2", "name": "KIM"}] * 2
    made = race(
        *(transaction.atomic(partial(people.account, spec, each, "token")) for each in claims)
    )
    assert made[:2] == made[2:]
    assert len({user.username.lower() for user in made}) == 2


@only_cluster
def test_changes_within_and_across_tenants_never_deadlock(installed):
    tenants, operator = list(Tenant.objects.all()), factories.user("operator")

    def change(draw):
        tenant, user = draw.choice(tenants), User.objects.get(username="teammate")
        agent = factories.agent(f"{tenant}/helpdesk")
        environ = {"SHOP_TOKEN": f"{factories.SHOP_TOKEN}{draw.random()}"}
        steps = [
            partial(keys.create_key, agent, by=CLI),
            partial(pausing.set_paused, agent, draw.random() < 0.5, by=CLI),
            partial(users.add_user, user.username, tenant, draw.choice(list(Role)), by=CLI),
            partial(users.set_groups, user, [f"group{draw.randrange(3)}"], by=CLI),
            partial(users.create_token, operator, by=CLI),
            partial(apply_text, factories.POLICY, environ),
        ]
        draw.choice(steps)()

    def keep_changing(seed):
        draw = random.Random(seed)
        for _ in range(12):
            change(draw)

    assert race(*(partial(keep_changing, seed) for seed in range(4))) == [None] * 4
    for tenant in tenants:
        verify.verify_stored(tenant.name)


@only_cluster
def test_a_change_of_two_tenants_waits_for_one_without_holding_the_other(installed):
    operator, before = factories.user("operator"), changes.generation()
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with ThreadPoolExecutor(1) as thread:
        with uncommitted(partial(keys.create_key, factories.agent("globex/helpdesk"), by=CLI)):
            both = thread.submit(on_own_connection, partial(users.create_token, operator, by=CLI))
            while not (database.first_value(waiting) or both.done()):
                time.sleep(0.01)
            keys.create_key(factories.agent("acme/helpdesk"), by=CLI)
            assert (changes.generation(), both.done()) == (before + 1, False)
        both.result()
    assert changes.generation() == before + 2
    assert events()[-2:] == ["key.created", "token.created"]


@only_cluster
def test_the_index_skips_no_record_that_commits_late(installed):
    with ThreadPoolExecutor(1) as thread:
        with uncommitted(partial(factories.call, "globex/helpdesk")):
            factories.call("acme/helpdesk")
            indexing = thread.submit(on_own_connection, index.catch_up)
            with suppress(TimeoutError):
                indexing.result(0.3)
        indexing.result()
    assert database.first_value("SELECT count(*) FROM governance_search") == Record.objects.count()


@only_cluster
def test_housekeeping_leaves_a_locked_row_for_later(installed, monkeypatch):
    monkeypatch.setattr(housekeeping, "ROWS_PER_TRANSACTION", 2)
    Counter.objects.bulk_create(Counter(key, 0, 0, 0) for key in "abcde")
    rows = Counter.objects.all()
    with uncommitted(lambda: (locks.lock_tenant("acme"), rows.filter(key="c").update(tokens=1))):
        housekeeping.update(rows, requests=1)
        assert set(rows.filter(requests=0).values_list("key", flat=True)) == {"c"}
        housekeeping.delete(rows)
    assert list(rows.values_list("key", flat=True)) == ["c"]


@pytest.mark.usefixtures("installed")
def test_two_operators_cannot_both_be_removed_at_once():
    first, second = factories.user("operator"), factories.user("admin")
    membership.set_operator(second, True, by=CLI)
    ends = race(
        partial(membership.set_operator, first, False, by=CLI),
        partial(disabling.disable, second, by=CLI),
    )
    assert [isinstance(end, Conflict) for end in ends].count(True) == 1
    assert User.objects.filter(is_superuser=True, is_active=True).count() == 1


@pytest.mark.usefixtures("installed")
def test_an_admins_link_never_outlasts_a_role_given_elsewhere_at_the_same_time():
    globex = Tenant.objects.get(name="globex")
    link, _ = race(
        partial(signin.give_password_link, factories.user("ci"), by=factories.user("admin")),
        partial(users.add_user, "ci", globex, Role.ADMIN, by=CLI),
    )
    if isinstance(link, str):
        with pytest.raises(signin.DeadLink):
            signin.user_of(signin.SET_PASSWORD, link.split("/")[-2])
    assert factories.user("ci").memberships.count() == 2
