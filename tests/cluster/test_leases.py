"""Leases in a real Redis, with an outage's steps played in their worst order."""

import pytest
import redis

from governance.limit_settings import LIMITS
from proxy.cluster import leases
from proxy.cluster.leases import Leases
from proxy.store.redis import RedisStore
from proxy.store.writer import StoreUnavailable
from tests import stores

pytestmark = stores.only_cluster


class Pair:
    """`one` holds the home, and `two` wants it."""

    def __init__(self, shared, client):
        self.one, self.two = Leases(shared, "one"), Leases(shared, "two")
        self.shared, self.client = shared, client
        self._ear = client.pubsub()

    def listen(self, verb="subscribe"):
        getattr(self._ear, verb)(self.shared.prefix + "one")
        assert self._ear.get_message(timeout=30)["type"] == verb

    def lapse(self, *keys):
        self.client.delete(*(self.shared.prefix + key for key in keys))

    async def two_is_kept_waiting(self):
        return await self.two._claim(["home"], "new") == [""]


@pytest.fixture
async def pair(monkeypatch):
    monkeypatch.setattr(leases, "LIMITS", LIMITS.model_copy(update={"lease_seconds": 600}))
    with stores.Redis() as store, redis.Redis.from_url(store.url()) as client:
        made = Pair(RedisStore(store.url()), client)
        made.listen()
        await made.one.beat(), await made.two.beat()
        assert [await each.owner("home") for each in (made.one, made.two)] == ["one", "one"]
        yield made
        await made.shared.close()


async def test_a_killed_workers_home_is_taken_at_once(pair):
    pair.listen("unsubscribe")
    assert await pair.two.owner("home") == "two"


async def test_a_beat_that_runs_late_does_not_hide_the_outage(pair, monkeypatch):
    async def unanswered(*arguments):
        await RedisStore.run(pair.shared, *arguments)
        raise StoreUnavailable

    pair.lapse("worker:one", "worker:two")
    pair.listen("unsubscribe")
    assert await pair.two_is_kept_waiting()
    with monkeypatch.context() as patch, pytest.raises(StoreUnavailable):  # noqa: PT012
        patch.setattr(pair.shared, "run", unanswered)
        await pair.two.beat()
    assert await pair.two_is_kept_waiting()
    assert [await pair.two.beat(), await pair.two.beat()] == [False, True]
    assert await pair.two_is_kept_waiting()

    pair.listen()
    await pair.one.beat()
    assert await pair.two.owner("home") == "one"


async def test_a_worker_that_does_not_return_from_an_outage_loses_its_home(pair):
    pair.lapse("worker:one", "worker:two")
    await pair.two.beat()
    assert await pair.two_is_kept_waiting()
    pair.lapse("wary:two")
    assert await pair.two.owner("home") == "two"


async def test_a_home_that_was_given_up_is_taken_even_just_after_an_outage(pair):
    pair.lapse("worker:two")
    await pair.two.beat()
    await pair.one.resign()
    assert await pair.two.owner("home") == "two"
