import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from shop import delivery
from shop.basket import Basket, Refused
from shop.discounts import discount

DECLINED_CARD = "4000 0000 0000 0002"


@dataclass
class Order:
    number: str
    lines: dict[str, int]
    total: int
    status: str = "paid"
    refunded: int = 0


@dataclass
class Shop:
    stock: dict[str, int] = field(default_factory=lambda: {"ASM": 40, "SEN": 25, "JAS": 12, "MAT": 30, "POT": 2})
    orders: list[Order] = field(default_factory=list)
    spans: list[dict[str, object]] = field(default_factory=list)

    @contextmanager
    def _span(self, name: str, parent: str | None = None) -> Iterator[None]:
        started, status = time.time() * 1000, "error"
        try:
            yield
            status = "ok"
        finally:
            timing = {"startTimeMs": started, "durationMs": time.time() * 1000 - started}
            self.spans.append(
                {"spanId": name, "name": name, "status": status, **timing}
                | ({"parentSpanId": parent} if parent else {})
            )

    def pay(self, basket: Basket, card: str, country: str = "GB") -> Order:
        if not basket.lines:
            raise Refused("Your basket is empty.")
        with self._span("checkout"):
            with self._span("check stock", "checkout"):
                time.sleep(0.004)  # Stands in for the warehouse's service.
                if any(self.stock[sku] < quantity for sku, quantity in basket.lines.items()):
                    raise Refused("Sorry, we have just sold out.")
            total = basket.subtotal - discount(basket) + delivery.cost(basket, country)
            with self._span("charge card", "checkout"):
                time.sleep(0.018)  # Stands in for the card network.
                if card == DECLINED_CARD:
                    raise Refused("Your card was declined. You have not been charged.")
            with self._span("save order", "checkout"):
                time.sleep(0.003)
                for sku, quantity in basket.lines.items():
                    self.stock[sku] -= quantity
                self.orders.append(Order(f"T-{1001 + len(self.orders)}", dict(basket.lines), total))
        basket.lines.clear()
        return self.orders[-1]
