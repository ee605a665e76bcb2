from doorward.tools.demo.agent import exposed
from doorward.tools.demo.setup import Demo


async def play(demo: Demo) -> None:
    say, shop = demo.say, demo.shop
    say.heading("Scope", "An agent sees and calls only what its policy allows.")
    offered = [tool.name for tool in await shop.server.list_tools()]
    allowed = {exposed(f"shop/{name}") for name in offered if not name.startswith("admin.")}
    listed = {name for name in await demo.agent.tools() if name.startswith("shop__")}
    say.check(
        f"the shop has {len(offered)} tools; the agent is shown {len(allowed)}, none of admin.*",
        listed == allowed,
        f"a difference in {sorted(listed ^ allowed)}",
    )

    answer = await demo.agent.call("shop/admin.export_customers", {})
    say.check(
        "it calls admin.export_customers anyway: OUT_OF_SCOPE, and the shop hears nothing",
        answer.code == "OUT_OF_SCOPE" and not shop.received["admin.export_customers"],
        answer,
    )
