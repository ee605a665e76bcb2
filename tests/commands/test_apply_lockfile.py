import pytest

from tests.installation import ACME, events
from toolregistry.models import Server

LOCKED = ACME.replace("/mcp\n", "/mcp\n        lockfile: shop.lock.json\n")
EMPTY = '{"version": 1, "tools": {}, "prompts": {}}'


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "No such file"),
        ("", "is empty"),
        ("{}", "not a lockfile"),
        (EMPTY[:-1], "not valid JSON"),
        (b"\xff\xfe", "not UTF-8"),
    ],
)
def test_a_missing_or_corrupt_lockfile_is_an_error_with_its_line(doorward, saved, content, reason):
    if content is not None:
        saved(content, "shop.lock.json")
    ran = doorward("apply", saved(LOCKED))
    assert ran.code == 2
    assert "line 7: tenants.acme.servers.shop.lockfile: " in ran.err
    assert reason in ran.err
    assert not Server.objects.exists()


def test_a_lockfile_that_goes_missing_leaves_the_stored_one_in_force(doorward, saved):
    lock = saved(EMPTY, "shop.lock.json")
    doorward("apply", saved(LOCKED))
    lock.unlink()
    assert doorward("apply", saved(LOCKED)).code == 2
    assert Server.objects.get().lock == EMPTY


def test_an_export_applies_unchanged_from_another_folder(doorward, saved, tmp_path):
    saved(EMPTY, "shop.lock.json")
    doorward("apply", saved(LOCKED))
    (tmp_path / "elsewhere").mkdir()
    exported = saved(doorward("export").out, "elsewhere/policy.yaml")
    assert doorward("apply", exported).out == "No changes.\n"


def test_new_content_is_a_change_that_a_dry_run_only_reports(doorward, saved):
    saved(EMPTY, "shop.lock.json")
    doorward("apply", saved(LOCKED))
    saved(f'{{"read": "{"a" * 64}"}}', "shop.lock.json")
    assert "changed lockfile acme/shop" in doorward("apply", saved(LOCKED), "--dry-run").out
    assert Server.objects.get().lock == EMPTY
    doorward("apply", saved(LOCKED))
    doorward("apply", saved(ACME))
    assert events("lockfile") == ["lockfile.created", "lockfile.changed", "lockfile.removed"]
