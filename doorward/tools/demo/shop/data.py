"""The shop's records, and the same made-up contents for them on every start."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import product
from random import Random
from typing import Literal, TypeVar

from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

T = TypeVar("T")

TODAY = date(2025, 6, 30)
"""The shop's clock stands still, so that every answer can be repeated."""
RETURN_DAYS = 30
PAYMENT_DAYS = 14

OrderStatus = Literal["pending", "shipped", "delivered", "cancelled"]
InvoiceStatus = Literal["open", "paid", "void"]
Category = Literal["kitchen", "office", "outdoor"]
Carrier = Literal["post", "courier", "freight"]


class Customer(BaseModel):
    customer_id: str
    name: str
    email: str
    phone: str
    city: str
    joined_on: date


class Note(BaseModel):
    written_on: date
    text: str


class Product(BaseModel):
    sku: str
    name: str
    category: Category
    price_cents: int
    on_hand: int
    reorder_level: int


class Movement(BaseModel):
    sku: str
    moved_on: date
    change: int
    reason: str


class Line(BaseModel):
    sku: str
    name: str
    quantity: int
    total_cents: int


class Refund(BaseModel):
    refund_id: str
    order_id: str
    amount_cents: int
    reason: str
    refunded_on: date


class Shipment(BaseModel):
    carrier: Carrier
    tracking_code: str
    shipped_on: date
    delivered_on: date | None = None


class OrderSummary(BaseModel):
    order_id: str
    customer_id: str
    status: OrderStatus
    placed_on: date
    total_cents: int
    paid: bool
    refunded_cents: int = 0


class Order(OrderSummary):
    invoice_id: str
    lines: list[Line]
    refunds: list[Refund] = []
    shipment: Shipment | None = None

    @property
    def refundable_cents(self) -> int:
        return self.total_cents - self.refunded_cents if self.paid else 0

    def summary(self) -> OrderSummary:
        return OrderSummary.model_validate(self.model_dump())

    def refund(self, amount: int, reason: str, on: date = TODAY) -> None:
        self.refunded_cents += amount
        self.refunds.append(
            Refund(
                refund_id=f"{self.order_id}-R{len(self.refunds) + 1}",
                order_id=self.order_id,
                amount_cents=amount,
                reason=reason,
                refunded_on=on,
            )
        )

    def ship(self, carrier: Carrier, on: date = TODAY) -> Shipment:
        self.status = "shipped"
        code = self.order_id.replace("ORD", "TRK")
        self.shipment = Shipment(carrier=carrier, tracking_code=code, shipped_on=on)
        return self.shipment


class Invoice(BaseModel):
    invoice_id: str
    order_id: str
    customer_id: str
    status: InvoiceStatus
    issued_on: date
    due_on: date
    total_cents: int

    @property
    def days_overdue(self) -> int:
        return max((TODAY - self.due_on).days, 0) if self.status == "open" else 0


class Activity(BaseModel):
    happened_on: date
    summary: str


class Table(dict[str, T]):
    """Records by ID, where asking for a missing one is an error that the caller can read."""

    def __init__(self, noun: str) -> None:
        self.noun = noun

    def __missing__(self, key: str) -> T:
        raise ToolError(f"Unknown {self.noun} {key!r}.")


@dataclass
class Shop:
    customers: Table[Customer] = field(default_factory=lambda: Table("customer"))
    products: Table[Product] = field(default_factory=lambda: Table("SKU"))
    orders: Table[Order] = field(default_factory=lambda: Table("order"))
    invoices: Table[Invoice] = field(default_factory=lambda: Table("invoice"))
    notes: dict[str, list[Note]] = field(default_factory=dict)
    movements: list[Movement] = field(default_factory=list)
    activity: list[Activity] = field(default_factory=list)

    def log(self, summary: str) -> None:
        self.activity.append(Activity(happened_on=TODAY, summary=summary))

    def line(self, sku: str, quantity: int) -> Line:
        item = self.products[sku]
        total = item.price_cents * quantity
        return Line(sku=sku, name=item.name, quantity=quantity, total_cents=total)

    def move_stock(self, sku: str, change: int, reason: str, on: date = TODAY) -> None:
        self.products[sku].on_hand += change
        self.movements.append(Movement(sku=sku, moved_on=on, change=change, reason=reason))

    def reserved(self, sku: str) -> int:
        """The units promised to orders that have not shipped."""
        pending = (order for order in self.orders.values() if order.status == "pending")
        return sum(line.quantity for order in pending for line in order.lines if line.sku == sku)

    def available(self, sku: str) -> int:
        return self.products[sku].on_hand - self.reserved(sku)

    def newest_orders(self) -> list[Order]:
        return sorted(self.orders.values(), key=lambda order: order.placed_on, reverse=True)

    def open_invoices(self) -> list[Invoice]:
        return [invoice for invoice in self.invoices.values() if invoice.status == "open"]


def days_ago(days: int) -> date:
    return TODAY - timedelta(days=days)


GIVEN_NAMES = ("Maya", "Tomas", "Ingrid", "Kofi", "Lucia", "Haruto")
FAMILY_NAMES = ("Alder", "Okafor", "Lindqvist", "Moreno")
CITIES = ("Austin", "Boston", "Chicago", "Denver", "Portland")
CATALOGUE: dict[Category, dict[str, int]] = {
    "kitchen": {"Cast iron pan": 4900, "Chef's knife": 8900, "Kettle": 6400, "Tea towel": 1200},
    "office": {"Desk lamp": 7500, "Notebook": 1400, "Fountain pen": 5200, "Oak shelf": 15900},
    "outdoor": {"Day pack": 9800, "Camp stove": 11900, "Flask": 3200, "Two-person tent": 28900},
}
REFUND_REASONS = ("Damaged in transit", "Arrived late", "Wrong item")
SHOWCASE_ORDERS = 5
"""The first orders are delivered, paid, unrefunded and worth $100 or more: ready to refund."""


def seed() -> Shop:
    shop, random = Shop(), Random(7)
    _seed_customers(shop, random)
    _seed_products(shop)
    for index in range(60):
        _seed_order(shop, random, index)
    for index, sku in enumerate(shop.products):
        spare = 3 if index % 4 == 3 else random.randint(15, 80)
        shop.move_stock(sku, shop.reserved(sku) + spare, "Stock count", days_ago(1))
    shop.log("Opened the back office.")
    return shop


def _seed_customers(shop: Shop, random: Random) -> None:
    names = list(product(GIVEN_NAMES, FAMILY_NAMES))
    random.shuffle(names)
    for number, (given, family) in enumerate(names, 1):
        customer = Customer(
            customer_id=f"CUST-{number:03}",
            name=f"{given} {family}",
            email=f"{given}.{family}@example.com".lower(),
            phone=f"+1 202 555 01{number:02}",
            city=random.choice(CITIES),
            joined_on=days_ago(random.randint(100, 900)),
        )
        shop.customers[customer.customer_id] = customer
    shop.notes["CUST-001"] = [Note(written_on=days_ago(40), text="Prefers e-mail to calls.")]


def _seed_products(shop: Shop) -> None:
    for category, prices in CATALOGUE.items():
        for name, price in prices.items():
            sku = f"SKU-{len(shop.products) + 1:03}"
            shop.products[sku] = Product(
                sku=sku,
                name=name,
                category=category,
                price_cents=price,
                on_hand=0,
                reorder_level=10,
            )


def _seed_order(shop: Shop, random: Random, index: int) -> None:
    showcase = index < SHOWCASE_ORDERS
    age = 12 - index if showcase else (59 - index) * 3 // 2
    cancelled = not showcase and index % 13 == 0
    paid = showcase or not (cancelled or index % 7 == 2)
    skus = [sku for sku, item in shop.products.items() if not showcase or item.price_cents >= 5000]
    chosen = random.sample(skus, 2 if showcase else random.randint(1, 3))
    lines = [shop.line(sku, random.randint(1, 3)) for sku in chosen]
    order = Order(
        order_id=f"ORD-{1001 + index}",
        invoice_id=f"INV-{1001 + index}",
        customer_id=f"CUST-{index + 1:03}" if showcase else random.choice(list(shop.customers)),
        status="cancelled" if cancelled else "pending",
        placed_on=days_ago(age),
        total_cents=sum(line.total_cents for line in lines),
        paid=paid,
        lines=lines,
    )
    if not cancelled and age > 4:
        shipment = order.ship("post" if index % 3 else "courier", days_ago(age - 2))
        if age > 7:
            order.status, shipment.delivered_on = "delivered", days_ago(age - 5)
            if paid and not showcase and index % 5 == 0:
                order.refund(order.total_cents // 4, REFUND_REASONS[index % 3], days_ago(age - 7))
    shop.orders[order.order_id] = order
    shop.invoices[order.invoice_id] = Invoice(
        invoice_id=order.invoice_id,
        order_id=order.order_id,
        customer_id=order.customer_id,
        status="void" if cancelled else "paid" if paid else "open",
        issued_on=order.placed_on,
        due_on=days_ago(age - PAYMENT_DAYS),
        total_cents=order.total_cents,
    )
