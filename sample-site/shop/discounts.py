from shop.basket import Basket, Refused

PERCENT_OFF = {"WELCOME10": 10, "STEEP15": 15}
PENCE_OFF = {"FIVER": 500}
EXPIRED = {"SUMMER"}
LEAST_SPEND = {"STEEP15": 1000}


def apply_code(basket: Basket, typed: str) -> None:
    code = typed.strip().upper()
    if code in EXPIRED:
        raise Refused("That code has expired.")
    if code not in PERCENT_OFF | PENCE_OFF:
        raise Refused("We do not know that code.")
    if basket.subtotal < LEAST_SPEND.get(code, 0):
        raise Refused("Spend a little more to use that code.")
    basket.code = code


def discount(basket: Basket) -> int:
    if basket.code in PENCE_OFF:
        return min(PENCE_OFF[basket.code], basket.subtotal)
    # FAULT: half a penny should round in the customer's favour, and this rounds it away.
    return basket.subtotal * PERCENT_OFF.get(basket.code or "", 0) // 100
