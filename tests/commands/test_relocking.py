"""A new lockfile moves a server's pins in short transactions, after `apply` has stored it."""

import pytest

from tests.installation import ACME, events
from tests.toolregistry.test_review import offer, tool
from toolregistry.models import Pin
from toolregistry.pins import lockfile, reevaluation
from toolregistry.pins.definitions import Catalogue, Definition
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
    assert written == [PINS_PER_TRANSACTION, 2 * PINS_PER_TRANSACTION, len(TOOLS)]


@pytest.mark.parametrize("finisher", ["job", "apply"])
def test_an_apply_that_is_killed_after_its_commit_is_finished(apply_lock, finisher):
    apply_lock(TOOLS)
    before = len(events("pin.relocked"))
    apply_lock(TOOLS[:1], killed=True)
    assert len(pinned()) == len(TOOLS)

    reevaluation.finish_interrupted() if finisher == "job" else apply_lock(TOOLS[:1])
    assert pinned() == {"t0"}
    assert len(events("pin.relocked")) - before == len(TOOLS) - 1
    assert not Pin.objects.filter(lock_is_stale=True).exists()
