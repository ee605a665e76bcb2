from doorward.tools.demo import approver
from doorward.tools.demo.setup import Demo

NAME = "inventory.set_price"
REASON = "That is below cost; check the decimal point"


async def play(demo: Demo) -> None:
    say = demo.say
    say.heading("Denial", "An agent that cannot wait retries, and learns why not.")
    arguments = {"sku": "SKU-012", "price_cents": 289}
    async with demo.connect("repricer") as repricer:
        answer = await repricer.call(f"shop/{NAME}", arguments)
        say.check(
            "it prices a $289 tent at $2.89: CONFIRMATION_REQUIRED",
            answer.code == "CONFIRMATION_REQUIRED",
            answer,
        )
        await demo.approver.decide(answer.details["approval_id"], "deny", REASON)
        answer = await repricer.call(f"shop/{NAME}", arguments)
    say.check(
        f"{approver.NAME} denies it: the retry gets CONFIRMATION_DENIED, and the price stands",
        answer.code == "CONFIRMATION_DENIED"
        and answer.details.get("reason") == REASON
        and not demo.shop.received[NAME],
        answer,
    )
    say.quote(answer.details["reason"])
