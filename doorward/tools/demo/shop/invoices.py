"""Invoices: one for each order, paid in full or not at all."""

from typing import Annotated

from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from doorward.tools.demo.shop.data import Invoice, InvoiceStatus, Shop
from doorward.tools.demo.shop.toolkit import Cents, Domain, InvoiceId, Limit, OrderId, Page, page


def _dollars(cents: int) -> str:
    return f"${cents // 100:,}.{cents % 100:02}"


def register(tool: Domain, shop: Shop) -> None:
    @tool.reads
    async def get_invoice(invoice_id: InvoiceId) -> Invoice:
        """Get one invoice with its status, due date and total."""
        return shop.invoices[invoice_id]

    @tool.reads
    async def find_for_order(order_id: OrderId) -> Invoice:
        """Get the invoice that was issued for an order."""
        return shop.invoices[shop.orders[order_id].invoice_id]

    @tool.reads
    async def list_invoices(
        status: Annotated[InvoiceStatus | None, Field(description="Only this status.")] = None,
        limit: Limit = 10,
    ) -> Page[Invoice]:
        """List invoices, newest first."""
        invoices = (shop.invoices[order.invoice_id] for order in shop.newest_orders())
        return page((each for each in invoices if status in (None, each.status)), limit)

    @tool.reads
    async def list_overdue(limit: Limit = 10) -> Page[Invoice]:
        """List unpaid invoices that are past their due date, longest overdue first."""
        overdue = (invoice for invoice in shop.open_invoices() if invoice.days_overdue)
        return page(sorted(overdue, key=lambda invoice: invoice.due_on), limit)

    @tool.reads
    async def render_invoice(invoice_id: InvoiceId) -> str:
        """Lay out an invoice as plain text, ready to paste into a message."""
        invoice = shop.invoices[invoice_id]
        customer = shop.customers.get(invoice.customer_id)
        lines = shop.orders[invoice.order_id].lines
        return "\n".join(
            [
                f"Invoice {invoice_id} ({invoice.status}), due {invoice.due_on}",
                f"Billed to: {customer.name if customer else 'a deleted customer'}",
                *(f"{each.quantity} x {each.name}: {_dollars(each.total_cents)}" for each in lines),
                f"Total: {_dollars(invoice.total_cents)}",
            ]
        )

    @tool.writes
    async def record_payment(invoice_id: InvoiceId, amount: Cents) -> Invoice:
        """Record that an open invoice was paid. The amount must equal its total."""
        invoice = shop.invoices[invoice_id]
        if invoice.status != "open":
            raise ToolError(f"{invoice_id} is {invoice.status}; only an open invoice can be paid.")
        if amount != invoice.total_cents:
            raise ToolError(f"{invoice_id} is for {invoice.total_cents} cents, not {amount}.")
        invoice.status = "paid"
        shop.orders[invoice.order_id].paid = True
        shop.log(f"Recorded {amount} cents paid on {invoice_id}.")
        return invoice
