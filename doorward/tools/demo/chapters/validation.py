from doorward.tools.demo.setup import Demo


async def play(demo: Demo) -> None:
    say, received = demo.say, demo.shop.received
    say.heading("Validation", "Arguments are checked against the pinned schema.")
    basket = [{"sku": "SKU-001", "quantity": 0}, {"quantity": 2}]
    answer = await demo.agent.call("shop/orders.quote_order", {"items": basket})
    fields = answer.details.get("fields", [])
    say.check(
        "a basket with two mistakes: INVALID_ARGUMENTS names both, and the shop hears nothing",
        answer.code == "INVALID_ARGUMENTS"
        and len(fields) == 2
        and not received["orders.quote_order"],
        answer,
    )
    for fault in fields:
        say.quote(f"{fault['field']}: {fault['message']}")

    answer = await demo.agent.call("shop/orders.list_orders", {"limit": "3"})
    say.check(
        'the agent sends limit "3" where a number belongs; the shop receives 3',
        answer.ok and received["orders.list_orders"] == [{"limit": 3}],
        f"{answer}; the shop received {received['orders.list_orders']}",
    )
