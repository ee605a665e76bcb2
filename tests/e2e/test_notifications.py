"""People are told that a call waits, by a real gateway and through real receivers."""

import json
import os
from contextlib import closing

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from governance.notifications.sending import THREADS_PER_CHANNEL
from tests.e2e.harness import eventually
from tests.e2e.harness.gateway import Gateway
from tests.receivers import HANG, Mailbox, Receiver, Screen


@pytest.fixture(scope="module")
def mailbox():
    with closing(Mailbox()) as running:
        yield running


@pytest.fixture(scope="module")
def screen(tmp_path_factory):
    return Screen(tmp_path_factory.mktemp("bin"))


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, mailbox, screen):
    gateway = Gateway(tmp_path_factory.mktemp("gateway"), notify_seconds=120)
    gateway.env |= {
        "PATH": f"{screen.folder}{os.pathsep}{os.environ['PATH']}",
        "DOORWARD_EMAIL_URL": f"smtp://127.0.0.1:{mailbox.port}",
        "DOORWARD_EMAIL_FROM": "Doorward <doorward@example.com>",
        "DOORWARD_LOG_LEVEL": "INFO",
    }
    with gateway:
        yield gateway


def notifying(tenant, *channels, **terms):
    return tenant.add_agent(approval={"hold_seconds": 0, "notify": channels} | terms)


@pytest.mark.promise(7)
async def test_each_channel_is_told_once_with_the_link_and_no_arguments(
    tenant, other_tenant, server, mailbox, screen
):
    with Receiver() as hook, Receiver() as slack:
        tenant.variables["HOOK"] = hook.url
        channels = {"webhook": "${HOOK}"}, {"slack": slack.url}, {"email": "ops@example.com"}
        agent = notifying(tenant, "desktop", *channels)
        for _ in range(3):
            await agent.call("write", {"n": 987654321987})
        await eventually(lambda: hook.posts and slack.posts and mailbox.mails and screen.shown())
        id = await tenant.decide()
    (post,), (chat,), ((to, mail),) = hook.posts, slack.posts, mailbox.mails
    (shown,) = screen.shown()
    run = tenant.gateway.run
    event = Webhook(run("notify", "secret", tenant.name)).verify(post.body, post.headers)
    assert (event["type"], event["data"]["id"]) == ("approval.requested", id)
    other_tenant.add_agent()
    with pytest.raises(WebhookVerificationError):
        Webhook(run("notify", "secret", other_tenant.name)).verify(post.body, post.headers)
    link = f"{tenant.gateway.url}/admin/governance/approval/{id}/change/"
    facts = link, "bot", "main/write", "not known to only read", event["data"]["expires_at"][11:19]
    for text in (post.body.decode(), chat.body.decode(), mail.get_content(), str(shown["argv"])):
        assert [fact for fact in facts if fact not in text] == []
        assert "987654321987" not in text
    assert to == ["ops@example.com"]
    assert not [name for name in shown["env"] if name.startswith("DOORWARD")]
    assert "unguessable" not in run("export") + tenant.trail() + tenant.gateway.log()
    assert b"unguessable" not in tenant.gateway.stored()


async def test_retries_survive_a_crash_and_keep_their_id(tenant, server):
    with Receiver(usual=503) as hook:
        await notifying(tenant, {"webhook": hook.url}).call("write")
        await eventually(
            lambda: "tried again: the receiver answered HTTP 503" in tenant.gateway.log()
        )
        tenant.gateway.kill()
        hook.usual, before = 200, len(hook.posts)
        tenant.gateway.start()
        await eventually(lambda: len(hook.posts) > before)
    assert len({post.headers["webhook-id"] for post in hook.posts}) == 1


async def test_a_hung_receiver_delays_no_other_message_call_or_job(tenant, server):
    with Receiver(usual=HANG) as hung, Receiver() as well:
        channels = {"webhook": hung.url}, {"webhook": well.url}
        agent = notifying(tenant, *channels, decide_within_seconds=4)
        for n in range(10):
            await agent.call("write", {"n": n})
        await eventually(lambda: len(well.posts) == 10 and len(hung.posts) == THREADS_PER_CHANNEL)
        assert (await agent.call("read")).code is None
        await eventually(lambda: len(tenant.records(event="approval.expired")) == 10)
        assert len(hung.posts) == THREADS_PER_CHANNEL


async def test_a_final_failure_is_recorded_and_logged(tenant, server):
    with Receiver(usual=410) as hook:
        await notifying(tenant, {"webhook": hook.url, "name": "pager"}).call("write")
        (record,) = await eventually(lambda: tenant.records(event="notify.failed"))
    error = "the receiver answered HTTP 410"
    assert record["details"] == {"channel": "1. webhook pager", "attempts": 1, "error": error}
    assert record["approval"] == {"id": (await tenant.pending())["id"]}
    assert f"1. webhook pager was not delivered: {error}" in tenant.gateway.log()


def test_the_test_command_reports_each_channel(tenant):
    with Receiver() as hook, Receiver(usual=404) as slack:
        notifying(tenant, {"webhook": hook.url})
        assert tenant.gateway.run("notify", "test", f"{tenant.name}/bot").endswith("sent")
        notifying(tenant, {"webhook": hook.url}, {"slack": slack.url})
        ran = tenant.gateway.attempt("notify", "test", f"{tenant.name}/bot")
    assert (ran.code, ran.out.count("sent"), ran.out.count("HTTP 404")) == (1, 1, 1)
    assert json.loads(hook.posts[0].body)["type"] == "notification.test"
    notifying(tenant)
    assert tenant.gateway.attempt("notify", "test", f"{tenant.name}/bot").code == 2
