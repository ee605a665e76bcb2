import json

from doorward.tools.demo.agent import Agent
from doorward.tools.demo.setup import TENANT, Demo, doorward
from governance.jsontext import Object

TOOL = "shop/orders.refund_order"
REFUND = {"order_id": "ORD-1003", "amount": "500", "reason": "Scratched lid"}


async def play(demo: Demo) -> None:
    say = demo.say
    say.heading("Search", "With surface: search, four tools stand for the whole catalogue.")
    async with demo.connect("explorer") as agent:
        tools = await agent.tools()
        say.check(f"the agent sees {', '.join(sorted(tools))}", len(tools) == 4, tools)

        query = "give a customer their money back"
        best = (await _ask(agent, "search_tools", query=query))["results"][0]
        say.check(f'a search for "{query}" finds {TOOL}', best["name"] == TOOL, best)
        fields = (await _ask(agent, "describe_tool", name=TOOL))["inputSchema"]["properties"]
        say.check(
            f"describe_tool gives its fields: {', '.join(fields)}", "amount" in fields, fields
        )

        guess = await agent.call("invoke_tool", {"name": "shop/refund_order"})
        say.check("a wrong name is told the right one", TOOL in guess.details["near"], guess)
        say.quote(guess.text)

        confirmed = await _ask(agent, "confirm_action", name=TOOL, args=REFUND)
        token = {"name": TOOL, "confirmation_token": confirmed["confirmation_token"]}
        early = await agent.call("invoke_tool", token | {"args": REFUND})
        say.check(
            "confirm_action's token gets CONFIRMATION_REQUIRED until a person approves",
            early.code == "CONFIRMATION_REQUIRED",
            early,
        )
        more = await agent.call("invoke_tool", token | {"args": REFUND | {"amount": 50000}})
        untouched = demo.shop.data.orders["ORD-1003"].refunded_cents == 0
        say.check(
            "with a larger amount it is CONFIRMATION_MISMATCH, and nothing is refunded",
            more.code == "CONFIRMATION_MISMATCH" and untouched,
            more,
        )
        await demo.approver.decide(confirmed["approval_id"], "deny", "Only a demonstration")

    for line in filter(None, (await doorward("context-cost", f"{TENANT}/explorer")).splitlines()):
        say.quote(line)


async def _ask(agent: Agent, tool: str, /, **arguments: object) -> Object:
    answer: Object = json.loads((await agent.call(tool, arguments)).text)
    return answer
