"""A new lockfile moves a server's pins in short transactions, after `apply` has stored it."""

import pytest

from doorward.config import revisions
from governance.models import Revision
from tests.installation import ACME, OPERATOR, events
from tests.toolregistry.test_review import offer, tool
from toolregistry.models import Pin
from toolregistry.pins import lockfile, reevaluation
from toolregistry.pins.definitions import Catalogue, Definition
from toolregistry.pins.findings import Waivers
from toolregistry.pins.review import objections
from toolregistry.pins.transitions import PINS_PER_TRANSACTION, Changes

LOCKED = ACME.replace("/mcp\n", "/mcp\n        lockfile: shop.lock.json\n")
TOOLS = [tool(f"t{n}") for n in range(2 * PINS_PER_TRANSACTION + 1)]


@pytest.fixture
def apply_lock(doorward, saved, django_capture_on_commit_callbacks):
    doorward("apply", saved(ACME))
    offer(*TOOLS)

    def apply(tools, *options, killed=False):
        listed = (Definition("tool", body["name"], body) for body in tools)
        saved(lockfile.render(Catalogue(definitions={d.key: d for d in listed})), "shop.lock.json")
        with django_capture_on_commit_callbacks(execute=not killed):
            return doorward("apply", saved(LOCKED), *options).out

    return apply


def pinned():
    return set(Pin.objects.filter(status="pinned").values_list("name", flat=True))


def test_a_dry_run_counts_what_then_moves_a_batch_at_a_time(apply_lock, monkeypatch):
    said = f"pins of acme/shop: now {len(TOOLS)} pinned"
    assert said in apply_lock(TOOLS, "--dry-run")
    assert (pinned(), Pin.objects.filter(lock_is_stale=True).count()) == (set(), 0)

    written, write = [], Changes.write
    monkeypatch.setattr(Changes, "write", lambda self: (write(self), written.append(len(pinned()))))
    apply_lock(TOOLS)
    assert written == [0, PINS_PER_TRANSACTION, 2 * PINS_PER_TRANSACTION, len(TOOLS)]


def test_what_a_lockfile_withdraws_commits_with_it(apply_lock):
    apply_lock(TOOLS)
    apply_lock(TOOLS[:1], killed=True)
    assert pinned() == {"t0"}


@pytest.mark.parametrize("finisher", ["job", "apply"])
def test_an_apply_that_is_killed_after_its_commit_is_finished(apply_lock, finisher):
    apply_lock(TOOLS[:1], killed=True)
    last = Pin.objects.get(name=TOOLS[-1]["name"])
    assert objections(last, Waivers(last.server.tenant))
    assert pinned() == set()

    reevaluation.finish_interrupted() if finisher == "job" else apply_lock(TOOLS[:1])
    assert pinned() == {"t0"}
    assert len(events("pin.relocked")) == len(TOOLS)
    assert not Pin.objects.filter(lock_is_stale=True).exists()


def test_the_dry_run_of_a_restore_counts_the_pins_that_would_move(doorward, saved):
    doorward("apply", saved(ACME.replace("/mcp\n", "/mcp\n        pinning: first-use\n")))
    revision = Revision.objects.get()
    doorward("apply", saved(ACME))
    offer(tool("new"))
    report = revisions.restore(revision, by=OPERATOR, dry_run=True)
    assert ("pins of acme/shop: now 1 pinned" in report.changes, pinned()) == (True, set())
