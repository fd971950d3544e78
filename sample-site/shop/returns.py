from shop.basket import Refused
from shop.catalog import PRODUCTS
from shop.checkout import Order, Shop

DAYS_TO_RETURN = 30


def send_back(shop: Shop, order: Order, sku: str, *, days_since: int, opened: bool = False) -> int:
    if days_since > DAYS_TO_RETURN:
        raise Refused(f"Returns close after {DAYS_TO_RETURN} days.")
    if not order.lines.get(sku):
        raise Refused("That is not in this order.")
    if opened and PRODUCTS[sku].kind != "teaware":
        raise Refused("We cannot take back tea that has been opened.")
    order.lines[sku] -= 1
    shop.stock[sku] += 1
    refund = min(PRODUCTS[sku].pence, order.total - order.refunded)
    order.refunded += refund
    order.status = "part refunded" if any(order.lines.values()) else "refunded"
    return refund
