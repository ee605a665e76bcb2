"""Nothing is sent here: these addresses are only ever saved or refused."""

import base64

import pytest

from doorward.config import parts
from doorward.config.export import export
from governance.errors import Forbidden
from governance.models import Channel, Revision, Tenant
from governance.policy.document import PolicyError
from governance.policy.stored import STORED, BadSetting
from tests.factories import user
from tests.installation import ACME, apply_text, events, trail

A, B = "https://hooks.example.com/first-path", "https://hooks.example.com/second-path"
SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


def apply_notify(notify, **environ):
    approval = f"allow: shop/*\n        approval: {{notify: {notify}}}"
    return apply_text(ACME.replace("allow: shop/*", approval), environ)


def addresses(channels):
    return [channel.used.get(channel.kind) for channel in channels]


@pytest.mark.promise(7)
@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (A, STORED),
        ("${HOOK}", "${HOOK}"),
        (f"${{UNSET:-{A}}}", "${UNSET:-<stored>}"),
        ("https://hooks.example.com/first-${END}", STORED),
    ],
)
def test_an_export_hides_credentials_and_applying_it_changes_nothing(db, written, shown):
    environ = {"HOOK": A, "END": "path"}
    report = apply_notify(f"[desktop, {{webhook: '{written}', secret: {SECRET}}}]", **environ)
    text = export(Tenant.objects.all())
    assert f"- desktop\n            - webhook: {shown}\n              secret: <stored>" in text
    everything = f"{text} {report} {trail()} {[*Revision.objects.values()]}"
    assert "example.com" not in everything
    assert SECRET not in everything
    recorded = events()
    assert apply_text(text, environ).changes == []
    assert events() == recorded
    assert Channel.objects.get(kind="webhook").used == {"webhook": A, "secret": SECRET}


def test_a_rotated_variable_is_a_change_of_the_same_channel(db):
    apply_notify("{slack: '${HOOK}'}", HOOK=A)
    before = Channel.objects.get()
    report = apply_notify("{slack: '${HOOK}'}", HOOK=B)
    assert report.changes == ["changed policy acme/support (a stored value changed)"]
    assert (Channel.objects.get(), Channel.objects.get().used) == (before, {"slack": B})


@pytest.mark.parametrize(
    ("notify", "fault"),
    [
        ("pager", "expected desktop, {webhook: URL}"),
        (f"'{A}'", "expected desktop, {webhook: URL}"),
        (f"{{webhook: '{A}', slack: '{B}'}}", "expected desktop, {webhook: URL}"),
        (f"{{webhok: '{A}'}}", "did you mean 'webhook'?"),
        ("{webhook: first-path}", "notify[0].webhook: expected an http"),
        ('{webhook: "https://example.com/a\\nb"}', "a character that a URL cannot"),
        ("{webhook: '${UNSET}'}", "the variable UNSET is not set"),
        ("{slack: <stored>}", "not stored here"),
        ('{email: "a@example.com\\nBcc: b@example.com"}', "expected one e-mail address"),
        (f"{{webhook: '{A}', secret: short}}", "notify[0].secret: a secret is whsec_"),
        (f"{{slack: '{A}', secret: {SECRET}}}", "only a webhook has"),
        ("[desktop, desktop]", "notify[1]: this channel is listed twice"),
    ],
)
def test_a_bad_channel_is_refused_with_its_line_and_without_its_value(db, notify, fault):
    with pytest.raises(PolicyError, match="line 10") as refused:
        apply_notify(notify)
    assert fault in str(refused.value)
    assert "first-path" not in str(refused.value)
    assert not Tenant.objects.exists()


def test_stored_look_alikes_are_never_guessed_between(save):
    save({"slack": A}, {"slack": B})
    with pytest.raises(BadSetting, match="any of 2 stored channels"):
        save({"slack": STORED})
    assert addresses(save({"slack": STORED}, {"slack": STORED, "name": "b"})) == [A, B]
    assert addresses(save({"slack": STORED, "name": "b"}, {"slack": STORED})) == [B, A]
    assert addresses(save({"slack": STORED, "name": "b"})) == [B]


def test_a_stored_secret_does_not_follow_a_new_address(save):
    save({"webhook": "${HOOK}", "secret": SECRET}, HOOK=A)
    with pytest.raises(BadSetting, match="address changed"):
        save({"webhook": "${HOOK}", "secret": STORED}, HOOK=B)


@pytest.mark.promise(6)
@pytest.mark.parametrize(
    "entry",
    [
        "desktop",
        {"webhook": "http://127.0.0.1:9/"},
        {"webhook": "http://0x7f.1:9/"},
        {"slack": "http://localhost:9/"},
        {"slack": "http://[::1]:9/"},
        {"webhook": "https://example.com/${TOKEN}"},
        {"email": "${TOKEN}@example.com"},
    ],
)
def test_an_admin_sets_no_desktop_private_address_or_variable(save, entry):
    with pytest.raises(BadSetting, match="only"):
        save(entry, by=user("admin"), TOKEN="operators")
    assert not Channel.objects.exists()
    assert save(entry, by=user("operator"), TOKEN="operators")[0].trusted


@pytest.mark.promise(6)
@pytest.mark.parametrize("name", ["approver", "auditor", "owner", "outsider"])
def test_only_the_tenants_admin_saves_channels(save, name):
    with pytest.raises(Forbidden):
        save({"slack": A}, by=user(name))


@pytest.mark.promise(6)
def test_a_form_keeps_the_operators_channels_and_an_export_vouches_for_none(save, policy):
    save("desktop", {"webhook": "${HOOK}"}, HOOK="http://127.0.0.1:9/")
    part = parts.Part("acme", "policies", "support")
    spec = part.stored()
    spec["approval"]["notify"].append({"slack": A})
    parts.save(part, spec, by=user("admin"), version=part.version())
    apply_text(export([policy.tenant]), {"HOOK": "http://127.0.0.1:9/", "SHOP_TOKEN": "t"})
    assert [channel.trusted for channel in policy.channels.all()] == [True, True, False]
    assert addresses(policy.channels.all()) == [None, "http://127.0.0.1:9/", A]
