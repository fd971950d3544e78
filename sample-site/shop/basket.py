from dataclasses import dataclass, field

from shop.catalog import PRODUCTS

MOST_OF_ONE = 10


class Refused(Exception):
    """The message is what the customer reads."""


@dataclass
class Basket:
    lines: dict[str, int] = field(default_factory=dict)
    code: str | None = None

    def add(self, sku: str, quantity: int = 1) -> None:
        if sku not in PRODUCTS:
            raise Refused("We do not sell that.")
        self.change(sku, self.lines.get(sku, 0) + quantity)

    def change(self, sku: str, quantity: int) -> None:
        if quantity > MOST_OF_ONE:
            raise Refused(f"You can order up to {MOST_OF_ONE} of each.")
        self.lines[sku] = quantity
        if quantity <= 0:
            del self.lines[sku]

    @property
    def subtotal(self) -> int:
        return sum(PRODUCTS[sku].pence * quantity for sku, quantity in self.lines.items())

    @property
    def grams(self) -> int:
        return sum(PRODUCTS[sku].grams * quantity for sku, quantity in self.lines.items())
