"""Reports: totals and rankings. A cancelled order counts in none of them."""

from collections import Counter
from datetime import date

from mcp.server.mcpserver import Context
from pydantic import BaseModel

from doorward.tools.demo.shop.data import TODAY, Order, Shop, days_ago
from doorward.tools.demo.shop.toolkit import Days, Domain, Limit, Page, page


class Sales(BaseModel):
    first_day: date
    last_day: date
    orders: int
    gross_cents: int
    refunded_cents: int
    net_cents: int


class Ranked(BaseModel):
    id: str
    name: str
    total_cents: int


class Breakdown(BaseModel):
    total_cents: int
    cents_by_group: dict[str, int]


def _breakdown(cents: Counter[str]) -> Breakdown:
    return Breakdown(total_cents=cents.total(), cents_by_group=dict(cents))


def register(tool: Domain, shop: Shop) -> None:
    def sold(days: int) -> list[Order]:
        standing = (order for order in shop.orders.values() if order.status != "cancelled")
        return [order for order in standing if order.placed_on > days_ago(days)]

    @tool.reads
    async def sales_summary(ctx: Context, days: Days = 30) -> Sales:
        """Total the orders placed in recent days: gross, refunded and net. Reports progress."""
        orders = sold(days)
        await ctx.report_progress(1, 3, f"Found {len(orders)} orders")
        gross = sum(order.total_cents for order in orders)
        await ctx.report_progress(2, 3, "Added up sales")
        refunded = sum(order.refunded_cents for order in orders)
        await ctx.report_progress(3, 3, "Subtracted refunds")
        return Sales(
            first_day=days_ago(days - 1),
            last_day=TODAY,
            orders=len(orders),
            gross_cents=gross,
            refunded_cents=refunded,
            net_cents=gross - refunded,
        )

    @tool.reads
    async def top_products(days: Days = 30, limit: Limit = 5) -> Page[Ranked]:
        """Rank products by their sales in recent days, before refunds."""
        cents = Counter[str]()
        for order in sold(days):
            for line in order.lines:
                cents[line.sku] += line.total_cents
        ranking = (
            Ranked(id=sku, name=shop.products[sku].name, total_cents=total)
            for sku, total in cents.most_common()
        )
        return page(ranking, limit)

    @tool.reads
    async def top_customers(days: Days = 30, limit: Limit = 5) -> Page[Ranked]:
        """Rank customers by what they ordered in recent days, after refunds."""
        cents = Counter[str]()
        for order in sold(days):
            cents[order.customer_id] += order.total_cents - order.refunded_cents
        ranking = (
            Ranked(id=id, name=shop.customers[id].name, total_cents=total)
            for id, total in cents.most_common()
            if id in shop.customers
        )
        return page(ranking, limit)

    @tool.reads
    async def refunds_by_reason(days: Days = 30) -> Breakdown:
        """Total the refunds on orders placed in recent days, grouped by reason."""
        cents = Counter[str]()
        for order in sold(days):
            for refund in order.refunds:
                cents[refund.reason or "No reason given"] += refund.amount_cents
        return _breakdown(cents)

    @tool.reads
    async def stock_valuation() -> Breakdown:
        """Value the stock on hand at current prices, grouped by category."""
        cents = Counter[str]()
        for product in shop.products.values():
            cents[product.category] += product.on_hand * product.price_cents
        return _breakdown(cents)

    @tool.reads
    async def receivables_aging() -> Breakdown:
        """Total the unpaid invoices, grouped by how far overdue they are."""
        cents = Counter[str]()
        for invoice in shop.open_invoices():
            late = invoice.days_overdue
            group = "over 30 days" if late > 30 else "1-30 days" if late else "not overdue"
            cents[group] += invoice.total_cents
        return _breakdown(cents)
