"""An answer whose bulk is read later comes to the same as one that is parsed at once."""

from types import SimpleNamespace

import pytest
from hypothesis import given, settings

from governance import jsontext
from governance.detect.markers import untagged
from governance.limit_settings import LIMITS
from governance.masks.scrubbing import Scrubber
from governance.offload.lending import INLINE_BYTES
from tests.governance.test_jsontext import seeded, values
from toolregistry.upstream import transport, unread
from toolregistry.wire import messages

PADDING = "x" * INLINE_BYTES


def skipped(text, credentials=()):
    rest, bulk = unread.split(bytearray(text.encode()))
    unread.put_back(message := jsontext.loads(rest), bulk, Scrubber(credentials))
    return message


@settings(seeded, max_examples=60)
@given(values, values)
def test_any_value_is_read_the_same(bulk, other):
    text = jsontext.dumps({"result": {"a": other, "content": [bulk, PADDING], "z": other}})
    assert jsontext.dumps(unread.read_whole(skipped(text), untagged)) == text


@pytest.mark.parametrize("kind", ["result", "error"])
def test_what_is_unread_cannot_be_sent_and_is_scrubbed_when_read(kind):
    secret = "hunter" + "2-of-ours"
    message = skipped(jsontext.dumps({kind: {"data": [secret, PADDING]}}), [secret])
    with pytest.raises(TypeError, match="Unread"):
        jsontext.encode(message)
    assert unread.read_whole(message, untagged)[kind]["data"][0] == "[REDACTED:CREDENTIAL]"


def test_of_a_repeated_key_only_the_last_is_left():
    text = f'{{"result": {{"content": "{PADDING}!", "content": [{{"a": "{PADDING}", "a": 1}}]}}}}'
    assert unread.read_whole(skipped(text), untagged) == {"result": {"content": [{"a": 1}]}}


def test_nesting_counts_from_the_top_of_the_message():
    def nested(depth):
        return skipped(f'{{"result": {{"content": {"[" * depth}"{PADDING}"{"]" * depth}}}}}')

    assert unread.read_whole(nested(LIMITS.nesting - 2), untagged)
    with pytest.raises(jsontext.PastLimit, match=f"{LIMITS.nesting} levels"):
        unread.read_whole(nested(LIMITS.nesting - 1), untagged)


async def test_a_large_notice_is_searched_again_only_for_a_newer_credential(monkeypatch):
    old, new = "hunter" + "2-of-ours", "hunter" + "3-of-ours"
    target = SimpleNamespace(tenant="acme", scrub=Scrubber([old]))
    monkeypatch.setattr(transport, "is_large", bool)

    def notice(text):
        sent = jsontext.encode(messages.notification("log", {"data": text}))
        return transport.receive(sent, target)

    def scrubbed(message, scrub):
        return message.scrubbed(message["params"], scrub)["data"]

    with_old, with_new = await notice(old), await notice(new)
    assert scrubbed(with_new, Scrubber([old, new])) == "[REDACTED:CREDENTIAL]"
    monkeypatch.setattr(Scrubber, "value", pytest.fail)
    assert scrubbed(with_old, target.scrub) == "[REDACTED:CREDENTIAL]"
    assert scrubbed(with_new, target.scrub) == new
