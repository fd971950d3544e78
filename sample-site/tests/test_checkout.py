import json

from shop import pages
from shop.checkout import DECLINED_CARD
from shop.discounts import apply_code
from shop.money import pounds
from telling import CARD, basket_of, refusal

from pytest_sitegen import story

story.feature(
    "Checkout",
    narrative="Paying takes one step. If anything goes wrong, the customer keeps both basket and money.",
    tags=["payments"],
)
COVERS = ["shop/checkout.py"]
FLOW = """sequenceDiagram
  Customer->>Shop: Pay
  Shop->>Warehouse: Check stock
  Shop->>Bank: Charge card
  Bank-->>Shop: Approved
  Shop-->>Customer: Receipt"""


def test_pay(shop, show):
    story.init(
        "A customer pays by card",
        tags=["smoke", "journey:first-order:4"],
        ticket="SHOP-5",
        covers=[*COVERS, "shop/pages.py"],
    )
    story.mermaid(FLOW, title="Who talks to whom")
    story.given("a basket with Sencha and two Assam")
    basket = basket_of(SEN=1, ASM=2)
    show(pages.basket_page(basket), "basket", "The basket, ready to pay")
    story.when("they pay with a good card")
    order = shop.pay(basket, CARD)
    show(pages.receipt(order), "receipt", "The receipt")
    story.attach_spans(shop.spans)
    story.then("they are charged £25.85, with delivery")
    assert pounds(order.total) == "£25.85"
    story.then("the basket is empty")
    assert basket.lines == {}


def test_declined(shop, show):
    story.init(
        "A declined card keeps the basket",
        tags=["state:card-declined"],
        ticket="SHOP-6",
        covers=[*COVERS, "shop/pages.py"],
    )
    story.given("a basket with a teapot")
    basket = basket_of(POT=1)
    story.when("the bank declines the card")
    message = refusal(lambda: shop.pay(basket, DECLINED_CARD))
    show(pages.basket_page(basket, message), "declined", "The basket, with the bank's refusal")
    story.attach_spans(shop.spans)
    story.then("the customer learns that they were not charged")
    assert message == "Your card was declined. You have not been charged."
    story.then("the teapot is still in the basket")
    assert basket.lines == {"POT": 1}
    story.then("no order is made")
    assert shop.orders == []


def test_stock(shop):
    story.init("Paying takes the goods out of stock", ticket="SHOP-5", covers=COVERS)
    story.given("two teapots in the warehouse")
    story.state({"teapots": shop.stock["POT"], "orders": len(shop.orders)}, label="Warehouse")
    story.when("a customer buys one")
    shop.pay(basket_of(POT=1), CARD)
    story.state({"teapots": shop.stock["POT"], "orders": len(shop.orders)}, label="Warehouse")
    story.then("one is left")
    assert shop.stock["POT"] == 1


def test_sold_out(shop):
    story.init("The last teapot cannot be sold twice", tags=["limits"], ticket="SHOP-6", covers=COVERS)
    story.given("another customer has just bought the last teapots")
    shop.pay(basket_of(POT=2), CARD)
    story.when("this customer pays for one")
    story.then("they are told that it has sold out")
    assert refusal(lambda: shop.pay(basket_of(POT=1), CARD)) == "Sorry, we have just sold out."


def test_empty(shop):
    story.init("An empty basket cannot be paid for", tags=["limits"], covers=COVERS)
    story.when("a customer pays for nothing")
    story.then("the card is not charged")
    assert refusal(lambda: shop.pay(basket_of(), CARD)) == "Your basket is empty."


def test_total(shop):
    story.init(
        "The total adds delivery after the discount",
        ticket=["SHOP-5", "SHOP-10"],
        covers=[*COVERS, "shop/discounts.py", "shop/delivery.py"],
    )
    story.given("a basket worth £8.90 with the code FIVER")
    basket = basket_of(SEN=1)
    apply_code(basket, "FIVER")
    story.when("the customer pays")
    order = shop.pay(basket, CARD)
    parts = [
        story.code("The formula", "total = subtotal - discount + delivery", lang="python"),
        story.json("The order", vars(order)),
    ]
    story.note("What the shop stores", children=parts)
    story.then("they are charged £7.85")
    assert pounds(order.total) == "£7.85"


def test_receipt(shop):
    story.init("The receipt lists what was bought", ticket="SHOP-8", covers=["shop/pages.py", "shop/money.py"])
    story.given("a paid order for Jasmine Pearls")
    order = shop.pay(basket_of(JAS=2), CARD)
    story.when("the receipt is sent")
    story.html(content=pages.receipt(order), title="The receipt, as it is emailed", height=260)
    story.attach("order.json", "application/json", body=json.dumps(vars(order), indent=2))
    story.then("it names the tea and its price")
    assert "2 × Jasmine Pearls<td>£24.80" in pages.receipt(order)


def test_numbers(shop, film):
    story.init("Each order gets the next number", covers=COVERS)
    story.tag("accounting")
    story.when("two customers pay, one after the other")
    numbers = [shop.pay(basket_of(ASM=1), CARD).number for _ in range(2)]
    film("first-order", "From the shelf to the receipt", "shelf", "basket", "receipt")
    story.custom("ledger entry", {"orders": numbers, "currency": "GBP"})
    story.then("their orders are T-1001 and T-1002")
    assert numbers == ["T-1001", "T-1002"]
