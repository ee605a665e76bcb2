from doorward.tools.demo.setup import Stage

NAME = "customers.get_customer"


async def play(stage: Stage) -> None:
    stage.say.heading("Rate limit", "Each customers.* tool allows 3 calls a minute.")
    answers = [
        await stage.agent.call(f"shop/{NAME}", {"customer_id": f"CUST-{number:03}"})
        for number in range(1, 6)
    ]
    codes, received = [answer.code for answer in answers], len(stage.shop.received[NAME])
    stage.say.check(
        "the agent walks the customer list: 3 calls reach the shop, the next 2 are RATE_LIMITED",
        codes == ["OK"] * 3 + ["RATE_LIMITED"] * 2 and received == 3,
        f"{codes}; the shop received {received}",
    )
    stage.say.quote(answers[-1].text)
