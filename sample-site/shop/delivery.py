from shop.basket import Basket, Refused

FREE_FROM = 4000
HEAVY_GRAMS, HEAVY_SURCHARGE = 2000, 300
ZONES = {"GB": "mainland", "IE": "ireland", "FR": "europe", "DE": "europe"}
# FAULT: Ireland has a zone and no rate.
RATES = {"mainland": 395, "europe": 950}


def cost(basket: Basket, country: str) -> int:
    if country not in ZONES:
        raise Refused("We do not deliver there yet.")
    if country == "GB" and basket.subtotal >= FREE_FROM:
        return 0
    return RATES[ZONES[country]] + HEAVY_SURCHARGE * (basket.grams > HEAVY_GRAMS)
