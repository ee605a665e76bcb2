from doorward.tools.demo.setup import Demo

NAME = "customers.get_customer"


async def play(demo: Demo) -> None:
    demo.say.heading("Rate limit", "Each customers.* tool allows 3 calls a minute.")
    answers = [
        await demo.agent.call(f"shop/{NAME}", {"customer_id": f"CUST-{number:03}"})
        for number in range(1, 6)
    ]
    codes, received = [answer.code for answer in answers], len(demo.shop.received[NAME])
    demo.say.check(
        "the agent walks the customer list: 3 calls reach the shop, the next 2 are RATE_LIMITED",
        codes == ["OK"] * 3 + ["RATE_LIMITED"] * 2 and received == 3,
        f"{codes}; the shop received {received}",
    )
    demo.say.quote(answers[-1].text)
