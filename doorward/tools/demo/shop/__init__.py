"""The back office of a made-up shop: the MCP server that the demo puts behind the gateway."""

from mcp.server.mcpserver import MCPServer

from doorward.tools.demo.shop import admin, customers, inventory, invoices, orders, reports
from doorward.tools.demo.shop.data import RETURN_DAYS, TODAY, Shop, seed
from doorward.tools.demo.shop.toolkit import Domain, OrderId

INSTRUCTIONS = (
    "The back office of Larkspur Goods, an online shop. Money is in whole US cents: 2500 is "
    f"$25.00. Today is {TODAY}. Read an order and the returns policy before refunding it."
)

RETURNS_POLICY = f"""\
# Returns policy

- Goods may be returned within {RETURN_DAYS} days of delivery.
- Damaged or wrong goods are refunded at any time; say what happened in the refund's reason.
- A refund may be partial. Refunds never add up to more than was paid.
- An order that has not shipped can be cancelled, which refunds it in full.
"""


def build_server(shop: Shop | None = None) -> MCPServer:
    """A server over `shop`, or over freshly seeded data of its own."""
    shop = shop or seed()
    server = MCPServer(
        "shop", title="Shop back office", instructions=INSTRUCTIONS, version="1.0.0", log_level=None
    )
    for module in (orders, invoices, inventory, customers, reports, admin):
        module.register(Domain(server, module.__name__.rpartition(".")[2]), shop)

    @server.resource("shop://policies/returns", mime_type="text/markdown")
    def returns_policy() -> str:
        """When goods may be returned, and how they are refunded."""
        return RETURNS_POLICY

    @server.prompt()
    def handle_return(order_id: OrderId) -> str:
        """Work through a customer's request to return an order."""
        return (
            f"A customer wants to return order {order_id}. Look it up, call orders.check_return, "
            f"and propose a refund that follows this policy.\n\n{RETURNS_POLICY}"
        )

    return server
