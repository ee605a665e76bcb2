"""Customers: contact details, history and the notes that staff keep."""

from typing import Annotated

from pydantic import BaseModel, Field

from doorward.tools.demo.shop.data import TODAY, Customer, Note, OrderSummary, Shop
from doorward.tools.demo.shop.toolkit import CustomerId, Domain, Limit, Page, page

Query = Annotated[
    str, Field(description="Part of a name, e-mail address or city.", min_length=2, max_length=100)
]


class Balance(BaseModel):
    customer_id: str
    owed_cents: int
    overdue_cents: int
    open_invoice_ids: list[str]


def register(tool: Domain, shop: Shop) -> None:
    def known(customer_id: str) -> str:
        return shop.customers[customer_id].customer_id

    @tool.reads
    async def get_customer(customer_id: CustomerId) -> Customer:
        """Get a customer's name, e-mail address, phone number and city."""
        return shop.customers[customer_id]

    @tool.reads
    async def search_customers(query: Query, limit: Limit = 10) -> Page[Customer]:
        """Find customers by name, e-mail address or city, ignoring case."""
        text, everyone = query.casefold(), shop.customers.values()
        return page(
            (c for c in everyone if text in f"{c.name} {c.email} {c.city}".casefold()), limit
        )

    @tool.reads
    async def order_history(customer_id: CustomerId, limit: Limit = 10) -> Page[OrderSummary]:
        """List a customer's orders, newest first."""
        buyer, orders = known(customer_id), shop.newest_orders()
        return page((order.summary() for order in orders if order.customer_id == buyer), limit)

    @tool.reads
    async def get_balance(customer_id: CustomerId) -> Balance:
        """Get what a customer owes on open invoices, and how much of it is overdue."""
        buyer = known(customer_id)
        unpaid = [invoice for invoice in shop.open_invoices() if invoice.customer_id == buyer]
        return Balance(
            customer_id=buyer,
            owed_cents=sum(invoice.total_cents for invoice in unpaid),
            overdue_cents=sum(invoice.total_cents for invoice in unpaid if invoice.days_overdue),
            open_invoice_ids=[invoice.invoice_id for invoice in unpaid],
        )

    @tool.reads
    async def list_notes(customer_id: CustomerId, limit: Limit = 10) -> Page[Note]:
        """List the staff's notes on a customer, newest first."""
        return page(reversed(shop.notes.get(known(customer_id), [])), limit)

    @tool.writes
    async def add_note(
        customer_id: CustomerId,
        text: Annotated[str, Field(description="The note.", min_length=1, max_length=1000)],
    ) -> Note:
        """Add an internal note to a customer's record. The customer does not see it."""
        note = Note(written_on=TODAY, text=text)
        shop.notes.setdefault(known(customer_id), []).append(note)
        shop.log(f"Added a note to {customer_id}.")
        return note
