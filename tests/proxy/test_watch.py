import asyncio

from proxy.entry.mcp.watch import Watch


async def test_only_those_that_stay_are_called_and_each_once():
    watch, called = Watch(), asyncio.Queue()

    def quick():
        called.put_nowait("quick")

    watch.join(lambda: called.put_nowait("slow"))
    watch.join(quick).discard(quick)
    assert await called.get() == "slow"
    watch.join(lambda: called.put_nowait("later"))
    assert await called.get() == "later"
    assert called.empty()
