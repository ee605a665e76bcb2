"""Inventory: the catalogue, its prices and what is on the shelves."""

from collections import Counter
from typing import Annotated

from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, Field

from doorward.tools.demo.shop.data import Category, Movement, Product, Shop
from doorward.tools.demo.shop.toolkit import Cents, Domain, Limit, Page, Reason, Sku, page

Change = Annotated[
    int,
    Field(description="Units to add; negative removes.", ge=-10_000, le=10_000, strict=True),
]


class Stock(BaseModel):
    sku: str
    name: str
    on_hand: int
    reserved: int
    available: int
    low: bool


def register(tool: Domain, shop: Shop) -> None:
    def stock(sku: str) -> Stock:
        product, available = shop.products[sku], shop.available(sku)
        return Stock(
            sku=sku,
            name=product.name,
            on_hand=product.on_hand,
            reserved=shop.reserved(sku),
            available=available,
            low=available <= product.reorder_level,
        )

    @tool.reads
    async def check_stock(sku: Sku) -> Stock:
        """Count a product's units: on hand, reserved for pending orders, and available to sell."""
        return stock(sku)

    @tool.reads
    async def get_product(sku: Sku) -> Product:
        """Get a product's name, category, price and reorder level."""
        return shop.products[sku]

    @tool.reads
    async def search_products(
        query: Annotated[str, Field(description="Part of a name or SKU.", max_length=100)] = "",
        category: Annotated[Category | None, Field(description="Only this category.")] = None,
        limit: Limit = 10,
    ) -> Page[Product]:
        """Search the catalogue, ignoring case. With no query, list it."""
        products = (each for each in shop.products.values() if category in (None, each.category))
        text = query.casefold()
        return page((p for p in products if text in f"{p.sku} {p.name}".casefold()), limit)

    @tool.reads
    async def list_categories() -> dict[str, int]:
        """List the catalogue's categories with the number of products in each."""
        return dict(Counter(product.category for product in shop.products.values()))

    @tool.reads
    async def list_low_stock(limit: Limit = 10) -> Page[Stock]:
        """List products at or below their reorder level, scarcest first."""
        low = (level for level in map(stock, shop.products) if level.low)
        return page(sorted(low, key=lambda level: level.available), limit)

    @tool.reads
    async def list_movements(sku: Sku, limit: Limit = 10) -> Page[Movement]:
        """List the changes to a product's stock, newest first."""
        product = shop.products[sku]
        return page((move for move in reversed(shop.movements) if move.sku == product.sku), limit)

    @tool.destroys
    async def adjust_stock(sku: Sku, change: Change, reason: Reason = "") -> Stock:
        """Add delivered units to stock, or write off lost ones. Reserved units must stay."""
        available = shop.available(sku)
        if change == 0:
            raise ToolError("The change must not be zero.")
        if -change > available:
            raise ToolError(f"Cannot remove {-change} units: {sku} has {available} available.")
        shop.move_stock(sku, change, reason)
        shop.log(f"Adjusted the stock of {sku} by {change:+}.")
        return stock(sku)

    @tool.destroys
    async def set_price(sku: Sku, price_cents: Cents) -> Product:
        """Replace a product's price. Orders already placed keep the price they had."""
        product = shop.products[sku]
        shop.log(f"Repriced {sku} from {product.price_cents} to {price_cents} cents.")
        product.price_cents = price_cents
        return product
