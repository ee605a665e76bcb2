"""Orders: looking them up, shipping, cancelling and refunding."""

from datetime import date, timedelta
from typing import Annotated

from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, Field

from doorward.tools.demo.shop.data import (
    RETURN_DAYS,
    TODAY,
    Carrier,
    Line,
    Order,
    OrderStatus,
    OrderSummary,
    Refund,
    Shipment,
    Shop,
)
from doorward.tools.demo.shop.toolkit import Cents, Domain, Limit, OrderId, Page, Reason, Sku, page


class Item(BaseModel):
    sku: Sku
    quantity: int = Field(description="How many units.", ge=1, le=1000)


class Quote(BaseModel):
    lines: list[Line]
    total_cents: int
    in_stock: bool


class ReturnCheck(BaseModel):
    eligible: bool
    return_by: date | None
    refundable_cents: int


def register(tool: Domain, shop: Shop) -> None:
    def pending(order_id: str, verb: str) -> Order:
        order = shop.orders[order_id]
        if order.status != "pending":
            raise ToolError(f"{order_id} is {order.status}; only a pending order can be {verb}.")
        return order

    @tool.reads
    async def get_order(order_id: OrderId) -> Order:
        """Get one order with its lines, payment state, shipment and refunds."""
        return shop.orders[order_id]

    @tool.reads
    async def list_orders(
        status: Annotated[OrderStatus | None, Field(description="Only this status.")] = None,
        limit: Limit = 10,
    ) -> Page[OrderSummary]:
        """List orders, newest first."""
        orders = shop.newest_orders()
        return page((each.summary() for each in orders if status in (None, each.status)), limit)

    @tool.reads
    async def track_shipment(order_id: OrderId) -> Shipment:
        """Get the carrier, tracking code and delivery date of an order that has shipped."""
        order = shop.orders[order_id]
        if order.shipment is None:
            raise ToolError(f"{order_id} is {order.status} and has not shipped.")
        return order.shipment

    @tool.reads
    async def quote_order(
        items: Annotated[list[Item], Field(description="The basket.", min_length=1, max_length=50)],
    ) -> Quote:
        """Price a basket and say whether all of it is in stock. Places no order."""
        wanted: dict[str, int] = {}
        for item in items:
            wanted[item.sku] = wanted.get(item.sku, 0) + item.quantity
        lines = [shop.line(sku, quantity) for sku, quantity in wanted.items()]
        return Quote(
            lines=lines,
            total_cents=sum(line.total_cents for line in lines),
            in_stock=all(line.quantity <= shop.available(line.sku) for line in lines),
        )

    @tool.reads
    async def check_return(order_id: OrderId) -> ReturnCheck:
        """Say whether an order can still be returned, until when, and what is left to refund."""
        order = shop.orders[order_id]
        delivered = order.shipment.delivered_on if order.shipment else None
        deadline = delivered + timedelta(days=RETURN_DAYS) if delivered else None
        left = order.refundable_cents
        eligible = deadline is not None and deadline >= TODAY and left > 0
        return ReturnCheck(eligible=eligible, return_by=deadline, refundable_cents=left)

    @tool.reads
    async def list_refunds(limit: Limit = 10) -> Page[Refund]:
        """List refunds across all orders, newest first."""
        refunds = [refund for order in shop.orders.values() for refund in order.refunds]
        refunds.sort(key=lambda refund: refund.refunded_on)
        return page(reversed(refunds), limit)

    @tool.destroys
    async def refund_order(order_id: OrderId, amount: Cents, reason: Reason = "") -> Order:
        """Refund part or all of a paid order, in cents. Refunds add up and cannot be undone."""
        order = shop.orders[order_id]
        if not order.paid:
            raise ToolError(f"{order_id} has not been paid, so there is nothing to refund.")
        if amount > (left := order.refundable_cents):
            raise ToolError(f"Cannot refund {amount} cents: {order_id} has {left} cents left.")
        order.refund(amount, reason)
        shop.log(f"Refunded {amount} cents of {order_id}.")
        return order

    @tool.destroys
    async def cancel_order(order_id: OrderId) -> Order:
        """Cancel a pending order: release its stock, void its invoice and refund any payment."""
        order = pending(order_id, "cancelled")
        if order.refundable_cents:
            order.refund(order.refundable_cents, "Order cancelled")
        order.status = "cancelled"
        shop.invoices[order.invoice_id].status = "void"
        shop.log(f"Cancelled {order_id}.")
        return order

    @tool.writes
    async def ship_order(
        order_id: OrderId,
        carrier: Annotated[Carrier, Field(description="How to send it.")] = "post",
    ) -> Shipment:
        """Ship a pending order and take its goods out of stock."""
        order = pending(order_id, "shipped")
        for line in order.lines:
            shop.move_stock(line.sku, -line.quantity, f"Shipped {order_id}")
        shop.log(f"Shipped {order_id} by {carrier}.")
        return order.ship(carrier)
