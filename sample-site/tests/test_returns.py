from shop.discounts import apply_code
from shop.money import pounds
from shop.returns import send_back
from telling import CARD, basket_of, refusal

from pytest_sitegen import story

story.feature(
    "Returns", narrative="A customer has thirty days to change their mind, and needs no reason.", tags=["support"]
)
COVERS = ["shop/returns.py"]
STATES = """stateDiagram-v2
  direction LR
  [*] --> Paid
  Paid --> PartRefunded: some returned
  Paid --> Refunded: all returned
  PartRefunded --> Refunded: the rest"""


def bought(shop, what, **lines):
    story.given(f"a paid order for {what}")
    return shop.pay(basket_of(**lines), CARD)


def test_refund(shop):
    story.init("An unopened tin is refunded", tags=["smoke", "journey:first-order:5"], ticket="SHOP-16", covers=COVERS)
    order = bought(shop, "one Sencha", SEN=1)
    story.when("it comes back after a week")
    story.then("the customer gets £8.90 back")
    assert pounds(send_back(shop, order, "SEN", days_since=7)) == "£8.90"
    story.then("the tin is on sale again")
    assert shop.stock["SEN"] == 25


def test_part(shop):
    story.init("Part of an order can be returned", ticket="SHOP-16", covers=COVERS)
    story.mermaid(STATES, title="The life of an order")
    order = bought(shop, "two Assam", ASM=2)
    story.when("one tin comes back")
    send_back(shop, order, "ASM", days_since=3)
    story.then("the order is part refunded")
    assert order.status == "part refunded"


def test_last_day(shop):
    story.init("The thirtieth day still counts", tags=["limits"], ticket="SHOP-17", covers=COVERS)
    order = bought(shop, "one Assam", ASM=1)
    story.when("it comes back on day 30")
    story.then("it is refunded")
    assert pounds(send_back(shop, order, "ASM", days_since=30)) == "£6.50"


def test_late(shop):
    story.init("A late return is refused", tags=["limits"], ticket="SHOP-17", covers=COVERS)
    order = bought(shop, "one Assam", ASM=1)
    story.when("it comes back on day 31")
    story.then("the customer is told why")
    assert refusal(lambda: send_back(shop, order, "ASM", days_since=31)) == "Returns close after 30 days."


def test_opened(shop):
    story.init("Opened tea stays sold, but a teapot can come back", ticket="SHOP-18", covers=COVERS)
    order = bought(shop, "Sencha and a teapot", SEN=1, POT=1)
    story.when("both come back, opened")
    story.then("the teapot is refunded")
    assert pounds(send_back(shop, order, "POT", days_since=2, opened=True)) == "£42.00"
    story.then("the tea is not")
    assert "opened" in refusal(lambda: send_back(shop, order, "SEN", days_since=2, opened=True))


def test_no_more_than_paid(shop):
    story.init("A refund is never more than was paid", ticket="SHOP-16", covers=COVERS)
    story.given("Sencha bought for £7.85 with a code")
    basket = basket_of(SEN=1)
    apply_code(basket, "FIVER")
    order = shop.pay(basket, CARD)
    story.when("it comes back")
    story.then("the customer gets £7.85, not its £8.90 price")
    assert pounds(send_back(shop, order, "SEN", days_since=1)) == "£7.85"
