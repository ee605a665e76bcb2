import asyncio
from collections import Counter

from doorward.tools.demo.agent import Answer
from doorward.tools.demo.setup import Demo

TOOL = "shop/orders.refund_order"
REFUND = {"order_id": "ORD-1001", "amount": 2500, "reason": "Arrived late"}
REASON = "The courier confirms the delay"
COPIES = 5


async def play(demo: Demo) -> None:
    say = demo.say
    say.heading("Replay", "One approval runs one call.")

    async def refund(held: asyncio.Event) -> Answer:
        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            held.set()

        try:
            return await demo.agent.call(TOOL, REFUND, on_progress)
        finally:
            held.set()

    async with asyncio.TaskGroup() as tasks:
        holds = [asyncio.Event() for _ in range(COPIES)]
        calls = [tasks.create_task(refund(held)) for held in holds]
        for held in holds:
            await held.wait()
        waiting = await demo.approver.pending()
        say.check(
            f"the agent sends the same $25.00 refund {COPIES} times; they share one approval",
            len(waiting) == 1,
            f"{len(waiting)} approvals",
        )
        await demo.approver.decide(waiting[0]["id"], "approve", REASON)

    codes = Counter(call.result().code for call in calls)
    refunded = demo.shop.data.orders["ORD-1001"].refunded_cents
    say.check(
        f"approved: the shop refunds $25.00 once, and {COPIES - 1} calls get CONFIRMATION_REPLAYED",
        codes == {"OK": 1, "CONFIRMATION_REPLAYED": COPIES - 1} and refunded == REFUND["amount"],
        f"{dict(codes)}, and {refunded} cents refunded",
    )
