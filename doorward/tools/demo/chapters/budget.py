import asyncio
from collections import Counter

from doorward.tools.demo.setup import Demo

NAME = "orders.get_order"


async def play(demo: Demo) -> None:
    demo.say.heading("Budget", "Another agent, on a 2025-era client, has 5 requests a session.")
    async with demo.connect("intern", mode="legacy") as intern:
        calls = (intern.call(f"shop/{NAME}", {"order_id": "ORD-1001"}) for _ in range(20))
        answers = await asyncio.gather(*calls)
    codes, received = Counter(answer.code for answer in answers), len(demo.shop.received[NAME])
    demo.say.check(
        "it fires 20 calls at once: exactly 5 reach the shop, 15 get BUDGET_EXCEEDED",
        codes == {"OK": 5, "BUDGET_EXCEEDED": 15} and received == 5,
        f"{dict(codes)}; the shop received {received}",
    )
    demo.say.quote(next(answer.text for answer in answers if not answer.ok))
