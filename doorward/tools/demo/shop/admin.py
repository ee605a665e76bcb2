"""Administration: settings, the activity log, and customer data in bulk or for good."""

import csv
import io
from datetime import date

from pydantic import BaseModel

from doorward.tools.demo.shop.data import PAYMENT_DAYS, RETURN_DAYS, TODAY, Activity, Customer, Shop
from doorward.tools.demo.shop.toolkit import CustomerId, Domain, Limit, Page, page


class Settings(BaseModel):
    currency: str
    today: date
    return_days: int
    payment_days: int


class Deletion(BaseModel):
    deleted_customer_id: str
    notes_deleted: int
    orders_kept: int


def register(tool: Domain, shop: Shop) -> None:
    @tool.reads
    async def get_settings() -> Settings:
        """Get the shop's currency, business date, return window and payment terms."""
        return Settings(
            currency="USD", today=TODAY, return_days=RETURN_DAYS, payment_days=PAYMENT_DAYS
        )

    @tool.reads
    async def count_records() -> dict[str, int]:
        """Count the customers, products, orders and invoices on file."""
        return {
            "customers": len(shop.customers),
            "products": len(shop.products),
            "orders": len(shop.orders),
            "invoices": len(shop.invoices),
        }

    @tool.reads
    async def list_activity(limit: Limit = 10) -> Page[Activity]:
        """List the changes made through the back office, newest first."""
        return page(reversed(shop.activity), limit)

    @tool.reads
    async def export_customers() -> str:
        """Export every customer as CSV, including e-mail addresses and phone numbers."""
        out = io.StringIO()
        writer = csv.DictWriter(out, list(Customer.model_fields), lineterminator="\n")
        writer.writeheader()
        writer.writerows(customer.model_dump() for customer in shop.customers.values())
        return out.getvalue()

    @tool.destroys
    async def delete_customer(customer_id: CustomerId) -> Deletion:
        """Erase a customer's details and notes for good. Orders and invoices stay on the books."""
        customer = shop.customers[customer_id]
        del shop.customers[customer.customer_id]
        shop.log(f"Deleted {customer_id}.")
        return Deletion(
            deleted_customer_id=customer_id,
            notes_deleted=len(shop.notes.pop(customer_id, [])),
            orders_kept=sum(order.customer_id == customer_id for order in shop.orders.values()),
        )
