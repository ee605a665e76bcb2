import asyncio
from functools import partial

from proxy.metronome import Metronome


async def test_each_is_called_in_turn_until_it_leaves():
    metronome, called = Metronome(0.02), asyncio.Queue()
    first, second = (partial(called.put_nowait, name) for name in "ab")
    group = metronome.join(first)
    assert await called.get() == "a"
    metronome.join(second)
    heard = [await called.get() for _ in range(6)]
    assert sorted(heard) == list("aaabbb")
    group.discard(first)
    while not called.empty():
        called.get_nowait()
    assert [await called.get() for _ in range(3)] == list("bbb")


async def test_it_stops_when_all_have_left_and_starts_again():
    metronome, called = Metronome(0.02), asyncio.Event()
    metronome.join(called.set).discard(called.set)
    while metronome._running:  # noqa: ASYNC110
        await asyncio.sleep(0)
    assert not called.is_set()
    metronome.join(called.set)
    await called.wait()
