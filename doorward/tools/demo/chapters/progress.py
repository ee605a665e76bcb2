from doorward.tools.demo.setup import Demo


async def play(demo: Demo) -> None:
    say, shop = demo.say, demo.shop
    say.heading("Progress", "Events reach the agent while the call is still running.")
    steps: list[str] = []

    async def on_progress(progress: float, total: float | None, message: str | None) -> None:
        steps.append(f"{progress:g}/{total or 0:g} {message}")
        if progress == total:
            shop.may_answer.set()

    # A gateway that buffered the stream would wait here for ever.
    shop.may_answer.clear()
    answer = await demo.agent.call("shop/reports.sales_summary", {"days": 30}, on_progress)
    say.check(
        "reports.sales_summary withholds its result until the agent has seen all 3 steps",
        answer.ok and len(steps) == 3,
        f"{answer} after {steps}",
    )
    say.quote("  →  ".join(steps))
